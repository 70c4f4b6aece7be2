package clients

import (
	"context"
	"fmt"
	"slices"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
)

// Wrap puts ToolFunnel before the command of each local server of the clients named, or with no ids of all
// that are installed. A funnelled server that options name goes back into its client, and is wrapped there.
func (m *Manager) Wrap(ctx context.Context, ids []string, options Options) ([]Result, error) {
	return m.change(ctx, ids, options, func(j *job) {
		j.wrap()
		if len(j.result.Changes) > 0 { // so that our entry is one session with them
			j.nameClient(j.client)
		}
	}, checkOnly, prepare)
}

// Unwrap strips ToolFunnel from the servers' commands again. What else has changed in their entries stays.
func (m *Manager) Unwrap(ctx context.Context, ids []string, options Options) ([]Result, error) {
	return m.undo(ctx, ids, options, func(j *job) {
		for _, path := range j.editedFiles() {
			j.rewrite(j.client, path, func(file *edit.File) error { return unwrapIn(file, options.Only, "") })
		}
		heir, files := j.heir()
		for _, file := range files {
			j.rewrite(heir, file.Path, func(file *edit.File) error { return unwrapIn(file, options.Only, j.ID) })
		}
	})
}

// undo is change for a command that unwraps servers.
func (m *Manager) undo(ctx context.Context, ids []string, options Options, act func(*job)) ([]Result, error) {
	b, err := m.begin(ctx, ids, options, checkOnly, checkLedger)
	if err != nil {
		return nil, err
	}
	for _, j := range b.jobs {
		act(j)
	}
	return b.results(), b.settleInPlace()
}

// editedFiles are its files with servers, and any other that we have edited, perhaps while a variable pointed there.
func (c client) editedFiles() []string {
	return entry.Union(c.ServerFiles(c.Client), c.records().Paths())
}

// checkOnly refuses the name of a server that none of the clients has.
func checkOnly(b *batch) error {
	if len(b.options.Only) == 0 {
		return nil
	}
	var names []string
	for _, j := range b.jobs {
		for _, p := range j.placements(j.files()) {
			names = append(names, p.Name)
		}
	}
	return checkNames(b.options.Only, names)
}

func checkNames(wanted, known []string) error {
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return fmt.Errorf("none of these clients has a server called %q: see `toolfunnel clients list`", name)
		}
	}
	return nil
}

// isPicked reports whether a server is among those named, of which none means all.
func isPicked(named []string, name string) bool {
	return len(named) == 0 || slices.Contains(named, name)
}

func (j *job) wrap() {
	for _, path := range j.ServerFiles(j.Client) {
		var hookIDs []string
		var placed []Placement
		isDone := j.rewrite(j.client, path, func(file *edit.File) (err error) {
			hookIDs, err = j.bringBack(file, j.options.Only)
			placed = j.wrapIn(file)
			return err
		})
		if isDone {
			j.addPlaced(placed)
			j.removeHooks(hookIDs)
		}
	}
}

// wrapIn wraps the chosen servers of a file, and says where each of them now stands.
func (j *job) wrapIn(file *edit.File) (placed []Placement) {
	reader, servers, upstreams := j.guardsReader(file), serversIn(file), j.snapshot().Servers
	names := map[string]string{} // of the servers, by their ids
	for _, e := range servers {
		names[e.wrapID] = e.Name
	}
	for _, e := range servers {
		if !isPicked(j.options.Only, e.Name) || j.isPartial(e) {
			continue
		}
		p := j.placementOf(reader, e)
		if p.CanWrap {
			p.ID = j.idFor(e.Name, names, upstreams)
		}
		if p.ID != "" {
			p = j.wrapEntry(e, p)
			names[p.ID] = e.Name
		}
		placed = append(placed, p)
	}
	return placed
}

