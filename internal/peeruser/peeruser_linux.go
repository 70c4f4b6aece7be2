package peeruser

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A socket that its process has closed has no inode, and passes for root's.

func isOwn(s socket) (bool, error) {
	own, err := isOwnByNetlink(s)
	if err != nil { // sandboxes and small kernels have only the tables, which take milliseconds to read
		return isOwnByTable(s)
	}
	return own, nil
}

// diagID, diagRequest and diagAnswer are the structures of sock_diag(7).
type diagID struct {
	LocalPort, RemotePort [2]byte
	Local, Remote         [16]byte
	Interface             uint32
	Cookie                [2]uint32
}

type diagRequest struct {
	Header                 unix.NlMsghdr
	Family, Protocol, _, _ uint8
	States                 uint32
	ID                     diagID
}

type diagAnswer struct {
	Header              unix.NlMsghdr
	_                   [4]uint8
	ID                  diagID
	_, _, _, UID, Inode uint32
}

func isOwnByNetlink(s socket) (bool, error) {
	const all = ^uint32(0)
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: all}
	if s.local.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	request.Header = unix.NlMsghdr{
		Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST,
	}
	request.ID.Cookie = [2]uint32{all, all}
	binary.BigEndian.PutUint16(request.ID.LocalPort[:], s.local.Port())
	binary.BigEndian.PutUint16(request.ID.RemotePort[:], s.remote.Port())
	copy(request.ID.Local[:], s.local.Addr().AsSlice())
	copy(request.ID.Remote[:], s.remote.Addr().AsSlice())
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return false, err
	}

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return false, err
	}
	reply := make([]byte, 1024)
	if _, _, err := unix.Recvfrom(fd, reply, unix.MSG_DONTWAIT); err != nil { // it was answered during the send
		return false, err
	}
	var answer diagAnswer
	if _, err := binary.Decode(reply, binary.NativeEndian, &answer); err != nil {
		return false, err
	}
	if answer.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return false, errors.New("the kernel did not describe the socket")
	}
	// Without such a connection, the kernel describes a listener on its port.
	return answer.ID.RemotePort == request.ID.RemotePort && answer.Inode != 0 && int(answer.UID) == os.Geteuid(), nil
}

func isOwnByTable(s socket) (bool, error) {
	mapped := func(a netip.AddrPort) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr().As16()), a.Port())
	}
	own, err := inTable("/proc/net/tcp", s)
	if !own && err == nil {
		own, _ = inTable("/proc/net/tcp6", socket{mapped(s.local), mapped(s.remote)}) // a system without IPv6 has none
	}
	return own, err
}

func inTable(path string, s socket) (bool, error) {
	table, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer table.Close()
	const uid, inode = 7, 9
	ends := " " + tableSpelling(s.local) + " " + tableSpelling(s.remote) + " "
	rows := bufio.NewScanner(table)
	for rows.Scan() {
		if !strings.Contains(rows.Text(), ends) {
			continue
		}
		if fields := strings.Fields(rows.Text()); len(fields) > inode && fields[inode] != "0" {
			return fields[uid] == strconv.Itoa(os.Geteuid()), nil
		}
	}
	return false, rows.Err()
}

func tableSpelling(a netip.AddrPort) (text string) {
	for word := range slices.Chunk(a.Addr().AsSlice(), 4) {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, a.Port())
}
