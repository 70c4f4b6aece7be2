package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

const unreadRequest = unix.TIOCINQ

// Widen lets a pipe hold more, so that a large message crosses it in fewer
// turns. It stays modest because the kernel caps the pipe space of each user.
func Widen(pipe *os.File) {
	withDescriptor(pipe, func(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 256<<10) })
}
