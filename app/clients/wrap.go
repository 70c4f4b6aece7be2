package clients

import (
	"context"
	"maps"
	"slices"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
)

// Wrap puts ToolFunnel before the command of each local server of the clients named, or with no ids of all
// that are installed. A funnelled server that options name goes back into its client, and is wrapped there.
func (m *Manager) Wrap(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.chooseServers(ids, options.Only)
	if err == nil {
		_, err = m.prepare(options)
	}
	if err != nil {
		return nil, err
	}
	return forEach(chosen, func(c *catalog.Client, result *Result) {
		m.wrapClient(ctx, c, options, result)
		if len(result.Changes) > 0 && !options.DryRun { // so that our entry is one session with them
			m.editLaunches(ctx, c, false, result, m.naming(c))
		}
	}), nil
}

func (m *Manager) wrapClient(ctx context.Context, c *catalog.Client, options Options, result *Result) {
	operations, err := m.operations(options.DryRun)
	if err != nil {
		result.fail(err)
		return
	}
	w := m.newWrapping(c, operations.Home.Snapshot(), options.Only)
	for _, path := range m.ServerFiles(c) {
		var guardIDs []string
		isDone := m.rewrite(ctx, c, path, options.DryRun, result, func(file *edit.File) (err error) {
			guardIDs, err = m.bringBack(c, file, options.Only)
			w.apply(file)
			return err
		})
		if isDone {
			w.keep(path)
			result.fail(removeGuards(ctx, operations, guardIDs))
		}
	}
	w.finish(ctx, operations, result)
}

// Unwrap strips ToolFunnel from the servers' commands again. What else has changed in their entries stays.
func (m *Manager) Unwrap(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.chooseServers(ids, options.Only)
	if err != nil {
		return nil, err
	}
	book, err := m.Ledger()
	if err != nil {
		return nil, err
	}
	results := forEach(chosen, func(c *catalog.Client, result *Result) {
		for _, path := range entry.Union(m.ServerFiles(c), book.FilesOf(c)) {
			m.rewrite(ctx, c, path, options.DryRun, result, func(file *edit.File) error {
				return unwrapIn(file, options.Only, "")
			})
		}
		heir, files := m.heirOf(c)
		for _, file := range files {
			m.rewrite(ctx, heir, file.Path, options.DryRun, result, func(file *edit.File) error {
				return unwrapIn(file, options.Only, c.ID)
			})
		}
	})
	return results, m.settleInPlace(ctx, options.DryRun)
}

// unwrapIn unwraps the servers named, or all. If a client is given, it leaves those of any other.
func unwrapIn(file *edit.File, only []string, client string) error {
	for _, e := range entry.Servers(file.File) {
		l, _, isWrapped := entry.Wrapper(e.Value)
		if isWrapped && isPicked(only, e.Name) && (client == "" || l.Flag(entry.ClientFlag) == client) {
			if err := file.Unwrap(e); err != nil {
				return err
			}
		}
	}
	if len(only) == 0 && client == "" {
		clear(file.Record.Wrapped) // also those that the user has removed or renamed
	}
	return nil
}

// chooseServers is choose, which also refuses the name of a server that none of the clients has.
func (m *Manager) chooseServers(ids, only []string) ([]*catalog.Client, error) {
	chosen, err := m.choose(ids)
	if err != nil || len(only) == 0 {
		return chosen, err
	}
	var names []string
	book, _ := m.Ledger() // an edit would name its fault
	for _, c := range chosen {
		files, _ := m.readFiles(c)
		for _, p := range m.placements(c, files, book) {
			names = append(names, p.Name)
		}
	}
	return chosen, checkNames(only, names)
}

// A wrapping wraps one client's servers, file by file.
type wrapping struct {
	*Manager
	client   *catalog.Client
	snapshot *home.Snapshot
	only     []string
	tried    map[string][]Placement // by file, as of the last attempt at it
	placed   []Placement            // in the files that were written
}

func (m *Manager) newWrapping(c *catalog.Client, snapshot *home.Snapshot, only []string) *wrapping {
	return &wrapping{Manager: m, client: c, snapshot: snapshot, only: only, tried: map[string][]Placement{}}
}

