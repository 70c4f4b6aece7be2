package clients

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Disconnect removes our entry from the clients named, or with no ids from all,
// and gives them back the servers that were moved out of them.
func (m *Manager) Disconnect(ctx context.Context, ids []string, options Options) ([]Result, error) {
	book, err := m.readLedger()
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		// A file that we edited may be one that a variable pointed at then.
		for _, c := range catalog {
			if _, installed := m.userFiles(c); installed || len(book.filesOf(c)) > 0 {
				ids = append(ids, c.id)
			}
		}
	}
	chosen, err := m.choose(ids)
	if err != nil {
		return nil, err
	}
	return forEach(chosen, func(c *client, result *Result) {
		files, _ := m.userFiles(c)
		for _, path := range sorted(files, book.filesOf(c)) {
			m.disconnectFile(ctx, c, path, options.DryRun, result)
		}
	}), nil
}

// disconnectFile undoes this home's edits. If what is left is the entry of
// another home, that one's edits follow, since it may hold moved servers.
func (m *Manager) disconnectFile(ctx context.Context, c *client, path string, dryRun bool, result *Result) {
	var next *Manager
	m.rewrite(ctx, c, path, dryRun, result, func(file *config) error {
		if err := m.undoEdits(c, file); err != nil {
			return err
		}
		next = m.otherEditor(c, file)
		if next != nil {
			return nil
		}
		return removeEntry(c, file)
	})
	// In a dry run the file is unchanged, and could lead back here for ever.
	if next != nil && result.Error == "" && (!dryRun || len(result.Changes) == 0) {
		book, _ := next.readLedger() // it has just been read
		for _, other := range book.filesOf(c) {
			if other == path || len(book.records[other].Edits) == 0 { // or holds only its approval
				next.disconnectFile(ctx, c, other, dryRun, result)
			}
		}
	}
}

// otherEditor returns a Manager for the home that our entry names, if that is
// another one and has edits of this file on record.
func (m *Manager) otherEditor(c *client, file *config) *Manager {
	l, ours := ourLaunch(file.File)
	other := *m
	other.Home = l.flag(homeFlag)
	if !ours || !filepath.IsAbs(other.Home) || sameFile(other.Home, m.Home) {
		return nil
	}
	if book, err := other.readLedger(); err != nil || !slices.Contains(book.filesOf(c), file.path) {
		return nil
	}
	return &other
}

func (m *Manager) undoEdits(c *client, file *config) error {
	for _, added := range slices.Backward(file.record.Items) {
		if err := file.drop(added); err != nil {
			return err
		}
	}
	for _, edit := range slices.Backward(file.record.Edits) {
		_, ours := ourLaunch(file.File)
		switch present := file.Get(edit.Name).Exists(); {
		case edit.Name == entryName && !ours && (present || edit.Entry == nil):
			continue
		case edit.Name != entryName && present:
			continue // the user has added it again, and theirs is newer
		case edit.Name != entryName:
			file.note("%q goes back to %s.", edit.Name, c.name)
			edit = m.withCurrentTokens(c, file, edit)
		}
		undone, err := file.Undo(edit)
		if err != nil {
			return fmt.Errorf("%s: %w", file.path, err)
		}
		file.File = undone
	}
	file.record.Edits = nil
	return nil
}

// removeEntry takes out an entry of ours that no record covers, and a file that
// held nothing else.
func removeEntry(c *client, file *config) error {
	if _, ours := ourLaunch(file.File); ours {
		if err := file.put(entryName, nil); err != nil {
			return err
		}
	}
	file.record.Edits = nil
	removeIfEmpty(c, file)
	return nil
}

func removeIfEmpty(c *client, file *config) {
	rest := string(bytes.TrimSpace(file.Bytes()))
	file.remove = file.existed && file.record.Created && (rest == strings.TrimSpace(c.newFile) || rest == "{}")
}
