#!/bin/sh
if grep -q forbidden; then echo 'That word is not allowed.' >&2; exit 2; fi
