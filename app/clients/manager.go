// Package clients finds the AI clients on this computer, registers ToolFunnel
// with them, and brings their MCP servers behind the gateway. The command line,
// the window and the uninstaller all go through a Manager.
package clients

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Manager acts on one user's clients on behalf of one config home.
type Manager struct {
	Home       string // the config home, as an absolute path
	Executable string // the small executable, where it is now

	OS       string
	UserHome string
	Environ  []string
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

// State says how a client stands with ToolFunnel.
type State string

const (
	NotInstalled State = "not installed"
	Found        State = "found"
	Connected    State = "connected"
	NeedsRepair  State = "needs repair" // our entry names a program that is gone
)

// Status describes one client.
type Status struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	State   State    `json:"state"`
	Files   []string `json:"files"`
	Servers int      `json:"servers"` // its own, which Import would look at
	Profile string   `json:"profile,omitempty"`
	Problem string   `json:"problem,omitempty"`
}

// List describes every known client. It changes nothing.
func (m *Manager) List() []Status {
	statuses := make([]Status, len(catalog))
	book, err := m.openLedger(false)
	for i, c := range catalog {
		statuses[i] = m.status(c)
		if s := &statuses[i]; s.State == Found && s.Problem == "" && err == nil && len(book.filesOf(c)) > 0 {
			s.Problem = "our entry has gone; quit the client and connect again, or disconnect to get any moved servers back"
		}
	}
	return statuses
}

func (m *Manager) status(c *client) Status {
	files, installed := m.userFiles(c)
	status := Status{ID: c.id, Name: c.name, State: NotInstalled, Files: files}
	if !installed {
		return status
	}
	status.State = Found
	var lacking, problems []string
	for _, path := range files {
		file, err := readConfig(c, path)
		if err != nil {
			problems = append(problems, err.Error())
			continue
		}
		status.Servers += len(serverEntries(file.File))
		ours, found := ourLaunch(file.File)
		if !found {
			lacking = append(lacking, path)
			continue
		}
		status.Profile = cmp.Or(status.Profile, ours.flag("--profile"))
		switch home := ours.flag("--config-dir"); {
		case ours.gone():
			status.State = NeedsRepair
			problems = append(problems, ours.command+" is gone; run `toolfunnel clients repair`")
		case ours.off:
			problems = append(problems, "ToolFunnel is switched off in "+c.name)
		case home != "" && home != m.Home:
			problems = append(problems, "uses the config home "+home)
		}
		if status.State == Found {
			status.State = Connected
		}
	}
	if status.State == Connected && len(lacking) > 0 && !c.merges {
		problems = append(problems, "not yet in "+strings.Join(lacking, ", ")+"; connect again")
	}
	status.Problem = strings.Join(slices.Compact(problems), "; ")
	return status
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
