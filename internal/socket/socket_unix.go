//go:build !windows

package socket

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"toolfunnel/internal/paths"
)

// maxSocketPath is the limit on macOS, which has the lowest.
const maxSocketPath = 103

// Address depends on no variable, since clients start us with environments of their own.
func Address(home, name string) string {
	home = paths.Real(home)
	if path := filepath.Join(home, Dir, name+".sock"); len(path) <= maxSocketPath {
		return path
	}
	digest := sha256.Sum256([]byte(home + suffix(name)))
	return fmt.Sprintf("/tmp/toolfunnel-%d/%x.sock", os.Getuid(), digest[:12])
}

// checkPrivate refuses a folder in which another user could listen, and so approve calls.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(owner.Uid) != os.Getuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s must be a folder that only you can open: remove it, or run chmod 700 on it", dir)
	}
	return nil
}

// Dial connects, unless another user could be listening.
func Dial(address string) (net.Conn, error) {
	if err := checkPrivate(filepath.Dir(address)); err != nil {
		return nil, err
	}
	return net.Dial("unix", address)
}

// Listen is called under a lock, or for a new name, so a socket that exists is a dead process's.
func Listen(address string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(address), 0o700); err != nil {
		return nil, err
	}
	if err := checkPrivate(filepath.Dir(address)); err != nil {
		return nil, err
	}
	_ = os.Remove(address) // if it stays, Listen says so
	return net.Listen("unix", address)
}
