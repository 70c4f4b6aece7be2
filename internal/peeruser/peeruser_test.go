package peeruser

import (
	"errors"
	"net"
	"net/netip"
	"testing"
)

// connect returns both ends of a connection on loopback.
func connect(t *testing.T, host string) (client, server net.Conn) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		t.Skipf("no such loopback: %v", err)
	}
	defer listener.Close()
	client, dialErr := net.Dial("tcp", listener.Addr().String())
	server, err = listener.Accept()
	if err := errors.Join(dialErr, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		client.Close()
		server.Close()
	})
	return client, server
}

func TestOurOwnConnectionPasses(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			_, server := connect(t, host)
			if err := Check(server); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestASocketThatNobodyHoldsIsNotOurs(t *testing.T) {
	own, err := isOwn(socket{netip.MustParseAddrPort("127.0.0.1:2"), netip.MustParseAddrPort("127.0.0.1:3")})
	if own || err != nil {
		t.Error(own, err)
	}
}
