#!/bin/sh
# Installs the system packages that are missing. The argument says for what: build, test, test-remote, dist or test-dist.
set -eu

has() { command -v "$1" >/dev/null; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

missing=""
# want APT DNF PACMAN CHECK...
want() {
	if has apt-get; then names="$1"; elif has dnf; then names="$2"; else names="$3"; fi
	shift 3
	"$@" 2>/dev/null || missing="$missing $names"
}
has_browser() { has chromium || has chromium-browser || has google-chrome; }

case "$(uname -s)" in
Darwin)
	xcode-select -p >/dev/null || { xcode-select --install; echo "Run make again once the command line tools are installed." >&2; exit 1; }
	exit 0
	;;
Linux) ;;
*) exit 0 ;;
esac

want build-essential gcc base-devel has gcc
want pkg-config pkgconf-pkg-config pkgconf has pkg-config
want 'libgtk-3-dev libwebkit2gtk-4.1-dev' 'gtk3-devel webkit2gtk4.1-devel' 'gtk3 webkit2gtk-4.1' pkg-config --exists gtk+-3.0 webkit2gtk-4.1
want libayatana-appindicator3-dev libayatana-appindicator-gtk3-devel libayatana-appindicator pkg-config --exists ayatana-appindicator3-0.1
if [ "$1" = test ]; then
	want 'chromium fonts-dejavu-core' chromium chromium has_browser
	want xvfb xorg-x11-server-Xvfb xorg-server-xvfb has Xvfb
	want dbus dbus-daemon dbus has dbus-daemon
	want dbus dbus-tools dbus has dbus-send
	want gnome-keyring gnome-keyring gnome-keyring has gnome-keyring-daemon
	want openbox openbox openbox has openbox
	want xdotool xdotool xdotool has xdotool
	want wmctrl wmctrl wmctrl has wmctrl
	want at-spi2-core at-spi2-core at-spi2-core test -e /usr/share/dbus-1/services/org.a11y.Bus.service
	want procps procps-ng procps-ng has ps
fi
if [ "$1" = test-remote ]; then
	want dbus dbus-daemon dbus has dbus-daemon
	want gnome-keyring gnome-keyring gnome-keyring has gnome-keyring-daemon
	want prometheus prometheus prometheus has promtool
	want nginx nginx nginx env PATH="$PATH:/usr/sbin" nginx -v
	want openssl openssl openssl has openssl
fi
if [ "$1" = dist ]; then
	want nsis mingw64-nsis nsis has makensis
	want zip zip zip has zip
	want libdigest-sha-perl perl-Digest-SHA perl has shasum
	[ -z "${WINDOWS_CERTIFICATE_FILE:-}" ] || want osslsigncode osslsigncode osslsigncode has osslsigncode
fi
if [ "$1" = test-dist ]; then
	want 'wine wine64' wine wine has wine
	want binutils-mingw-w64-x86-64 mingw64-binutils mingw-w64-binutils has x86_64-w64-mingw32-ld
	want clang clang clang has clang
	want 'libgnustep-gui-dev gobjc' 'gnustep-gui-devel gcc-objc' 'gnustep-gui gcc-objc' test -e /usr/include/GNUstep/AppKit -o -e /usr/include/AppKit
	want rpm rpm rpm-tools has rpm
	want unzip unzip unzip has unzip
	want desktop-file-utils desktop-file-utils desktop-file-utils has desktop-file-validate
fi
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
# shellcheck disable=SC2086 # a list of words
if has apt-get; then
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
elif has dnf; then
	as_root dnf install -y $missing
elif has pacman; then
	as_root pacman -S --needed --noconfirm $missing
else
	echo "This system has none of apt-get, dnf and pacman. Install its packages for:$missing" >&2
	exit 1
fi
