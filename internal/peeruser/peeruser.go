// Package peeruser finds out whether a TCP connection from this computer is our own OS user's.
package peeruser

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
)

// ErrOther means that the other end is another user's, or is not on this computer.
var ErrOther = errors.New("this gateway serves only the OS user who runs it")

// Check returns nil only if a process of our own user holds the other end of conn.
func Check(conn net.Conn) error {
	ours, oursErr := netip.ParseAddrPort(conn.LocalAddr().String())
	theirs, theirsErr := netip.ParseAddrPort(conn.RemoteAddr().String())
	if oursErr != nil || theirsErr != nil || !theirs.Addr().IsLoopback() {
		return ErrOther
	}
	own, err := isOwn(socket{local: theirs, remote: ours})
	switch {
	case err != nil:
		return fmt.Errorf("%w, and cannot tell who you are (%w)", ErrOther, err)
	case !own:
		return ErrOther
	}
	return nil
}

// socket is one end of a connection.
type socket struct{ local, remote netip.AddrPort }
