package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/problem"
)

// Options adjust Connect, Disconnect and Repair.
type Options struct {
	// DryRun plans the changes, with their diffs, and writes nothing.
	DryRun bool `json:"dryRun"`
	// Profile is for Connect. Nil keeps the profile that an entry has, so that
	// connecting again never widens what a client can reach; "" removes it.
	Profile *string `json:"profile,omitempty"`
	// Surface is for Connect: one of quirks.Surfaces, or BestSurface. "" keeps
	// that of an entry, and gives a new entry the best.
	Surface string `json:"surface,omitempty"`
	// Approve is for Connect. True has the client stop asking about the gateway's
	// tools, provided that the gate asks before writes; false takes that back.
	Approve *bool `json:"approve,omitempty"`
}

// BestSurface stands for the surface that costs each client the least.
const BestSurface = "best"

// Result is what happened to one client. No changes and no error mean that it
// already was as asked.
type Result struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Changes []Change `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	Advice  string   `json:"advice,omitempty"` // what to quit or restart
	// QuitFirst says that Advice must be followed before the change, and not after it.
	QuitFirst bool   `json:"quitFirst,omitempty"`
	Error     string `json:"error,omitempty"`
}

// Change is an edit of one file.
type Change struct {
	Path   string `json:"path"`
	Diff   string `json:"diff"`
	Backup string `json:"backup,omitempty"`
}

func (r *Result) fail(err error) {
	r.Error = strings.TrimPrefix(r.Error+"\n"+err.Error(), "\n")
}

// Connect adds our entry to the clients named, or with no ids to all that are
// installed. A client that fails has that in its Result, and stops no other.
func (m *Manager) Connect(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.choose(ids)
	if err != nil {
		return nil, err
	}
	snapshot, err := m.prepare(options)
	if err != nil {
		return nil, err
	}
	return forEach(chosen, func(c *client, result *Result) {
		files, installed := m.userFiles(c)
		if len(files) == 0 {
			result.fail(fmt.Errorf("%s does not run on this system", c.name))
			return
		}
		if !installed {
			result.Notes = append(result.Notes, "It does not seem to be installed, and will find the entry once it is.")
		}
		r := m.newRegistration(c, snapshot, options)
		for _, path := range m.entryFiles(c) {
			m.rewrite(ctx, c, path, options.DryRun, result, r.apply)
		}
		r.finish(ctx, result)
	}), nil
}

func forEach(chosen []*client, act func(*client, *Result)) []Result {
	results := make([]Result, len(chosen))
	for i, c := range chosen {
		results[i] = Result{ID: c.id, Name: c.name}
		act(c, &results[i])
	}
	return results
}

// prepare makes sure that an entry with these options would start, and returns the home as it is.
func (m *Manager) prepare(options Options) (*home.Snapshot, error) {
	snapshot, err := m.snapshot()
	if err == nil && options.Surface != BestSurface {
		err = quirks.CheckSurface(options.Surface)
	}
	if err != nil {
		return nil, err
	}
	if options.Profile != nil {
		if _, err := snapshot.Settings.Profile(*options.Profile); err != nil {
			return nil, cmp.Or(snapshot.Unread(home.SettingsFile), err)
		}
	}
	if options.DryRun {
		return snapshot, nil
	}
	return snapshot, errors.Join(m.settleExecutable(), m.rememberSession())
}

// entryFiles returns the files that should hold our entry.
func (m *Manager) entryFiles(c *client) []string {
	files, _ := m.userFiles(c)
	if !c.merges || len(files) == 0 {
		return files
	}
	for _, path := range files {
		if file, err := readConfig(c, path); err != nil || file.Get(entryName).Exists() {
			return []string{path}
		}
	}
	return files[:1]
}

// A registration puts our entry in one client's files, or brings it up to date.
type registration struct {
	*Manager
	client   *client
	snapshot *home.Snapshot
	options  Options
	before   launch // what the client had, in any of its files or before its entry went

	// These come with a move.
	coming        []*home.Upstream
	asked         []string // the ids of those about which the gate will ask
	asksForRest   bool     // the gate will ask about all else
	approvedTools []string // that a client which sees them must not ask about
}

func (m *Manager) newRegistration(c *client, snapshot *home.Snapshot, options Options) *registration {
	r := &registration{Manager: m, client: c, snapshot: snapshot, options: options}
	if book, err := m.readLedger(); err == nil {
		for _, path := range book.filesOf(c) {
			if args := book.records[path].Args; args != nil {
				r.before.args = args
			}
		}
	}
	for _, path := range slices.Backward(m.entryFiles(c)) {
		if file, err := readConfig(c, path); err == nil {
			if l, ours := ourLaunch(file.File); ours {
				r.before = l
			}
		}
	}
	return r
}

// launch is what the client will start, unless one of its files has flags of its own.
func (r *registration) launch() launch {
	return r.newLaunch(r.client, r.before, r.options, r.snapshot.Settings)
}

func (r *registration) whyNotApprove() *problem.Error {
	if r.asksForRest {
		return nil
	}
	return r.Manager.whyNotApprove(r.client, r.snapshot, r.launch(), r.asked)
}

func (r *registration) draft(file *serverlist.File) (*draft, launch, error) {
	l := r.launch()
	if own, ours := ourLaunch(file); ours {
		l = r.newLaunch(r.client, own, r.options, r.snapshot.Settings)
	}
	d, err := r.draftFor(r.client, file, l, needsOf(r.snapshot, l, r.coming...))
	return d, l, err
}

func (r *registration) apply(file *config) error {
	c := r.client
	older := filepath.Join(filepath.Dir(file.path), c.supersedes)
	if c.supersedes != "" && !file.existed && exists(older) {
		return fmt.Errorf("%s would stop reading %s if %s were created; let it convert its settings first",
			c.name, older, file.path)
	}
	if _, ours := ourLaunch(file.File); file.Get(entryName).Exists() && !ours {
		file.note("Another entry was called %q. Disconnecting puts it back.", entryName)
	}
	if other := r.otherEditor(c, file); other != nil {
		file.note("It used the config home %s. Servers that were moved there come back when you disconnect.", other.Home)
	}
	d, l, err := r.draft(file.File)
	if err != nil {
		return err
	}
	r.approveIn(d)
	if err := cmp.Or(d.err, file.put(entryName, d.doc.JSON())); err != nil {
		return err
	}
	file.record.Args = l.args
	if c.allowList != "" && len(file.Root().Get(c.allowList).Array()) > 0 {
		err = file.add(item{Path: strings.Split(c.allowList, "."), Value: entryName})
	}
	if r.isOff(c, file) {
		file.note("ToolFunnel is switched off in %s, by its settings or an administrator's; switch it on there.", c.name)
	}
	return err
}

// isOff reports whether the client would not start our entry in file.
func (m *Manager) isOff(c *client, file *config) bool {
	return switchedOff(file.Get(entryName)) || m.keepsOff(c, file.path, file.Root(), entryName)
}

func (r *registration) approveIn(d *draft) {
	for _, tool := range r.approvedTools {
		d.set("approve", "tools", tool, "approval_mode")
	}
	switch a := r.client.approval; {
	case r.options.Approve == nil || a.field == "":
	case !*r.options.Approve:
		d.err = cmp.Or(d.err, d.doc.Delete(a.field))
	case r.whyNotApprove() == nil:
		d.set(a.value, a.field)
	}
}

// finish settles the approval, which some clients keep in another file, or offers it.
func (r *registration) finish(ctx context.Context, result *Result) {
	c := r.client
	if result.Error != "" {
		return
	}
	refusal := r.whyNotApprove()
	switch approve := r.options.Approve; {
	case approve == nil:
		if refusal == nil && !r.status(c, r.snapshot).Approved {
			result.Notes = append(result.Notes, fmt.Sprintf("The gate asks before writes, so %s need not ask too: "+
				"`toolfunnel clients connect %s --approve`.", c.name, c.id))
		}
	case *approve && refusal != nil:
		result.fail(fmt.Errorf("it is connected, but goes on asking, since %w", refusal))
	case c.approval.settings != nil:
		r.rewrite(ctx, c, r.locate(c.approval.settings)[0].file, r.options.DryRun, result, func(file *config) error {
			if *approve {
				return file.add(approvingRule)
			}
			defer removeIfEmpty(c, file)
			return file.drop(approvingRule)
		})
	}
}
