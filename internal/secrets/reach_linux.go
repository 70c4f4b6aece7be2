package secrets

import "github.com/godbus/dbus/v5"

// reachable looks for a session bus first, because with none the keyring
// library would start a bus daemon that outlives us.
func reachable() error {
	conn, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return err
	}
	return conn.Close()
}
