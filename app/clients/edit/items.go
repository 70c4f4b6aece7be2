package edit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/hooks"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// An Item is our name in one of a client's JSON lists, outside its servers.
type Item struct {
	Path  []string `json:"path"`
	Value string   `json:"value"`
	// Made is how many keys at the end of the path we had to add.
	Made int `json:"made,omitempty"`
}

func (i Item) path(length int) []any { return serverlist.Path(i.Path[:length]) }

func (i Item) valueAt(file *serverlist.File, length int) gjson.Result {
	return serverlist.ValueAt(file.Root(), i.path(length))
}

func (i Item) indexIn(file *serverlist.File) int {
	return slices.Index(entry.Texts(i.valueAt(file, len(i.Path))), i.Value)
}

// IsIn reports whether the file has the item.
func (i Item) IsIn(file *serverlist.File) bool { return i.indexIn(file) >= 0 }

// Add puts the item in its list, and records how to take that back.
func (f *File) Add(i Item) error {
	if i.IsIn(f.File) {
		return nil
	}
	return f.addTo(i, i.Value)
}

func (f *File) addTo(i Item, value any) error {
	for i.Made < len(i.Path) && !i.valueAt(f.File, len(i.Path)-i.Made).Exists() {
		i.Made++
	}
	f.forget(i)
	f.Record.Items = append(f.Record.Items, i)
	return f.editSetting(func(doc *jsonfile.Doc) error { return doc.Append(value, i.path(len(i.Path))...) })
}

func (f *File) editSetting(change func(*jsonfile.Doc) error) error {
	return f.become(f.WithSetting(change))
}

// Drop takes the item out, with the keys that were made for it if nothing else has come under them.
func (f *File) Drop(i Item) error { return f.dropAt(f.forget(i), i.indexIn(f.File)) }

// forget takes the item out of the record, and returns it as it stood there.
func (f *File) forget(i Item) Item {
	isSame := func(other Item) bool { return other.Value == i.Value && slices.Equal(other.Path, i.Path) }
	if at := slices.IndexFunc(f.Record.Items, isSame); at >= 0 {
		i = f.Record.Items[at]
	}
	f.Record.Items = slices.DeleteFunc(slices.Clone(f.Record.Items), isSame)
	return i
}

func (f *File) dropAt(i Item, at int) error {
	if at < 0 {
		return nil
	}
	path := append(i.path(len(i.Path)), at)
	for length := len(i.Path); length > len(i.Path)-i.Made; length-- {
		if len(i.valueAt(f.File, length).Get("@values").Array()) > 1 {
			break
		}
		path = i.path(length)
	}
	return f.editSetting(func(doc *jsonfile.Doc) error { return doc.Delete(path...) })
}

// guardValue stands in a record for the guard's hook, which is known by its command.
const guardValue = "toolfunnel guard"

func guardItem(event string) Item { return Item{Path: []string{"hooks", event}, Value: guardValue} }

// HasGuard reports whether we have put the guard's hook in the file.
func (r Record) HasGuard() bool {
	return slices.ContainsFunc(r.Items, func(i Item) bool { return i.Value == guardValue })
}

// guardAt is where the guard stands among an event's hooks, which come in groups.
type guardAt struct {
	group, index int
	isAlone      bool
	line         string
}

func (f *File) findGuard(event string) (at guardAt, found bool) {
	for g, group := range f.Root().Get("hooks." + event).Array() {
		handlers := group.Get("hooks").Array()
		for i, handler := range handlers {
			if line := handler.Get("command").Str; hooks.IsGuard(line) {
				return guardAt{g, i, len(handlers) == 1, line}, true
			}
		}
	}
	return at, false
}

// GuardLine is the command of the guard's hook, or "".
func (f *File) GuardLine(event string) string {
	at, _ := f.findGuard(event)
	return at.line
}

// PutGuard adds the guard's hook after the user's own, or brings it up to date where it stands.
func (f *File) PutGuard(event string, handler rawjson.Object) error {
	at, found := f.findGuard(event)
	if !found {
		return f.addTo(guardItem(event), rawjson.Of("hooks", []rawjson.Object{handler}))
	}
	return f.editSetting(func(doc *jsonfile.Doc) error {
		return doc.Set(handler, "hooks", event, at.group, "hooks", at.index)
	})
}

// DropGuard takes the guard's hook out. Any that the user has put in its group stay.
func (f *File) DropGuard(event string) error {
	item := f.forget(guardItem(event))
	for at, found := f.findGuard(event); found; at, found = f.findGuard(event) {
		var err error
		if at.isAlone {
			err = f.dropAt(item, at.group)
		} else {
			err = f.editSetting(func(doc *jsonfile.Doc) error { return doc.Delete("hooks", event, at.group, "hooks", at.index) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// PutOwnFile writes a file that is ours alone into a client's folder, or given "" removes it.
func PutOwnFile(path, text string, dryRun bool) (Outcome, error) {
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Outcome{}, err
	}
	switch {
	case string(old) == text:
		return Outcome{}, nil
	case dryRun:
		err = nil
	case text == "":
		err = os.Remove(path)
		_ = os.Remove(filepath.Dir(path)) // fails, rightly, if the user has something there
	default:
		err = jsonfile.WriteAtomic(path, []byte(text))
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("%s: %w", path, err)
	}
	_, lines, _ := strings.Cut(string(diff.Diff(path, old, path, []byte(text))), "\n")
	return Outcome{Change: &Change{Path: path, Diff: lines}}, nil
}
