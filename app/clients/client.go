package clients

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/paths"
)

// A client is one of the catalog's, on this computer and for this home. It reads its files anew for each question.
type client struct {
	*Manager
	*catalog.Client
}

func (m *Manager) find(id string) (client, error) {
	c, err := catalog.Find(id)
	return client{m, c}, err
}

func (m *Manager) all() (all []client) {
	for _, c := range catalog.All {
		all = append(all, client{m, c})
	}
	return all
}

// userFile is the first of its files with servers, or "" if it does not run on this system.
func (c client) userFile() string {
	files, _ := c.UserFiles(c.Client)
	return cmp.Or(files...)
}

// read returns those of its files with servers that exist, and the faults of the ones that cannot be read.
func (c client) read() ([]*edit.File, []error) { return readAll(c.Client, c.ServerFiles(c.Client)) }

// files is read for those who need no faults: the client cannot read a broken file either, and its status names it.
func (c client) files() []*edit.File {
	files, _ := c.read()
	return files
}

func readAll(form *catalog.Client, paths []string) (files []*edit.File, faults []error) {
	for _, path := range paths {
		file, err := edit.Read(form, path)
		if err != nil {
			faults = append(faults, err)
		} else if file.Existed {
			files = append(files, file)
		}
	}
	return files, faults
}

// readProject reads the files in which a project has servers for it.
func (c client) readProject(project string) (files []*edit.File, faults []error) {
	isOwn := func(path string) bool { // as it is when the project is the user's home folder
		own, _ := c.UserFiles(c.Client)
		return slices.Contains(own, path)
	}
	for _, pattern := range c.ProjectFiles {
		form := c.Client
		if c.Layout.Syntax != serverlist.SyntaxOf(pattern) {
			form = catalog.Other
		}
		found, broken := readAll(form, slices.DeleteFunc(catalog.Glob(project, pattern), func(path string) bool {
			return !paths.Exists(path) || isOwn(path)
		}))
		files = append(files, found...)
		faults = append(faults, broken...)
	}
	return files, faults
}

// records is its part of the ledger. If that cannot be read it is empty, and the next edit names the fault.
func (c client) records() edit.Ledger {
	book, _ := c.Ledger()
	maps.DeleteFunc(book, func(_ string, r edit.Record) bool { return r.Client != c.ID })
	return book
}

// guardsReader returns a reader of its settings, which need not read files again.
func (c client) guardsReader(files ...*edit.File) *guards.Reader {
	reader := guards.NewReader(c.Machine, c.Client)
	for _, file := range files {
		reader.Knows(file.Path, file.Root())
	}
	return reader
}

// entryFiles returns the files that should hold our entry.
func (c client) entryFiles() []string {
	files, _ := c.UserFiles(c.Client)
	if !c.Merges || len(files) == 0 {
		return files
	}
	for _, path := range files {
		if file, err := edit.Read(c.Client, path); err != nil || file.Get(entry.OurName).Exists() {
			return []string{path}
		}
	}
	return files[:1]
}

// ourLaunch reads our entry from the first of files that has it.
func ourLaunch(files []*edit.File) (l entry.Launch, found bool) {
	for _, file := range files {
		if l, ours := entry.OurLaunch(file.File); ours {
			return l, true
		}
	}
	return entry.Launch{}, false
}

// lastLaunch has the arguments that we last wrote into our entry.
func (c client) lastLaunch() (l entry.Launch) {
	records := c.records()
	for _, path := range records.Paths() {
		if args := records[path].Args; args != nil {
			l.Args = args
		}
	}
	return l
}

// heir returns the client into whose files c may have moved its entries, if there is one, with those files.
func (c client) heir() (client, []*edit.File) {
	if c.Heir == "" {
		return client{}, nil
	}
	heir, _ := c.find(c.Heir)
	return heir, heir.files()
}

// holder is the client in whose file the entry for c stands: c, unless c has moved it to its heir's.
func (c client) holder() client {
	heir, files := c.heir()
	l, found := ourLaunch(files)
	if !found {
		return c
	}
	_, stays := ourLaunch(c.files())
	isUnnamed := l.Flag(entry.ClientFlag) == "" && len(heir.records()) == 0 && len(c.records()) > 0
	if !stays && (isUnnamed || l.Flag(entry.ClientFlag) == c.ID) {
		return heir
	}
	return c
}

// A serverEntry is the entry of one of the user's servers, wrapped or not.
type serverEntry struct {
	serverlist.Entry
	file    *edit.File
	plain   gjson.Result // without our prefix
	wrapper entry.Launch // that prefix
	wrapID  string       // its id in the prefix, or "" if it is not wrapped
}

// serversIn lists the entries of files, but for ours and Goose's own extensions.
func serversIn(files ...*edit.File) (servers []serverEntry) {
	for _, file := range files {
		for _, e := range file.AllEntries() {
			wrapper, _, _ := entry.Wrapper(e.Value)
			s := serverEntry{e, file, entry.Unwrapped(e.Value), wrapper, wrapper.Flag(entry.WrapFlag)}
			if kind := e.Value.Get("type").Str; kind != "builtin" && kind != "platform" && !entry.IsToolFunnel(e.Name, s.plain) {
				servers = append(servers, s)
			}
		}
	}
	return servers
}

func startsSomething(server gjson.Result) bool {
	command, _ := entry.CommandLine(server)
	return command != "" || entry.URL(server) != ""
}

// only returns the items that fit, and leaves the list as it is.
func only[T any](items []T, fits func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !fits(item) })
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
