// Package install is ToolFunnel's place in the system: starting at login, and
// what the Windows installer's script cannot do safely.
package install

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
func StartAtLogin(e LoginEntry) error { return writeLogin(e.command()) }

// StopStartingAtLogin removes the entry, if there is one.
func StopStartingAtLogin() error { return removeLogin() }

// StartsAtLogin reports whether there is an entry that the system will start.
func StartsAtLogin() bool { return hasLogin() }
