package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/mcp"
)

const (
	// maxSessions bounds the processes too: each session may run its own upstreams.
	maxSessions = 128
	// idleLimit ends a session with no request or stream open.
	idleLimit  = 30 * time.Minute
	maxStreams = 1024
	// Many clients leave without ending their session. When the table is full, one
	// idle for this long gives way to anybody, and any idle one to its own owner.
	abandonedAfter = 5 * time.Minute
	// Of one client's sessions that have been idle for idleAfter, only the newest maxIdleHolders keep their processes.
	maxIdleHolders = 4
	idleAfter      = 3 * time.Second
)

// ProcessHolder is what a Handler also is if it runs processes that it can start again.
type ProcessHolder interface {
	HoldsProcesses() bool
	StopProcesses()
}

// sessionKey includes the owner, so that to anyone else a session does not
// exist. Requests without an id share the session of their kind of client.
type sessionKey struct {
	owner    any
	id, kind string
}

const maxKindName = 256

// kindOf keeps apart modern clients that the gate, the log or a legacy upstream would tell apart.
func kindOf(m *mcp.Message) string {
	meta := m.Meta()
	name := meta.Object(spec.MetaKeyClientInfo).Text("name")
	kind := name[:min(len(name), maxKindName)] + "\n"
	capabilities := meta.Object(spec.MetaKeyClientCapabilities)
	for _, capability := range []string{"elicitation", "roots", "sampling"} {
		if capabilities.Has(capability) {
			kind += capability
		}
	}
	return kind
}

// entry is a session of an HTTP endpoint.
type entry struct {
	sessionKey
	session   *Session
	open      int // requests and streams
	idleSince time.Time
	idleCheck *time.Timer
}

// attach makes out the session's stream, in place of any earlier one, until detach is called.
func (s *Session) attach(out *reply) (detach func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier, isOpen := s.stream.(*reply); isOpen {
		earlier.finish()
	}
	s.stream = out
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.stream == out {
			s.stream = nil
		}
	}
}

// enter finds or starts a session, which the caller must leave. Only a handshake starts one that has an id.
func (h *HTTP) enter(peer Peer, key sessionKey, handshake bool) (*entry, *refusal) {
	key.owner = peer.Owner
	h.mu.Lock()
	defer h.mu.Unlock()
	switch e := h.entries[key]; {
	case e != nil:
		e.open++
		return e, nil
	case key.id != "" && !handshake:
		return nil, refuse(http.StatusNotFound, mcp.InvalidRequest,
			"unknown or expired session: send initialize to start a new one")
	case h.entries == nil:
		return nil, unavailable("the gateway is shutting down")
	case len(h.entries) >= maxSessions && !h.evictLocked(key.owner):
		return nil, unavailable("all %d sessions are in use: close a client, or try again later", maxSessions)
	}
	e := &entry{sessionKey: key, open: 1, session: newSession(peer.NewHandler, key.id == "")}
	e.idleCheck = time.AfterFunc(idleLimit, func() { h.checkIdle(e) })
	h.entries[key] = e
	return e, nil
}

func unavailable(format string, args ...any) *refusal {
	return refuse(http.StatusServiceUnavailable, mcp.InternalError, format, args...)
}

func (h *HTTP) evictLocked(newcomer any) bool {
	var oldest *entry
	for _, e := range h.entries {
		yields := e.owner == newcomer && e.idleFor(0) || e.idleFor(abandonedAfter)
		if yields && (oldest == nil || e.idleSince.Before(oldest.idleSince)) {
			oldest = e
		}
	}
	if oldest != nil {
		h.endLocked(oldest)
	}
	return oldest != nil
}

// idleFor also asks the session, where a call may be parked between two requests.
func (e *entry) idleFor(length time.Duration) bool {
	e.session.mu.Lock()
	defer e.session.mu.Unlock()
	return e.open == 0 && len(e.session.parked) == 0 && time.Since(e.idleSince) >= length
}

func (h *HTTP) leave(e *entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.open--
	e.idleSince = time.Now()
	if e.open == 0 {
		e.idleCheck.Reset(idleAfter)
	}
}

func (h *HTTP) end(e *entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.endLocked(e)
}

func (h *HTTP) endLocked(e *entry) {
	if h.entries[e.sessionKey] == e {
		delete(h.entries, e.sessionKey)
		e.idleCheck.Stop()
		h.closing.Go(e.session.close)
	}
}

// checkIdle runs soon after a session's last request, and from then on every few minutes.
func (h *HTTP) checkIdle(e *entry) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.entries[e.sessionKey] != e:
	case e.idleFor(idleLimit):
		h.endLocked(e)
	default:
		h.trimLocked(e)
		e.idleCheck.Reset(idleLimit / 10)
	}
}

// trimLocked stops the processes of the idle sessions of one client that are too many. The sessions themselves stay.
func (h *HTTP) trimLocked(of *entry) {
	var idle []*entry
	name := of.clientName()
	for _, e := range h.entries {
		holder, canHold := e.session.handler.(ProcessHolder)
		if canHold && e.owner == of.owner && e.idleFor(idleAfter) && holder.HoldsProcesses() && e.clientName() == name {
			idle = append(idle, e)
		}
	}
	slices.SortFunc(idle, func(a, b *entry) int { return b.idleSince.Compare(a.idleSince) })
	for _, e := range idle[min(len(idle), maxIdleHolders):] {
		e.session.handler.(ProcessHolder).StopProcesses()
	}
}

func (e *entry) clientName() string {
	e.session.mu.Lock()
	defer e.session.mu.Unlock()
	return e.kind + e.session.client.Name()
}

// Stats counts the sessions, and the streams that wait for notifications.
func (h *HTTP) Stats() (sessions, streams int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.entries), int(h.streams.Load())
}

// Close refuses new requests, lets those in flight finish until ctx ends, and ends every session.
func (h *HTTP) Close(ctx context.Context) {
	h.mu.Lock()
	for _, e := range h.entries {
		h.closing.Go(func() {
			e.session.drain(ctx)
			e.session.close()
		})
	}
	h.entries = nil
	h.mu.Unlock()
	h.closing.Wait()
}
