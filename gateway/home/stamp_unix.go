//go:build unix

package home

import "golang.org/x/sys/unix"

// StampOf returns the stamp of the file at path.
func StampOf(path string) Stamp {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return Stamp{}
	}
	return Stamp{modified: info.Mtim.Nano(), changed: info.Ctim.Nano(), size: info.Size, id: info.Ino}
}
