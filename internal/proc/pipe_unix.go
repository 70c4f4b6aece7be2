//go:build unix

package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// withDescriptor avoids File.Fd, which would make the file blocking.
func withDescriptor(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func unread(pipe *os.File) (waits, known bool) {
	withDescriptor(pipe, func(fd int) {
		count, err := unix.IoctlGetInt(fd, unreadRequest)
		waits = count > 0
		known = err == nil
	})
	return waits, known
}
