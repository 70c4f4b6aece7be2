package edit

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
	"strings"
	"time"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/filelock"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// Busy is the problem of an edit that another process has held up for too long.
const Busy problem.Code = "busy"

// Ledger remembers our edits, by the path of the client's file, so that they can be
// taken back. It holds the only copy of a moved server's own entry.
type Ledger map[string]Record

// Record is what we have done to one file.
type Record struct {
	Client  string `json:"client"`
	Created bool   `json:"created,omitempty"`
	// Blank is the text of a JSON file that had no settings, and gets that text back once it has none again.
	Blank   *string           `json:"blank,omitempty"`
	Folders []string          `json:"folders,omitempty"` // made for the file, deepest first
	Edits   []serverlist.Edit `json:"edits"`
	Items   []Item            `json:"items,omitempty"`
	// Args are our entry's, so that one which the client loses comes back with its profile.
	Args []string `json:"args,omitempty"`
	// MovedTo has the upstream of each server that was moved out of the file, and Guards the hooks made for it.
	MovedTo map[string]string   `json:"movedTo,omitempty"`
	Guards  map[string][]string `json:"guards,omitempty"`
	// Wrapped has a key for each server that is wrapped in place, and says whether its entry had no list of arguments.
	Wrapped map[string]bool `json:"wrapped,omitempty"`
}

func (r Record) isEmpty() bool { return len(r.Edits) == 0 && len(r.Items) == 0 && len(r.Wrapped) == 0 }

// covering is what to store while a file goes from the state of previous to that of r.
func (r Record) covering(previous Record) Record {
	if r.isEmpty() || len(r.Edits) < len(previous.Edits) {
		return previous
	}
	return r
}

// clone returns a record that shares nothing with r, and whose maps can be written to.
func (r Record) clone() Record {
	r.Edits = slices.Clone(r.Edits)
	r.Items = slices.Clone(r.Items)
	r.MovedTo = maps.Collect(maps.All(r.MovedTo))
	r.Guards = maps.Collect(maps.All(r.Guards))
	r.Wrapped = maps.Collect(maps.All(r.Wrapped))
	return r
}

// Another process needs milliseconds for an edit, unless it waits for a client's own lock.
const (
	noticeAfter = time.Second
	lockTimeout = staleLock + 5*time.Second
)

// lock keeps other ToolFunnel processes from editing any client.
func (e Editor) lock(ctx context.Context) (unlock func(), err error) {
	if err := jsonfile.MakeFolder(e.folder()); err != nil {
		return nil, err
	}
	path := filepath.Join(e.folder(), "edits.lock")
	if e.Waiting != nil {
		notice := time.AfterFunc(noticeAfter, func() { e.Waiting("another ToolFunnel is editing clients") })
		defer notice.Stop()
	}
	busy := problem.New(Busy, "another ToolFunnel has been editing clients for %v, and holds %s", lockTimeout, path)
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, busy.WithCure("end it, and try again"))
	defer cancel()
	unlock, err = filelock.Take(ctx, path)
	if err == nil {
		jsonfile.GiveToFolderOwner(path)
	}
	return unlock, err
}

// Ledger reads the ledger as it is now.
func (e Editor) Ledger() (Ledger, error) {
	book := Ledger{}
	data, err := os.ReadFile(e.ledgerPath())
	if err == nil {
		data, err = jsonfile.Standard(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &book)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; restore it, or delete it and take any moved servers from the backups beside it",
			e.ledgerPath(), err)
	}
	return book, nil
}

// UpdateRecords applies change to the record of every file.
func (e Editor) UpdateRecords(ctx context.Context, change func(*Record)) error {
	unlock, err := e.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	book, err := e.Ledger()
	for path, r := range book {
		r = r.clone()
		change(&r)
		err = errors.Join(err, e.save(book, path, r))
	}
	return err
}

func (l Ledger) recordOf(file *File) Record {
	path := file.Path
	if r, known := l[path]; known {
		return r.clone()
	}
	_, err := os.Lstat(path) // a link to a missing file is the user's
	r := Record{Client: file.client.ID, Created: errors.Is(err, fs.ErrNotExist)}
	if file.Existed && file.client.Layout.Syntax == serverlist.JSON && strings.Trim(file.Root().Raw, "{} \t\r\n") == "" {
		r.Blank = new(string(file.Bytes()))
	}
	var ours []string // made for another client's file, and perhaps shared with this one
	for _, other := range l {
		ours = append(ours, other.Folders...)
	}
	for folder := filepath.Dir(path); (!paths.Exists(folder) || slices.Contains(ours, folder)) &&
		folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		r.Folders = append(r.Folders, folder)
	}
	return r.clone()
}

// save stores r, and forgets a file in which no edit of ours is left.
func (e Editor) save(book Ledger, path string, r Record) error {
	current, known := book[path]
	switch {
	case r.isEmpty() && !known || reflect.DeepEqual(current.clone(), r.clone()):
		return nil
	case r.isEmpty():
		delete(book, path)
	default:
		book[path] = r
	}
	data, err := json.MarshalIndent(book, "", "  ")
	if err != nil {
		return err
	}
	return jsonfile.WriteAtomic(e.ledgerPath(), append(data, '\n'))
}

// Paths lists the files that have edits of ours.
func (l Ledger) Paths() []string { return slices.Sorted(maps.Keys(l)) }

// folder is this package's own place in the home.
func (e Editor) folder() string { return filepath.Join(e.Home, "clients") }

func (e Editor) ledgerPath() string { return filepath.Join(e.folder(), "edits.json") }
