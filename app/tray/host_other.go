//go:build (desktop || dev || bindings) && !linux

package tray

// watchHost tells whether the desktop shows tray icons, as this one always does.
func watchHost(changed func(present bool)) { changed(true) }
