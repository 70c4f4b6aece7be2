package clients

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/internal/paths"
)

// Disconnect removes our entry and the guard from the clients named, or with no ids from all, unwraps
// their servers, and gives them back those that were moved out of them.
func (m *Manager) Disconnect(ctx context.Context, ids []string, options Options) ([]Result, error) {
	ids = m.orInstalled(ids, func(c client) bool { return len(c.records()) > 0 })
	return m.undo(ctx, ids, options, (*job).disconnect)
}

func (j *job) disconnect() {
	lost := j.funnelledOnly()
	j.dropGuard()
	heir, files := j.heir()
	holdsEntry := j.holder() == heir
	for _, file := range files {
		j.rewrite(heir, file.Path, func(file *edit.File) error {
			if err := unwrapIn(file, nil, j.ID); err != nil || !holdsEntry {
				return err
			}
			return removeEntry(file)
		})
	}
	for _, path := range j.editedFiles() {
		j.disconnectFile(path)
	}
	if len(j.result.Changes) > 0 {
		j.result.Notes = append(j.result.Notes, lost...)
	}
}

// funnelledOnly names, each in a sentence, the upstreams that the client has only through our entry.
func (j *job) funnelledOnly() (sentences []string) {
	files := j.holder().files()
	l, isConnected := ourLaunch(files)
	if !isConnected || !j.isOwnHome(l) {
		return nil
	}
	moved, hasOwn := j.movedServers(files), j.HasOwn(j.ID, "")
	for _, u := range reachable(j.snapshot(), l) {
		if !slices.ContainsFunc(moved, func(s movedServer) bool { return s.id == u.ID }) && !hasOwn(u) {
			sentences = append(sentences, "It no longer gets "+u.ID+". To keep that, add it there: "+startLine(u))
		}
	}
	return sentences
}

// disconnectFile undoes this home's edits. If what is left is the entry of
// another home, that one's edits follow, since it may hold moved servers.
func (j *job) disconnectFile(path string) {
	var other *Manager
	var hookIDs []string
	isDone := j.rewrite(j.client, path, func(file *edit.File) error {
		hookIDs = slices.Concat(slices.Collect(maps.Values(file.Record.Guards))...)
		if len(file.Record.Edits) > 0 {
			hookIDs = append(hookIDs, guards.RestRule(j.Client).ID)
		}
		err := j.undoEdits(file)
		other = j.otherEditor(file)
		if err != nil || other != nil {
			return err
		}
		if err := unwrapIn(file, nil, ""); err != nil {
			return err
		}
		return removeEntry(file)
	})
	if isDone {
		j.removeHooks(hookIDs)
	}
	// In a dry run the file is unchanged, and could lead back here for ever.
	if other == nil || j.hasFailed() || j.options.DryRun && len(j.result.Changes) > 0 {
		return
	}
	_, err := other.change(j.ctx, []string{j.ID}, j.options, func(next *job) {
		next.result = j.result
		records := next.records()
		for _, edited := range records.Paths() {
			if edited == path || len(records[edited].Edits) == 0 { // or holds only its approval
				next.disconnectFile(edited)
			}
		}
		j.result = next.result
	})
	j.fail(err)
}

// otherEditor returns a Manager for the home that our entry names, if that is
// another one and has edits of this file on record.
func (c client) otherEditor(file *edit.File) *Manager {
	l, ours := entry.OurLaunch(file.File)
	other := *c.Manager
	other.Home = l.Flag(entry.HomeFlag)
	isOther := ours && filepath.IsAbs(other.Home) && !paths.Same(other.Home, c.Home)
	if isOther && slices.Contains(client{&other, c.Client}.records().Paths(), file.Path) {
		return &other
	}
	return nil
}

// undoEdits takes back all that the file's record holds.
func (j *job) undoEdits(file *edit.File) error {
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
			err = j.undoRemoval(file, e)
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

// removeEntry takes out an entry of ours that no record covers.
func removeEntry(file *edit.File) (err error) {
	if _, ours := entry.OurLaunch(file.File); ours {
		err = file.Put(entry.OurName, nil)
	}
	file.Record.Edits = only(file.Record.Edits, isRemoval)
	return err
}
