//go:build desktop || dev || bindings

package tray

import "github.com/godbus/dbus/v5"

const watcherName = "org.kde.StatusNotifierWatcher"

// watchHost tells, now and at each change, whether the desktop shows tray icons. Stock GNOME does not.
func watchHost(changed func(present bool)) {
	bus, err := dbus.ConnectSessionBus()
	if err != nil {
		changed(false)
		return
	}
	signals := make(chan *dbus.Signal, 8)
	bus.Signal(signals)
	// Without it, the first answer stands.
	_ = bus.AddMatchSignal(dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, watcherName))
	check := func() {
		var present bool
		err := bus.BusObject().Call("org.freedesktop.DBus.NameHasOwner", 0, watcherName).Store(&present)
		changed(err == nil && present)
	}
	check()
	go func() {
		for range signals {
			check()
		}
	}()
}
