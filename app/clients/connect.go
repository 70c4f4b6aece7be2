package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/paths"
)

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
	return forEach(chosen, func(c *catalog.Client, result *Result) {
		files, installed := m.UserFiles(c)
		if len(files) == 0 {
			result.fail(fmt.Errorf("%s does not run on this system", c.Name))
			return
		}
		if !installed {
			result.note("It does not seem to be installed, and will find the entry once it is.")
		}
		r := m.newRegistration(c, snapshot, options)
		result.fail(r.handOverAsking(ctx))
		for _, path := range m.entryFiles(r.holder) {
			m.rewrite(ctx, r.holder, path, options.DryRun, result, r.apply)
		}
		r.finish(ctx, result)
		if options.Wrap && result.Error == "" {
			m.wrapClient(ctx, c, options, result)
		}
	}), nil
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
	return snapshot, errors.Join(m.settleExecutable(), rememberSession(m.Home, m.Machine))
}

// A registration puts our entry in one client's files, or brings it up to date.
type registration struct {
	*Manager
	client   *catalog.Client
	holder   *catalog.Client // in whose files the entry stands
	snapshot *home.Snapshot
	options  Options
	before   entry.Launch // what the client had, in any of its files or before its entry went

	// These come with a move, or with a change of who asks.
	outdated      []string // the rules that asked while the client did not
	coming        []*home.Upstream
	asked         []string // the ids of those about which the gate will ask
	asksForRest   bool     // the gate will ask about all else
	approvedTools []string // that a client which sees them must not ask about
}

func (m *Manager) newRegistration(c *catalog.Client, snapshot *home.Snapshot, options Options) *registration {
	r := &registration{Manager: m, client: c, holder: m.holderOf(c), snapshot: snapshot, options: options}
	book, _ := m.Ledger() // an edit would name its fault
	r.before = lastLaunch(book, c)
	files, _ := m.readFiles(r.holder)
	if l, found := ourLaunch(files); found {
		r.before = l
	}
	return r
}

// lastLaunch is what we last wrote for c.
func lastLaunch(book edit.Ledger, c *catalog.Client) (l entry.Launch) {
	for _, path := range book.FilesOf(c) {
		if args := book[path].Args; args != nil {
			l.Args = args
		}
	}
	return l
}

// launch is what the client will start, unless one of its files has flags of its own.
func (r *registration) launch() entry.Launch {
	return r.newLaunch(r.client, r.before, r.options, r.snapshot.Settings)
}

func (r *registration) draft(file *serverlist.File) (*draft, entry.Launch, error) {
	l := r.launch()
	if own, ours := entry.OurLaunch(file); ours {
		l = r.newLaunch(r.client, own, r.options, r.snapshot.Settings)
	}
	d, err := r.draftFor(r.holder, file, l, needsOf(r.snapshot, l, r.coming...))
	return d, l, err
}

func (r *registration) apply(file *edit.File) error {
	c := r.holder
	older := filepath.Join(filepath.Dir(file.Path), c.Supersedes)
	if c.Supersedes != "" && !file.Existed && paths.Exists(older) {
		return fmt.Errorf("%s would stop reading %s if %s were created; let it convert its settings first",
			c.Name, older, file.Path)
	}
	if _, ours := entry.OurLaunch(file.File); file.Get(entry.OurName).Exists() && !ours {
		file.Note("Another entry was called %q. Disconnecting puts it back.", entry.OurName)
	}
	if other := r.otherEditor(c, file); other != nil {
		file.Note("It used the config home %s. Servers that were moved there come back when you disconnect.", other.Home)
	}
	d, l, err := r.draft(file.File)
	if err != nil {
		return err
	}
	r.approveIn(d)
	if err := putOurEntry(c, file, d, l); err != nil {
		return err
	}
	if c.AllowList != "" && len(file.Root().Get(c.AllowList).Array()) > 0 {
		err = file.Add(edit.Item{Path: strings.Split(c.AllowList, "."), Value: entry.OurName})
	}
	if r.isOff(c, file) {
		file.Note("ToolFunnel is switched off in %s, by its settings or an administrator's; switch it on there.", c.Name)
	}
	return err
}

func putOurEntry(c *catalog.Client, file *edit.File, d *draft, l entry.Launch) error {
	if c.ApprovesVariables && len(d.passed) > 0 {
		file.Note("%s fills in only the variables that you have approved. Approve %s there.", c.Name,
			strings.Join(d.passed, ", "))
	}
	file.Record.Args = l.Args
	return cmp.Or(d.err, file.Put(entry.OurName, d.doc.JSON()))
}

// isOff reports whether the client would not start our entry in file.
func (m *Manager) isOff(c *catalog.Client, file *edit.File) bool {
	return entry.SwitchedOff(file.Get(entry.OurName)) || m.guardsReader(c, file).KeepsOff(entry.OurName, file.Path)
}
