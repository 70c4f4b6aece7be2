package proc

import (
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const unreadRequest = unix.TIOCINQ

// Widen lets a pipe hold more, so that a large message crosses it in fewer
// turns. It stays modest because the kernel caps the pipe space of each user.
func Widen(pipe *os.File) {
	withDescriptor(pipe, func(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 256<<10) })
}

// Quick returns a pipe whose reads and writes do not tell the scheduler of
// their system calls, if it is one that never blocks. Telling it wakes the
// runtime's monitor thread, which costs more than a small read does. One
// goroutine may read it, and one may write.
func Quick(pipe *os.File) io.ReadWriter {
	raw, err := pipe.SyscallConn()
	if err != nil || pipe.SetDeadline(time.Time{}) != nil { // only a polled file takes a deadline
		return pipe
	}
	return quickPipe{raw}
}

type quickPipe struct{ raw syscall.RawConn }

func (q quickPipe) Read(p []byte) (int, error) {
	count, err := transfer(q.raw.Read, unix.SYS_READ, p)
	if count == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return count, err
}

func (q quickPipe) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var count int
		count, err = transfer(q.raw.Write, unix.SYS_WRITE, p[written:])
		written += count
	}
	return written, err
}

func transfer(whenReady func(func(fd uintptr) bool) error, call uintptr, p []byte) (int, error) {
	var count uintptr
	var errno syscall.Errno
	err := whenReady(func(fd uintptr) bool {
		for errno = unix.EINTR; errno == unix.EINTR; {
			count, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		}
		return errno != unix.EAGAIN
	})
	if err == nil && errno != 0 {
		err = errno
	}
	if err != nil {
		return 0, err
	}
	return int(count), nil
}
