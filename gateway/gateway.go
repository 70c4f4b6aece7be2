// Package gateway is each client's session: it answers the client's MCP requests,
// and hands every call to package gate.
package gateway

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/problem"
)

// How often a gateway with clients looks for changes to announce and for idle
// upstreams. Calls never depend on it: each takes its own snapshot.
const watchInterval = 250 * time.Millisecond

// quietInterval takes its place while there is nobody to announce to, as in an idle app.
const quietInterval = 2 * time.Second

// Gateway serves the clients of one process from one home.
type Gateway struct {
	Home *home.Home
	// Approver, if set before the first session, is asked before the client is.
	Approver gate.Approver

	waiting atomic.Int64
	history history.Writer

	mu        sync.Mutex // guards the fields below
	sessions  []*Session // oldest first
	watching  bool
	observers []*Observer // replaced, never modified
}

// New returns a gateway that has started nothing.
func New(h *home.Home) *Gateway {
	g := &Gateway{Home: h}
	g.history.Home = h
	g.history.Changed = g.changed
	return g
}

// ProjectDir is the folder that our client works in. One that has none starts us in the root.
func ProjectDir() string {
	if dir := os.Getenv("CLAUDE_PROJECT_DIR"); filepath.IsAbs(dir) {
		return dir
	}
	dir, err := os.Getwd()
	if userHome, _ := os.UserHomeDir(); userHome != "" && (err != nil || dir == filepath.Dir(dir)) {
		return userHome
	}
	return dir
}

func (g *Gateway) join(s *Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions = append(g.sessions, s)
	if !g.watching {
		g.watching = true
		time.AfterFunc(watchInterval, g.watch)
	}
}

func (g *Gateway) leave(s *Session) {
	g.mu.Lock()
	g.sessions = slices.DeleteFunc(g.sessions, func(other *Session) bool { return other == s })
	g.mu.Unlock()
	g.history.Flush() // the process may be about to end
	g.changed()
}

// liveSessions are those whose clients have said who they are, oldest first.
func (g *Gateway) liveSessions() []*Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.sessions), func(s *Session) bool { return s.binding.Load() == nil })
}

func (g *Gateway) watch() {
	snapshot := g.Home.Snapshot()
	for _, s := range g.liveSessions() {
		s.follow(snapshot)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.watching = len(g.sessions) > 0
	if slices.ContainsFunc(g.sessions, func(s *Session) bool { return s.peer != nil }) {
		time.AfterFunc(watchInterval, g.watch)
	} else if g.watching {
		time.AfterFunc(quietInterval, g.watch)
	}
}

// Observer hears what a gateway does. Its functions may be nil, and must not block.
type Observer struct {
	Called func(gate.Record)
	// Changed says that Clients would now give another answer.
	Changed func()
}

// Observe adds an observer until stop is called.
func (g *Gateway) Observe(observer Observer) (stop func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.observers = append(slices.Clip(g.observers), &observer)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.observers = slices.DeleteFunc(slices.Clone(g.observers), func(o *Observer) bool { return o == &observer })
	}
}

func (g *Gateway) currentObservers() []*Observer {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.observers
}

// WaitingApprovals counts the calls that wait for a person.
func (g *Gateway) WaitingApprovals() int64 { return g.waiting.Load() }

// Report tells the observers of a call, or of a request that was turned away before it became one.
func (g *Gateway) Report(record gate.Record) {
	for _, o := range g.currentObservers() {
		if o.Called != nil {
			o.Called(record)
		}
	}
}

func (g *Gateway) changed() {
	for _, o := range g.currentObservers() {
		if o.Changed != nil {
			o.Changed()
		}
	}
}

// ClientStatus is one connected client and its upstreams.
type ClientStatus struct {
	ID         string        `json:"id"`
	Session    string        `json:"session"` // the same for the processes of one run of a client
	Name       string        `json:"name"`
	Subject    string        `json:"subject,omitzero"`
	Transport  string        `json:"transport"`
	Profile    string        `json:"profile,omitzero"`
	Wrap       string        `json:"wrap,omitzero"`   // its own --wrap
	Legacy     bool          `json:"legacy,omitzero"` // it speaks a revision with a handshake
	ProjectDir string        `json:"projectDir"`
	Since      time.Time     `json:"since"`
	Upstreams  []pool.Status `json:"upstreams"`
	// History is why its gateway cannot record calls.
	History *problem.Error `json:"history,omitzero"`
}

// Clients reports on every client that has said who it is, oldest first.
func (g *Gateway) Clients() []ClientStatus {
	clients := []ClientStatus{}
	for _, s := range g.liveSessions() {
		b := s.binding.Load()
		status := ClientStatus{
			ID: s.id, Session: b.hooks.ID, Name: b.hooks.Client, Transport: s.options.Transport, Profile: s.options.Profile,
			Subject: s.options.Subject, Wrap: s.options.Wrap, Legacy: !b.client.Modern(),
			ProjectDir: s.options.ProjectDir, Since: s.since, Upstreams: []pool.Status{}, History: g.history.Problem(),
		}
		b.pool.Refresh()
		for _, m := range b.pool.Members() {
			status.Upstreams = append(status.Upstreams, m.Status())
		}
		clients = append(clients, status)
	}
	return clients
}

// StopUpstream ends an upstream's processes for every client, and forgets its
// failures. With restart, it starts again for those that had it started.
func (g *Gateway) StopUpstream(id string, restart bool) {
	for _, s := range g.liveSessions() {
		m := pool.Find(s.binding.Load().pool.Members(), id)
		wasStarted := m != nil && m.Stop()
		// The order may follow an edit or a new secret that this session has yet to see, and which replaces its member.
		c := s.Catalog()
		m = pool.Find(c.Members, id)
		if m != nil && restart && !c.Settings.Paused && (wasStarted || m.Status().State == pool.Failed) {
			m.Warm()
		}
	}
	g.changed()
}
