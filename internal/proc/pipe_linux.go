package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

const unreadRequest = unix.TIOCINQ

// resizePipe does nothing once the user's quota is spent.
func resizePipe(pipe *os.File, size int) {
	withDescriptor(pipe, func(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size) })
}
