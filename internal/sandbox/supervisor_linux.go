package sandbox

import (
	"bytes"
	"errors"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// supervisor answers the system calls that the filter of one sandbox hands over.
type supervisor struct {
	listener int
	stop     int // an eventfd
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
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		unix.Close(listener)
		return nil, err
	}
	s := &supervisor{
		listener: listener, stop: stop, files: c.files, calls: map[uint32]pathCall{},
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
	_, _ = unix.Write(s.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // an eventfd takes this unless it is full
	s.network.close()
	go func() {
		s.working.Wait()
		unix.Close(s.listener)
		unix.Close(s.stop)
	}()
}

func (s *supervisor) run() {
	waited := []unix.PollFd{{Fd: int32(s.listener), Events: unix.POLLIN}, {Fd: int32(s.stop), Events: unix.POLLIN}}
	for {
		_, err := unix.Poll(waited, -1)
		// A signal makes either the call or the listener report an error.
		if errors.Is(err, unix.EINTR) || waited[0].Revents&unix.POLLERR != 0 && waited[1].Revents == 0 {
			continue
		}
		if err != nil || waited[0].Revents&unix.POLLIN == 0 || waited[1].Revents != 0 {
			return
		}
		var r request
		if s.control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r)) != nil {
			continue // its thread has been killed
		}
		if call, namesPath := s.calls[r.number]; namesPath {
			s.watch(&r, call)
		} else {
			s.answerLater(r)
		}
	}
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

func (s *supervisor) control(command uint, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.listener), uintptr(command), uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

func (s *supervisor) respond(r response) {
	_ = s.control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // fails only if the thread has been killed
}

// isWaiting reports whether the request's thread is still the one that made it, and not a later one with its id.
func (s *supervisor) isWaiting(r *request) bool {
	return s.control(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&r.id)) == nil
}

// readMemory fills as much of buffer as it can from the child's memory.
func (r *request) readMemory(address uint64, buffer []byte) []byte {
	if len(buffer) == 0 {
		return nil
	}
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(len(buffer))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}
	count, _ := unix.ProcessVMReadv(int(r.thread), local, remote, 0)
	return buffer[:max(count, 0)]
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
