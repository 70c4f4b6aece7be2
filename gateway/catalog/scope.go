package catalog

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/paths"
)

// Request is what part of a home a client asks for.
type Request struct {
	Profile    string
	Surface    string // "" leaves it to the profile
	Wrap       string // an upstream to stand in for, whatever the home says
	ProjectDir string
	Client     string // the name that it gives itself
	// Everything is for a person's overview: no wrap, and the upstreams of all projects.
	Everything bool
}

// Scope is a Request applied to one snapshot.
type Scope struct {
	*home.Snapshot
	Profile   home.Profile
	Surface   string
	Client    quirks.Client
	ForPerson bool // the command line or the window, which get results whole
	Wrapped   string
	Upstreams []*home.Upstream // those that the client may use, in order
	// Err is why the client gets nothing at all.
	Err error
}

// NewScope applies request to snapshot.
func NewScope(snapshot *home.Snapshot, request Request) *Scope {
	s := &Scope{Snapshot: snapshot, Wrapped: request.Wrap, Client: quirks.ByName(request.Client)}
	s.ForPerson = request.Everything
	if s.Wrapped == "" && !request.Everything {
		s.Wrapped = snapshot.State.Wrapped
	}
	s.Err = snapshot.PolicyUnknown()
	if s.Err != nil {
		return s
	}
	s.Profile, s.Err = snapshot.Settings.Profile(request.Profile)
	if s.Err != nil {
		return s
	}
	s.Surface = cmp.Or(request.Surface, s.Profile.Surface, quirks.Lean)
	seen := map[string]bool{}
	for _, u := range snapshot.Servers.Upstreams {
		inProject := u.Project == "" || request.Everything ||
			paths.Within(paths.Real(paths.ExpandTilde(u.Project)), paths.Real(request.ProjectDir))
		if u.IsEnabled() && inProject && !seen[u.ID] && s.reaches(u.ID) && (s.Wrapped == "" || s.Wrapped == u.ID) {
			s.Upstreams = append(s.Upstreams, u)
			seen[u.ID] = true
		}
	}
	if s.Wrapped != "" && len(s.Upstreams) == 0 {
		s.Err = snapshot.Unread(home.ServersFile)
		if s.Err == nil {
			s.Err = fmt.Errorf("the wrapped upstream %q is unknown, disabled or outside this client's profile or project: "+
				"see `toolfunnel upstreams list`, or end the wrap", s.Wrapped)
		}
	}
	return s
}

// HasUpstream reports whether the profile has all of an upstream, with its resources and prompts.
func (s *Scope) HasUpstream(id string) bool {
	return !s.Profile.Limits() || slices.Contains(s.Profile.Upstreams, id)
}

// HasTool reports whether the profile names a tool, by its id or surfaced name.
func (s *Scope) HasTool(name string) bool {
	return !s.Profile.Limits() || slices.ContainsFunc(s.Profile.Tools, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == name
	})
}

// reaches reports whether the profile might have any tool of an upstream.
func (s *Scope) reaches(id string) bool {
	prefix := names.Prefix(id)
	return s.HasUpstream(id) || slices.ContainsFunc(s.Profile.Tools, func(pattern string) bool {
		literal, _, wild := strings.Cut(pattern, "*")
		return strings.HasPrefix(literal, prefix) || wild && strings.HasPrefix(prefix, literal)
	}) || slices.ContainsFunc(s.Servers.Expose, func(row home.Exposure) bool {
		return row.Upstream == id && s.HasTool(row.Name())
	})
}

// IsLean reports whether the client gets the meta-tools.
func (s *Scope) IsLean() bool { return s.Wrapped == "" && s.Surface != quirks.Direct }

// CutsResults reports whether the long results of listed tools are cut too. By default they are
// left to the client, as they would be without a gateway. A wrap has no tool with which to get the rest.
func (s *Scope) CutsResults() bool {
	return s.Wrapped == "" && s.Settings.MaxResultCharsSet && s.Settings.MaxResultChars > 0
}

// Refusal is why nothing may reach a tool or an upstream now, or nil.
func (s *Scope) Refusal() error {
	if s.Err == nil && s.Settings.Paused {
		return ErrPaused
	}
	return s.Err
}
