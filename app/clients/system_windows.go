package clients

import (
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// withoutConsole keeps a child of the desktop app from flashing a console window.
func withoutConsole() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// registryPolicies reads a value of the machine and of the user, by the full name of its key.
func registryPolicies(path, name string) map[string]string {
	found := map[string]string{}
	for hive, root := range map[string]registry.Key{`HKLM\`: registry.LOCAL_MACHINE, `HKCU\`: registry.CURRENT_USER} {
		key, err := registry.OpenKey(root, path, registry.QUERY_VALUE)
		if err != nil {
			continue
		}
		if value, _, err := key.GetStringValue(name); err == nil {
			found[hive+path] = value
		}
		key.Close()
	}
	return found
}

// shortPath is the 8.3 form of a path, which has no spaces, if the volume keeps such names.
func shortPath(path string) string {
	long, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return path
	}
	short := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetShortPathName(long, &short[0], uint32(len(short))); err != nil {
		return path
	}
	return windows.UTF16ToString(short)
}
