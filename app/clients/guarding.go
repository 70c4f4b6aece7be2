package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

// This file has what the guard asks about its client, at each call.

// GuardFiles are the settings that hold the guard or can switch it off: those of the client given, and of any
// other that is guarded.
func (m *Manager) GuardFiles(clientID string) (files []string) {
	for _, c := range catalog.All {
		hook, exists := guardHookOf(c)
		if !exists || c.ID != clientID && !m.firings(c).AreKept() {
			continue
		}
		files = append(files, m.guardPath(c, hook))
		if c.ID == "codex" { // which keeps its trust in hooks there
			files = append(files, m.ServerFiles(c)...)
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
	c, err := catalog.Find(clientID)
	if err != nil {
		return passes
	}
	for _, r := range slices.Concat(m.userRoutes(c), m.routesIn(m.filesAbove(c, project))) {
		if others, isKnown := passes[r.Name]; holdsIn(r.Project, project) {
			passes[r.Name] = r.IsGated && (others || !isKnown)
		}
	}
	return passes
}

// userRoutes keeps its answer until the client's files change, since they may have megabytes.
func (m *Manager) userRoutes(c *catalog.Client) []route {
	var kept struct {
		Version string
		Routes  []route
	}
	version, isSettled := "", true
	for _, path := range m.ServerFiles(c) {
		stamp := home.StampOf(path)
		version += fmt.Sprintln(path, stamp)
		isSettled = isSettled && stamp.Settled()
	}
	path := filepath.Join(m.Home, "cache", "guard", c.ID+".json")
	if data, _ := os.ReadFile(path); rawjson.Unmarshal(data, &kept) == nil && kept.Version == version {
		return kept.Routes
	}
	files, faults := m.readFiles(c) // the client cannot read a broken one either
	kept.Version = version
	kept.Routes = m.routesIn(files)
	isLarge := slices.ContainsFunc(files, func(file *edit.File) bool { return len(file.Bytes()) > largeFile })
	if isLarge && isSettled && faults == nil {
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
