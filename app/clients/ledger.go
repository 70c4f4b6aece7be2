package clients

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/filelock"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/problem"
)

// ledger remembers our edits of clients' files, so that Disconnect can take
// them back. It holds the only copy of a moved server's own entry.
type ledger struct {
	path    string
	unlock  func()            // nil if it is only read
	records map[string]record // by the path of the client's file
}

type record struct {
	Client  string            `json:"client"`
	Created bool              `json:"created,omitempty"`
	Folders []string          `json:"folders,omitempty"` // made for the file, deepest first
	Edits   []serverlist.Edit `json:"edits"`
	Items   []item            `json:"items,omitempty"`
	// Args are our entry's, so that one which the client loses comes back with its profile.
	Args []string `json:"args,omitempty"`
	// MovedTo has the upstream of each server that was moved out of the file.
	MovedTo map[string]string `json:"movedTo,omitempty"`
}

func (r record) isEmpty() bool { return len(r.Edits) == 0 && len(r.Items) == 0 }

// Another process needs milliseconds for an edit, unless it waits for a client's own lock.
const (
	noticeAfter  = time.Second
	lockPatience = staleLock + 5*time.Second
)

// lockLedger keeps other ToolFunnel processes from editing any client until the ledger is closed.
func (m *Manager) lockLedger(ctx context.Context) (*ledger, error) {
	if err := jsonfile.MakeFolder(m.folder()); err != nil {
		return nil, err
	}
	path := filepath.Join(m.folder(), "edits.lock")
	if m.Waiting != nil {
		notice := time.AfterFunc(noticeAfter, func() { m.Waiting("another ToolFunnel is editing clients") })
		defer notice.Stop()
	}
	busy := problem.New(Busy, "another ToolFunnel has been editing clients for %v, and holds %s", lockPatience, path)
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience, busy.WithCure("end it, and try again"))
	defer cancel()
	unlock, err := filelock.Take(ctx, path)
	if err != nil {
		return nil, err
	}
	jsonfile.GiveToFolderOwner(path)
	book, err := m.readLedger()
	if err != nil {
		unlock()
		return nil, err
	}
	book.unlock = unlock
	return book, nil
}

func (m *Manager) readLedger() (*ledger, error) {
	book := &ledger{path: filepath.Join(m.folder(), "edits.json"), records: map[string]record{}}
	data, err := os.ReadFile(book.path)
	if err == nil {
		data, err = jsonfile.Standard(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &book.records)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; restore it, or delete it and take any moved servers from the backups beside it",
			book.path, err)
	}
	return book, nil
}

func (l *ledger) close() {
	if l.unlock != nil {
		l.unlock()
	}
}

func (l *ledger) recordOf(c *client, file *config) record {
	r, known := l.records[file.path]
	if known {
		r.Edits = slices.Clip(r.Edits)
		r.Items = slices.Clip(r.Items)
		r.MovedTo = maps.Clone(r.MovedTo)
		return r
	}
	_, err := os.Lstat(file.path) // a link to a missing file is the user's
	r = record{Client: c.id, Created: errors.Is(err, fs.ErrNotExist)}
	var ours []string // made for another client's file, and perhaps shared with this one
	for _, other := range l.records {
		ours = append(ours, other.Folders...)
	}
	for folder := filepath.Dir(file.path); (!exists(folder) || slices.Contains(ours, folder)) &&
		folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		r.Folders = append(r.Folders, folder)
	}
	return r
}

// save stores r, and forgets a file in which no edit of ours is left.
func (l *ledger) save(path string, r record) error {
	current, known := l.records[path]
	switch {
	case r.isEmpty() && !known || reflect.DeepEqual(current, r):
		return nil
	case r.isEmpty():
		delete(l.records, path)
	default:
		l.records[path] = r
	}
	data, err := json.MarshalIndent(l.records, "", "  ")
	if err != nil {
		return err
	}
	return jsonfile.WriteAtomic(l.path, append(data, '\n'))
}

func (l *ledger) filesOf(c *client) (paths []string) {
	for path, r := range l.records {
		if r.Client == c.id {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// folder is this package's own place in the home.
func (m *Manager) folder() string { return filepath.Join(m.Home, "clients") }
