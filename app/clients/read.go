package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
)

// Outcome says what an import does with a server.
type Outcome string

const (
	Added   Outcome = "added"
	Merged  Outcome = "merged" // the same server is an upstream already
	Skipped Outcome = "skipped"
)

// Server is one of a client's servers, and what became of it. It shows no secret.
type Server struct {
	Client  string   `json:"client"`
	Name    string   `json:"name"`
	Project string   `json:"project,omitempty"`
	Outcome Outcome  `json:"outcome"`
	ID      string   `json:"id,omitempty"` // of its upstream
	Enabled bool     `json:"enabled"`
	Reason  string   `json:"reason,omitempty"` // why it was skipped
	Notes   []string `json:"notes,omitempty"`
	Guards  []string `json:"guards,omitempty"`  // the hooks that guard it here as its client did
	Secrets []string `json:"secrets,omitempty"` // the names of its tokens in the keychain
	Moved   bool     `json:"moved,omitempty"`
	Stays   string   `json:"stays,omitempty"` // why a move left it in the client

	upstream   *home.Upstream
	wasEnabled bool // in the client
	guards     guards
	entry      gjson.Result
	origins    map[string]string // its entry in each file that has one
}

func (s *Server) skip(reason error) {
	s.Outcome = Skipped
	s.Reason = reason.Error()
	s.ID = ""
	s.Enabled = false
}

func (s *Server) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// serverReader gathers one client's servers from its files.
type serverReader struct {
	*Manager
	client  *client
	result  *Result // takes the files that cannot be read
	servers []*Server
	cache   map[string]gjson.Result
}

// readServers returns a client's own servers and, if a folder is given, those of
// that project.
func (m *Manager) readServers(c *client, project string, result *Result) []*Server {
	r := serverReader{Manager: m, client: c, result: result, cache: map[string]gjson.Result{}}
	userFiles, _ := m.userFiles(c)
	for _, path := range userFiles {
		r.add(r.entries(c.layout, path), "", path)
	}
	if project != "" {
		r.addProject(project, userFiles[0])
	}
	for _, s := range r.servers {
		m.convert(c, s)
	}
	return r.servers
}

func (r *serverReader) entries(layout serverlist.Layout, path string) []serverlist.Entry {
	file, err := readConfig(&client{layout: layout}, path)
	if err != nil {
		r.result.fail(err)
		return nil
	}
	r.cache[path] = file.Root()
	return serverEntries(file.File)
}

func (r *serverReader) addProject(project, userFile string) {
	// Claude Code keeps a project's private servers in the user's file.
	if local, err := serverlist.Parse(mcpServers, []byte(claudeProject(r.cache[userFile], project).Raw)); err == nil {
		r.add(serverEntries(local), project, userFile)
	}
	for _, pattern := range r.client.projectFiles {
		layout := r.client.layout
		if layout.Syntax != syntaxOf(pattern) {
			layout = mcpServers
		}
		for _, path := range glob(project, pattern) {
			if path != userFile { // as it is when the project is the user's home folder
				r.add(r.entries(layout, path), project, path, userFile)
			}
		}
	}
}

// add takes the entries of files[0], with the guards that any of files holds.
func (r *serverReader) add(entries []serverlist.Entry, project string, files ...string) {
	for _, entry := range entries {
		i := slices.IndexFunc(r.servers, func(s *Server) bool { return s.Name == entry.Name && s.Project == project })
		switch {
		case i >= 0 && r.client.merges:
			r.servers[i].entry = overlay(entry.Value, r.servers[i].entry)
			r.servers[i].origins[files[0]] = entry.Value.Raw
		case i >= 0 && project != "": // an earlier file's entry hides it from the client too
		default:
			s := &Server{
				Client: r.client.id, Name: entry.Name, Project: project, entry: entry.Value,
				origins: map[string]string{files[0]: entry.Value.Raw},
			}
			for _, path := range files {
				if r.client.guards != nil {
					r.client.guards(&guardReader{
						guards: &s.guards, Manager: r.Manager, server: s.Name, project: project,
						folder: filepath.Dir(path), config: r.cache[path], cache: r.cache,
					})
				}
			}
			r.servers = append(r.servers, s)
		}
	}
}

// convert fills in the upstream for a server's entry, or marks it as skipped.
func (m *Manager) convert(c *client, s *Server) {
	t := translator{Manager: m, dialect: c.variables, project: home.ProjectDir}
	if s.Project != "" {
		t.project = s.Project
	}
	var err error
	s.upstream, err = t.readEntry(idFor(s.Name), s.entry, c.timeoutUnit)
	if err != nil {
		s.skip(err)
		return
	}
	s.guards.readEntry(s.entry)
	if s.guards.off {
		s.upstream.Enabled = new(false)
	}
}

// idFor keeps a name as clients spell it in their tools' names, so that hooks
// still know it. Of a name like a registry's path it takes the last part.
func idFor(name string) string {
	const maxLength = 40 // leaves room for what a name clash adds
	id := cmp.Or(strings.Trim(plainName(path.Base(name)), "_-"), "server")
	return id[:min(len(id), maxLength)]
}

// overlay lays the fields of top over those of base.
func overlay(base, top gjson.Result) gjson.Result {
	var fields, above map[string]json.RawMessage
	if json.Unmarshal([]byte(base.Raw), &fields) != nil || json.Unmarshal([]byte(top.Raw), &above) != nil ||
		fields == nil {
		return top
	}
	for name, value := range above {
		if inner := gjson.ParseBytes(value); inner.IsObject() {
			above[name] = []byte(overlay(gjson.ParseBytes(fields[name]), inner).Raw)
		}
	}
	maps.Copy(fields, above)
	merged, _ := json.Marshal(fields) // all of it has been parsed
	return gjson.ParseBytes(merged)
}

// sameServer compares what is launched or dialled, and not names or limits.
func sameServer(a, b *home.Upstream) bool {
	return a.Kind() == b.Kind() && a.Command == b.Command && slices.Equal(a.Args, b.Args) && maps.Equal(a.Env, b.Env) &&
		a.Cwd == b.Cwd && a.URL == b.URL && maps.Equal(a.Headers, b.Headers) && a.Project == b.Project
}
