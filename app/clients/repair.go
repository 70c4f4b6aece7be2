package clients

import (
	"context"
	"fmt"
	"slices"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// repairable are the problems that Repair cures.
var repairable = []problem.Code{ProgramGone, VariablesWithheld, LimitTooShort, Unnamed}

// Repair points entries whose program is gone at this one, and gives ours its client's name and the variables
// and time that the upstreams have come to need. The app calls it at start, which also renews the copy of the
// executable that entries name when the app's own place is not stable.
func (m *Manager) Repair(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.choose(ids)
	if err != nil {
		return nil, err
	}
	operations, err := m.operations(options.DryRun)
	if err != nil {
		return nil, err
	}
	snapshot := operations.Home.Snapshot()
	book, _ := m.Ledger() // an edit would name its fault
	ailing := slices.DeleteFunc(slices.Clone(chosen), func(c *catalog.Client) bool {
		return !m.status(c, snapshot, book).has(repairable...)
	})
	if paths.Exists(m.stablePath()) || len(ailing) > 0 {
		if _, err := m.prepare(options); err != nil {
			return nil, err
		}
	}
	return forEach(chosen, func(c *catalog.Client, result *Result) {
		if !slices.Contains(ailing, c) {
			return
		}
		mend := func(l entry.Launch) entry.Launch {
			if l.IsGone() {
				l.Command = m.stablePath()
			}
			return m.naming(c).apply(l)
		}
		m.editLaunches(ctx, c, options.DryRun, result, launchChange{apply: mend, needsOf: snapshot})
	}), nil
}

// A launchChange says how the launches in a client's files should be.
type launchChange struct {
	apply func(entry.Launch) entry.Launch
	// needsOf, if set, has the upstreams whose needs our entry is also brought up to.
	needsOf *home.Snapshot
}

// naming has the entries that start this program say which client they are in.
func (m *Manager) naming(c *catalog.Client) launchChange {
	return launchChange{apply: func(l entry.Launch) entry.Launch {
		if paths.Same(l.Command, m.stablePath()) || l.Command == m.stablePath() { // another may not know the flag
			l = l.With(entry.ClientFlag, clientOf(c, l))
		}
		return l
	}}
}

// editLaunches applies change to our entry in c, to its guard, and to the prefix of each of its wrapped servers.
func (m *Manager) editLaunches(
	ctx context.Context, c *catalog.Client, dryRun bool, result *Result, change launchChange,
) {
	m.changeGuard(ctx, c, dryRun, result, change)
	owners := slices.Compact([]*catalog.Client{c, m.holderOf(c)})
	for _, owner := range owners {
		apply := func(file *edit.File) error { return m.changeLaunches(owner, file, change) }
		files, _ := m.readFiles(owner)
		for _, file := range files {
			// Most files need nothing, and so no lock.
			if before := file.File; apply(file) != nil || file.File != before {
				m.rewrite(ctx, owner, file.Path, dryRun, result, apply)
			}
		}
	}
}

func (m *Manager) changeLaunches(c *catalog.Client, file *edit.File, change launchChange) error {
	for _, e := range entry.Servers(file.File) {
		old, _, isWrapped := entry.Wrapper(e.Value)
		if !isWrapped {
			continue
		}
		if l := change.apply(old); !l.Equal(old) {
			if err := m.putPrefix(c, file, e, l); err != nil {
				return fmt.Errorf("%s: %q: %w", file.Path, e.Name, err)
			}
		}
	}
	old, ours := entry.OurLaunch(file.File)
	if !ours {
		return nil
	}
	l, n := change.apply(old), needs{}
	if change.needsOf != nil && m.isOwnHome(l) {
		n = needsOf(change.needsOf, l)
	} else if l.Equal(old) {
		return nil
	}
	d, err := m.draftFor(c, file.File, l, n)
	if err != nil {
		return err
	}
	return putOurEntry(c, file, d, l)
}

// RenameProfile has the entries that name a profile follow it. It returns the clients that changed or failed.
func (m *Manager) RenameProfile(ctx context.Context, from, to string) ([]Result, error) {
	return m.renameFlag(ctx, entry.ProfileFlag, from, to, func(*edit.Record) {})
}

// RenameUpstream has the entries that wrap an upstream follow it, and the record of a server that was moved to it.
func (m *Manager) RenameUpstream(ctx context.Context, from, to string) ([]Result, error) {
	return m.renameFlag(ctx, entry.WrapFlag, from, to, func(r *edit.Record) {
		for name, id := range r.MovedTo {
			if id == from {
				r.MovedTo[name] = to
			}
		}
	})
}

func (m *Manager) renameFlag(ctx context.Context, flag, from, to string, follow func(*edit.Record)) ([]Result, error) {
	rename := func(l entry.Launch) entry.Launch {
		if m.isOwnHome(l) && l.Flag(flag) == from {
			l = l.With(flag, to)
		}
		return l
	}
	results := m.changeAll(ctx, rename)
	return results, m.UpdateRecords(ctx, func(r *edit.Record) {
		r.Args = rename(entry.Launch{Args: r.Args}).Args
		follow(r)
	})
}

func (m *Manager) changeAll(ctx context.Context, change func(entry.Launch) entry.Launch) []Result {
	results := forEach(catalog.All, func(c *catalog.Client, result *Result) {
		m.editLaunches(ctx, c, false, result, launchChange{apply: change})
	})
	return slices.DeleteFunc(results, func(r Result) bool { return len(r.Changes) == 0 && r.Error == "" })
}
