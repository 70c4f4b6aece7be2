// Package clients finds the AI clients on this computer, registers ToolFunnel
// with them, and brings their MCP servers behind the gateway. The command line,
// the window and the uninstaller all go through a Manager.
package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// Manager acts on one user's clients on behalf of one config home.
type Manager struct {
	Home       string // the config home, as an absolute path
	Executable string // the small executable, where it is now

	OS         string
	UserHome   string
	Environ    []string
	SystemRoot string // where the folders of the whole system are; "" outside tests

	// Waiting, if set, is told once that another process holds up an edit.
	Waiting func(why string)
}

// New returns a Manager for the current user and this program.
func New(home string) (*Manager, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return nil, err
	}
	userHome, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("cannot tell where your AI clients keep their settings: %w", err)
	}
	executable, err := smallExecutable()
	if err != nil {
		return nil, err
	}
	return &Manager{Home: home, Executable: executable, OS: runtime.GOOS, UserHome: userHome, Environ: os.Environ()}, nil
}

// choose looks clients up, and with no ids gives every one that is installed.
func (m *Manager) choose(ids []string) (chosen []*client, err error) {
	for _, id := range ids {
		c, err := lookUp(id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(chosen, c) {
			chosen = append(chosen, c)
		}
	}
	if len(ids) == 0 {
		for _, c := range catalog {
			if _, installed := m.userFiles(c); installed {
				chosen = append(chosen, c)
			}
		}
	}
	return chosen, nil
}
