package clients

import (
	"bytes"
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

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
)

const (
	backupsKept   = 10 // for each client
	writeAttempts = 4
	staleLock     = 10 * time.Second // when Claude Code itself takes a lock over
)

var errChanged = errors.New("the client kept writing to it; quit the client and try again")

// config is a client's file while it is being edited in memory.
type config struct {
	*serverlist.File
	path     string
	existed  bool
	original *serverlist.File

	record record   // what it takes to undo our edits, this one included
	notes  []string // for the user
	remove bool     // the file was ours alone, and goes
}

func readConfig(c *client, path string) (*config, error) {
	data, err := os.ReadFile(path)
	existed := !errors.Is(err, fs.ErrNotExist)
	if !existed {
		data = []byte(c.newFile)
	} else if err != nil {
		return nil, err
	}
	file, err := serverlist.Parse(c.layout, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w (left as it is)", path, err)
	}
	return &config{File: file, path: path, existed: existed, original: file}, nil
}

// put sets or, given nil, removes a server, and records how to take that back.
func (f *config) put(name string, entry []byte) error {
	edited, err := f.With(name, entry)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	if edited != f.File {
		f.record.Edits = append(f.record.Edits, serverlist.Record(f.File, edited, name))
		f.File = edited
	}
	return nil
}

func (f *config) note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func (f *config) changed() bool { return f.remove || !bytes.Equal(f.Bytes(), f.original.Bytes()) }

// diff hides tokens, since it ends up on screens.
func (f *config) diff() string {
	var before, after []byte
	if f.existed {
		before = f.original.Bytes()
	}
	if !f.remove {
		after = f.Bytes()
	}
	_, lines, _ := strings.Cut(string(diff.Diff(f.path, before, f.path, after)), "\n")
	return slices.Concat(tokensIn(f.original), tokensIn(f.File), tokensInText(lines)).Apply(lines)
}

// rewrite applies edit to a file of c, and adds the outcome to result. If the
// client writes in the meantime, the edit is made again on top of that.
func (m *Manager) rewrite(
	ctx context.Context, c *client, path string, dryRun bool, result *Result, edit func(*config) error,
) {
	var err error
	for range writeAttempts {
		err = m.rewriteOnce(ctx, c, path, dryRun, result, edit)
		if !errors.Is(err, errChanged) {
			break
		}
	}
	if err != nil {
		result.fail(err)
	}
}

func (m *Manager) rewriteOnce(
	ctx context.Context, c *client, path string, dryRun bool, result *Result, edit func(*config) error,
) error {
	book, err := m.readLedger()
	if !dryRun {
		book, err = m.lockLedger(ctx)
	}
	if err != nil {
		return err
	}
	defer book.close()
	file, err := readConfig(c, path)
	if err != nil {
		return err
	}
	previous := book.recordOf(c, file)
	file.record = previous
	if err := edit(file); err != nil {
		return err
	}
	change := Change{Path: path}
	if !dryRun {
		// Whatever interrupts this, the ledger never holds less than the file needs.
		if !file.record.isEmpty() {
			err = book.save(path, file.record)
		}
		if err == nil && file.changed() {
			change.Backup, err = m.write(ctx, c, file)
		}
		if err != nil {
			return errors.Join(err, book.save(path, previous))
		}
		if err := book.save(path, file.record); err != nil {
			return err
		}
		for _, folder := range file.record.Folders {
			if file.remove {
				_ = os.Remove(folder) // fails, rightly, if the client has put something there
			}
		}
	}
	result.Notes = append(result.Notes, file.notes...)
	if file.changed() {
		change.Diff = file.diff()
		result.Changes = append(result.Changes, change)
		if c.advice != "" {
			result.Advice = fmt.Sprintf(c.advice, c.name)
			result.QuitFirst = c.advice == adviceQuit
		}
	}
	return nil
}

func (m *Manager) write(ctx context.Context, c *client, file *config) (backup string, err error) {
	if file.existed {
		if info, err := os.Stat(file.path); err == nil && info.Mode().Perm()&0o200 == 0 {
			return "", fmt.Errorf("%s is read-only; make it writable, "+
				"or edit it where it is managed (see `toolfunnel clients snippet %s`)", file.path, c.id)
		}
		backup, err = m.backUp(c, file)
		if err != nil {
			return "", err
		}
		if c.lock != noLock {
			defer holdClientLock(ctx, file.path+".lock", c.lock)()
		}
	}
	for _, folder := range []string{m.folder(), filepath.Dir(file.path)} {
		for _, left := range glob(folder, "."+filepath.Base(file.path)+".[0-9]*.tmp") {
			_ = os.Remove(left) // by one of our writes that was killed
		}
	}
	unchanged := func() error {
		now, err := os.ReadFile(file.path)
		if file.existed != (err == nil) || file.existed && !bytes.Equal(now, file.original.Bytes()) {
			return errChanged
		}
		return context.Cause(ctx)
	}
	if !file.remove {
		return backup, jsonfile.Replacement{Check: unchanged, Staging: m.folder()}.Write(file.path, file.Bytes())
	}
	if err := unchanged(); err != nil {
		return "", err
	}
	return backup, os.Remove(file.path)
}

// holdClientLock waits for a client's own lock, a folder, and takes it. One that
// is stale or cannot be made is gone without, as the write is checked anyway.
func holdClientLock(ctx context.Context, lock string, kind lockKind) (release func()) {
	for deadline := time.Now().Add(staleLock); time.Now().Before(deadline) && ctx.Err() == nil; {
		err := os.Mkdir(lock, 0o700)
		if err == nil {
			owner := filepath.Join(lock, "owner."+entryName)
			if kind == renamesLock {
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
func (m *Manager) backUp(c *client, file *config) (string, error) {
	folder := filepath.Join(m.Home, "clients", "backups", c.id)
	backup := filepath.Join(folder, time.Now().UTC().Format("20060102-150405.000000")+"-"+filepath.Base(file.path))
	if err := jsonfile.WriteAtomic(backup, file.original.Bytes()); err != nil {
		return "", fmt.Errorf("cannot back up %s: %w", file.path, err)
	}
	// The oldest stays: it is the file as it was before ToolFunnel.
	if backups, _ := os.ReadDir(folder); len(backups) > backupsKept {
		_ = os.Remove(filepath.Join(folder, backups[1].Name()))
	}
	return backup, nil
}
