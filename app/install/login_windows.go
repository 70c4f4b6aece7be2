package install

import (
	"errors"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

const (
	valueName = "ToolFunnel"
	runKey    = `Software\Microsoft\Windows\CurrentVersion\Run`
	// approvedKey is where Task Manager switches an entry off, with an odd first byte.
	approvedKey = `Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run`
)

func withKey(path string, access uint32, use func(registry.Key) error) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, access)
	if err != nil {
		return err
	}
	defer key.Close()
	return use(key)
}

func deleteValue(path string) error {
	err := withKey(path, registry.SET_VALUE, func(key registry.Key) error { return key.DeleteValue(valueName) })
	if errors.Is(err, registry.ErrNotExist) {
		return nil
	}
	return err
}

func writeLogin(command []string) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, runKey, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	return errors.Join(key.SetStringValue(valueName, windows.ComposeCommandLine(command)), deleteValue(approvedKey))
}

// StopStartingAtLogin removes the entry, if there is one.
func StopStartingAtLogin() error { return errors.Join(deleteValue(runKey), deleteValue(approvedKey)) }

// StartsAtLogin reports whether there is an entry that the system will start.
func StartsAtLogin() bool {
	var state []byte
	_ = withKey(approvedKey, registry.QUERY_VALUE, func(key registry.Key) (err error) { // absent means approved
		state, _, err = key.GetBinaryValue(valueName)
		return err
	})
	err := withKey(runKey, registry.QUERY_VALUE, func(key registry.Key) error {
		_, _, err := key.GetStringValue(valueName)
		return err
	})
	return err == nil && (len(state) == 0 || state[0]&1 == 0)
}
