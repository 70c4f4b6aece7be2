package clients

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// repairable are the problems that Repair cures.
var repairable = []problem.Code{ProgramGone, VariablesWithheld, LimitTooShort}

// Repair points entries whose program is gone at this one, and gives them the variables and
// the time that the upstreams have come to need. The app calls it at start, which also renews
// the copy of the executable that entries name when the app's own place is not stable.
func (m *Manager) Repair(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.choose(ids)
	if err != nil {
		return nil, err
	}
	snapshot, err := m.snapshot()
	if err != nil {
		return nil, err
	}
	needsRepair := func(c *client) bool {
		return slices.ContainsFunc(m.status(c, snapshot).Problems, func(p *problem.Error) bool {
			return slices.Contains(repairable, p.Code)
		})
	}
	if exists(m.stablePath()) || slices.ContainsFunc(chosen, needsRepair) {
		if _, err := m.prepare(options); err != nil {
			return nil, err
		}
	}
	return forEach(chosen, func(c *client, result *Result) {
		if !needsRepair(c) {
			return
		}
		m.editEntries(ctx, c, options.DryRun, result, func(l launch) (launch, needs, bool) {
			if l.gone() {
				l.command = m.stablePath()
			}
			if !m.isOwnHome(l) {
				return l, needs{}, true
			}
			return l, needsOf(snapshot, l), true
		})
	}), nil
}

// isOwnHome reports whether l starts a gateway on this home.
func (m *Manager) isOwnHome(l launch) bool {
	dir := l.flag(homeFlag)
	return dir == "" || dir == m.Home || sameFile(dir, m.Home)
}

// editEntries rewrites each entry of ours in c for which change says so.
func (m *Manager) editEntries(
	ctx context.Context, c *client, dryRun bool, result *Result, change func(launch) (launch, needs, bool),
) {
	for _, path := range m.entryFiles(c) {
		if !holdsEntry(c, path) {
			continue
		}
		m.rewrite(ctx, c, path, dryRun, result, func(file *config) error {
			old, ours := ourLaunch(file.File)
			l, n, changes := change(old)
			if !ours || !changes {
				return nil
			}
			d, err := m.draftFor(c, file.File, l, n)
			if err != nil {
				return err
			}
			file.record.Args = l.args
			return file.put(entryName, d.doc.JSON())
		})
	}
}

// RenameProfile has the entries that name a profile follow it. It returns the clients that changed or failed.
func (m *Manager) RenameProfile(ctx context.Context, from, to string) ([]Result, error) {
	return m.renameFlag(ctx, profileFlag, from, to, func(*record) {})
}

// RenameUpstream has the entries that wrap an upstream follow it, and the record of a server that was moved to it.
func (m *Manager) RenameUpstream(ctx context.Context, from, to string) ([]Result, error) {
	return m.renameFlag(ctx, wrapFlag, from, to, func(r *record) {
		r.MovedTo = maps.Clone(r.MovedTo)
		for name, id := range r.MovedTo {
			if id == from {
				r.MovedTo[name] = to
			}
		}
	})
}

// FollowHome points the entries that name an earlier place of this home at it.
func (m *Manager) FollowHome(ctx context.Context, earlier string) ([]Result, error) {
	isEarlier := func(path string) bool {
		return paths.Within(earlier, path) ||
			paths.Within(filepath.Join(shortPath(filepath.Dir(earlier)), filepath.Base(earlier)), path)
	}
	if err := m.settleExecutable(); err != nil {
		return nil, err
	}
	return m.changeEntries(ctx, func(l launch) (launch, needs, bool) {
		if isEarlier(l.command) {
			l.command = m.stablePath()
		}
		return l.with(homeFlag, m.Home), needs{}, isEarlier(l.flag(homeFlag))
	}), nil
}

func (m *Manager) renameFlag(ctx context.Context, flag, from, to string, follow func(*record)) ([]Result, error) {
	results := m.changeEntries(ctx, func(l launch) (launch, needs, bool) {
		return l.with(flag, to), needs{}, m.isOwnHome(l) && l.flag(flag) == from
	})
	book, err := m.lockLedger(ctx)
	if err != nil {
		return results, err
	}
	defer book.close()
	for path, r := range book.records {
		if l := (launch{args: r.Args}); l.flag(flag) == from {
			r.Args = l.with(flag, to).args
		}
		follow(&r)
		err = errors.Join(err, book.save(path, r))
	}
	return results, err
}

func (m *Manager) changeEntries(ctx context.Context, change func(launch) (launch, needs, bool)) []Result {
	results := forEach(catalog, func(c *client, result *Result) { m.editEntries(ctx, c, false, result, change) })
	return slices.DeleteFunc(results, func(r Result) bool { return len(r.Changes) == 0 && r.Error == "" })
}
