package proc

import (
	"io"
	"os"
)

// Widen does nothing: Windows sizes a pipe when it is made.
func Widen(*os.File) {}

// Peeking at a pipe blocks while someone is reading it.
const tellsUnread = false

func unread(*os.File) (waits, known bool) { return false, false }

// Quick returns the pipe as it is.
func Quick(pipe *os.File) io.ReadWriter { return pipe }

// Lingering returns w as it is.
func Lingering(w io.Writer, _ *os.File) io.Writer { return w }
