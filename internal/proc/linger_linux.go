package proc

import (
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	lingerLimit = 50 * time.Microsecond
	// After each miss, twice as many writes go by without lingering, up to this.
	maxLingerPause = 256
)

// Lingering returns a writer that stays awake for a moment after a small write,
// if the peer has lately answered on replies within that moment. Going to sleep
// and being woken costs more than a quick peer takes. A slower one costs next to nothing.
func Lingering(w io.Writer, replies *os.File) io.Writer {
	raw, err := replies.SyscallConn()
	if err != nil || runtime.NumCPU() == 1 {
		return w
	}
	return &lingerer{Writer: w, replies: raw}
}

type lingerer struct {
	io.Writer
	replies     syscall.RawConn
	pause, skip int
}

func (l *lingerer) Write(p []byte) (int, error) {
	count, err := l.Writer.Write(p)
	l.skip--
	if l.skip < 0 && len(p) <= pipeBytes {
		_ = l.replies.Control(l.linger) // fails only once it is closed
	}
	return count, err
}

func (l *lingerer) linger(fd uintptr) {
	var unread int32
	began := time.Now()
	runtime.Gosched() // other calls' work comes first, and if it fills the moment, that is a miss
	for unread == 0 && time.Since(began) < lingerLimit {
		_, _, _ = syscall.RawSyscall(unix.SYS_IOCTL, fd, unix.TIOCINQ, uintptr(unsafe.Pointer(&unread)))
	}
	if unread > 0 {
		l.pause /= 2
		l.skip = 0
	} else {
		l.skip = l.pause
		l.pause = min(2*l.pause+1, maxLingerPause)
	}
}
