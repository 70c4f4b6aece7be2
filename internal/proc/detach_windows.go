package proc

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// StartDetached starts a program that outlives us, and our client's job if that allows it.
func StartDetached(command func() *exec.Cmd) (cmd *exec.Cmd, err error) {
	for _, breakaway := range []uint32{windows.CREATE_BREAKAWAY_FROM_JOB, 0} {
		cmd = command()
		flags := windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP | breakaway
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
		err = cmd.Start()
		if err == nil {
			break
		}
	}
	return cmd, err
}
