package sandbox

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// useSocket does a connect or a listen for the child, on its socket and with our copy of its address. To check
// them and let the child go on would not hold, since it could change both in between.
func (s *supervisor) useSocket(r *request) error {
	socket, err := borrow(processOf(r.thread), int(int32(r.args[0])))
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	var address []byte
	if r.number == unix.SYS_CONNECT {
		address = r.readMemory(r.args[1], make([]byte, min(uint32(r.args[2]), unix.SizeofSockaddrAny)))
	}
	switch {
	case !s.isWaiting(r):
		return unix.ESRCH
	case r.number == unix.SYS_LISTEN:
		return s.network.listen(socket, int(int32(r.args[1])))
	case len(address) < 2:
		return unix.EINVAL
	}
	switch family := binary.NativeEndian.Uint16(address); family {
	case unix.AF_UNIX:
		return s.connectLocally(r, socket, address[2:])
	case unix.AF_INET, unix.AF_INET6:
		return s.connectOverIP(socket, family, address)
	}
	return connect(socket, address) // it disconnects, or leads to the kernel's list of interfaces
}

// processOf returns the process that a thread belongs to.
func processOf(thread uint32) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread)) // one that is gone has no socket to lend either
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	id, _, _ := strings.Cut(rest, "\n")
	process, _ := strconv.Atoi(id)
	return process
}

func connect(socket int, address []byte) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket),
			uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
		switch errno {
		case unix.EINTR:
		case 0:
			return nil
		default:
			return errno
		}
	}
}

func (s *supervisor) connectOverIP(socket int, family uint16, address []byte) error {
	var host netip.Addr
	switch {
	case family == unix.AF_INET && len(address) >= unix.SizeofSockaddrInet4:
		host = netip.AddrFrom4([4]byte(address[4:8]))
	case family == unix.AF_INET6 && len(address) >= 24:
		host = netip.AddrFrom16([16]byte(address[8:24])).Unmap()
	default:
		return unix.EINVAL
	}
	to := netip.AddrPortFrom(host, binary.BigEndian.Uint16(address[2:]))
	if to == resolverAddress() {
		port, err := s.network.startResolver()
		if err != nil {
			return err
		}
		return unix.Connect(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	}
	if !s.network.admit(to) {
		return unix.EACCES
	}
	return connect(socket, address)
}

// connectLocally reaches a socket through the very file that it has judged.
func (s *supervisor) connectLocally(r *request, socket int, name []byte) error {
	if len(name) == 0 || name[0] == 0 { // an abstract name belongs to no folder, and so may be anyone's
		s.reporter.note(Socket, "@"+string(bytes.Trim(name, "\x00")))
		return unix.EACCES
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	path := string(name)
	if !filepath.IsAbs(path) {
		path = fmt.Sprintf("/proc/%d/cwd/%s", r.thread, path)
	}
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	handle := fmt.Sprint("/proc/self/fd/", file)
	real, err := os.Readlink(handle)
	if err != nil || !s.network.admitSocket(real) {
		return unix.EACCES
	}
	return unix.Connect(socket, &unix.SockaddrUnix{Name: handle})
}
