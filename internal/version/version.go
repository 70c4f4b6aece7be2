// Package version names this build.
package version

import (
	"runtime/debug"
	"strings"
)

// stamped is set by the Makefile, from git.
var stamped string

// String is the version, without a leading v.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}
