package home

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"toolfunnel/internal/filelock"
	"toolfunnel/internal/jsonfile"
)

const (
	lockFile    = ".lock"
	lockTimeout = 30 * time.Second
)

// Locked runs change while no other process or goroutine writes to the home.
func (h *Home) Locked(ctx context.Context, change func() error) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	release, err := filelock.Take(ctx, h.Path(lockFile))
	if err != nil {
		return fmt.Errorf("cannot lock the config home for writing: %w", err)
	}
	defer release()
	return change()
}

// Tx is one change to the home. Its first error ends it, so that edits need no checks of their own.
type Tx struct {
	// Snapshot is the home before the change.
	*Snapshot

	home   *Home
	writes []*write
	err    error
}

type write struct {
	path string
	old  []byte // nil if the file did not exist
	doc  *jsonfile.Doc
	data []byte // if there is no doc
}

// Update runs change under the home's lock and then writes what it edited: all of it, or none.
func (h *Home) Update(ctx context.Context, change func(*Tx) error) error {
	return h.Locked(ctx, func() error {
		tx := &Tx{Snapshot: h.Snapshot(), home: h}
		err := change(tx)
		if tx.err != nil { // a broken file explains whatever else went wrong
			return tx.err
		}
		if err != nil {
			return err
		}
		return tx.commit()
	})
}

// Use declares that the change reads the named files, and fails it if one is
// broken: Snapshot then holds an older copy, whose positions no longer apply.
func (tx *Tx) Use(names ...string) {
	for _, broken := range tx.Broken {
		if tx.err == nil && slices.ContainsFunc(names, func(name string) bool { return tx.home.Path(name) == broken.Path }) {
			tx.err = broken
		}
	}
}

// Set puts value at a path of keys and indexes in the named file.
func (tx *Tx) Set(name string, value any, path ...any) {
	tx.edit(name, func(doc *jsonfile.Doc) error { return doc.Set(value, path...) })
}

// Append adds value to an array in the named file.
func (tx *Tx) Append(name string, value any, path ...any) {
	tx.edit(name, func(doc *jsonfile.Doc) error { return doc.Append(value, path...) })
}

// Delete removes what is at path in the named file, if anything is.
func (tx *Tx) Delete(name string, path ...any) {
	tx.edit(name, func(doc *jsonfile.Doc) error { return doc.Delete(path...) })
}

// JSON is the named file as plain JSON, with the edits so far.
func (tx *Tx) JSON(name string) (plain []byte) {
	tx.edit(name, func(doc *jsonfile.Doc) error {
		plain = doc.JSON()
		return nil
	})
	return plain
}

// WriteFile replaces a file that is not configuration, such as a script. It is
// written before the rest, so that no entry ever points at nothing.
func (tx *Tx) WriteFile(name string, data []byte) {
	if w := tx.open(name); w != nil {
		w.data = data
		tx.writes = slices.Insert(tx.writes, 0, w)
	}
}

func (tx *Tx) edit(name string, apply func(*jsonfile.Doc) error) {
	tx.Use(name)
	if tx.err != nil {
		return
	}
	path := tx.home.Path(name)
	at := slices.IndexFunc(tx.writes, func(w *write) bool { return w.path == path && w.doc != nil })
	var err error
	if at < 0 {
		w := tx.open(name)
		if w == nil {
			return
		}
		content := w.old
		if content == nil {
			content = seedFor(path)
		}
		w.doc, err = jsonfile.Parse(content)
		at = len(tx.writes)
		tx.writes = append(tx.writes, w)
	}
	if err == nil {
		err = apply(tx.writes[at].doc)
	}
	if err != nil {
		tx.err = &FileError{Path: path, Err: err}
	}
}

func (tx *Tx) open(name string) *write {
	if tx.err != nil {
		return nil
	}
	w := &write{path: tx.home.Path(name)}
	var err error
	w.old, err = os.ReadFile(w.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		tx.err = err
		return nil
	}
	return w
}

func (tx *Tx) commit() error {
	// An editor takes no lock, so it may have saved while we worked.
	if tx.home.Snapshot() != tx.Snapshot {
		return errors.New("the config home was edited during this change, so nothing was written: try again")
	}
	var done []*write
	for _, w := range tx.writes {
		if w.doc != nil {
			w.data = w.doc.Bytes()
			if w.old == nil && bytes.Equal(w.data, seedFor(w.path)) {
				continue
			}
		}
		if w.old != nil && bytes.Equal(w.data, w.old) {
			continue
		}
		err := makePrivate(w.path, w.data)
		if err == nil {
			err = jsonfile.WriteAtomic(w.path, w.data)
		}
		if err != nil {
			return errors.Join(fmt.Errorf("cannot write %s: %w", w.path, err), undo(done))
		}
		done = append(done, w)
		if w.old == nil && bytes.HasPrefix(w.data, []byte("#!")) {
			_ = os.Chmod(w.path, 0o700) // a hook's command may be just its path; doctor tells if that fails
		}
	}
	for _, w := range done {
		if w.doc != nil {
			markSeen(tx.home.seenMarker(w.path))
		}
	}
	return nil
}

func undo(writes []*write) (err error) {
	for _, w := range slices.Backward(writes) {
		if w.old == nil {
			err = errors.Join(err, os.Remove(w.path))
		} else {
			err = errors.Join(err, jsonfile.WriteAtomic(w.path, w.old))
		}
	}
	if err != nil {
		return fmt.Errorf("undoing the change failed too: %w", err)
	}
	return nil
}
