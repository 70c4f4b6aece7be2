package clients

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/paths"
)

// Disconnect removes our entry and the guard from the clients named, or with no ids from all, unwraps
// their servers, and gives them back those that were moved out of them.
func (m *Manager) Disconnect(ctx context.Context, ids []string, options Options) ([]Result, error) {
	book, err := m.Ledger()
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		// A file that we edited may be one that a variable pointed at then.
		for _, c := range catalog.All {
			if _, installed := m.UserFiles(c); installed || len(book.FilesOf(c)) > 0 {
				ids = append(ids, c.ID)
			}
		}
	}
	chosen, err := m.choose(ids)
	if err != nil {
		return nil, err
	}
	results := forEach(chosen, func(c *catalog.Client, result *Result) {
		lost := m.funnelledOnly(c, book)
		m.dropGuard(ctx, c, options.DryRun, result)
		m.disconnectHeir(ctx, c, options.DryRun, result)
		for _, path := range entry.Union(m.ServerFiles(c), book.FilesOf(c)) {
			m.disconnectFile(ctx, c, path, options.DryRun, result)
		}
		if len(result.Changes) > 0 {
			result.Notes = append(result.Notes, lost...)
		}
	})
	return results, m.settleInPlace(ctx, options.DryRun)
}

// funnelledOnly names, each in a sentence, the upstreams that c has only through our entry.
func (m *Manager) funnelledOnly(c *catalog.Client, book edit.Ledger) (sentences []string) {
	files, _ := m.readFiles(m.holderOf(c))
	l, isConnected := ourLaunch(files)
	snapshot, err := m.snapshot()
	if !isConnected || err != nil || !m.isOwnHome(l) {
		return nil
	}
	moved, hasOwn := movedServers(c, files, book), m.HasOwn(c.ID, "")
	for _, u := range reachable(snapshot, l) {
		if !slices.ContainsFunc(moved, func(s movedServer) bool { return s.id == u.ID }) && !hasOwn(u) {
			sentences = append(sentences, "It no longer gets "+u.ID+". To keep that, add it there: "+startLine(u))
		}
	}
	return sentences
}

// disconnectHeir takes our entry and prefixes out of the file into which c has moved them.
func (m *Manager) disconnectHeir(ctx context.Context, c *catalog.Client, dryRun bool, result *Result) {
	heir, files := m.heirOf(c)
	holdsEntry := m.holderOf(c) == heir
	for _, file := range files {
		m.rewrite(ctx, heir, file.Path, dryRun, result, func(file *edit.File) error {
			if err := unwrapIn(file, nil, c.ID); err != nil || !holdsEntry {
				return err
			}
			return removeEntry(file)
		})
	}
}

// disconnectFile undoes this home's edits. If what is left is the entry of
// another home, that one's edits follow, since it may hold moved servers.
func (m *Manager) disconnectFile(ctx context.Context, c *catalog.Client, path string, dryRun bool, result *Result) {
	var next *Manager
	var guardIDs []string
	isDone := m.rewrite(ctx, c, path, dryRun, result, func(file *edit.File) error {
		guardIDs = slices.Concat(slices.Collect(maps.Values(file.Record.Guards))...)
		if len(file.Record.Edits) > 0 {
			guardIDs = append(guardIDs, guards.RestRule(c).ID)
		}
		if err := m.undoEdits(c, file); err != nil {
			return err
		}
		next = m.otherEditor(c, file)
		if next != nil {
			return nil
		}
		if err := unwrapIn(file, nil, ""); err != nil {
			return err
		}
		return removeEntry(file)
	})
	if operations, err := m.operations(dryRun); isDone && err == nil {
		result.fail(removeGuards(ctx, operations, guardIDs))
	}
	// In a dry run the file is unchanged, and could lead back here for ever.
	if next != nil && result.Error == "" && (!dryRun || len(result.Changes) == 0) {
		book, _ := next.Ledger() // it has just been read
		for _, other := range book.FilesOf(c) {
			if other == path || len(book[other].Edits) == 0 { // or holds only its approval
				next.disconnectFile(ctx, c, other, dryRun, result)
			}
		}
	}
}

// otherEditor returns a Manager for the home that our entry names, if that is
// another one and has edits of this file on record.
func (m *Manager) otherEditor(c *catalog.Client, file *edit.File) *Manager {
	l, ours := entry.OurLaunch(file.File)
	other := *m
	other.Home = l.Flag(entry.HomeFlag)
	if !ours || !filepath.IsAbs(other.Home) || paths.Same(other.Home, m.Home) {
		return nil
	}
	if book, err := other.Ledger(); err != nil || !slices.Contains(book.FilesOf(c), file.Path) {
		return nil
	}
	return &other
}

// undoEdits takes back all that the file's record holds.
func (m *Manager) undoEdits(c *catalog.Client, file *edit.File) error {
	for _, added := range slices.Backward(file.Record.Items) {
		if err := file.Drop(added); err != nil {
			return err
		}
	}
	if len(file.Record.Wrapped) > 0 {
		if err := unwrapIn(file, nil, ""); err != nil {
			return err
		}
	}
	for _, e := range slices.Backward(file.Record.Edits) {
		var err error
		_, ours := entry.OurLaunch(file.File)
		if isRemoval(e) {
			err = m.undoRemoval(c, file, e)
		} else if ours || !file.Get(e.Name).Exists() && e.Entry != nil {
			err = file.TakeBack(e)
		}
		if err != nil {
			return err
		}
	}
	file.Record.Edits = nil
	return nil
}

// removeEntry takes out an entry of ours that no record covers, and a file that held nothing else.
func removeEntry(file *edit.File) error {
	edits := slices.DeleteFunc(slices.Clone(file.Record.Edits), func(e serverlist.Edit) bool { return !isRemoval(e) })
	if _, ours := entry.OurLaunch(file.File); ours {
		if err := file.Put(entry.OurName, nil); err != nil {
			return err
		}
	}
	file.Record.Edits = edits
	file.RemoveIfEmpty()
	return nil
}
