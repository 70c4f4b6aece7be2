package sandbox

import (
	"fmt"
	"net/netip"
	"strings"
)

// seatbeltBase denies all but what any program needs. It leaves out other processes' details, Launch Services, Apple
// Events and the keychain. Go's TLS needs trustd.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read* file-write-data (subpath "/dev/fd"))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "net.routetable.") (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname"
  "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.notification_center"
  "com.apple.logd" "com.apple.trustd" "com.apple.trustd.agent"))
(allow ipc-posix-sem)
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
`

// Later rules win. A profile knows no address but "localhost", so it cannot keep the local network out.
const seatbeltInternet = `(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.SystemConfiguration.configd"))
(deny network-outbound (remote ip "localhost:*"))
`

// Seatbelt returns the arguments that give macOS's sandbox-exec a profile. Paths are parameters, and so stay text.
// Sockets may lie in the folders that are the child's own.
func Seatbelt(read, write, list, own []string, network Network) (arguments []string, err error) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	grant := func(operations, filter string, granted []string) {
		for _, path := range granted {
			name := fmt.Sprint("P", len(arguments)/2)
			arguments = append(arguments, "-D", name+"="+path)
			fmt.Fprintf(&profile, "(allow %s (%s (param %q)))\n", operations, filter, name)
		}
	}
	grant("file-read-data", "literal", list)
	grant("file-read* file-map-executable", "subpath", read)
	grant("file-read* file-write* file-map-executable", "subpath", write)
	grant("network-bind network-inbound network-outbound", "subpath", own)
	if network.IsOpen() {
		profile.WriteString(seatbeltInternet)
	}
	for _, h := range network.parsed() {
		address, _ := netip.ParseAddr(h.name) // a name is no loopback address
		switch {
		case isLocalName(h.name) || address.IsLoopback():
			fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", h.port)
		case !network.IsOpen():
			return nil, unavailable("macOS cannot hold a program to a host such as %s, only to %q or %q", h.name, Internet, Off)
		}
	}
	return append(arguments, "-p", profile.String()), nil
}
