package clients

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// withoutConsole keeps a child of the desktop app from flashing a console window.
func withoutConsole() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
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
