package home

import "os"

// StampOf returns the stamp of the file at path.
func StampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}
	}
	return Stamp{modified: info.ModTime().UnixNano(), size: info.Size()}
}
