//go:build unix

package cli

import (
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"toolfunnel/internal/proc"
)

// clientPipes returns stdin and stdout, made ready to relay calls quickly, and a function that undoes that.
//
// A call passes between four goroutines. On one processor, with pipes that the
// runtime can poll, each hand-over is a function call and not the waking of a
// thread, which is most of what a small call costs.
func clientPipes() (io.Reader, io.Writer, func()) {
	in, restoreIn := polled(os.Stdin)
	out, restoreOut := polled(os.Stdout)
	if in != os.Stdin && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	return proc.NewPipe(in), proc.NewPipe(out), func() {
		restoreIn()
		restoreOut()
	}
}

// polled leaves alone a terminal or a file, which others share.
func polled(file *os.File) (same *os.File, restore func()) {
	info, err := file.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return file, func() {}
	}
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil || unix.SetNonblock(fd, true) != nil {
		return file, func() {}
	}
	same = os.NewFile(uintptr(fd), file.Name())
	return same, func() { // the next command of a shell's pipeline may share the pipe
		_ = unix.SetNonblock(fd, false)
		runtime.KeepAlive(same)
	}
}
