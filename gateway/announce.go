package gateway

import (
	"reflect"
	"slices"
	"sync"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// announcer sends list_changed notifications from a goroutine of its own, so
// that a client that has stopped reading holds up nobody.
type announcer struct {
	mu      sync.Mutex
	due     []string // capabilities
	sending bool
	listed  map[string]bool // the capabilities whose list the client has fetched while some upstream was missing from it
}

func (s *Session) announce(capabilities ...string) {
	if s.peer == nil {
		return
	}
	if s.inPlace != nil {
		go s.inPlace.announceEdits()
		return
	}
	a := &s.announcer
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, capability := range capabilities {
		if !slices.Contains(a.due, capability) {
			a.due = append(a.due, capability)
		}
	}
	if !a.sending && len(a.due) > 0 {
		a.sending = true
		go s.sendAnnouncements()
	}
}

func (s *Session) sendAnnouncements() {
	a := &s.announcer
	for {
		a.mu.Lock()
		due := a.due
		a.due = nil
		a.sending = len(due) > 0
		a.mu.Unlock()
		if len(due) == 0 {
			return
		}
		for _, change := range mcp.ListChanges {
			if slices.Contains(due, change.Capability) {
				s.peer.Notify(change.Method, nil)
			}
		}
	}
}

// noteGaps records that the client got a list without the tools, prompts or resources of some upstream.
func (s *Session) noteGaps(capability string, members []*pool.Member, c *catalog.Catalog) {
	a := &s.announcer
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listed[capability] = slices.ContainsFunc(c.Unlisted, func(m *pool.Member) bool {
		return slices.Contains(members, m)
	})
}

func (s *Session) announceChange(before, after *catalog.Scope) {
	upstreams := before.Servers != after.Servers || before.Wrapped != after.Wrapped ||
		!reflect.DeepEqual(before.Profile, after.Profile) || (before.Err == nil) != (after.Err == nil)
	switch {
	case upstreams:
		s.announce("tools", "prompts", "resources")
		go s.gateway.changed()
	case !slices.Equal(before.Register, after.Register) || !reflect.DeepEqual(before.State, after.State) ||
		before.Hooks != after.Hooks || before.CutsResults() != after.CutsResults() ||
		before.Settings.Paused && !after.Settings.Paused:
		s.announce("tools")
	}
}

// events is the session as its pool sees it.
type events struct{ s *Session }

func (e events) StateChanged() { e.s.gateway.changed() }

func (e events) ListsChanged(capabilities []string, first bool) {
	if first { // no news to a client that has yet to ask
		a := &e.s.announcer
		a.mu.Lock()
		capabilities = slices.DeleteFunc(capabilities, func(capability string) bool { return !a.listed[capability] })
		a.mu.Unlock()
	}
	e.s.announce(capabilities...)
	e.s.gateway.changed()
}

func (e events) Notified(upstream, method string, params rawjson.Object) {
	if e.s.peer == nil {
		return
	}
	c := e.s.Catalog()
	switch {
	case c.Wrapped == upstream || method == "notifications/message" || method == "notifications/elicitation/complete":
	case method == "notifications/resources/updated" && c.HasUpstream(upstream):
		m := pool.Find(c.Members, upstream)
		if m == nil {
			return
		}
		params = params.With("uri", rawjson.Quote(c.Extras().ClientURI(m, params.Text("uri"))))
	default:
		return
	}
	e.s.peer.Notify(method, e.s.gateway.Home.KnownSecrets(c.Snapshot).HideIn(params))
}
