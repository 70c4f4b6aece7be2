//go:build (desktop || dev) && (darwin || fynetray)

// On macOS getlantern/systray cannot be linked beside Wails: both define the class
// AppDelegate. The tag fynetray lets other systems compile this file, to check it.

package tray

import "fyne.io/systray"

var unregister func()

func register(ready func()) {
	start, end := systray.RunWithExternalLoop(ready, nil)
	unregister = end
	start()
}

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
