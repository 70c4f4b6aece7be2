package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// Outcome says what an import does with a server.
type Outcome string

// The outcomes of an import.
const (
	Added   Outcome = "added"
	Merged  Outcome = "merged"  // the same server is an upstream already
	Skipped Outcome = "skipped" // it cannot be an upstream
	Kept    Outcome = "kept"    // a move has left it in its client, and made no upstream of it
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
	// Problems are what a person must see to before it can be used.
	Problems []*problem.Error `json:"problems,omitempty"`
	Guards   []string         `json:"guards,omitempty"`  // the hooks that guard it here as its client did
	Secrets  []string         `json:"secrets,omitempty"` // the names of its tokens in the keychain
	Moved    bool             `json:"moved,omitempty"`
	Stays    string           `json:"stays,omitempty"` // why a move left it in the client
	// These say that ImportOptions.Anyway, or Approve, would overrule that.
	CanMoveAnyway   bool `json:"canMoveAnyway,omitempty"`
	CanMoveApproved bool `json:"canMoveApproved,omitempty"`

	entry    gjson.Result      // without our prefix
	wrapID   string            // if it is wrapped
	origins  map[string]string // its entry in each file that has one
	userFile string            // the one that has it, or that governs the project's file which has it
	upstream *home.Upstream    // switched on if the client has it on
	guards   *guards.Guards
	unknown  []string // what we do not understand; a person may have it moved anyway
	// restriction is a field of its entry that we do not know, and that sounds like a guard.
	restriction string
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

// readServers returns a client's own servers and, if a folder is given, those of that project.
// result takes the files that cannot be read.
func (m *Manager) readServers(c *catalog.Client, project string, result *Result) (servers []*Server) {
	files, faults := m.readFiles(c)
	for _, file := range files {
		for _, e := range entry.Servers(file.File) {
			if e.Project != "" && isSameFolder(e.Project, project) {
				e.Project = project
			}
			if e.Project == "" || e.Project == project {
				servers = withServer(servers, c, e, file.Path, file.Path)
			}
		}
	}
	if userFiles, _ := m.UserFiles(c); project != "" && len(userFiles) > 0 {
		inProject, more := m.projectFiles(c, project)
		faults = append(faults, more...)
		for _, file := range inProject {
			for _, e := range entry.Servers(file.File) {
				e.Project = project
				servers = withServer(servers, c, e, file.Path, userFiles[0])
			}
		}
	}
	for _, fault := range faults {
		result.fail(fault)
	}
	reader := m.guardsReader(c, files...)
	for _, s := range servers {
		s.guards = reader.Read(guards.Server{Name: s.Name, Entry: s.entry, Path: s.userFile, Project: s.Project})
		m.convert(c, s)
		s.takeClientsLimit(c, files)
	}
	return servers
}

// withServer adds an entry of the file at path, as its client would.
func withServer(servers []*Server, c *catalog.Client, e serverlist.Entry, path, userFile string) []*Server {
	value := entry.Unwrapped(e.Value)
	i := slices.IndexFunc(servers, func(s *Server) bool { return s.Name == e.Name && s.Project == e.Project })
	switch {
	case i >= 0 && c.Merges:
		servers[i].entry = entry.Overlay(value, servers[i].entry)
		servers[i].origins[path] = value.Raw
		return servers
	case i >= 0 && e.Project != "": // an earlier file's entry hides it from the client too
		return servers
	}
	wrapper, _, _ := entry.Wrapper(e.Value)
	return append(servers, &Server{
		Client: c.ID, Name: e.Name, Project: e.Project, entry: value, wrapID: wrapper.Flag(entry.WrapFlag),
		origins: map[string]string{path: value.Raw}, userFile: userFile,
	})
}

func isSameFolder(a, b string) bool { return b != "" && (a == b || paths.Same(a, b)) }

// convert fills in the upstream for a server's entry, or marks it as skipped.
func (m *Manager) convert(c *catalog.Client, s *Server) {
	u, err := entry.Upstream(m.Machine, c, cmp.Or(s.wrapID, entry.IDFor(s.Name)), s.Project, s.entry)
	if err != nil {
		s.skip(err)
		return
	}
	s.upstream = u
	if strings.ContainsFunc(s.Name, func(char rune) bool { return char > unicode.MaxASCII }) {
		u.Description = strings.TrimSpace(s.Name + " " + u.Description) // so that a search finds it by its name
	}
	if s.guards.Off {
		u.Enabled = new(false)
	}
	s.noteUnknown(c)
}

// takeClientsLimit makes the time limit of the entry, or a longer one of its client, that of this client's calls.
func (s *Server) takeClientsLimit(c *catalog.Client, files []*edit.File) {
	u := s.upstream
	if u == nil {
		return
	}
	usual := float64(c.CallLimit().Usual.Milliseconds())
	for _, file := range files {
		if global := file.Root().Get(c.Limit.Global); c.Limit.Global != "" && global.Exists() {
			usual = entry.Milliseconds(global, time.Second)
		}
	}
	if u.TimeoutMs == 0 && usual > float64(ourCallLimit.Milliseconds()) {
		u.TimeoutMs = usual
	}
	if u.TimeoutMs != 0 {
		u.ClientTimeoutMs = map[string]float64{c.ID: u.TimeoutMs}
		u.TimeoutMs = 0
	}
}

// noteUnknown names what we may have missed, so that nothing is dropped in silence.
func (s *Server) noteUnknown(c *catalog.Client) {
	for _, field := range entry.UnknownFields(c, s.entry) {
		unknown := fmt.Sprintf("ToolFunnel does not understand its field %q", field)
		s.unknown = append(s.unknown, unknown)
		if entry.SoundsLikeGuard(field) && c != catalog.Pasted {
			s.restriction = unknown + ", which may restrict it"
		} else {
			s.note("%s, and has left it out.", unknown)
		}
	}
	if c.Unread {
		s.unknown = append(s.unknown, "ToolFunnel cannot read every way in which "+c.Name+" may restrict it")
	}
}