// idFor is the name by which rules will know a server. An upstream of that name governs it, so
// that must not be one which is switched off for reasons of its own.
func (c client) idFor(name string, names map[string]string, upstreams *home.Servers) string {
	isTaken := func(id string) bool {
		at := slices.IndexFunc(upstreams.Upstreams, func(u *home.Upstream) bool {
			return u.ID == id && !u.IsInPlace() && (!u.IsEnabled() || u.Problem != nil)
		})
		return at >= 0 || names[id] != "" && names[id] != name
	}
	id := entry.IDFor(name)
	if isTaken(id) && names[id] == "" {
		id += "-" + c.ID
	}
	return ops.FreeName(id, isTaken)
}

// wrapEntry wraps a server, or points one that is wrapped at this program and this home.
func (c client) wrapEntry(e serverEntry, p Placement) Placement {
	l := c.bareLaunch()
	if e.wrapID != "" {
		l = entry.Launch{Command: l.Command, Args: e.wrapper.Args}.With(entry.HomeFlag, c.Home)
	}
	l = l.With(entry.WrapFlag, p.ID).With(entry.ClientFlag, c.ownerOf(e.wrapper))
	if l.Equal(e.wrapper) {
		return p
	}
	if err := c.putPrefix(e, l); err != nil {
		return Placement{Name: e.Name, Project: e.Project, Place: p.Place, Reason: err.Error()}
	}
	return Placement{Name: e.Name, Project: e.Project, Place: InPlace, ID: p.ID}
}

func (c client) putPrefix(e serverEntry, l entry.Launch) error {
	l, err := c.spell(l)
	if err != nil {
		return err
	}
	return e.file.Wrap(e.Entry, append(l.Words(), "--"))
}

// addPlaced reports what wrapIn has done to a file that is now written, and gives those servers entries in the home.
func (j *job) addPlaced(placed []Placement) {
	j.result.Servers = append(j.result.Servers, placed...)
	var ids []string
	for _, p := range placed {
		if p.Place == InPlace && p.ID != "" {
			ids = append(ids, p.ID)
		}
	}
	if len(ids) > 0 && !j.options.DryRun {
		j.fail(j.ops.AddInPlace(context.WithoutCancel(j.ctx), ids...))
		j.fail(j.narrowRestRule(guards.NotInPlace))
	}
}

// unwrapIn unwraps the servers named, or all. If a client is given, it leaves those of any other.
func unwrapIn(file *edit.File, named []string, client string) error {
	for _, e := range serversIn(file) {
		if e.wrapID != "" && isPicked(named, e.Name) && (client == "" || e.wrapper.Flag(entry.ClientFlag) == client) {
			if err := file.Unwrap(e.Entry); err != nil {
				return err
			}
		}
	}
	if len(named) == 0 && client == "" {
		clear(file.Record.Wrapped) // also those that the user has removed or renamed
	}
	return nil
}

// settleInPlace leaves the home with an entry for each server that is wrapped, and drops the others' if they are bare.
func (b *batch) settleInPlace() error {
	if b.options.DryRun || b.snapshot().Unread(home.ServersFile) != nil {
		return nil //nolint:nilerr // a broken home is reported as such, and must not keep a client from being restored
	}
	var wrapped, unused []string
	for _, s := range b.manager.WrappedServers() {
		wrapped = appendNew(wrapped, s.ID)
	}
	for _, u := range b.snapshot().Servers.Upstreams {
		if u.IsInPlace() && !slices.Contains(wrapped, u.ID) {
			unused = append(unused, u.ID)
		}
	}
	ctx := context.WithoutCancel(b.ctx)
	if err := b.ops.AddInPlace(ctx, wrapped...); err != nil || len(unused) == 0 {
		return err
	}
	return b.ops.RemoveInPlace(ctx, unused...)
}

// WrappedServers lists the servers that the installed clients start through this home. It is ops.Ops.Wrapped.
func (m *Manager) WrappedServers() (all []ops.WrappedServer) {
	for _, c := range m.all() {
		for _, e := range serversIn(c.files()...) {
			if e.wrapID != "" && m.isOwnHome(e.wrapper) {
				command, args := entry.CommandLine(e.plain)
				all = append(all, ops.WrappedServer{ID: e.wrapID, Client: c.Name, Command: command, Args: args})
			}
		}
	}
	return all
}
