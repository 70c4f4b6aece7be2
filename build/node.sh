#!/bin/sh
# Sees to it that there is a Node that is new enough. One that it installs goes into the folder given, and nowhere else.
set -eu
target="$1"

# 22.18 is the first to run the page's TypeScript tests as they are.
if node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major > 23 || (major === 22 && minor >= 18) ? 0 : 1)' 2>/dev/null; then
	exec mkdir -p "$target"
elif command -v micromamba >/dev/null; then
	exec micromamba create -y -q -p "$target" -c conda-forge 'nodejs>=24'
fi

# Distributions' own packages are often too old, so this takes the Node project's build.
releases=https://nodejs.org/dist/latest-v24.x
system="$(go env GOHOSTOS)-$(go env GOHOSTARCH | sed s/amd64/x64/)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
if ! { curl -fsSL "$releases/SHASUMS256.txt" | grep -e "-$system.tar.gz\$" >sum && curl -fSL -O "$releases/$(cut -d' ' -f3 sum)"; }; then
	echo "Node could not be downloaded. Install Node 22.18 or later, and run make again." >&2
	exit 1
fi
if command -v sha256sum >/dev/null; then sha256sum -c sum; else shasum -a 256 -c sum; fi
mkdir -p "$target"
tar -xzf node-*.tar.gz --strip-components 1 -C "$target"
