package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

// This file has what a gateway or the guard asks about the client that has started it. A gateway lives long,
// so nothing that is returned here points into a client's file.

// isLarge reports whether it is worth handing back the memory that a file was read into, and not reading it again.
func isLarge(file *edit.File) bool { return len(file.Bytes()) > 256<<10 }

// visitServers calls visit with each server that a client may have while it works in project: the user's,
// and those of the project and the folders above it.
func (m *Manager) visitServers(clientID, project string, visit func(client, serverEntry)) {
	c, err := m.find(clientID)
	if err != nil {
		return
	}
	_, inherited := c.heir()
	files := slices.Concat(c.files(), inherited, c.filesAbove(project))
	if slices.ContainsFunc(files, isLarge) {
		defer debug.FreeOSMemory()
	}
	for _, e := range serversIn(files...) {
		if holdsIn(e.Project, project) {
			visit(c, e)
		}
	}
}

// holdsIn reports whether an entry for the folder bound, or with "" for any, holds in project.
func holdsIn(bound, project string) bool {
	return bound == "" || project != "" && paths.Within(paths.Real(bound), paths.Real(project))
}

// filesAbove reads the project's files for c, up to the root of its repository.
func (c client) filesAbove(project string) (files []*edit.File) {
	for folder := project; folder != "" && folder != c.UserHome; folder = filepath.Dir(folder) {
		found, _ := c.readProject(folder)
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
	var names []string
	m.visitServers(clientID, projectDir, func(_ client, e serverEntry) {
		if e.wrapID == id {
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
	var names []string
	m.visitServers(clientID, projectDir, func(c client, e serverEntry) {
		if !startsSomething(e.Value) && !entry.SwitchedOff(e.Value) {
			return
		}
		names = append(names, strings.Clone(e.Name))
		own.ids = append(own.ids, strings.Clone(entry.IDFor(e.Name)), strings.Clone(e.wrapID))
		if u, err := entry.Upstream(m.Machine, c.Client, "own", "", e.plain); err == nil {
			outline := launchWithoutTokens(u)
			own.launches[outline] = append(own.launches[outline], unbound(u).LaunchKey())
		}
	})
	book, _ := m.Ledger() // without it, no server counts as moved
	for _, record := range book {
		for name, id := range record.MovedTo {
			if record.Client == clientID && !slices.Contains(names, name) {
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

// projectSwitches are, for each client, the setting with which a project switches hooks off, and its files.
var projectSwitches = map[string]struct {
	setting string
	files   []string
}{
	"claude-code": {"disableAllHooks", []string{".claude/settings.json", ".claude/settings.local.json"}},
	"codex":       {"hooks=false", []string{".codex/config.toml"}},
	"gemini-cli":  {"hooksConfig", []string{".gemini/settings.json"}},
}

// GuardFiles are the settings that hold the guard or can switch it off: those of the client given, and of any
// other that is guarded. Those of the project are relative to it. They count only if the call's arguments name
// the switch, since any command that is given the whole project would touch them.
func (m *Manager) GuardFiles(clientID string, args rawjson.Value) (files []string) {
	unspaced := strings.ReplaceAll(string(args), " ", "")
	for _, c := range m.all() {
		if !c.canGuard() || c.ID != clientID && !c.firings().AreKept() {
			continue
		}
		files = append(files, c.guardPath())
		if c.ID == "codex" { // which keeps its trust in hooks there
			files = append(files, m.ServerFiles(c.Client)...)
		}
		if off := projectSwitches[c.ID]; strings.Contains(unspaced, off.setting) {
			files = append(files, off.files...)
		}
	}
	return files
}

// route says of one of a client's entries whether its calls pass this home's gate.
type route struct {
	Name, Project string
	IsGated       bool
}

// PassesGate says that of each server that a client has in project. A name with several entries is gated
// only if they all are.
func (m *Manager) PassesGate(clientID, project string) map[string]bool {
	passes := map[string]bool{}
	c, err := m.find(clientID)
	if err != nil {
		return passes
	}
	for _, r := range slices.Concat(c.userRoutes(), m.routesIn(c.filesAbove(project))) {
		if others, isKnown := passes[r.Name]; holdsIn(r.Project, project) {
			passes[r.Name] = r.IsGated && (others || !isKnown)
		}
	}
	return passes
}

// userRoutes keeps its answer until the client's files change, since they may have megabytes.
func (c client) userRoutes() []route {
	var kept struct {
		Version string
		Routes  []route
	}
	version, isSettled := "", true
	for _, path := range c.ServerFiles(c.Client) {
		stamp := home.StampOf(path)
		version += fmt.Sprintln(path, stamp)
		isSettled = isSettled && stamp.Settled()
	}
	path := filepath.Join(c.Home, "cache", "guard", c.ID+".json")
	if data, _ := os.ReadFile(path); rawjson.Unmarshal(data, &kept) == nil && kept.Version == version {
		return kept.Routes
	}
	files, faults := c.read() // the client cannot read a broken one either
	kept.Version = version
	kept.Routes = c.routesIn(files)
	if slices.ContainsFunc(files, isLarge) && isSettled && faults == nil {
		_ = jsonfile.WriteAtomic(path, rawjson.Marshal(kept)) // or the next call reads them again
	}
	return kept.Routes
}

func (m *Manager) routesIn(files []*edit.File) (routes []route) {
	for _, file := range files {
		for _, e := range file.AllEntries() {
			l, _, isWrapped := entry.Wrapper(e.Value)
			isGated := isWrapped && m.isOwnHome(l) || !isWrapped && entry.IsToolFunnel(e.Name, e.Value)
			if startsSomething(e.Value) {
				routes = append(routes, route{e.Name, e.Project, isGated})
			}
		}
	}
	return routes
}
