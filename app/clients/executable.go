package clients

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
)

// smallExecutable finds the program that clients should launch.
func smallExecutable() (string, error) {
	path, err := paths.SmallExecutable()
	if err != nil {
		return "", err
	}
	// A package manager's link on the PATH outlives the version that it points at.
	link, err := exec.LookPath(filepath.Base(path))
	if err == nil && filepath.IsAbs(link) && !temporary(link) && paths.Same(link, path) {
		return link, nil
	}
	return path, nil
}

// temporary reports whether path is in a macOS app, which users move, or in a
// mounted AppImage or the cache of npx or `go run`, which vanish.
func temporary(path string) bool {
	path = filepath.ToSlash(path)
	for _, part := range []string{".app/Contents/", "/.mount_", "/_npx/", "/go-build"} {
		if strings.Contains(path, part) {
			return true
		}
	}
	return false
}

// stablePath is the path that entries name.
func (m *Manager) stablePath() string {
	if temporary(m.Executable) {
		return filepath.Join(m.Home, "clients", "bin", filepath.Base(m.Executable))
	}
	return m.Executable
}

// settleExecutable puts the current program at stablePath, if it is elsewhere.
func (m *Manager) settleExecutable() error {
	stable := m.stablePath()
	if stable == m.Executable {
		return nil
	}
	program, err := os.ReadFile(m.Executable)
	if err != nil {
		return err
	}
	if copied, _ := os.ReadFile(stable); !bytes.Equal(copied, program) {
		if err := jsonfile.WriteAtomic(stable, program); err != nil {
			return err
		}
	}
	return os.Chmod(stable, 0o700)
}
