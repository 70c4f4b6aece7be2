// Package ancestry finds the program that has started us.
package ancestry

import (
	"os"
	"slices"
	"strings"
)

// Process is one life of a process. An id that the system has given out again has another Start.
type Process struct {
	PID    int
	Start  string
	name   string
	parent int
}

// Clients start their servers through these, one for each: on Windows, and Claude Desktop on macOS.
var launchers = []string{"cmd.exe", "disclaimer"}

// Shells are the programs through which clients run a hook's command line.
var Shells = []string{"sh", "dash", "bash", "zsh", "fish", "bash.exe", "sh.exe", "powershell.exe", "pwsh.exe", "pwsh"}

const maxDepth = 8

// Parent returns the nearest process above us that is neither a mere launcher nor named in past.
func Parent(past ...string) (Process, error) {
	process, err := Find(os.Getppid())
	for range maxDepth {
		name := strings.ToLower(process.name)
		if err != nil || !slices.Contains(launchers, name) && !slices.Contains(past, name) {
			break
		}
		above, unseen := Find(process.parent)
		if unseen != nil {
			break
		}
		process = above
	}
	return process, err
}
