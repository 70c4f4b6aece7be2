package server

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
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
)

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

type entry struct {
	sessionKey
	session *Session

	// guarded by the table's lock
	open      int // requests and streams
	idleSince time.Time

	streamMu sync.Mutex
	stream   *reply
}

// attach makes out the session's stream until detach is called.
func (e *entry) attach(out *reply) (detach func()) {
	e.streamMu.Lock()
	defer e.streamMu.Unlock()
	if e.stream != nil {
		e.stream.finish()
	}
	e.stream = out
	e.session.SetStream(out)
	return func() {
		e.streamMu.Lock()
		defer e.streamMu.Unlock()
		if e.stream == out {
			e.stream = nil
			e.session.SetStream(nil)
		}
	}
}

type sessionTable struct {
	closing sync.WaitGroup
	closed  chan struct{}

	mu      sync.Mutex // guards the fields below
	entries map[sessionKey]*entry
	streams int
	trimDue bool
}

func newSessionTable() *sessionTable {
	t := &sessionTable{
		closed:  make(chan struct{}),
		entries: map[sessionKey]*entry{},
	}
	go t.expire()
	return t
}

// start opens a legacy session, which the caller must leave.
func (t *sessionTable) start(peer Peer) (*entry, *refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.addLocked(peer, sessionKey{owner: peer.Owner, id: rand.Text()})
}

// enter finds a session, which the caller must leave.
func (t *sessionTable) enter(peer Peer, key sessionKey) (*entry, *refusal) {
	key.owner = peer.Owner
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.entries[key]; e != nil {
		e.open++
		return e, nil
	}
	if key.id != "" {
		return nil, refuse(http.StatusNotFound, mcp.InvalidRequest,
			"unknown or expired session: send initialize to start a new one")
	}
	return t.addLocked(peer, key)
}

func (t *sessionTable) addLocked(peer Peer, key sessionKey) (*entry, *refusal) {
	if t.entries == nil {
		return nil, unavailable("the gateway is shutting down")
	}
	if len(t.entries) >= maxSessions && !t.evictLocked(key.owner) {
		return nil, unavailable("all %d sessions are in use: close a client, or try again later", maxSessions)
	}
	e := &entry{sessionKey: key, open: 1, session: NewSession(Options{NewHandler: peer.NewHandler, Shared: key.id == ""})}
	t.entries[key] = e
	return e, nil
}

func unavailable(format string, args ...any) *refusal {
	return refuse(http.StatusServiceUnavailable, mcp.InternalError, format, args...)
}

func (t *sessionTable) evictLocked(newcomer any) bool {
	var oldest *entry
	for _, e := range t.entries {
		yields := e.idle() && (e.owner == newcomer || time.Since(e.idleSince) > abandonedAfter)
		if yields && (oldest == nil || e.idleSince.Before(oldest.idleSince)) {
			oldest = e
		}
	}
	if oldest != nil {
		t.endLocked(oldest)
	}
	return oldest != nil
}

// idle also asks the session, where a call may be parked between two requests.
func (e *entry) idle() bool {
	e.session.mu.Lock()
	defer e.session.mu.Unlock()
	return e.open == 0 && len(e.session.parked) == 0
}

func (t *sessionTable) leave(e *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.open--
	e.idleSince = time.Now()
	if len(t.entries) > maxIdleHolders && !t.trimDue {
		t.trimDue = true
		time.AfterFunc(idleAfter, t.trim)
	}
}

func (t *sessionTable) end(e *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endLocked(e)
}

func (t *sessionTable) endLocked(e *entry) {
	if t.entries[e.sessionKey] == e {
		delete(t.entries, e.sessionKey)
		t.closing.Go(e.session.Close)
	}
}

func (t *sessionTable) expire() {
	sweep := time.NewTicker(idleLimit / 10)
	defer sweep.Stop()
	for {
		select {
		case <-t.closed:
			return
		case <-sweep.C:
		}
		t.mu.Lock()
		for _, e := range t.entries {
			if e.idle() && time.Since(e.idleSince) > idleLimit {
				t.endLocked(e)
			}
		}
		t.mu.Unlock()
	}
}

func (t *sessionTable) openStream() *refusal {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.streams >= maxStreams {
		return unavailable("%d notification streams are already open: close one", maxStreams)
	}
	t.streams++
	return nil
}

func (t *sessionTable) closeStream() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.streams--
}

func (t *sessionTable) stats() HTTPStats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return HTTPStats{Sessions: len(t.entries), Streams: t.streams}
}

func (t *sessionTable) close(ctx context.Context) {
	t.mu.Lock()
	if t.entries != nil {
		close(t.closed)
	}
	for _, e := range t.entries {
		t.closing.Go(func() {
			e.session.Drain(ctx)
			e.session.Close()
		})
	}
	t.entries = nil
	t.mu.Unlock()
	t.closing.Wait()
}
