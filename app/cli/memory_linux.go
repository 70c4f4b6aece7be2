package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartUpCode unmaps the pages of our own executable that we have not
// written to. Starting touches most of them, and serving needs few, which the
// kernel maps again as they are used.
func releaseStartUpCode() {
	executable, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	ours := false
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			ours = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+executable+"\n")
		case ours && fields[0] == "Anonymous:" && fields[1] == "0":
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // only advice
		}
	}
}
