// Package edit changes clients' files so that nothing is lost and all can be taken back. A change is
// backed up, made again if the client writes in between, and recorded in a ledger in the config home.
package edit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/redact"
)

const (
	backupsKept   = 10 // for each client
	writeAttempts = 4
	staleLock     = 10 * time.Second // when Claude Code itself takes a lock over
)

var errChanged = errors.New("the client kept writing to it; quit the client and try again")

// Editor edits clients' files on behalf of one config home.
type Editor struct {
	Home string // as an absolute path
	// Waiting, if set, is told once that another process holds up an edit.
	Waiting func(why string)
}

// Change is an edit of one file.
type Change struct {
	Path   string `json:"path"`
	Diff   string `json:"diff"`
	Backup string `json:"backup,omitempty"`
}

// Outcome is what came of a Rewrite.
type Outcome struct {
	Change *Change // nil if the file already was as wanted
	Notes  []string
}

// File is a client's file while it is being edited in memory.
type File struct {
	*serverlist.File
	Path    string
	Existed bool
	Record  Record // what it takes to undo our edits, this one included

	client   *catalog.Client
	original *serverlist.File
	notes    []string // for the user
	remove   bool     // the file was ours alone, and goes
}

// Read reads a file of c. One that does not exist reads as the client's empty file.
func Read(c *catalog.Client, path string) (*File, error) {
	data, err := os.ReadFile(path)
	existed := !errors.Is(err, fs.ErrNotExist)
	if !existed {
		data = []byte(c.NewFile)
	} else if err != nil {
		return nil, err
	}
	file, err := serverlist.Parse(c.Layout, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w (left as it is)", path, err)
	}
	return &File{File: file, Path: path, Existed: existed, Record: Record{}.clone(), client: c, original: file}, nil
}

// Put sets or, given nil, removes a server, and records how to take that back.
func (f *File) Put(name string, server []byte) error {
	before := f.File
	err := f.become(f.With(name, server))
	if f.File != before {
		f.Record.Edits = append(f.Record.Edits, serverlist.Record(before, f.File, name))
	}
	return err
}

// become takes the result of an edit, unless that has failed.
func (f *File) become(edited *serverlist.File, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	f.File = edited
	return nil
}

// TakeBack undoes one of the recorded edits. The caller drops it from the record.
func (f *File) TakeBack(edit serverlist.Edit) error { return f.become(f.Undo(edit)) }

// tidy leaves nothing of ours once the last edit has been taken back: a file that we created goes
// if it is empty, and one that was blank loses the braces that our settings stood in.
func (f *File) tidy() (err error) {
	text := string(f.Bytes())
	switch r, rest := f.Record, strings.TrimSpace(text); {
	case !r.isEmpty() || !f.Existed:
	case r.Created:
		f.remove = rest == strings.TrimSpace(f.client.NewFile) || rest == "{}"
	case r.Blank != nil && strings.TrimSpace(strings.TrimPrefix(text, *r.Blank)) == "{}":
		f.File, err = serverlist.Parse(f.client.Layout, []byte(*r.Blank))
	}
	return err
}

// Note adds a sentence for the user.
func (f *File) Note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func (f *File) changed() bool { return f.remove || !bytes.Equal(f.Bytes(), f.original.Bytes()) }

// diff hides tokens, since it ends up on screens.
func (f *File) diff() string {
	var before, after []byte
	if f.Existed {
		before = f.original.Bytes()
	}
	if !f.remove {
		after = f.Bytes()
	}
	_, lines, _ := strings.Cut(string(diff.Diff(f.Path, before, f.Path, after)), "\n")
	tokens := redact.KnownOf(slices.Concat(entry.TokensIn(f.original), entry.TokensIn(f.File), tokensInText(lines))...)
	return redact.Hide(lines, tokens.Find(lines))
}

// Rewrite applies edit to a file of c. If the client writes in the meantime, the edit is made again on top of that.
func (e Editor) Rewrite(
	ctx context.Context, c *catalog.Client, path string, dryRun bool, edit func(*File) error,
) (outcome Outcome, err error) {
	for range writeAttempts {
		outcome, err = e.rewriteOnce(ctx, c, path, dryRun, edit)
		if !errors.Is(err, errChanged) {
			break
		}
	}
	return outcome, err
}

