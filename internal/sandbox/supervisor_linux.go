package sandbox

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// supervisor answers the system calls that the filter of one sandbox hands over.
//
// It sees each file that a child opens, so it makes the calls that cannot block without telling the Go runtime.
// Each call that the runtime hears of wakes its monitor thread, which costs several times what the call does.
type supervisor struct {
	listener int
	file     *os.File // of the listener, for the runtime to poll
	files    fileAccess
	calls    map[uint32]pathCall
	network  *networkGuard
	reporter *reporter
	working  sync.WaitGroup
	page     [4096]byte // for the paths that run reads
}

// request is the kernel's struct seccomp_notif.
type request struct {
	id     uint64
	thread uint32
	_      uint32
	number uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// addedFile is the kernel's struct seccomp_notif_addfd.
type addedFile struct {
	id                       uint64
	flags, ours, _, newFlags uint32
}

// supervise takes listener over.
func supervise(listener int, c *Confinement) (*supervisor, error) {
	if err := unix.SetNonblock(listener, true); err != nil {
		unix.Close(listener)
		return nil, err
	}
	s := &supervisor{
		listener: listener, file: os.NewFile(uintptr(listener), "seccomp"), files: c.files, calls: map[uint32]pathCall{},
		reporter: &reporter{path: c.policy.Report},
	}
	s.network = newNetworkGuard(c, s.reporter)
	for _, call := range pathCalls() {
		s.calls[call.number] = call
	}
	// From Linux 6.6, the child and we then take turns on one processor, which is several times quicker.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	s.working.Go(s.run)
	return s, nil
}

// close does not wait for a connection that is still being made. Whatever outlives it has each watched call fail.
func (s *supervisor) close() {
	_ = s.file.SetReadDeadline(time.Now()) // which ends run
	s.network.close()
	go func() {
		s.working.Wait()
		s.file.Close()
	}()
}

func (s *supervisor) run() {
	raw, err := s.file.SyscallConn()
	// A signal at the wrong moment makes the kernel report an error, and Read then fails until the next request.
	for err == nil && raw.Read(func(uintptr) bool { return s.answerWaiting() }) != nil && !s.answerWaiting() {
		time.Sleep(time.Millisecond)
	}
}

// answerWaiting returns once no request waits, and reports whether none will come any more.
func (s *supervisor) answerWaiting() (hasEnded bool) {
	for count := 1; s.network.ctx.Err() == nil; count++ {
		if count%64 == 0 {
			_, _ = unix.Poll(nil, 0) // wakes the monitor after all, so that a busy child cannot starve the gateway
		}
		state := unix.PollFd{Fd: int32(s.listener), Events: unix.POLLIN}
		var atOnce unix.Timespec
		_, _, errno := unix.RawSyscall6(unix.SYS_PPOLL,
			uintptr(unsafe.Pointer(&state)), 1, uintptr(unsafe.Pointer(&atOnce)), 0, 0, 0)
		if errno == unix.EINTR || state.Revents&unix.POLLERR != 0 { // a signal has come between
			continue
		}
		if state.Revents&unix.POLLIN == 0 {
			return errno != 0 || state.Revents != 0
		}
		var r request
		if !s.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r)) {
			continue // its thread has been killed
		}
		if call, namesPath := s.calls[r.number]; namesPath {
			s.watch(&r, call)
		} else {
			s.answerLater(r)
		}
	}
	return true
}

// answerLater keeps a connection that takes its time from holding up the child's other threads.
func (s *supervisor) answerLater(r request) {
	s.working.Go(func() {
		var errno unix.Errno
		if err := s.useSocket(&r); err != nil && !errors.As(err, &errno) {
			errno = unix.EACCES
		}
		s.respond(response{id: r.id, errno: -int32(errno)})
	})
}

// control is for the commands that never wait for the child.
func (s *supervisor) control(command uint, argument unsafe.Pointer) (succeeded bool) {
	_, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(s.listener), uintptr(command), uintptr(argument))
	return errno == 0
}

func (s *supervisor) respond(r response) {
	s.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // fails only if the thread has been killed
}

// isWaiting reports whether the request's thread is still the one that made it, and not a later one with its id.
func (s *supervisor) isWaiting(r *request) bool {
	return s.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id))
}

// readMemory fills as much of buffer as it can from the child's memory.
func (r *request) readMemory(address uint64, buffer []byte) []byte {
	if len(buffer) == 0 {
		return nil
	}
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(buffer)}
	count, _, _ := unix.RawSyscall6(unix.SYS_PROCESS_VM_READV, uintptr(r.thread),
		uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	return buffer[:max(int(count), 0)]
}

// readPath returns "" for a path that cannot be read. Most are short, so it tries a short read first.
func (s *supervisor) readPath(r *request, address uint64) string {
	for _, size := range []int{256, len(s.page)} {
		if path, _, isWhole := bytes.Cut(r.readMemory(address, s.page[:size]), []byte{0}); isWhole {
			return string(path)
		}
	}
	return ""
}
