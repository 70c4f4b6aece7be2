//go:build (desktop || dev || bindings) && !linux

package tray

// WatchHost tells whether the desktop shows tray icons, as this one always does.
func WatchHost(changed func(present bool)) { changed(true) }