func (e Editor) rewriteOnce(
	ctx context.Context, c *catalog.Client, path string, dryRun bool, edit func(*File) error,
) (Outcome, error) {
	if !dryRun {
		unlock, err := e.lock(ctx)
		if err != nil {
			return Outcome{}, err
		}
		defer unlock()
	}
	book, err := e.Ledger()
	if err != nil {
		return Outcome{}, err
	}
	file, err := Read(c, path)
	if err != nil {
		return Outcome{}, err
	}
	file.Record = book.recordOf(file)
	if err := cmp.Or(edit(file), file.tidy()); err != nil {
		return Outcome{}, err
	}
	backup := ""
	if !dryRun {
		backup, err = e.commit(ctx, book, file)
	}
	switch {
	case err != nil:
		return Outcome{}, err
	case !file.changed():
		return Outcome{Notes: file.notes}, nil
	}
	return Outcome{Change: &Change{Path: path, Diff: file.diff(), Backup: backup}, Notes: file.notes}, nil
}

// commit writes the file and its record. Whatever interrupts it, the ledger never holds less than the file needs.
func (e Editor) commit(ctx context.Context, book Ledger, file *File) (backup string, err error) {
	previous := book[file.Path]
	if file.changed() {
		err = e.save(book, file.Path, file.Record.covering(previous))
	}
	if err == nil && file.changed() {
		backup, err = e.write(ctx, file)
	}
	if err != nil {
		return "", errors.Join(err, e.save(book, file.Path, previous))
	}
	if file.remove {
		for _, folder := range file.Record.Folders {
			_ = os.Remove(folder) // fails, rightly, if the client has put something there
		}
	}
	return backup, e.save(book, file.Path, file.Record)
}

func (e Editor) write(ctx context.Context, file *File) (backup string, err error) {
	c := file.client
	if file.Existed {
		if info, err := os.Stat(file.Path); err == nil && info.Mode().Perm()&0o200 == 0 {
			return "", fmt.Errorf("%s is read-only; make it writable, "+
				"or edit it where it is managed (see `toolfunnel clients snippet %s`)", file.Path, c.ID)
		}
		backup, err = e.backUp(file)
		if err != nil {
			return "", err
		}
		if c.Lock != catalog.NoLock {
			defer holdClientLock(ctx, file.Path+".lock", c.Lock)()
		}
	}
	for _, folder := range []string{e.folder(), filepath.Dir(file.Path)} {
		for _, left := range catalog.Glob(folder, "."+filepath.Base(file.Path)+".[0-9]*.tmp") {
			_ = os.Remove(left) // by one of our writes that was killed
		}
	}
	unchanged := func() error {
		now, err := os.ReadFile(file.Path)
		if file.Existed != (err == nil) || file.Existed && !bytes.Equal(now, file.original.Bytes()) {
			return errChanged
		}
		return context.Cause(ctx)
	}
	if !file.remove {
		return backup, jsonfile.Replacement{Check: unchanged, Staging: e.folder()}.Write(file.Path, file.Bytes())
	}
	if err := unchanged(); err != nil {
		return "", err
	}
	return backup, os.Remove(file.Path)
}

// holdClientLock waits for a client's own lock, a folder, and takes it. One that
// is stale or cannot be made is gone without, as the write is checked anyway.
func holdClientLock(ctx context.Context, lock string, kind catalog.Lock) (release func()) {
	for deadline := time.Now().Add(staleLock); time.Now().Before(deadline) && ctx.Err() == nil; {
		err := os.Mkdir(lock, 0o700)
		if err == nil {
			owner := filepath.Join(lock, "owner."+entry.OurName)
			if kind == catalog.RenamesLock {
				_ = os.WriteFile(owner, nil, 0o600)
			}
			return func() {
				_ = os.Remove(owner)
				_ = os.Remove(lock)
			}
		}
		info, statErr := os.Stat(lock)
		if !errors.Is(err, fs.ErrExist) || statErr == nil && time.Since(info.ModTime()) > staleLock {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return func() {}
}

// backUp copies the file into the config home, which is private and, unlike the
// client's folder, unlikely to be in a repository of dotfiles.
func (e Editor) backUp(file *File) (string, error) {
	folder := filepath.Join(e.Home, "clients", "backups", file.client.ID)
	backup := filepath.Join(folder, time.Now().UTC().Format("20060102-150405.000000")+"-"+filepath.Base(file.Path))
	if err := jsonfile.WriteAtomic(backup, file.original.Bytes()); err != nil {
		return "", fmt.Errorf("cannot back up %s: %w", file.Path, err)
	}
	// The oldest stays: it is the file as it was before ToolFunnel.
	if backups, _ := os.ReadDir(folder); len(backups) > backupsKept {
		_ = os.Remove(filepath.Join(folder, backups[1].Name()))
	}
	return backup, nil
}

// tokensInText finds the credentials among a client's other settings.
func tokensInText(text string) (tokens []string) {
	for line := range strings.Lines(text) {
		for _, span := range slices.Concat(redact.InCode(line), redact.Credentials("", " "+line[1:])) {
			tokens = append(tokens, line[span.Start:span.End])
		}
	}
	return tokens
}
