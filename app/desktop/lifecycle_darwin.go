//go:build (desktop || dev) && cgo

package desktop

// #cgo LDFLAGS: -framework AppKit
// void patchAppDelegate(int hidden);
import "C"

import (
	"toolfunnel/app/link"
	"toolfunnel/internal/chans"
)

// systemWindow is the window that macOS's events concern. There is one in a process.
var systemWindow *window

// obeySystem has the app let a logout go on, and show itself when it is opened again. It must precede Wails.
func (w *window) obeySystem(hidden bool) {
	systemWindow = w
	if hidden {
		C.patchAppDelegate(1)
	} else {
		C.patchAppDelegate(0)
	}
}

// stopForSystem holds up the main thread, which part of the stopping may want, so it does not wait for ever.
//
//export stopForSystem
func stopForSystem() {
	stopped := make(chan struct{})
	go func() {
		systemWindow.stop()
		close(stopped)
	}()
	chans.PollFor(stopped, quitTimeout)
}

//export showForSystem
func showForSystem() { systemWindow.announce(link.ShowRequested) }
