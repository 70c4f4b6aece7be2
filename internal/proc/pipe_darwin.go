package proc

import (
	"os"
)

const unreadRequest = 0x4004667f // FIONREAD

// resizePipe does nothing: macOS sizes its pipes itself.
func resizePipe(*os.File, int) {}
