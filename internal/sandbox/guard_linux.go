package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"toolfunnel/internal/paths"
)

// networkGuard decides which connections one sandbox may make.
type networkGuard struct {
	policy     *Policy
	ownFolders []string // in which its own sockets lie
	reporter   *reporter
	ctx        context.Context
	close      context.CancelFunc

	mu        sync.Mutex              // guards the fields below
	names     map[netip.Addr][]string // that have led to each address
	listeners map[string]bool         // the inodes of its own listening sockets
	resolver  net.Listener
}

// Past this many addresses, the names that led to them are forgotten. Listed ones are then looked up again.
const maxKnownAddresses = 10_000

// The C library asks these for users and hosts, and goes on to the files and the name server without them.
var nameServices = []string{"/run/nscd", "/run/systemd", "/run/avahi-daemon", "/var/lib/sss"}

func newNetworkGuard(c *Confinement, r *reporter) *networkGuard {
	g := &networkGuard{
		policy: c.policy, ownFolders: []string{c.policy.Home, paths.Real(c.tempDir)}, reporter: r,
		names: map[netip.Addr][]string{}, listeners: map[string]bool{},
	}
	g.ctx, g.close = context.WithCancel(context.Background())
	return g
}

// admitSocket admits the child's own sockets, and one that is granted by its very name. A granted folder may hold
// those of other programs.
func (g *networkGuard) admitSocket(path string) bool {
	if isWithinAny(g.ownFolders, path) || slices.Contains(g.policy.Write, path) {
		return true
	}
	if !isWithinAny(nameServices, path) {
		g.reporter.note(Socket, path)
	}
	return false
}

func (g *networkGuard) admit(to netip.AddrPort) bool {
	network, isOwn := g.policy.Network, isOwnAddress(to.Addr())
	if network.Admits(to, g.namesOf(to.Addr()), isOwn) || isOwn && g.ownsPort(to.Port()) {
		return true
	}
	// It may have found a listed name in /etc/hosts, or remember an answer from an earlier run.
	for _, h := range network.parsed() {
		if !isLocalName(h.name) && !strings.HasPrefix(h.name, "*") && (h.port == 0 || h.port == to.Port()) {
			_, _ = g.lookUp("ip", h.name) // a name that has no address admits none
		}
	}
	names := g.namesOf(to.Addr())
	if network.Admits(to, names, isOwn) {
		return true
	}
	name := to.Addr().String()
	if isLocalhost(to.Addr()) {
		name = "localhost"
	} else if len(names) > 0 {
		name = names[len(names)-1]
	}
	g.reporter.note(Connect, net.JoinHostPort(name, strconv.Itoa(int(to.Port()))))
	return false
}

func (g *networkGuard) namesOf(address netip.Addr) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.names[address]
}

// lookUp resolves a name as we would for ourselves, and remembers where it leads.
func (g *networkGuard) lookUp(family, name string) ([]netip.Addr, error) {
	if isLocalName(name) {
		name = "localhost"
	}
	addresses, err := net.DefaultResolver.LookupNetIP(g.ctx, family, name)
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.names) > maxKnownAddresses {
		clear(g.names)
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
		if known := g.names[addresses[i]]; !slices.Contains(known, name) && len(known) < maxKnownAddresses {
			g.names[addresses[i]] = append(slices.Clip(known), name)
		}
	}
	return addresses, err
}

func isOwnAddress(address netip.Addr) bool {
	if address.IsLoopback() || address.IsUnspecified() {
		return true
	}
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr().Unmap() == address
	})
}

// listen lets the child serve this computer. To serve others it must have the whole internet.
func (g *networkGuard) listen(socket, backlog int) error {
	name, err := unix.Getsockname(socket)
	if err != nil {
		return err
	}
	var at netip.AddrPort
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		at = netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		at = netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	case *unix.SockaddrUnix:
		if strings.HasPrefix(name.Name, "@") { // it could pass for the display, or the session bus
			g.reporter.note(Listen, name.Name)
			return unix.EACCES
		}
	}
	if at.IsValid() && !at.Addr().IsLoopback() && !g.policy.Network.IsOpen() {
		g.reporter.note(Listen, at.String())
		return unix.EACCES
	}
	var status unix.Stat_t
	if err := unix.Fstat(socket, &status); err != nil {
		return err
	}
	g.mu.Lock()
	g.listeners[fmt.Sprint(status.Ino)] = true
	g.mu.Unlock()
	return unix.Listen(socket, backlog)
}

// ownsPort reports whether the child itself, and nobody else, listens on a port now.
func (g *networkGuard) ownsPort(port uint16) (owns bool) {
	const localField, stateField, inodeField, listening = 1, 3, 9, "0A"
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.listeners) == 0 {
		return false
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		rows, _ := os.ReadFile(table) // a system without IPv6 has no such listener
		for row := range strings.Lines(string(rows)) {
			fields := strings.Fields(row)
			if len(fields) <= inodeField || fields[stateField] != listening ||
				!strings.HasSuffix(fields[localField], fmt.Sprintf(":%04X", port)) {
				continue
			}
			if !g.listeners[fields[inodeField]] {
				return false
			}
			owns = true
		}
	}
	return owns
}
