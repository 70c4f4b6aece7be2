package proc

import (
	"os"
)

// Widen does nothing: Windows sizes a pipe when it is made.
func Widen(*os.File) {}

// unread cannot tell: peeking at a pipe blocks while someone is reading it.
func unread(*os.File) (waits, known bool) { return false, false }
