// Package paths answers where a path, as a person or a model wrote it, really leads.
package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ExpandTilde replaces a leading ~ with the user's home folder, as a shell would have.
func ExpandTilde(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		if userHome, err := os.UserHomeDir(); err == nil {
			return filepath.Join(userHome, path[1:])
		}
	}
	return path
}

// Real resolves the symbolic links in as much of an absolute path as exists.
func Real(path string) string {
	path = filepath.Clean(path)
	for existing := path; ; existing = filepath.Dir(existing) {
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			return filepath.Join(resolved, path[len(existing):])
		}
		if existing == filepath.Dir(existing) {
			return path
		}
	}
}

// Within reports whether path is dir or lies below it. Both are absolute.
func Within(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// SmallExecutable is this program. The desktop app names the small one beside
// it, and itself only if that is missing.
func SmallExecutable() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot tell where this program is: %w", err)
	}
	path = Real(path)
	small := filepath.Join(filepath.Dir(path), strings.Replace(filepath.Base(path), "-desktop", "", 1))
	if _, err := os.Stat(small); err == nil {
		return small, nil
	}
	return path, nil
}

// Exists reports whether path leads to something.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
