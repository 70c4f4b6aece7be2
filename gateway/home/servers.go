package home

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"toolfunnel/gateway/names"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp/oauth"
)

// The transports of an Upstream.
const (
	Stdio = "stdio"
	HTTP  = "http"
	SSE   = "sse"
	// InPlace marks an entry with only the settings of a server whose command stands in its clients' own files.
	InPlace = "in-place"
)

// Upstream is one MCP server behind the gateway.
type Upstream struct {
	ID          string `json:"id"`
	Description string `json:"description,omitzero"`
	Transport   string `json:"transport,omitzero"` // read it with Kind

	Command string   `json:"command,omitzero"`
	Args    []string `json:"args,omitzero"`
	Env     Values   `json:"env,omitempty"`
	Cwd     string   `json:"cwd,omitzero"` // the home, if empty
	// InheritEnv, if false, gives it only the basics of our environment beside Env.
	InheritEnv *bool `json:"inheritEnv,omitzero"`

	URL     string          `json:"url,omitzero"`
	Headers Values          `json:"headers,omitempty"`
	OAuth   *oauth.Settings `json:"oauth,omitzero"`
	CAFile  string          `json:"caFile,omitzero"` // PEM certificates to trust beside the system's

	Enabled *bool `json:"enabled,omitzero"` // read it with IsEnabled
	// Project, if set, is the folder in which a client must work to get this upstream.
	Project string `json:"project,omitzero"`

	TimeoutMs        float64 `json:"timeoutMs,omitzero"`        // of a call; 120 s by default
	RequestTimeoutMs float64 `json:"requestTimeoutMs,omitzero"` // of any other request; 10 s
	StartTimeoutMs   float64 `json:"startTimeoutMs,omitzero"`   // until the handshake is done; 300 s, or 45 s for a remote
	// ClientTimeoutMs has the limit of a call in each client that the server was moved out of. TimeoutMs beats it.
	ClientTimeoutMs map[string]float64 `json:"clientTimeoutMs,omitempty"`
	// IdleStopSeconds beats the setting of the same name. Zero means never.
	IdleStopSeconds *float64 `json:"idleStopSeconds,omitzero"`
	// Eager starts a wrapped server with its client, and not at its first call.
	Eager bool `json:"eager,omitzero"`
	// Share has it run once for all the clients that would launch it alike.
	Share bool `json:"share,omitzero"`
	// MaxConcurrent queues the calls beyond this many, across clients if it is shared. Zero is no limit.
	MaxConcurrent int `json:"maxConcurrent,omitzero"`
	// HoldChanged keeps changed and new tools from running until they are reviewed.
	HoldChanged bool `json:"holdChanged,omitzero"`
	// Untrusted, if set, says whether its results come from the open world, whatever its tools' hints say.
	Untrusted *bool `json:"untrusted,omitzero"`

	// Sandbox, if set, confines a local server. It never runs without it.
	Sandbox *Sandbox `json:"sandbox,omitzero"`

	LegacyPin  bool `json:"legacyPin,omitzero"`
	ModernOnly bool `json:"modernOnly,omitzero"`

	// Installed is set if it came from a registry, a server.json or a bundle.
	Installed *Installed `json:"installed,omitzero"`

	// Wrapped is set if a client has handed us the command. Its variables and time limits are then the client's.
	Wrapped bool `json:"-"`
	// ClientEntry is a digest of a wrapped server's entry in its client's file, or "" if that was not found.
	ClientEntry string `json:"-"`
	// Problem is why an entry found on disk cannot start.
	Problem error `json:"-"`
	// SecretRevisions is new whenever a secret that the entry names has been set or removed.
	SecretRevisions string `json:"-"`
	// Fetched is, in an expanded entry, the tokens that ${secret:}, ${file:} and ${cmd:} gave.
	Fetched []string `json:"-"`
}

// CallTimeoutMs is the limit that is set for a client's calls, or 0.
func (u *Upstream) CallTimeoutMs(clientID string) float64 {
	return cmp.Or(u.TimeoutMs, u.ClientTimeoutMs[clientID])
}

// Values are environment variables or headers. People write a port as a number, so any scalar is taken.
type Values map[string]string

// UnmarshalJSON reads an object of scalars, leaving out those that are null.
func (v *Values) UnmarshalJSON(data []byte) error {
	members := rawjson.Members(data)
	if members == nil && !rawjson.IsNull(data) {
		return errors.New("not an object")
	}
	*v = Values{}
	for _, m := range members {
		switch m.Value.Kind() {
		case '"':
			(*v)[m.Name] = rawjson.Text(m.Value)
		case '{', '[':
			return errors.New("not a string")
		case 'n':
		default:
			(*v)[m.Name] = string(m.Value)
		}
	}
	return nil
}

// IsEnabled reports whether the upstream is switched on, which is the default.
func (u *Upstream) IsEnabled() bool { return u.Enabled == nil || *u.Enabled }

// Kind is the transport, which an entry with only a url need not name.
func (u *Upstream) Kind() string {
	if u.Transport == "" && u.Command == "" && u.URL != "" {
		return HTTP
	}
	return cmp.Or(u.Transport, Stdio)
}

