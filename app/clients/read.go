package clients

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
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

	entry    gjson.Result            // without our prefix
	wrapID   string                  // if it is wrapped
	origins  map[string]gjson.Result // its entry in each file that has one
	userFile string                  // the one that has it, or that governs the project's file which has it
	upstream *home.Upstream          // switched on if the client has it on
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

func namesOf(servers []*Server) (all []string) {
	for _, s := range servers {
		all = append(all, s.Name)
	}
	return all
}

// readServers returns those of the client's own servers that are wanted, and of the project that options name.
func (j *job) readServers(isWanted func(name string) bool) (servers []*Server) {
	project := j.options.Project
	files, faults := j.read()
	for _, e := range serversIn(files...) {
		if e.Project != "" && project != "" && paths.Same(e.Project, project) {
			e.Project = project
		}
		if isWanted(e.Name) && (e.Project == "" || e.Project == project) {
			servers = j.withServer(servers, e, e.file.Path)
		}
	}
	if project != "" && j.userFile() != "" {
		inProject, more := j.readProject(project)
		faults = append(faults, more...)
		for _, e := range serversIn(inProject...) {
			e.Project = project
			if isWanted(e.Name) {
				servers = j.withServer(servers, e, j.userFile())
			}
		}
	}
	j.fail(errors.Join(faults...))
	reader, limit := j.guardsReader(files...), j.CallLimit().Usual
	if len(files) > 0 {
		limit = j.usualLimit(files[0].File)
	}
	for _, s := range servers {
		s.guards = reader.Read(guards.Server{Name: s.Name, Entry: s.entry, Path: s.userFile, Project: s.Project})
		j.convert(s, limit)
	}
	return servers
}

// withServer adds an entry, as its client would.
func (c client) withServer(servers []*Server, e serverEntry, userFile string) []*Server {
	i := slices.IndexFunc(servers, func(s *Server) bool { return s.Name == e.Name && s.Project == e.Project })
	switch {
	case i >= 0 && c.Merges:
		servers[i].entry = entry.Overlay(e.plain, servers[i].entry)
		servers[i].origins[e.file.Path] = e.plain
		return servers
	case i >= 0 && e.Project != "": // an earlier file's entry hides it from the client too
		return servers
	}
	return append(servers, &Server{
		Client: c.ID, Name: e.Name, Project: e.Project, entry: e.plain, wrapID: e.wrapID,
		origins: map[string]gjson.Result{e.file.Path: e.plain}, userFile: userFile,
	})
}

// convert fills in the upstream for a server's entry, or marks it as skipped and reports false.
func (c client) convert(s *Server, usualLimit time.Duration) bool {
	u, err := entry.Upstream(c.Machine, c.Client, cmp.Or(s.wrapID, entry.IDFor(s.Name)), s.Project, s.entry)
	if err != nil {
		s.skip(err)
		return false
	}
	s.upstream = u
	if strings.ContainsFunc(s.Name, func(char rune) bool { return char > unicode.MaxASCII }) {
		u.Description = strings.TrimSpace(s.Name + " " + u.Description) // so that a search finds it by its name
	}
	if s.guards.Off {
		u.Enabled = new(false)
	}
	if c.Client != catalog.Pasted {
		c.keepLimit(u, usualLimit)
	}
	s.noteUnknown(c.Client)
	return true
}

// keepLimit makes the time limit of an entry, or a usual one that is longer than ours, that of this client's calls.
func (c client) keepLimit(u *home.Upstream, usual time.Duration) {
	if u.TimeoutMs == 0 && usual > ourCallLimit {
		u.TimeoutMs = float64(usual.Milliseconds())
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
