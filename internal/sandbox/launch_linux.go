package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	rights "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The launcher's descriptors, as confine hands them over.
const (
	rulesetFD = 3
	statusFD  = 4
)

// cannotRun is a shell's exit code for a program that it may not start.
const cannotRun = 126

// launch takes the Landlock version, the program's path and all its arguments. It returns only if it fails.
func launch(args []string) int {
	runtime.LockOSThread() // all that follows holds for this thread, which is the one that survives the exec
	unix.CloseOnExec(rulesetFD)
	unix.CloseOnExec(statusFD)
	status := os.NewFile(statusFD, "status")
	abi, _ := strconv.Atoi(args[0])
	listener, err := restrictSelf(abi)
	if err != nil {
		fmt.Fprintln(status, err)
		return cannotRun
	}
	fmt.Fprintln(status, listener)
	// The other end closes once the supervisor has the listener, or has died. With our own copy of the listener still
	// open, the filter would hold the exec for ever in that case. Without it, the exec fails.
	awaitNoReader(statusFD)
	unix.Close(listener)
	err = syscall.Exec(args[1], args[2:], os.Environ())
	fmt.Fprintf(os.Stderr, "cannot start %s in its sandbox: %v\n", args[1], err)
	runtime.KeepAlive(status)
	return cannotRun
}

func awaitNoReader(pipe int32) {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: pipe}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func restrictSelf(abi int) (listener int, err error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, fmt.Errorf("giving up new privileges: %w", err)
	}
	// With its capabilities, root could read the environment of a process outside.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return -1, fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := rights.LandlockRestrictSelf(rulesetFD, 0); err != nil {
		return -1, fmt.Errorf("applying Landlock: %w", err)
	}
	filter := compile(rules(abi))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// A signal must not restart a connection that the supervisor has begun.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	switch {
	case errno == unix.EBUSY:
		return -1, errors.New("another program already supervises its system calls, as WSL does with mirrored networking")
	case errno != 0:
		return -1, fmt.Errorf("loading the seccomp filter: %w", errno)
	}
	return int(fd), nil
}
