// Package clients finds the AI clients on this computer, registers ToolFunnel with them, and puts
// their MCP servers behind the gate: in place, or through the funnel. The command line, the window
// and the uninstaller all go through a Manager.
//
// It stands on four packages: catalog knows the clients, edit changes their files with undo,
// entry translates a server's entry, and guards translates what restricts a server.
package clients

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
)

// Manager acts on one user's clients on behalf of one config home.
type Manager struct {
	edit.Editor
	catalog.Machine
	Executable string // the small executable, where it is now
	ProjectDir string // the folder that the person works in, if that is known
	Via        string // how the audit log names those who change the home through it
}

// New returns a Manager for the current user and this program.
func New(homeDir string) (*Manager, error) {
	homeDir, err := filepath.Abs(homeDir)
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
	return &Manager{
		Editor: edit.Editor{Home: homeDir}, Machine: thisMachine(userHome), Executable: executable, Via: ops.ViaCLI,
	}, nil
}

func thisMachine(userHome string) catalog.Machine {
	return catalog.Machine{OS: runtime.GOOS, UserHome: userHome, Environ: os.Environ()}
}

// IDs returns the name that commands know each client by.
func IDs() []string { return catalog.IDs() }

// Options adjust what is done to clients.
type Options struct {
	// DryRun plans the changes, with their diffs, and writes nothing.
	DryRun bool `json:"dryRun"`
	// Only is for Wrap and Unwrap. If it is not empty, it names the servers.
	Only []string `json:"only,omitempty"`
	// Profile is for Connect. Nil keeps the profile that an entry has, so that
	// connecting again never widens what a client can reach; "" removes it.
	Profile *string `json:"profile,omitempty"`
	// Surface is for Connect: one of quirks.Surfaces, or BestSurface. "" keeps
	// that of an entry, and gives a new entry the best.
	Surface string `json:"surface,omitempty"`
	// Wrap has Connect also wrap the clients' servers in place.
	Wrap bool `json:"wrap,omitempty"`
	// Approve is for Connect. True has the client stop asking about the gateway's
	// tools, provided that the gate asks before writes; false takes that back.
	Approve *bool `json:"approve,omitempty"`

	Move     bool           `json:"move,omitempty"`
	NoAsk    bool           `json:"noAsk,omitempty"`
	Anyway   bool           `json:"anyway,omitempty"`
	Project  string         `json:"project,omitempty"`
	Progress func(Progress) `json:"-"`
}

// Result is what happened to one client. No changes and no error mean that it
// already was as asked.
type Result struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Changes []edit.Change `json:"changes,omitempty"`
	// Servers are those that were wrapped, funnelled or left alone, and where they now stand.
	Servers []Placement `json:"servers,omitempty"`
	Notes   []string    `json:"notes,omitempty"`
	Advice  string      `json:"advice,omitempty"` // what to quit or restart
	// Narrowed are the rules, and the upstreams with time limits, that Narrow has changed.
	Narrowed []string `json:"narrowed,omitempty"`
	// Approvable is as in Status.
	Approvable bool `json:"approvable,omitempty"`
	// QuitFirst says that Advice must be followed before the change, and not after it.
	QuitFirst bool   `json:"quitFirst,omitempty"`
	Error     string `json:"error,omitempty"`
}

// fail records err, unless it is nil or has been recorded.
func (r *Result) fail(err error) {
	if err != nil && !strings.Contains(r.Error, err.Error()) {
		r.Error = strings.TrimPrefix(r.Error+"\n"+err.Error(), "\n")
	}
}

func (r *Result) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// choose looks clients up, and with no ids gives every one that is installed.
func (m *Manager) choose(ids []string) (chosen []*catalog.Client, err error) {
	for _, id := range ids {
		c, err := catalog.Find(id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(chosen, c) {
			chosen = append(chosen, c)
		}
	}
	if len(ids) == 0 {
		for _, c := range catalog.All {
			if _, installed := m.UserFiles(c); installed {
				chosen = append(chosen, c)
			}
		}
	}
	return chosen, nil
}

func forEach(chosen []*catalog.Client, act func(*catalog.Client, *Result)) []Result {
	results := make([]Result, len(chosen))
	for i, c := range chosen {
		results[i] = Result{ID: c.ID, Name: c.Name}
		act(c, &results[i])
	}
	return results
}

// rewrite applies change to a file of c, adds the outcome to result, and reports whether it went well.
func (m *Manager) rewrite(
	ctx context.Context, c *catalog.Client, path string, dryRun bool, result *Result, change func(*edit.File) error,
) bool {
	outcome, err := m.Rewrite(ctx, c, path, dryRun, change)
	result.fail(err)
	result.Notes = append(result.Notes, outcome.Notes...)
	result.add(c, outcome.Change)
	return err == nil
}

// add records a change in a file of c, unless it is nil.
func (r *Result) add(c *catalog.Client, change *edit.Change) {
	if change == nil {
		return
	}
	r.Changes = append(r.Changes, *change)
	if c.Advice != "" {
		r.Advice = fmt.Sprintf(c.Advice, r.Name)
		r.QuitFirst = c.Advice == catalog.AdviceQuit
	}
}

// operations returns the way to change the home.
func (m *Manager) operations(dryRun bool) (ops.Ops, error) {
	h, err := home.Open(m.Home)
	return ops.Ops{Home: h, Via: m.Via, DryRun: dryRun}, err
}

// snapshot is the home as it is now.
func (m *Manager) snapshot() (*home.Snapshot, error) {
	h, err := home.Open(m.Home)
	if err != nil {
		return nil, err
	}
	return h.Snapshot(), nil
}
