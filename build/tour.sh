#!/bin/sh
# Shows a search, a call and a denial on a scratch home. The argument is the toolfunnel executable.
set -eu
PATH="$(dirname "$1"):$PATH"
TOOLFUNNEL_HOME="$(mktemp -d)"
export TOOLFUNNEL_HOME
trap 'rm -rf "$TOOLFUNNEL_HOME"' EXIT

step() {
	printf '\n# %s\n$ toolfunnel %s\n' "$1" "$2"
	eval "toolfunnel $2" 2>&1
}

step 'Attach an MCP server' 'upstreams add demo -- toolfunnel demo-upstream'
step 'Search, as a model would' 'tools search add two numbers -n 3'
step 'Call what was found' 'tools run demo_add a:=2 b:=3'
step 'Add a rule' "hooks add small-sums --matcher demo_add --when 'tool_input.a > 100' --deny --reason 'Too large.'"
if step 'The same tool is now denied, for every client' 'tools run demo_add a:=500 b:=3'; then
	exit 1
fi
printf '\nNext: build/bin/toolfunnel setup\n'
