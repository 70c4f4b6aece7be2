//go:build (desktop || dev) && (darwin || fynetray)

// On macOS getlantern/systray cannot be linked beside Wails: both define the class
// AppDelegate. The tag fynetray lets other systems compile this file, to check it.

package tray

import "fyne.io/systray"

func register(ready func()) {
	start, _ := systray.RunWithExternalLoop(ready, nil)
	start()
}

// unregister leaves the icon to go with the process: the library's own end would stop Wails' loop behind its back.
func unregister() {}

func setIcon(icon []byte) { systray.SetTemplateIcon(icon, icon) }

func addSeparator() { systray.AddSeparator() }

func addItem(parent item, _ bool) (item, <-chan struct{}) {
	add := systray.AddMenuItem // on macOS any item can have a tick
	if parent != nil {
		add = parent.(*systray.MenuItem).AddSubMenuItem
	}
	added := add("", "")
	return added, added.ClickedCh
}
