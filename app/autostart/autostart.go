// Package autostart makes the desktop app start, hidden, when its user logs in.
// A user has one entry, which names one executable and one config home.
package autostart

// HiddenFlag starts the app in the tray, without its window.
const HiddenFlag = "--hidden"

// Entry is what is started.
type Entry struct {
	Executable string // toolfunnel-desktop, as an absolute path
	ConfigDir  string // "" for the default home
}

func (e Entry) command() []string {
	if e.ConfigDir == "" {
		return []string{e.Executable, HiddenFlag}
	}
	return []string{e.Executable, HiddenFlag, "--config-dir", e.ConfigDir}
}

// Enable adds the entry, or replaces the one that there is.
func Enable(e Entry) error { return write(e.command()) }

// Disable removes the entry, if there is one.
func Disable() error { return remove() }

// Enabled reports whether there is an entry that the system will start.
func Enabled() bool { return present() }
