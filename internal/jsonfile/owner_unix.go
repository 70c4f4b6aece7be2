//go:build unix

package jsonfile

import (
	"io/fs"
	"os"
	"syscall"
)

func giveToOwnerOf(path string, model fs.FileInfo) {
	if stat, known := model.Sys().(*syscall.Stat_t); known {
		_ = os.Lchown(path, int(stat.Uid), int(stat.Gid)) // only root may, and only root needs to
	}
}

func hasHardLinks(_ string, info fs.FileInfo) bool {
	stat, known := info.Sys().(*syscall.Stat_t)
	return known && stat.Nlink > 1
}
