#!/bin/sh
# Draws the app's and the tray's icons. Needs rsvg-convert and icotool.
set -eu
cd "$(dirname "$0")/.."
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

# ico SOURCE TARGET SIZE...
ico() {
	source="$1" target="$2" images=""
	shift 2
	for size; do
		rsvg-convert -w "$size" "$source" >"$scratch/$size.png"
		if [ "$size" -ge 128 ]; then images="$images -r"; fi
		images="$images $scratch/$size.png"
	done
	# shellcheck disable=SC2086 # a list of words
	icotool -c -o "$target" $images
}

rsvg-convert -w 1024 build/appicon.svg >build/appicon.png
rsvg-convert -w 128 build/appicon.svg >app/desktop/icon.png
ico build/appicon.svg build/appicon.ico 16 24 32 48 64 256

funnel='M6.5 7h19a1.4 1.4 0 0 1 1.1 2.3L19.2 18v6.3l-6.4 3V18L5.4 9.3A1.4 1.4 0 0 1 6.5 7z'
pause='<path d="M20.5 19.5h2.6v9h-2.6zM25 19.5h2.6v9H25z"'
dot='<circle cx="24" cy="24" r="6"'
notch='<mask id="m"><rect width="32" height="32" fill="#fff"/><circle cx="24" cy="24" r="8.5"/></mask>'

# mood NAME TILE_COLOUR BADGE TEMPLATE_BADGE
mood() {
	mask="${3:+mask=\"url(#m)\"}"
	svg='<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
	echo "$svg$notch<g $mask><rect x=\"1\" y=\"1\" width=\"30\" height=\"30\" rx=\"7\" fill=\"$2\"/><path d=\"$funnel\" fill=\"#fff\"/></g>$3</svg>" >"$scratch/tile.svg"
	rsvg-convert -w 64 "$scratch/tile.svg" >"app/tray/icons/$1.png"
	ico "$scratch/tile.svg" "app/tray/icons/$1.ico" 16 24 32
	echo "$svg$notch<path $mask d=\"$funnel\"/>$4</svg>" | rsvg-convert -w 44 >"app/tray/icons/$1-template.png"
}

mood fine '#3d5fe0' '' ''
mood paused '#7b8190' "<circle cx=\"24\" cy=\"24\" r=\"7.5\" fill=\"#30343d\"/>$pause fill=\"#fff\"/>" "$pause/>"
mood attention '#3d5fe0' '<circle cx="24" cy="24" r="7" fill="#f5a312"/>' "$dot/>"
