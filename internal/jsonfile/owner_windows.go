package jsonfile

import (
	"io/fs"
	"os"
	"syscall"
)

// giveToOwnerOf has nothing to do: an elevated process works as the same user.
func giveToOwnerOf(string, fs.FileInfo) {}

func hasHardLinks(path string, _ fs.FileInfo) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var info syscall.ByHandleFileInformation
	return syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info) == nil && info.NumberOfLinks > 1
}
