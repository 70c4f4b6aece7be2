// Package install is ToolFunnel's place in the system: starting at login, and
// what the Windows installer's script cannot do safely.
package install

import (
	"strings"

	"toolfunnel/internal/problem"
)

// HiddenFlag starts the app in the tray, without its window.
const HiddenFlag = "--hidden"

// LoginEntry is what starts, hidden, when the user logs in. A user has one.
type LoginEntry struct {
	Executable string // toolfunnel-desktop, as an absolute path
	ConfigDir  string // "" for the default home
}

func (e LoginEntry) command() []string {
	if e.ConfigDir == "" {
		return []string{e.Executable, HiddenFlag}
	}
	return []string{e.Executable, HiddenFlag, "--config-dir", e.ConfigDir}
}

// StartAtLogin adds the entry, or replaces the one that there is.
func StartAtLogin(e LoginEntry) error {
	if isInTransit(e.Executable) {
		return problem.New(problem.Invalid, "the app runs from a place that will be gone at the next login").
			WithCure("drag it to Applications, and open it from there")
	}
	return writeLogin(e.command())
}

// isInTransit reports whether macOS runs the app from our disk image, or from its copy of a fresh download.
func isInTransit(executable string) bool {
	return strings.Contains(executable, "/AppTranslocation/") || strings.HasPrefix(executable, "/Volumes/ToolFunnel")
}