// Validate says what is wrong with the entry, or returns nil.
func (u *Upstream) Validate() error {
	switch {
	case strings.TrimSpace(u.ID) == "":
		return problem.InField("id", "id is missing")
	case u.LegacyPin && u.ModernOnly:
		return problem.InField("legacyPin", "legacyPin and modernOnly exclude each other").WithCure("keep one")
	case u.MaxConcurrent < 0:
		return problem.InField("maxConcurrent", "maxConcurrent cannot be negative").WithCure("use 0 for no limit")
	case u.Sandbox != nil && (u.Kind() == HTTP || u.Kind() == SSE):
		return problem.InField("sandbox", "a sandbox is for a local server: a remote one has no process here").
			WithCure("take it out")
	case u.Sandbox.Validate() != nil:
		return u.Sandbox.Validate()
	case u.Share && (u.Kind() == HTTP || u.Kind() == SSE):
		return problem.InField("share", "share is for a local server: a remote one has no process here").
			WithCure("switch it off")
	}
	switch u.Kind() {
	case Stdio:
		if strings.TrimSpace(u.Command) == "" {
			return problem.InField("command", "command is missing").WithCure("give the program to start, or a url")
		}
	case HTTP, SSE:
		address, err := url.Parse(u.URL)
		if !strings.Contains(u.URL, "${") &&
			(err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
			return problem.InField("url", "url must be an http:// or https:// address")
		}
	case InPlace:
		if u.Command != "" || u.URL != "" {
			return problem.InField("transport", "an entry that is %q has no command or url", InPlace).
				WithCure("remove one or the other")
		}
	default:
		return problem.InField("transport", "transport %q is unknown", u.Transport).
			WithCure("use %q, %q or %q", Stdio, HTTP, SSE)
	}
	return nil
}

// Exposure is one row of "expose": an upstream's tool that is listed at the top level, perhaps under an alias.
type Exposure struct {
	Upstream string `json:"upstream"`
	Tool     string `json:"tool"`
	As       string `json:"as,omitzero"`
	Category string `json:"category,omitzero"`
	Enabled  *bool  `json:"enabled,omitzero"`
}

// IsEnabled reports whether the row is in force, which is the default.
func (e Exposure) IsEnabled() bool { return e.Enabled == nil || *e.Enabled }

// Name is the alias, or else the tool's default name.
func (e Exposure) Name() string { return cmp.Or(e.As, names.Default(e.Upstream, e.Tool)) }

// Servers is expose.json.
type Servers struct {
	Upstreams []*Upstream
	Expose    []Exposure
}

// Index returns the place of the upstream with the given id, or -1.
func (s *Servers) Index(id string) int {
	return slices.IndexFunc(s.Upstreams, func(u *Upstream) bool { return u.ID == id })
}

// Find returns the upstream with the given id, or an error that lists the others.
func (s *Servers) Find(id string) (*Upstream, error) {
	if at := s.Index(id); at >= 0 {
		return s.Upstreams[at], nil
	}
	return nil, fmt.Errorf("there is no upstream %q (there are: %s)", id, cmp.Or(strings.Join(s.IDs(), ", "), "none"))
}

// IDs lists the upstreams in order.
func (s *Servers) IDs() []string {
	ids := make([]string, len(s.Upstreams))
	for i, u := range s.Upstreams {
		ids[i] = u.ID
	}
	return ids
}

// guardFields are those of an Upstream that can hold something back.
var guardFields = []string{"enabled", "project", "holdChanged", "inheritEnv", "untrusted", "sandbox"}

func parseServers(data []byte) (*Servers, error) {
	var file struct {
		Upstreams []rawjson.Value `json:"upstreams"`
		Expose    []Exposure      `json:"expose"`
	}
	if err := rawjson.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	if err := rawjson.RefuseNull(rawjson.Members(data), "expose"); err != nil { // rules may name its aliases
		return nil, err
	}
	servers := &Servers{Expose: file.Expose}
	first := map[string]*Upstream{}
	for _, raw := range file.Upstreams {
		u := new(Upstream)
		nullGuard := rawjson.RefuseNull(rawjson.Members(raw), guardFields...)
		u.Problem = cmp.Or(rawjson.UnmarshalFields(raw, u), nullGuard, u.Validate())
		if other := first[u.ID]; other != nil && u.ID != "" {
			u.Problem = fmt.Errorf("two upstreams have the id %q: rename or remove one", u.ID)
			other.Problem = u.Problem
		}
		servers.Upstreams = append(servers.Upstreams, u)
		first[u.ID] = u
	}
	return servers, nil
}

// Names starts giving out the names of the home's tools.
func (s *Snapshot) Names() *names.Table {
	rows := make([]names.Curated, len(s.Servers.Expose))
	for i, row := range s.Servers.Expose {
		tool := names.Tool{Upstream: row.Upstream, Original: row.Tool}
		rows[i] = names.Curated{Tool: tool, Name: row.Name(), Enabled: row.IsEnabled()}
	}
	return names.NewTable(s.Register, rows)
}
