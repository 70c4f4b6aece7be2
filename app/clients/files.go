package clients

import (
	"slices"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/paths"
)

// readFiles returns those files with servers of c that exist, and the faults of the ones that cannot be read.
func (m *Manager) readFiles(c *catalog.Client) (files []*edit.File, faults []error) {
	for _, path := range m.ServerFiles(c) {
		file, err := edit.Read(c, path)
		if err != nil {
			faults = append(faults, err)
		} else if file.Existed {
			files = append(files, file)
		}
	}
	return files, faults
}

// guardsReader returns a reader of the settings of c, which need not read files again.
func (m *Manager) guardsReader(c *catalog.Client, files ...*edit.File) *guards.Reader {
	reader := guards.NewReader(m.Machine, c)
	for _, file := range files {
		reader.Knows(file.Path, file.Root())
	}
	return reader
}

// projectFiles reads the files in which a project has servers for c.
func (m *Manager) projectFiles(c *catalog.Client, project string) (files []*edit.File, faults []error) {
	own, _ := m.UserFiles(c)
	for _, pattern := range c.ProjectFiles {
		form := c
		if c.Layout.Syntax != serverlist.SyntaxOf(pattern) {
			form = catalog.Other
		}
		for _, path := range catalog.Glob(project, pattern) {
			if !paths.Exists(path) || slices.Contains(own, path) { // as it is when the project is the user's home folder
				continue
			}
			if file, err := edit.Read(form, path); err == nil {
				files = append(files, file)
			} else {
				faults = append(faults, err)
			}
		}
	}
	return files, faults
}

// entryFiles returns the files that should hold our entry.
func (m *Manager) entryFiles(c *catalog.Client) []string {
	files, _ := m.UserFiles(c)
	if !c.Merges || len(files) == 0 {
		return files
	}
	for _, path := range files {
		if file, err := edit.Read(c, path); err != nil || file.Get(entry.OurName).Exists() {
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

// heirOf returns the client into whose files c may have moved its entries, with those files, or nil.
func (m *Manager) heirOf(c *catalog.Client) (*catalog.Client, []*edit.File) {
	if c.Heir == "" {
		return nil, nil
	}
	heir, _ := catalog.Find(c.Heir)
	files, _ := m.readFiles(heir) // the heir's own status names a broken one
	return heir, files
}

// holderOf is the client in whose file the entry for c stands: c, unless c has moved it to its heir's.
func (m *Manager) holderOf(c *catalog.Client) *catalog.Client {
	heir, files := m.heirOf(c)
	l, found := ourLaunch(files)
	if !found {
		return c
	}
	own, _ := m.readFiles(c)
	if _, stays := ourLaunch(own); stays {
		return c
	}
	book, _ := m.Ledger() // without one, only the flag tells
	isUnnamed := l.Flag(entry.ClientFlag) == "" && len(book.FilesOf(heir)) == 0 && len(book.FilesOf(c)) > 0
	if isUnnamed || l.Flag(entry.ClientFlag) == c.ID {
		return heir
	}
	return c
}
