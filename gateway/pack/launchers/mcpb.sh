#!/bin/sh
# Starts the ToolFunnel executable for this system on the packed config home.
set -eu
root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
platform=$(uname -sm | sed 's/Darwin /darwin-/; s/Linux /linux-/; s/x86_64/x64/; s/aarch64/arm64/')
program=$root/bin/$platform/toolfunnel
if [ ! -f "$program" ]; then
	echo "@NAME@: this bundle runs on @PLATFORMS@, not on $platform: ask its author to add that platform" >&2
	exit 1
fi
while IFS= read -r name; do
	if [ -f "$root/$name" ] && [ ! -x "$root/$name" ]; then chmod u+x "$root/$name"; fi
done <"$root/bin/executables.txt"
exec "$program" --stdio --config-dir "$root/home"
