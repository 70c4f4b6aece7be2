package peeruser

import (
	"net/netip"
	"os/exec"
	"testing"
)

func TestEveryWayAgrees(t *testing.T) {
	ways := map[string]func(socket) (bool, error){"any": isOwn, "table": isOwnByTable}
	if lsof, err := exec.LookPath("lsof"); err == nil {
		ways["lsof"] = func(s socket) (bool, error) { return isOwnByLsof(lsof, s) }
	}
	for name, isOwn := range ways {
		for _, host := range []string{"127.0.0.1", "::1"} {
			t.Run(name+" "+host, func(t *testing.T) {
				client, server := connect(t, host)
				s := socket{netip.MustParseAddrPort(client.LocalAddr().String()), netip.MustParseAddrPort(server.LocalAddr().String())}
				if own, err := isOwn(s); !own || err != nil {
					t.Errorf("while open: %v, %v", own, err)
				}
				client.Close() // the kernel now says that it is root's, which tests may run as
				if own, err := isOwn(s); own || err != nil {
					t.Errorf("once closed: %v, %v", own, err)
				}
			})
		}
	}
}
