package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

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
	// CanMoveAnyway says that ImportOptions.Anyway would overrule that.
	CanMoveAnyway bool `json:"canMoveAnyway,omitempty"`

	upstream     *home.Upstream
	wasEnabled   bool // in the client
	guards       guards
	usualLimitMs float64 // of the calls to all its client's servers, if a setting changes that
	entry        gjson.Result
	origins      map[string]string // its entry in each file that has one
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
	folders []string
	cache   map[string]gjson.Result
}

// readServers returns a client's own servers and, if a folder is given, those of
// that project.
func (m *Manager) readServers(c *client, project string, result *Result) []*Server {
	r := serverReader{Manager: m, client: c, result: result, cache: map[string]gjson.Result{}}
	userFiles := m.serverFiles(c)
	for _, path := range userFiles {
		r.folders = append(r.folders, filepath.Dir(path))
	}
	for _, path := range userFiles {
		r.add(r.entries(c.layout, path), "", path)
	}
	if project != "" && len(userFiles) > 0 {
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
				Client: r.client.id, Name: entry.Name, Project: project,
				entry: entry.Value, origins: map[string]string{files[0]: entry.Value.Raw},
			}
			s.guards.asks = r.client.asks
			for _, path := range files {
				r.readGuards(s, path)
			}
			r.servers = append(r.servers, s)
		}
	}
}

// readGuards collects what the client's file at path, and the files beside it, say about s.
func (r *serverReader) readGuards(s *Server, path string) {
	c := r.client
	config := r.cache[path]
	s.guards.off = s.guards.off || r.keepsOff(c, path, config, s.Name)
	if global := config.Get(c.limit.global); c.limit.global != "" && global.Exists() {
		s.usualLimitMs = milliseconds(global, time.Second)
	}
	folders := []string{filepath.Dir(path)}
	if c.merges {
		folders = sorted(folders, r.folders)
	}
	if c.guards != nil {
		c.guards(&guardReader{
			guards: &s.guards, Manager: r.Manager, server: s.Name, entry: s.entry, project: s.Project,
			path: path, folder: filepath.Dir(path), folders: folders, config: config, cache: r.cache,
		})
	}
}

// convert fills in the upstream for a server's entry, or marks it as skipped.
func (m *Manager) convert(c *client, s *Server) {
	t := translator{Manager: m, dialect: c.variables, project: cmp.Or(s.Project, home.ProjectDir)}
	u, err := t.readEntry(c, idFor(s.Name), s.entry)
	if err != nil {
		s.skip(err)
		return
	}
	s.upstream = u
	if strings.ContainsFunc(s.Name, func(char rune) bool { return char > unicode.MaxASCII }) {
		u.Description = strings.TrimSpace(s.Name + " " + u.Description) // so that a search finds it by its name
	}
	usual := cmp.Or(s.usualLimitMs, float64(c.callLimit().usual.Milliseconds()))
	if u.TimeoutMs == 0 && usual > float64(ourCallLimit.Milliseconds()) {
		u.TimeoutMs = usual
	}
	s.guards.readEntry(s.entry)
	if s.guards.off {
		u.Enabled = new(false)
	}
	s.noteUnknown(c)
}

// noteUnknown names what we may have missed, so that nothing is dropped in silence.
func (s *Server) noteUnknown(c *client) {
	for _, field := range unknownFields(c, s.entry) {
		unknown := fmt.Sprintf("ToolFunnel does not understand its field %q", field)
		s.guards.unknown = append(s.guards.unknown, unknown)
		if soundsLikeGuard(field) && !c.variables.isPasted {
			s.guards.lost = append(s.guards.lost, unknown+", which may restrict it")
		} else {
			s.note("%s, and has left it out.", unknown)
		}
	}
	if c.unread {
		unread := "ToolFunnel cannot read every way in which " + c.name + " may restrict it"
		s.guards.unknown = append(s.guards.unknown, unread)
		s.note("%s.", unread)
	}
}

// idFor keeps a name as clients spell it in their tools' names, so that hooks
// still know it. Of a name like a registry's path it takes the last part.
func idFor(name string) string {
	const maxLength = 40 // leaves room for what a name clash adds
	id := strings.Trim(plainName(path.Base(name)), "_-")
	if id == "" { // a name in another script
		id = fmt.Sprintf("server-%04x", crc32.ChecksumIEEE([]byte(name))&0xffff)
	}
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
		a.Cwd == b.Cwd && a.URL == b.URL && maps.Equal(a.Headers, b.Headers) && a.Project == b.Project &&
		slices.Equal(scopesOf(a), scopesOf(b))
}

func scopesOf(u *home.Upstream) []string {
	if u.OAuth == nil {
		return nil
	}
	return sorted(u.OAuth.Scopes)
}
