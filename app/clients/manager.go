// Package clients finds the AI clients on this computer, registers ToolFunnel with them, and puts
// their MCP servers behind the gate: in place, or through the funnel. The command line, the window
// and the uninstaller all go through a Manager.
//
// A client answers questions about one client's files, and a job changes them. They stand on four
// packages: catalog knows the clients, edit changes their files with undo, entry translates a
// server's entry, and guards translates what restricts a server.
package clients

import (
	"cmp"
	"context"
	"errors"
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
	"toolfunnel/gateway/quirks"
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
	if _, err := os.UserHomeDir(); err != nil {
		return nil, fmt.Errorf("cannot tell where your AI clients keep their settings: %w", err)
	}
	homeDir, err := filepath.Abs(homeDir)
	m := ForGateway(homeDir)
	if err == nil {
		m.Executable, err = smallExecutable()
	}
	return m, err
}

// ForGateway returns a Manager that only reads clients' files.
func ForGateway(homeDir string) *Manager {
	userHome, _ := os.UserHomeDir() // without it, no client's file is found
	machine := catalog.Machine{OS: runtime.GOOS, UserHome: userHome, Environ: os.Environ()}
	return &Manager{Editor: edit.Editor{Home: homeDir}, Machine: machine, Via: ops.ViaCLI}
}

// IDs returns the name that commands know each client by.
func IDs() []string { return catalog.IDs() }

// Options adjust what is done to clients.
type Options struct {
	// DryRun plans the changes, with their diffs. It writes nothing and starts no server.
	DryRun bool `json:"dryRun,omitempty"`
	// Only, if it is not empty, names the servers to wrap, unwrap or import.
	Only []string `json:"only,omitempty"`
	// Approve is for Connect and a move. True has the client stop asking about the gateway's
	// tools, provided that the gate asks before writes; false takes that back.
	Approve *bool `json:"approve,omitempty"`

	// Profile is for Connect. Nil keeps the profile that an entry has, so that
	// connecting again never widens what a client can reach; "" removes it.
	Profile *string `json:"profile,omitempty"`
	// Surface is for Connect: one of quirks.Surfaces, or BestSurface. "" keeps
	// that of an entry, and gives a new entry the best.
	Surface string `json:"surface,omitempty"`
	// Wrap has Connect also wrap the clients' servers in place.
	Wrap bool `json:"wrap,omitempty"`

	// Project has Import also take the servers of the project in that folder, which stay bound to it.
	Project string `json:"project,omitempty"`
	// Move has Import also connect each client, take out of it the servers that answer
	// through the gateway, and wrap the others in place.
	Move bool `json:"move,omitempty"`
	// NoAsk moves servers whatever their client asked about, and adds no rules that go on asking.
	NoAsk bool `json:"noAsk,omitempty"`
	// Anyway also moves servers with fields, or from clients, whose guards we may not have understood.
	Anyway bool `json:"anyway,omitempty"`
	// Progress, if set, is told of each server that a move tries, from one goroutine at a time.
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

// A batch is one command on some clients.
type batch struct {
	manager *Manager
	ctx     context.Context
	options Options
	ops     ops.Ops
	jobs    []*job
}

// A job is one client's part of a batch. A job that fails has that in its result, and stops no other.
type job struct {
	client
	*batch
	result Result
}

// begin makes a batch for the clients named, or with no ids for all that are installed.
func (m *Manager) begin(ctx context.Context, ids []string, options Options, checks ...check) (*batch, error) {
	h, err := home.Open(m.Home)
	if err != nil {
		return nil, err
	}
	b := &batch{manager: m, ctx: ctx, options: options, ops: ops.Ops{Home: h, Via: m.Via, DryRun: options.DryRun}}
	for _, id := range m.orInstalled(ids, nil) {
		c, err := m.find(id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(b.jobs, func(j *job) bool { return j.client == c }) {
			b.jobs = append(b.jobs, &job{client: c, batch: b, result: Result{ID: c.ID, Name: c.Name}})
		}
	}
	for _, check := range checks {
		if err := check(b); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// A check looks at a batch before any of its jobs runs, and may complete or refuse it.
type check func(*batch) error

// change is begin, and then act for each job.
func (m *Manager) change(
	ctx context.Context, ids []string, options Options, act func(*job), checks ...check,
) ([]Result, error) {
	b, err := m.begin(ctx, ids, options, checks...)
	if err != nil {
		return nil, err
	}
	for _, j := range b.jobs {
		act(j)
	}
	return b.results(), nil
}

// orInstalled is ids, or with none those of the clients that are installed, or that also accepts if it is given.
func (m *Manager) orInstalled(ids []string, also func(client) bool) []string {
	if len(ids) > 0 {
		return ids
	}
	for _, c := range m.all() {
		if _, installed := m.UserFiles(c.Client); installed || also != nil && also(c) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// prepare is the check that an entry with these options would start.
func prepare(b *batch) error {
	if surface := b.options.Surface; surface != BestSurface {
		if err := quirks.CheckSurface(surface); err != nil {
			return err
		}
	}
	if b.options.Profile != nil {
		if _, err := b.snapshot().Settings.Profile(*b.options.Profile); err != nil {
			return cmp.Or(b.snapshot().Unread(home.SettingsFile), err)
		}
	}
	if b.options.DryRun {
		return nil
	}
	return errors.Join(b.manager.settleExecutable(), b.manager.rememberSession())
}

// checkLedger is the check for a command that would silently do too little without the ledger.
func checkLedger(b *batch) error {
	_, err := b.manager.Ledger()
	return err
}

// snapshot is the home as it is now.
func (b *batch) snapshot() *home.Snapshot { return b.ops.Home.Snapshot() }

func (b *batch) results() []Result {
	results := make([]Result, len(b.jobs))
	for i, j := range b.jobs {
		results[i] = j.result
	}
	return results
}

// fail records err, unless it is nil or has been recorded.
func (j *job) fail(err error) {
	if err != nil && !strings.Contains(j.result.Error, err.Error()) {
		j.result.Error = strings.TrimPrefix(j.result.Error+"\n"+err.Error(), "\n")
	}
}

func (j *job) hasFailed() bool { return j.result.Error != "" }

func (j *job) note(format string, args ...any) {
	j.result.Notes = append(j.result.Notes, fmt.Sprintf(format, args...))
}

// rewrite applies change to a file that has the form of owner's, and reports whether that went well.
func (j *job) rewrite(owner client, path string, change func(*edit.File) error) bool {
	outcome, err := j.Rewrite(j.ctx, owner.Client, path, j.options.DryRun, change)
	return j.report(owner, outcome, err)
}

func (j *job) report(owner client, outcome edit.Outcome, err error) bool {
	j.fail(err)
	j.result.Notes = append(j.result.Notes, outcome.Notes...)
	if outcome.Change != nil {
		j.result.Changes = append(j.result.Changes, *outcome.Change)
	}
	if outcome.Change != nil && owner.Advice != "" {
		j.result.Advice = fmt.Sprintf(owner.Advice, j.Name)
		j.result.QuitFirst = owner.Advice == catalog.AdviceQuit
	}
	return err == nil
}
