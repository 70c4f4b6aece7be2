package proc

import (
	"io"
	"os"
)

const unreadRequest = 0x4004667f // FIONREAD

// Widen does nothing: macOS sizes its pipes itself.
func Widen(*os.File) {}

// Quick returns the pipe as it is.
func Quick(pipe *os.File) io.ReadWriter { return pipe }

// Lingering returns w as it is.
func Lingering(w io.Writer, _ *os.File) io.Writer { return w }
