#!/bin/sh
# Signs an executable in place, if WINDOWS_CERTIFICATE_FILE names a PKCS #12 file.
set -eu
[ -n "${WINDOWS_CERTIFICATE_FILE:-}" ] || exit 0
printf %s "${WINDOWS_CERTIFICATE_PASSWORD:-}" | osslsigncode sign -pkcs12 "$WINDOWS_CERTIFICATE_FILE" -readpass /dev/stdin \
	-n ToolFunnel -h sha256 ${WINDOWS_TIMESTAMP_URL:+-ts "$WINDOWS_TIMESTAMP_URL"} -in "$1" -out "$1.signed"
mv "$1.signed" "$1"
