//go:build (desktop || dev) && !darwin && !fynetray

package tray

import (
	"runtime"

	"github.com/getlantern/systray"
)

func register(ready func()) { systray.Register(ready, nil) }

// unregister also removes the icon's temporary file.
func unregister() { systray.Quit() }

func setIcon(icon []byte) {
	systray.SetIcon(icon)
	if runtime.GOOS == "windows" {
		systray.SetTooltip("ToolFunnel")
	}
}

func addSeparator() { systray.AddSeparator() }

func addItem(parent item, tick bool) (item, <-chan struct{}) {
	var added *systray.MenuItem
	switch {
	case parent != nil:
		added = parent.(*systray.MenuItem).AddSubMenuItemCheckbox("", "", false)
	case tick:
		added = systray.AddMenuItemCheckbox("", "", false)
	default:
		added = systray.AddMenuItem("", "")
	}
	return added, added.ClickedCh
}
