package harness

import (
	"os"
	"path/filepath"
)

// Source is the absolute path of a file of this repository.
func Source(name string) string {
	dir, err := os.Getwd()
	if err != nil {
		panic(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}
