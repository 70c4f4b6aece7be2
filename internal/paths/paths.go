// Package paths answers where a path, as a person or a model wrote it, really leads.
package paths

import (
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
