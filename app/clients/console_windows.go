package clients

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// withoutConsole keeps a child of the desktop app from flashing a console window.
func withoutConsole() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
