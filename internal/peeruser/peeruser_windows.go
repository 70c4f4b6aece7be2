package peeruser

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

// layout is where the fields are in a MIB_TCPROW_OWNER_PID or MIB_TCP6ROW_OWNER_PID.
type layout struct{ family, size, addressSize, local, localPort, remote, remotePort, pid int }

var layouts = []layout{
	{windows.AF_INET, 24, 4, 4, 8, 12, 16, 20},
	{windows.AF_INET6, 56, 16, 0, 20, 24, 44, 52},
}

func isOwn(s socket) (bool, error) {
	for _, l := range layouts {
		rows, err := connections(l)
		if err != nil {
			return false, err
		}
		for row := range slices.Chunk(rows, l.size) {
			if (socket{l.end(row, l.local, l.localPort), l.end(row, l.remote, l.remotePort)}) == s {
				return runsAsUs(binary.LittleEndian.Uint32(row[l.pid:]))
			}
		}
	}
	return false, nil
}

func (l layout) end(row []byte, address, port int) netip.AddrPort {
	ip, _ := netip.AddrFromSlice(row[address : address+l.addressSize])
	return netip.AddrPortFrom(ip.Unmap(), binary.BigEndian.Uint16(row[port:]))
}

func connections(l layout) (rows []byte, err error) {
	const ownerPIDConnections, countSize = 4, 4
	size := uint32(16 << 10)
	for {
		table := make([]byte, size)
		status, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)),
			0, uintptr(l.family), ownerPIDConnections, 0)
		if status == 0 {
			return table[countSize:][:int(binary.LittleEndian.Uint32(table))*l.size], nil
		}
		if err := windows.Errno(status); !errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) {
			return nil, err
		}
	}
}

// runsAsUs takes a process that we may not look at, or that has gone, for another user's.
func runsAsUs(pid uint32) (bool, error) {
	us, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return false, err
	}
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return false, nil
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var token windows.Token
	if windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token) != nil {
		return false, nil
	}
	defer token.Close()
	them, err := token.GetTokenUser()
	return err == nil && them.User.Sid.Equals(us.User.Sid), err
}
