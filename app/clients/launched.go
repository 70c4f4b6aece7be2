package clients

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
)

// This file has what a gateway asks about the client that has started it. Such a process lives long,
// so nothing that is returned here points into a client's file.

// ForGateway returns a Manager that can answer those questions, and can change nothing.
func ForGateway(homeDir string) *Manager {
	userHome, _ := os.UserHomeDir() // without it, no client's file is found
	return &Manager{Editor: edit.Editor{Home: homeDir}, Machine: thisMachine(userHome)}
}

// largeFile is the size from which it is worth handing the memory back that a file was read into.
const largeFile = 256 << 10

// visitServers calls visit with each server that c may have while it works in project: the user's,
// and those of the project and the folders above it.
func (m *Manager) visitServers(c *catalog.Client, project string, visit func(serverlist.Entry)) {
	files, _ := m.readFiles(c) // the client cannot read a broken one either
	_, inherited := m.heirOf(c)
	size := 0
	for _, file := range slices.Concat(files, inherited, m.filesAbove(c, project)) {
		size += len(file.Bytes())
		for _, e := range entry.Servers(file.File) {
			if holdsIn(e.Project, project) {
				visit(e)
			}
		}
	}
	if size > largeFile {
		debug.FreeOSMemory()
	}
}

// holdsIn reports whether an entry for the folder bound, or with "" for any, holds in project.
func holdsIn(bound, project string) bool {
	return bound == "" || project != "" && paths.Within(paths.Real(bound), paths.Real(project))
}

// filesAbove reads the project's files for c, up to the root of its repository.
func (m *Manager) filesAbove(c *catalog.Client, project string) (files []*edit.File) {
	for folder := project; folder != "" && folder != m.UserHome; folder = filepath.Dir(folder) {
		found, _ := m.projectFiles(c, folder)
		files = append(files, found...)
		if paths.Exists(filepath.Join(folder, ".git")) || folder == filepath.Dir(folder) {
			break
		}
	}
	return files
}

// WrappedEntry returns the entry of the server that a client has wrapped under id, as its files have it now,
// and the names of its variables. Where several entries may have a say, it returns them all, one after another.
func (m *Manager) WrappedEntry(clientID, id, projectDir string) (text []byte, envNames []string, found bool) {
	c, err := catalog.Find(clientID)
	if err != nil {
		return nil, nil, false
	}
	var names []string
	m.visitServers(c, projectDir, func(e serverlist.Entry) {
		l, _, _ := entry.Wrapper(e.Value)
		if l.Flag(entry.WrapFlag) == id {
			found = true
			names = append(names, strings.Clone(e.Name))
		} else if !slices.Contains(names, e.Name) && entry.IDFor(e.Name) != id {
			return
		}
		text = append(text, e.Value.Raw...)
		for _, name := range entry.EnvNames(e.Value) {
			envNames = append(envNames, strings.Clone(name))
		}
	})
	return text, entry.Union(envNames), found
}

// HasOwn returns a test of whether a client has an upstream as a server of its own: wrapped, attached or
// switched off, under that name or with the same launch. It reads the client's files when it is first used.
func (m *Manager) HasOwn(clientID, projectDir string) func(*home.Upstream) bool {
	own := sync.OnceValue(func() *ownServers { return m.readOwn(clientID, projectDir) })
	return func(u *home.Upstream) bool { return own().has(m, u) }
}

// ownServers is what is kept of a client's servers, for comparing.
type ownServers struct {
	ids      []string
	launches map[string][]string // the keys of their launches, by the keys of those without their tokens
	movedTo  []string            // the upstreams that the client has in place of a server that it no longer has
	answers  sync.Map            // by the key of an upstream's launch and secrets, since those may be in the keychain
}

func (m *Manager) readOwn(clientID, projectDir string) *ownServers {
	own := &ownServers{launches: map[string][]string{}}
	c, err := catalog.Find(clientID)
	if err != nil {
		return own
	}
	var names []string
	m.visitServers(c, projectDir, func(e serverlist.Entry) {
		if !startsSomething(e.Value) && !entry.SwitchedOff(e.Value) {
			return
		}
		l, _, _ := entry.Wrapper(e.Value)
		names = append(names, strings.Clone(e.Name))
		own.ids = append(own.ids, strings.Clone(entry.IDFor(e.Name)), strings.Clone(l.Flag(entry.WrapFlag)))
		if u, err := entry.Upstream(m.Machine, c, "own", "", entry.Unwrapped(e.Value)); err == nil {
			outline := launchWithoutTokens(u)
			own.launches[outline] = append(own.launches[outline], unbound(u).LaunchKey())
		}
	})
	book, _ := m.Ledger() // without it, no server counts as moved
	for _, path := range book.FilesOf(c) {
		for name, id := range book[path].MovedTo {
			if !slices.Contains(names, name) {
				own.movedTo = append(own.movedTo, id)
			}
		}
	}
	return own
}

func (o *ownServers) has(m *Manager, u *home.Upstream) bool {
	switch {
	case slices.Contains(o.movedTo, u.ID):
		return false
	case slices.ContainsFunc(o.ids, func(id string) bool { return strings.EqualFold(id, u.ID) }):
		return true
	case len(o.launches) == 0:
		return false
	}
	key := u.LaunchKey() + u.SecretRevisions
	answer, isKnown := o.answers.Load(key)
	if !isKnown {
		answer = o.hasLaunch(m, u)
		o.answers.Store(key, answer)
	}
	return answer.(bool)
}

// hasLaunch reads secrets only to tell two accounts of one server apart. If it cannot, they count as one.
func (o *ownServers) hasLaunch(m *Manager, u *home.Upstream) bool {
	keys := o.launches[launchWithoutTokens(u)]
	if len(keys) == 0 {
		return false
	}
	h, err := home.Open(m.Home)
	if err == nil {
		u, err = (&secretReader{Store: h.Secrets()}).fill(u)
	}
	return err != nil || slices.Contains(keys, unbound(u).LaunchKey())
}

// unbound is u apart from the folder that it runs in, which for a client's own server is the project's.
func unbound(u *home.Upstream) *home.Upstream {
	plain := *u
	plain.Cwd = ""
	plain.Project = ""
	return &plain
}

func launchWithoutTokens(u *home.Upstream) string {
	blank := u.ReplaceCredentials(func(string, string) string { return "" }).MapText(func(_, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			return "", strings.HasPrefix(variable, "secret:")
		})
	})
	return unbound(blank).LaunchKey()
}

// Wrapped is a server that one client starts through ToolFunnel, in place.
type Wrapped struct {
	ID         string   `json:"id"`   // by which the home knows it
	Name       string   `json:"name"` // of its entry
	Client     string   `json:"client"`
	ClientName string   `json:"clientName"`
	Project    string   `json:"project,omitempty"`
	Command    string   `json:"command"`
	Args       []string `json:"args"` // as the client's file has them, tokens and all
}

// WrappedServers lists the servers that the installed clients start through this home.
func (m *Manager) WrappedServers() (all []Wrapped) {
	for _, c := range catalog.All {
		files, _ := m.readFiles(c) // the client's status names a broken one
		for _, file := range files {
			for _, e := range entry.Servers(file.File) {
				if l, _, isWrapped := entry.Wrapper(e.Value); isWrapped && m.isOwnHome(l) {
					command, args := entry.CommandLine(entry.Unwrapped(e.Value))
					all = append(all, Wrapped{
						ID: l.Flag(entry.WrapFlag), Name: e.Name, Client: c.ID, ClientName: c.Name, Project: e.Project,
						Command: command, Args: args,
					})
				}
			}
		}
	}
	return all
}
