package proc

import (
	"os"
)

// resizePipe does nothing: Windows sizes a pipe when it is made.
func resizePipe(*os.File, int) {}

// unread cannot tell: peeking at a pipe blocks while someone is reading it.
func unread(*os.File) (waits, known bool) { return false, false }