func (w *wrapping) apply(file *edit.File) {
	w.tried[file.Path] = nil
	reader := w.guardsReader(w.client, file)
	servers := entry.Servers(file.File)
	names := map[string]string{} // of the servers, by their ids
	for _, e := range servers {
		if l, _, isWrapped := entry.Wrapper(e.Value); isWrapped {
			names[l.Flag(entry.WrapFlag)] = e.Name
		}
	}
	for _, e := range servers {
		if !isPicked(w.only, e.Name) || isPartial(w.client, e) {
			continue
		}
		p := w.placementOf(w.client, reader, file, e)
		if p.Place == InPlace || p.CanWrap {
			if p.ID == "" {
				p.ID = w.idFor(e.Name, names)
			}
			p = w.wrapEntry(file, e, p)
			names[p.ID] = e.Name
		}
		w.tried[file.Path] = append(w.tried[file.Path], p)
	}
}

// idFor is the name by which rules will know a server. An upstream of that name governs it, so
// that must not be one which is switched off for reasons of its own.
func (w *wrapping) idFor(name string, names map[string]string) string {
	isTaken := func(id string) bool {
		u, err := w.snapshot.Servers.Find(id)
		isOff := err == nil && !u.IsInPlace() && (!u.IsEnabled() || u.Problem != nil)
		return isOff || names[id] != "" && names[id] != name
	}
	id := entry.IDFor(name)
	if isTaken(id) && names[id] == "" {
		id += "-" + w.client.ID
	}
	return ops.FreeName(id, isTaken)
}

// wrapEntry wraps a server, or points one that is wrapped at this program and this home.
func (w *wrapping) wrapEntry(file *edit.File, e serverlist.Entry, p Placement) Placement {
	old, _, isWrapped := entry.Wrapper(e.Value)
	l := w.bareLaunch()
	if isWrapped {
		l = entry.Launch{Command: l.Command, Args: old.Args}.With(entry.HomeFlag, w.Home)
	}
	l = l.With(entry.WrapFlag, p.ID).With(entry.ClientFlag, clientOf(w.client, old))
	if l.Equal(old) {
		return p
	}
	if err := w.putPrefix(w.client, file, e, l); err != nil {
		return Placement{Name: e.Name, Project: e.Project, Place: p.Place, Reason: err.Error()}
	}
	return Placement{Name: e.Name, Project: e.Project, Place: InPlace, ID: p.ID}
}

func (m *Manager) putPrefix(c *catalog.Client, file *edit.File, e serverlist.Entry, l entry.Launch) error {
	l, err := m.spell(c, l)
	if err != nil {
		return err
	}
	return file.Wrap(e, slices.Concat([]string{l.Command}, l.Args, []string{"--"}))
}

// keep counts the last attempt at a file as done.
func (w *wrapping) keep(path string) { w.placed = append(w.placed, w.tried[path]...) }

// finish gives the wrapped servers their entries in the home.
func (w *wrapping) finish(ctx context.Context, operations ops.Ops, result *Result) {
	result.Servers = append(result.Servers, w.placed...)
	var ids []string
	for _, p := range w.placed {
		if p.Place == InPlace && p.ID != "" {
			ids = append(ids, p.ID)
		}
	}
	if len(ids) > 0 && !operations.DryRun {
		ctx = context.WithoutCancel(ctx)
		result.fail(operations.AddInPlace(ctx, ids...))
		result.fail(narrowRestRule(ctx, operations, w.client, guards.NotInPlace))
	}
}

// settleInPlace leaves the home with an entry for each server that is wrapped, and drops the others' if they are bare.
func (m *Manager) settleInPlace(ctx context.Context, dryRun bool) error {
	operations, err := m.operations(dryRun)
	if err != nil || dryRun || operations.Home.Snapshot().Unread(home.ServersFile) != nil {
		return nil //nolint:nilerr // a broken home is reported as such, and must not keep a client from being restored
	}
	wrapped := map[string]bool{}
	for _, s := range m.WrappedServers() {
		wrapped[s.ID] = true
	}
	var unused []string
	for _, u := range operations.Home.Snapshot().Servers.Upstreams {
		if u.IsInPlace() && !wrapped[u.ID] {
			unused = append(unused, u.ID)
		}
	}
	if err := operations.AddInPlace(ctx, slices.Collect(maps.Keys(wrapped))...); err != nil || len(unused) == 0 {
		return err
	}
	return operations.RemoveInPlace(ctx, unused...)
}
