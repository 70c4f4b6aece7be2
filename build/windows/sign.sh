#!/bin/sh
# Signs an executable in place: with WINDOWS_SIGN_COMMAND, a shell line that gets the file as $1, which
# is how a key in hardware or in a signing service is reached; else with WINDOWS_CERTIFICATE_FILE (PKCS #12).
set -eu
[ -z "${WINDOWS_SIGN_COMMAND:-}" ] || exec sh -ec "$WINDOWS_SIGN_COMMAND" sign "$1"
[ -n "${WINDOWS_CERTIFICATE_FILE:-}" ] || exit 0
printf %s "${WINDOWS_CERTIFICATE_PASSWORD:-}" | osslsigncode sign -pkcs12 "$WINDOWS_CERTIFICATE_FILE" -readpass /dev/stdin \
	-n ToolFunnel -h sha256 ${WINDOWS_TIMESTAMP_URL:+-ts "$WINDOWS_TIMESTAMP_URL"} -in "$1" -out "$1.signed"
mv "$1.signed" "$1"
