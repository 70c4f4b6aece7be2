// Package serverlist edits the list of MCP servers in another program's JSON,
// TOML or YAML file. An edit is spliced into the bytes, and is accepted only if
// the result parses and differs in that one server.
package serverlist

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/rawjson"
)

// Layout says how a program keeps its servers.
type Layout struct {
	Syntax Syntax
	Key    string // the top-level key that holds them
	List   bool   // a list of entries that each have a name, not a map from names
	// Group is a key within Key under which a newer form of a JSON file keeps its servers.
	Group string
	// Projects is a top-level key that maps folders to settings of their own, with servers under Key.
	Projects string
}

// Syntax is a file format: JSON, TOML or YAML. Its edits return attempts, best
// first, and need not check them.
type Syntax interface {
	toJSON(data []byte) ([]byte, error)
	add(f *File, name string, entry gjson.Result) [][]byte
	remove(f *File, name string) [][]byte
	// restore adds a server as it once was written, with its comments.
	restore(f *File, name string, text []byte) [][]byte
	locate(f *File, path []any) (found location, exists bool)
}

// SyntaxOf goes by a file's name.
func SyntaxOf(path string) Syntax {
	switch filepath.Ext(path) {
	case ".toml":
		return TOML
	case ".yaml", ".yml":
		return YAML
	}
	return JSON
}

// Entry is one server, as JSON whatever the file's syntax.
type Entry struct {
	Name  string
	Value gjson.Result
	// Project is the folder for which alone the file has this server, if there is one.
	Project string

	path []any
}

// File is one state of a file. Edits return a new one.
type File struct {
	layout  Layout
	data    []byte
	root    gjson.Result
	servers gjson.Result
	// inProjects walks the file, which may be megabytes, only once.
	inProjects func() []Entry
}

// Read returns any settings file as JSON.
func Read(syntax Syntax, data []byte) (gjson.Result, error) {
	plain, err := syntax.toJSON(data)
	return gjson.ParseBytes(plain), err
}

// Parse reads data. A file that does not parse gives a *jsonfile.SyntaxError.
func Parse(layout Layout, data []byte) (*File, error) {
	root, err := Read(layout.Syntax, data)
	if err != nil {
		return nil, err
	}
	f := &File{layout: layout, data: data, root: root}
	f.inProjects = sync.OnceValue(f.findInProjects)
	if f.root.Type != gjson.Null && !f.root.IsObject() {
		return nil, fmt.Errorf("the file should hold named settings, such as %q", layout.Key)
	}
	f.servers = f.root.Get(gjson.Escape(layout.Key))
	switch {
	case f.servers.Type == gjson.Null:
	case layout.List && !f.servers.IsArray():
		return nil, fmt.Errorf("%q should be a list of servers", layout.Key)
	case !layout.List && !f.servers.IsObject():
		return nil, fmt.Errorf("%q should map names to servers", layout.Key)
	}
	return f, nil
}

// Bytes returns the file's content.
func (f *File) Bytes() []byte { return f.data }

// Root returns the whole file as JSON.
func (f *File) Root() gjson.Result { return f.root }

// Entries returns the servers. An item of a list that has no name is called by
// its position, such as "#3".
func (f *File) Entries() []Entry {
	if f.servers.Type == gjson.Null {
		return nil
	}
	var entries []Entry
	for key, value := range f.servers.ForEach {
		name := key.Str
		if name == f.layout.Group && f.Grouped() {
			for key, value := range value.ForEach {
				entries = append(entries, Entry{Name: key.Str, Value: value, path: []any{f.layout.Key, name, key.Str}})
			}
			continue
		}
		path := []any{f.layout.Key, name}
		if f.layout.List {
			path[1] = len(entries)
			name = value.Get("name").String()
			if name == "" {
				name = fmt.Sprintf("#%d", len(entries)+1)
			}
		}
		entries = append(entries, Entry{Name: name, Value: value, path: path})
	}
	return entries
}

// AllEntries returns Entries, and then the servers that the file has for single projects.
func (f *File) AllEntries() []Entry { return append(f.Entries(), f.inProjects()...) }

