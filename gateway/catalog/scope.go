package catalog

import (
	"cmp"
	"fmt"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/quirks"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
)

// Request is what part of a home a client asks for.
type Request struct {
	Profile    string
	Surface    string // "" leaves it to the profile
	Wrap       string // an upstream to stand in for, whatever the home says
	ProjectDir string
	Client     string // the name that it gives itself
	ClientID   string // as its launch entry names it; may be empty
	// InPlace is the client's own command for the server that Wrap names, if it has handed us one.
	InPlace *home.Upstream
	// HasOwn, if set, reports whether the client has a server of its own, which it is then not offered again.
	HasOwn func(*home.Upstream) bool
	// Everything is for a person's overview: no wrap, and the upstreams of all projects.
	Everything bool
}

// Quirks is how the client treats a server.
func (r Request) Quirks() quirks.Client {
	if known := quirks.ByID(r.ClientID); known.ID != "" {
		return known
	}
	return quirks.ByName(r.Client)
}

// offers reports whether an upstream of the home is for this client.
func (r Request) offers(u *home.Upstream) bool {
	switch {
	case r.Everything:
		return true
	case u.IsInPlace():
		return false
	case u.Project != "" && !paths.Within(paths.Real(paths.ExpandTilde(u.Project)), paths.Real(r.ProjectDir)):
		return false
	}
	return r.HasOwn == nil || r.Wrap != "" || !r.HasOwn(u)
}

// Scope is a Request applied to one snapshot.
type Scope struct {
	*home.Snapshot
	Profile   home.Profile
	Surface   string
	Client    quirks.Client
	ForPerson bool // the command line or the window, which get results whole
	Wrapped   string
	InPlace   bool             // the wrapped server is the client's own
	Upstreams []*home.Upstream // those that the client may use, in order
	// Err is why the client gets nothing at all.
	Err error
}

// NewScope applies request to snapshot.
func NewScope(snapshot *home.Snapshot, request Request) *Scope {
	s := &Scope{Snapshot: snapshot, Wrapped: request.Wrap, Client: request.Quirks(), ForPerson: request.Everything}
	if s.Wrapped == "" && !request.Everything {
		s.Wrapped = snapshot.State.Wrapped
	}
	s.Err = snapshot.PolicyUnknown()
	if request.InPlace != nil {
		s.standInPlace(request)
		return s
	}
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
		isReached := s.Profile.Reaches(u.ID, snapshot.Servers.Expose) && (s.Wrapped == "" || s.Wrapped == u.ID)
		if u.IsEnabled() && isReached && !seen[u.ID] && request.offers(u) {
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

// standInPlace keeps the server even while no call may reach it, so that its client has it again once that is mended.
func (s *Scope) standInPlace(request Request) {
	u := s.Servers.Wrapping(request.InPlace)
	s.InPlace = true
	s.Upstreams = []*home.Upstream{u}
	s.Err = cmp.Or(s.Err, s.Unread(home.ServersFile))
	switch {
	case s.Err != nil:
	case u.Problem != nil:
		s.Err = fmt.Errorf("the entry for %q in %s is faulty: %w", u.ID, home.ServersFile, u.Problem)
	case !u.IsEnabled():
		s.Err = fmt.Errorf("the user has switched %s off in ToolFunnel. "+
			"`toolfunnel upstreams enable %[1]s` undoes that", u.ID)
	default:
		s.Profile, s.Err = s.Settings.Profile(request.Profile)
	}
	u.Problem = nil
}

// HasUpstream reports whether the profile has all of an upstream, with its resources and prompts.
func (s *Scope) HasUpstream(id string) bool { return s.Profile.HasUpstream(id) }

// HasTool reports whether the profile has the local tool with that id.
func (s *Scope) HasTool(id string) bool { return s.Profile.Has(hooks.Tool{Name: id, ID: id}) }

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
