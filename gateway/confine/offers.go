package confine

import (
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/sandbox"
	"toolfunnel/internal/visible"
)

// Whoever can use these folders can act as the user, or as the system.
var systemsOwn = strings.Fields(`/run /var/run /var/lib /proc /sys /dev /etc /usr /bin /sbin /lib /boot /opt`)

// isPrivate reports whether a path is among the user's keys and settings, or the system's own.
func isPrivate(path string) bool {
	if rest, err := filepath.Rel(userHome(), path); err == nil && filepath.IsLocal(rest) {
		first, _, _ := strings.Cut(filepath.ToSlash(rest), "/")
		return strings.HasPrefix(first, ".") || first == "Library" || first == "snap"
	}
	isSystems := func(folder string) bool { return paths.Within(folder, path) || paths.Within(path, folder) }
	return slices.ContainsFunc(systemsOwn, isSystems) && !paths.Within("/dev/shm", path)
}

func isKey(path string) bool {
	return slices.Contains(strings.Fields(".pem .key .p12 .pfx .kdbx"), filepath.Ext(path)) ||
		strings.HasPrefix(filepath.Base(path), "id_") || strings.Contains(filepath.ToSlash(path), "/.ssh")
}

// offerFor returns the grant that would allow what was refused. A server can provoke any refusal that it likes, so
// keys, sockets and our own port are never offered. A person can still write such a grant.
func offerFor(h *home.Home, r sandbox.Refusal) *Grant {
	var target string
	switch {
	case visible.Line(r.Target) != r.Target || len(r.Target) > maxTarget || strings.Contains(r.Target, "${"):
	case r.Kind == sandbox.Connect && mayOfferHost(h, r.Target):
		target = r.Target
	case r.Kind == sandbox.Read || r.Kind == sandbox.Write:
		target = folderToOffer(h, r.Target)
	}
	if target == "" {
		return nil
	}
	return &Grant{r.Kind, target}
}

// folderToOffer is the folder that is or holds path. If that is too much, it is the file alone, or "".
func folderToOffer(h *home.Home, path string) string {
	candidates := []string{filepath.Dir(path), path}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		candidates = candidates[1:]
	}
	for _, candidate := range candidates {
		if !isKey(path) && mayOfferPath(h, candidate) {
			return candidate
		}
	}
	return ""
}

func mayOfferPath(h *home.Home, path string) bool {
	real, err := granter{home: h}.resolve(path)
	return err == nil && !isPrivate(real) && !isKey(real)
}

// Docker's, where it has been told to listen.
var dockerPorts = []string{"2375", "2376"}

func mayOfferHost(h *home.Home, target string) bool {
	name, port, err := net.SplitHostPort(target)
	if err != nil {
		name = target
	}
	address, _ := netip.ParseAddr(name) // a name is not link-local
	isWord := name == sandbox.Internet || name == sandbox.Off || strings.HasPrefix(name, "*")
	return sandbox.Network{target}.Check() == nil && !isWord && !address.IsLinkLocalUnicast() &&
		!slices.Contains(dockerPorts, port) && port != strconv.Itoa(h.Snapshot().Settings.HTTPPort)
}

// Propose is the sandbox that a server seems to need, by the folders and addresses among some values.
// Those that are suggested, and not the user's own, get no more than a refusal would be offered.
func Propose(h *home.Home, own, suggested []string) *home.Sandbox {
	s := new(home.Sandbox)
	for i, value := range slices.Concat(own, suggested) {
		if flag, rest, isPair := strings.Cut(value, "="); isPair && strings.HasPrefix(flag, "-") {
			value = rest
		}
		if host := hostIn(value); host != "" && mayOfferHost(h, host) {
			s = Grant{sandbox.Connect, host}.AddTo(s)
		} else if path := pathIn(h, value); path != "" && (i < len(own) || isInProject(path) || mayOfferPath(h, path)) {
			s = Grant{sandbox.Write, path}.AddTo(s)
		}
	}
	return s
}

var defaultPorts = map[string]string{
	"http": "80", "https": "443", "ws": "80", "wss": "443", "postgres": "5432", "postgresql": "5432", "mysql": "3306",
	"redis": "6379", "mongodb": "27017",
}

// hostIn returns the host and port of an address, or "".
func hostIn(value string) string {
	if name, port, err := net.SplitHostPort(value); err == nil && name == "localhost" {
		return net.JoinHostPort(name, port)
	}
	if address, err := netip.ParseAddrPort(value); err == nil {
		return address.String()
	}
	address, err := url.Parse(value)
	switch {
	case err != nil || address.Hostname() == "":
		return ""
	case address.Port() == "" && defaultPorts[address.Scheme] != "":
		return net.JoinHostPort(address.Hostname(), defaultPorts[address.Scheme])
	}
	return address.Host
}

// pathIn returns what must be granted for a value that names a file or a folder, or "".
func pathIn(h *home.Home, value string) string {
	if isInProject(value) {
		return home.ProjectDir // all of it, since what lies below may not exist in every project
	}
	g := granter{home: h}
	if !filepath.IsAbs(g.fill(value)) || sandbox.IsSource(g.fill(value)) {
		return ""
	}
	if _, err := os.Stat(g.fill(value)); err != nil { // a file that the server is to make
		value = filepath.Dir(value)
	}
	if _, err := g.resolve(value); err != nil || sandbox.IsSystem(paths.Real(g.fill(value))) {
		return ""
	}
	return value
}

// ValuesOf are the arguments and variables of an upstream. A "." stands for its working folder.
func ValuesOf(u *home.Upstream) (values []string) {
	u.MapText(func(field, _, text string) string {
		switch {
		case field == "args" && text == ".":
			values = append(values, u.Cwd)
		case field == "args" || field == "env":
			values = append(values, text)
		}
		return text
	})
	return values
}