func (f *File) findInProjects() (entries []Entry) {
	if f.layout.Projects == "" {
		return nil
	}
	for folder, settings := range f.root.Get(f.layout.Projects).ForEach {
		for name, value := range settings.Get(f.layout.Key).ForEach {
			if name.Type == gjson.String {
				path := []any{f.layout.Projects, folder.Str, f.layout.Key, name.Str}
				entries = append(entries, Entry{Name: name.Str, Value: value, Project: folder.Str, path: path})
			}
		}
	}
	return entries
}

// Current returns an entry of an earlier state of the file as it is in this one.
func (f *File) Current(e Entry) Entry {
	e.Value = ValueAt(f.root, e.path)
	return e
}

// Grouped reports whether the file has the layout's group, and not a server of that name.
func (f *File) Grouped() bool {
	group := f.servers.Get(f.layout.Group)
	return f.layout.Group != "" && group.IsObject() && group.Get("type").Type != gjson.String
}

// pathOf is where a server stands in a JSON file, or would be added.
func (f *File) pathOf(name string, fields ...any) []any {
	if f.Grouped() && !f.servers.Get(gjson.Escape(name)).Exists() {
		return append([]any{f.layout.Key, f.layout.Group, name}, fields...)
	}
	return append([]any{f.layout.Key, name}, fields...)
}

// Get returns the server called name, which may not exist.
func (f *File) Get(name string) gjson.Result {
	if i := f.index(name); i >= 0 {
		return f.Entries()[i].Value
	}
	return gjson.Result{}
}

func (f *File) index(name string) int {
	return slices.IndexFunc(f.Entries(), func(e Entry) bool { return e.Name == name })
}

// With returns the file with entry as the server called name, or without that
// server if entry is nil. It returns f itself if that is so already.
func (f *File) With(name string, entry []byte) (*File, error) {
	current := f.Get(name)
	var attempts [][]byte
	switch {
	case SameValue(current.Raw, string(entry)):
		return f, nil
	case entry == nil:
		attempts = f.layout.Syntax.remove(f, name)
	case !current.Exists():
		attempts = f.layout.Syntax.add(f, name, gjson.ParseBytes(entry))
	case f.layout.Syntax == JSON && current.IsObject():
		attempts = updateJSON(f, name, gjson.ParseBytes(entry))
	default:
		without, err := f.With(name, nil)
		if err != nil {
			return nil, err
		}
		return without.With(name, entry)
	}
	if edited := f.firstValid(attempts, name, entry); edited != nil {
		return edited, nil
	}
	return nil, fmt.Errorf(
		"the file is laid out so that %q cannot be changed without touching other settings; change it by hand", name)
}

// firstValid returns the first attempt in which name is entry and all else is
// as in f, or nil.
func (f *File) firstValid(attempts [][]byte, name string, entry []byte) *File {
	settings, servers := f.allBut(name)
	for _, attempt := range attempts {
		edited, err := Parse(f.layout, attempt)
		if err != nil || !SameValue(edited.Get(name).Raw, string(entry)) {
			continue
		}
		newSettings, newServers := edited.allBut(name)
		if maps.Equal(settings, newSettings) && slices.Equal(servers, newServers) {
			return edited
		}
	}
	return nil
}

// allBut returns what an edit of the server called name must not change.
func (f *File) allBut(name string) (settings map[string]string, servers []string) {
	settings = map[string]string{}
	for key, value := range f.root.Map() {
		if key != f.layout.Key {
			settings[key] = value.Raw
		}
	}
	for _, entry := range f.Entries() {
		switch {
		case entry.Name == name:
		case f.layout.List:
			servers = append(servers, entry.Value.Raw)
		default:
			servers = append(servers, quote(entry.Name)+entry.Value.Raw)
		}
	}
	return settings, servers
}

// SameValue compares JSON texts. An empty one stands for no value.
func SameValue(a, b string) bool { return a == b || rawjson.Equal([]byte(a), []byte(b)) }
