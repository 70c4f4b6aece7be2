package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/internal/rawjson"
)

// The words that a Network may hold in place of hosts.
const (
	Off      = "off"
	Internet = "internet"
)

// Network is where a child may connect: Off, or hosts, among which Internet stands for every public address.
// A host is a name, *.domain or an address, with a port or without. Nil is Internet.
type Network []string

// MarshalJSON writes a lone word as a string.
func (n Network) MarshalJSON() ([]byte, error) {
	if len(n) == 1 && (n[0] == Off || n[0] == Internet) {
		return rawjson.Quote(n[0]), nil
	}
	return rawjson.Marshal([]string(n)), nil
}

// UnmarshalJSON takes one string or a list. An empty list is Off.
func (n *Network) UnmarshalJSON(data []byte) error {
	var hosts []string
	switch value := rawjson.Value(data); {
	case rawjson.IsNull(value):
	case value.Kind() == '"':
		hosts = []string{rawjson.Text(value)}
	case rawjson.Unmarshal(value, &hosts) != nil:
		return errors.New("not a list of hosts")
	case len(hosts) == 0:
		hosts = []string{Off}
	}
	*n = hosts
	return nil
}

// IsOpen reports whether every public address may be reached.
func (n Network) IsOpen() bool { return len(n) == 0 || slices.Contains(n, Internet) }

// Hosts are the entries other than the two words.
func (n Network) Hosts() []string {
	return slices.DeleteFunc(slices.Clone(n), func(entry string) bool { return entry == Off || entry == Internet })
}

// With returns a network that also admits a host.
func (n Network) With(host string) Network {
	switch {
	case slices.Contains(n, host):
		return n
	case n.IsOpen():
		return append(append(Network{Internet}, n.Hosts()...), host)
	}
	return append(n.Hosts(), host)
}

// Check says what is wrong with the network as it is written, or returns nil.
func (n Network) Check() error {
	if slices.Contains(n, Off) && len(n) > 1 {
		return fmt.Errorf("the network cannot be %q and also list hosts: keep one or the other", Off)
	}
	for _, entry := range n.Hosts() {
		if _, err := parseHost(entry); err != nil {
			return err
		}
	}
	return nil
}

// host is one entry of a Network.
type host struct {
	name string // in lower case; an address in its usual form
	port uint16 // 0 is any
}

func parseHost(entry string) (host, error) {
	name, portText, err := net.SplitHostPort(entry)
	if err != nil {
		name = strings.Trim(entry, "[]")
	}
	port, badPort := strconv.ParseUint(portText, 10, 16)
	h := host{name: strings.TrimSuffix(strings.ToLower(name), "."), port: uint16(port)}
	address, notAddress := netip.ParseAddr(name)
	if notAddress == nil {
		h.name = address.Unmap().String()
	}
	switch {
	case notAddress != nil && !isName(strings.TrimPrefix(h.name, "*.")) || err == nil && (badPort != nil || port == 0):
		return h, fmt.Errorf("%q is not a host: write one like api.example.com, *.example.com or localhost:5432", entry)
	case h.port == 0 && (isLocalName(h.name) || address.IsLoopback() || address.IsUnspecified()):
		return h, fmt.Errorf("%q would open every service of this computer: add the port, as in localhost:5432", entry)
	}
	return h, nil
}

func isName(name string) bool {
	return name != "" && name[0] != '.' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}

func isLocalName(name string) bool {
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

func (h host) fits(name string) bool {
	domain, isWild := strings.CutPrefix(h.name, "*")
	return name == h.name || isWild && strings.HasSuffix(name, domain)
}

func (n Network) parsed() (hosts []host) {
	for _, entry := range n.Hosts() {
		if h, err := parseHost(entry); err == nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// Resolves reports whether a child may look a name up. A lookup alone can carry data out.
func (n Network) Resolves(name string) bool {
	return n.IsOpen() || isLocalName(name) || slices.ContainsFunc(n.parsed(), func(h host) bool { return h.fits(name) })
}

// Admits reports whether a child may connect to an address, which the given names have led to.
// One of this computer's own, as isOwn tells, must be granted with its port.
func (n Network) Admits(to netip.AddrPort, names []string, isOwn bool) bool {
	address := to.Addr().Unmap().WithZone("")
	if n.IsOpen() && !isOwn && isPublic(address) {
		return true
	}
	names = append(slices.Clip(names), address.String())
	return slices.ContainsFunc(n.parsed(), func(h host) bool {
		isNamed := slices.ContainsFunc(names, h.fits) || isLocalName(h.name) && isLocalhost(address)
		return isNamed && (h.port == to.Port() || h.port == 0 && !isOwn)
	})
}

func isLocalhost(address netip.Addr) bool {
	return address == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || address == netip.IPv6Loopback()
}

func isPublic(address netip.Addr) bool {
	carrier := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64, 0, 0}), 10) // where VPNs put a user's own machines
	thisNetwork := netip.PrefixFrom(netip.IPv4Unspecified(), 8)
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!carrier.Contains(address) && !thisNetwork.Contains(address)
}
