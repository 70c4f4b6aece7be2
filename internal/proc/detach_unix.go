//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// StartDetached starts a program that outlives us and our terminal.
func StartDetached(command func() *exec.Cmd) (*exec.Cmd, error) {
	cmd := command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, cmd.Start()
}
