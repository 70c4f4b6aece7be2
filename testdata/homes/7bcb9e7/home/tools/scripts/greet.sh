#!/bin/sh
# Greet someone.
# @arg name string Who to greet
echo "hello $TOOLFUNNEL_TOOL_ARGS"
