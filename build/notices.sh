#!/bin/sh
# Prints the licences of all that the executables hold, on any system.
set -eu
cd "$(dirname "$0")/.."

# notice NAME FOLDER
notice() {
	printf '\n\n======== %s ========\n' "$1"
	files="$(find "$2" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort)"
	[ -n "$files" ] || { echo "$1 has no licence file in $2" >&2; exit 1; }
	echo "$files" | while IFS= read -r file; do
		echo
		cat "$file"
	done
}

echo "ToolFunnel holds the following works of others, under the terms given with each."
goroot="$(go env GOROOT)"
[ -f "$goroot/LICENSE" ] || goroot="$goroot/.." # as Homebrew lays it out
notice "Go $(go env GOVERSION)" "$goroot"

modules="$(for system in linux windows darwin; do
	GOOS=$system CGO_ENABLED=1 go list -deps -tags desktop,production,webkit2_41 \
		-f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' . || exit 1
done)"
echo "$modules" | sort -u | while read -r module folder; do
	[ -z "$module" ] || notice "$module" "$folder"
done

# Svelte is a compiler, and yet its runtime ends up in the page.
packages="$(cd frontend && npm ls --omit=dev --all --parseable | tail -n +2)"
printf '%s\n' "$packages" "$PWD/frontend/node_modules/svelte" "$PWD/frontend/node_modules/esm-env" |
	sort -u | while IFS= read -r folder; do
	[ -z "$folder" ] || notice "${folder##*/node_modules/}" "$folder"
done
