package ancestry

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// Find describes the process that has an id now.
func Find(pid int) (Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, err
	}
	return Process{
		PID: pid, Start: strconv.FormatInt(info.Proc.P_starttime.Nano(), 10),
		name: unix.ByteSliceToString(info.Proc.P_comm[:]), parent: int(info.Eproc.Ppid),
	}, nil
}
