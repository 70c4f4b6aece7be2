package clients

import (
	"context"
	"fmt"
	"slices"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
)

// Repair points entries whose program is gone at this one, and gives ours its client's name and the variables
// and time that the upstreams have come to need. The app calls it at start, which also renews the copy of the
// executable that entries name when the app's own place is not stable.
func (m *Manager) Repair(ctx context.Context, ids []string, options Options) ([]Result, error) {
	b, err := m.begin(ctx, ids, options)
	if err != nil {
		return nil, err
	}
	ailing := only(b.jobs, func(j *job) bool {
		return j.status(b.snapshot()).has(ProgramGone, VariablesWithheld, LimitTooShort, Unnamed)
	})
	if paths.Exists(m.stablePath()) || len(ailing) > 0 {
		if err := prepare(b); err != nil {
			return nil, err
		}
	}
	for _, j := range ailing {
		j.editLaunches(j.client, b.snapshot(), func(l entry.Launch) entry.Launch {
			if l.IsGone() {
				l.Command = m.stablePath()
			}
			return j.named(l)
		})
	}
	return b.results(), nil
}

// named has a launch say which client it is in, if it starts this program. Another may not know the flag.
func (c client) named(l entry.Launch) entry.Launch {
	if paths.Same(l.Command, c.stablePath()) || l.Command == c.stablePath() {
		return l.With(entry.ClientFlag, c.ownerOf(l))
	}
	return l
}

// nameClient has all that c starts of ours say so. A dry run leaves this out, since its diffs would not add up.
func (j *job) nameClient(c client) {
	if !j.options.DryRun {
		j.editLaunches(c, nil, c.named)
	}
}

// editLaunches applies change to each way in which c starts us: the guard, the prefix of each wrapped server,
// and our entry. Given a snapshot, it also brings our entry up to what the upstreams there need.
func (j *job) editLaunches(c client, snapshot *home.Snapshot, change func(entry.Launch) entry.Launch) {
	if old, isGuarded := c.guardLaunch(); isGuarded && !change(old).Equal(old) {
		j.putGuard(c, change(old))
	}
	for _, owner := range slices.Compact([]client{c, c.holder()}) {
		apply := func(file *edit.File) error { return owner.changeLaunches(file, snapshot, change) }
		for _, file := range owner.files() {
			// Most files need nothing, and so no lock.
			if before := file.File; apply(file) != nil || file.File != before {
				j.rewrite(owner, file.Path, apply)
			}
		}
	}
}

func (c client) changeLaunches(file *edit.File, snapshot *home.Snapshot, change func(entry.Launch) entry.Launch) error {
	for _, e := range serversIn(file) {
		if e.wrapID != "" && !change(e.wrapper).Equal(e.wrapper) {
			if err := c.putPrefix(e, change(e.wrapper)); err != nil {
				return fmt.Errorf("%s: %q: %w", file.Path, e.Name, err)
			}
		}
	}
	old, ours := entry.OurLaunch(file.File)
	if !ours {
		return nil
	}
	l, n := change(old), needs{}
	if snapshot != nil && c.isOwnHome(l) {
		n = needsOf(snapshot, l)
	} else if l.Equal(old) {
		return nil
	}
	return c.newDraft(file.File, l, n).putIn(file)
}

// Rename has the entries, and our records, follow a profile or an upstream to its new name. Flag is
// entry.ProfileFlag or entry.WrapFlag. It returns the clients that changed or failed.
func (m *Manager) Rename(ctx context.Context, flag, from, to string) ([]Result, error) {
	rename := func(l entry.Launch) entry.Launch {
		if m.isOwnHome(l) && l.Flag(flag) == from {
			l = l.With(flag, to)
		}
		return l
	}
	results, err := m.change(ctx, IDs(), Options{}, func(j *job) { j.editLaunches(j.client, nil, rename) })
	if err != nil {
		return nil, err
	}
	results = only(results, func(r Result) bool { return len(r.Changes) > 0 || r.Error != "" })
	return results, m.UpdateRecords(ctx, func(r *edit.Record) {
		r.Args = rename(entry.Launch{Args: r.Args}).Args
		for name, id := range r.MovedTo {
			if id == from && flag == entry.WrapFlag {
				r.MovedTo[name] = to
			}
		}
	})
}
