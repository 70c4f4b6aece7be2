package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/gofrs/flock"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
)

// ledger remembers our edits of clients' files, so that Disconnect can take
// them back. It holds the only copy of a moved server's own entry.
type ledger struct {
	path    string
	lock    *flock.Flock
	records map[string]record // by the path of the client's file
}

type record struct {
	Client  string            `json:"client"`
	Created bool              `json:"created,omitempty"`
	Folders []string          `json:"folders,omitempty"` // made for the file, deepest first
	Edits   []serverlist.Edit `json:"edits"`
}

// openLedger with lock keeps other ToolFunnel processes from editing any client
// until the ledger is closed.
func (m *Manager) openLedger(lock bool) (*ledger, error) {
	folder := filepath.Join(m.Home, "clients")
	book := &ledger{
		path: filepath.Join(folder, "edits.json"), lock: flock.New(filepath.Join(folder, "edits.lock")),
		records: map[string]record{},
	}
	if lock {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
		if err := book.lock.Lock(); err != nil {
			return nil, err
		}
	}
	data, err := os.ReadFile(book.path)
	if err == nil {
		data, err = jsonfile.Standard(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &book.records)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		book.close()
		return nil, fmt.Errorf("%s: %w; restore it, or delete it and take any moved servers from the backups beside it",
			book.path, err)
	}
	return book, nil
}

func (l *ledger) close() { _ = l.lock.Close() }

func (l *ledger) recordOf(c *client, file *config) record {
	r, known := l.records[file.path]
	if known {
		r.Edits = slices.Clip(r.Edits)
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
	case len(r.Edits) == 0 && !known || reflect.DeepEqual(current, r):
		return nil
	case len(r.Edits) == 0:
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
