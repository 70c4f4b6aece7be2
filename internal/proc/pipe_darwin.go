package proc

import (
	"os"
)

const unreadRequest = 0x4004667f // FIONREAD

// Widen does nothing: macOS sizes its pipes itself.
func Widen(*os.File) {}
