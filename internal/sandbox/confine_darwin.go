package sandbox

import (
	"cmp"
	"os"
	"os/exec"
	"slices"

	"toolfunnel/internal/paths"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// system holds nothing on macOS, where the kernel needs no help.
type system struct{}

func (system) close() {}

// Check returns nil if this system has what a sandbox needs.
func Check() error {
	if _, err := os.Stat(sandboxExec); err != nil {
		return unavailable("%s is missing", sandboxExec)
	}
	return nil
}

func (c *Confinement) confine(cmd *exec.Cmd) error {
	own := []string{c.policy.Home, paths.Real(c.tempDir)}
	arguments, err := Seatbelt(c.files.read, c.files.write, c.files.list, own, c.policy.Network)
	cmd.Args = slices.Concat([]string{sandboxExec}, arguments, []string{cmd.Path}, cmd.Args[1:])
	cmd.Path = sandboxExec
	return cmp.Or(Check(), err)
}

// Started has nothing to do here.
func (*Confinement) Started(int) error { return nil }

func launch([]string) int { return 1 }
