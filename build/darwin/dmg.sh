#!/bin/sh
# Builds the universal app, and puts it in a disk image. Runs on macOS, by `make dist-darwin`.
# With MACOS_IDENTITY it is signed, and with APPLE_ID, APPLE_TEAM_ID and APPLE_PASSWORD also notarised.
set -eu
stage="$1" image="$2"
volume="$stage/dmg"
app="$volume/ToolFunnel.app"
rm -rf "$volume"
mkdir -p "$app/Contents/MacOS" "$app/Contents/Resources" "$stage/ToolFunnel.iconset"

for processor in amd64 arm64; do
	CGO_ENABLED=1 GOOS=darwin GOARCH=$processor CGO_CFLAGS="-O2 -mmacosx-version-min=12.0" \
		CGO_LDFLAGS="-mmacosx-version-min=12.0 -framework UniformTypeIdentifiers" \
		go build -trimpath -tags "$TAGS" -ldflags "$GO_LDFLAGS" -o "$stage/darwin-$processor/toolfunnel-desktop" .
done
for program in toolfunnel toolfunnel-desktop; do
	lipo -create -output "$app/Contents/MacOS/$program" "$stage/darwin-amd64/$program" "$stage/darwin-arm64/$program"
done

for size in 16 32 128 256 512; do
	icon="$stage/ToolFunnel.iconset/icon_${size}x$size"
	sips -z $size $size build/appicon.png --out "$icon.png" >/dev/null
	sips -z $((size * 2)) $((size * 2)) build/appicon.png --out "$icon@2x.png" >/dev/null
done
iconutil -c icns -o "$app/Contents/Resources/ToolFunnel.icns" "$stage/ToolFunnel.iconset"
cp "$stage/THIRD-PARTY-NOTICES.txt" "$app/Contents/Resources/"
sed "s/@VERSION@/$VERSION/" build/darwin/Info.plist >"$app/Contents/Info.plist"
plutil -lint "$app/Contents/Info.plist"

sign() {
	if [ -n "${MACOS_IDENTITY:-}" ]; then
		codesign --force --options runtime --entitlements build/darwin/entitlements.plist --timestamp --sign "$MACOS_IDENTITY" "$1"
	else
		codesign --force --sign - "$1" # Apple silicon runs nothing that is wholly unsigned
	fi
}
# The small one has a signature of its own, which holds in the copy that clients start.
sign "$app/Contents/MacOS/toolfunnel"
sign "$app"
codesign --verify --deep --strict "$app"

ln -s /Applications "$volume/Applications"
hdiutil create -ov -volname ToolFunnel -srcfolder "$volume" -fs HFS+ -format UDZO "$image"
if [ -n "${MACOS_IDENTITY:-}" ]; then
	sign "$image"
	if [ -n "${APPLE_ID:-}" ]; then
		xcrun notarytool submit "$image" --apple-id "$APPLE_ID" --team-id "$APPLE_TEAM_ID" --password "$APPLE_PASSWORD" --wait
		xcrun stapler staple "$image"
	fi
fi
