package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/clientrun"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/metatools"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/quirks"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/server"
)

// Options describe the clients of one way in.
type Options struct {
	catalog.Request
	Transport string // "stdio", "http", "cli" or "app"
	Subject   string // whom the client's token names, if it has one
	NotAdmin  bool   // the token does not let it manage the gateway
}

// Session is the gateway as one client has it. It implements server.Handler.
type Session struct {
	gateway *Gateway
	options Options
	peer    *server.Session // nil for a client within this process
	inPlace *InPlace        // set if it stands in for one of the client's own servers
	run     *clientrun.Run  // nil if it is a session by itself
	id      string
	since   time.Time
	binding atomic.Pointer[binding]
	info    atomic.Pointer[rawjson.Value]

	// greeting gives the context of the SessionStart hooks, which the first request sets off.
	greeting    func() string
	endGreeting context.CancelFunc
	isPastProbe atomic.Bool
	announcer   announcer

	mu      sync.Mutex // guards the fields below, and orders changes of binding
	scope   *catalog.Scope
	catalog *catalog.Catalog // nil until it is needed
	closed  bool
}

// binding is what depends on who the client is.
type binding struct {
	client mcp.Client
	hooks  hooks.Session
	pool   *pool.Pool
	tools  *metatools.Server
}

// Handler returns what package server needs to serve clients with the given options.
func (g *Gateway) Handler(options Options) func(*server.Session) server.Handler {
	return func(peer *server.Session) server.Handler { return g.newSession(options, peer) }
}

func (g *Gateway) newSession(options Options, peer *server.Session) *Session {
	options.ProjectDir = cmp.Or(options.ProjectDir, ProjectDir())
	s := &Session{
		gateway: g, options: options, peer: peer, since: time.Now(), id: "toolfunnel-" + strings.ToLower(rand.Text()[:12]),
		announcer: announcer{listed: map[string]bool{}},
	}
	s.joinRun()
	g.join(s)
	return s
}

// bind ties the session to its client at the first request. A handshake after
// that, as when a client probes in one era and settles on the other, ties it anew.
func (s *Session) bind(client mcp.Client, handshake bool) {
	outdated := func(b *binding) bool {
		return b == nil || (handshake || b.client.Capabilities == nil) &&
			(b.client.Modern() != client.Modern() || string(b.client.Capabilities) != string(client.Capabilities))
	}
	if !outdated(s.binding.Load()) {
		return
	}
	s.mu.Lock()
	old := s.binding.Load()
	if !outdated(old) {
		s.mu.Unlock()
		return
	}
	client.Info = client.Info.Clone()
	client.Capabilities = client.Capabilities.Clone() // let the request's buffer go
	b := &binding{client: client, hooks: hooks.Session{
		ID: s.id, Client: client.Name(), ProjectDir: s.options.ProjectDir, Profile: s.options.Profile,
		Subject: s.options.Subject, InPlace: s.options.InPlace != nil,
		ClientID: cmp.Or(s.options.ClientID, quirks.ByName(client.Name()).ID),
	}}
	if s.run != nil {
		b.hooks.ID = s.run.Conversation("").ID
	}
	options := pool.Options{
		Client: client, ClientID: b.hooks.ClientID, ProjectDir: s.options.ProjectDir, Events: events{s},
		ForPerson: s.options.Everything,
	}
	if s.peer != nil {
		options.Shared = s.peer.Shared()
		options.Congested = s.peer.Congested
		if !client.Modern() {
			options.Ask = s.peer.Ask
		}
	}
	var roots func() []string
	if s.inPlace != nil {
		options.Relay = s.inPlace.relay
		roots = s.inPlace.relay.Roots
	}
	b.pool = pool.New(s.gateway.Home, options)
	b.tools = &metatools.Server{Survey: s.survey, Gate: &gate.Gate{
		Home: s.gateway.Home, Tools: gateTools{s}, Session: b.hooks, Shared: options.Shared,
		App: s.gateway.Approver, Emit: s.gateway.Report, NotAdmin: s.options.NotAdmin, Waiting: &s.gateway.waiting,
		History: &s.gateway.history, Except: ops.Ops{Home: s.gateway.Home, Via: ops.ViaUI}.Except,
		ClientRun: s.run, Roots: roots,
	}}
	s.scope = nil
	if old == nil && s.peer != nil {
		s.startGreeting(b)
	}
	s.binding.Store(b)
	snapshot := s.scopeLocked(time.Now()).Snapshot
	s.mu.Unlock()

	if old != nil {
		old.pool.Close()
	}
	if s.peer != nil {
		audit.Write(snapshot, "client", "event", "connect", "client", b.hooks.Client, "protocolVersion", client.Version)
	}
	s.gateway.changed()
}

// scopeLocked takes a snapshot and brings the pool in line with it. The session must be bound.
func (s *Session) scopeLocked(asOf time.Time) *catalog.Scope {
	snapshot := s.gateway.Home.SnapshotAsOf(asOf)
	if s.scope != nil && s.scope.Snapshot == snapshot {
		return s.scope
	}
	previous := s.scope
	request := s.options.Request
	request.Client = s.binding.Load().hooks.Client
	s.scope = catalog.NewScope(snapshot, request)
	s.catalog = nil
	if !s.closed {
		s.binding.Load().pool.Sync(s.scope.Upstreams, snapshot.Settings.ClientInfo(), s.scope.Wrapped)
	}
	if s.scope.Wrapped == "" || s.info.Load() == nil {
		s.info.Store(new(snapshot.Settings.ServerInfo()))
	}
	if previous != nil {
		s.announceChange(previous, s.scope)
	}
	return s.scope
}

func (s *Session) currentScope() *catalog.Scope {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scopeLocked(time.Now())
}

// Catalog is the client's tools as they are now. It starts no upstream.
func (s *Session) Catalog() *catalog.Catalog { return s.catalogAsOf(time.Now()) }

func (s *Session) catalogAsOf(moment time.Time) *catalog.Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	scope, upstreams := s.scopeLocked(moment), s.binding.Load().pool
	upstreams.Refresh()
	if s.catalog == nil || !s.catalog.IsCurrent() {
		s.catalog = catalog.Build(scope, upstreams.Members())
	}
	return s.catalog
}

// gateTools is the session as its gate sees it.
type gateTools struct{ *Session }

func (t gateTools) Survey(ctx context.Context, members []*pool.Member) {
	t.binding.Load().pool.Survey(ctx, members)
}

func refusesLegacy(snapshot *home.Snapshot) bool {
	return !snapshot.Settings.ServeLegacy && snapshot.Unread(home.SettingsFile) == nil
}

// Survey is Catalog after the upstreams that have never been listed have had their time to start.
func (s *Session) Survey(ctx context.Context) *catalog.Catalog {
	return s.survey(ctx, func(c *catalog.Catalog) []*pool.Member { return c.Members })
}

func (s *Session) survey(ctx context.Context, needed func(*catalog.Catalog) []*pool.Member) *catalog.Catalog {
	c := s.Catalog()
	members := needed(c)
	if c.Refusal() != nil || len(members) == 0 {
		return c
	}
	s.binding.Load().pool.Survey(ctx, members)
	return s.Catalog()
}

// follow runs on the gateway's clock.
func (s *Session) follow(snapshot *home.Snapshot) {
	b := s.binding.Load()
	s.mu.Lock()
	if s.scope.Snapshot != snapshot {
		s.scopeLocked(time.Now())
	}
	isListed := s.catalog != nil
	s.mu.Unlock()
	if isListed {
		b.pool.Refresh() // announces a review that has been accepted
	}
	b.pool.StopIdle(snapshot.Settings.IdleStopSeconds)
}

// Close stops the client's upstreams and fires SessionEnd.
func (s *Session) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	defer s.gateway.leave(s)
	b := s.binding.Load()
	if b == nil {
		return
	}
	var group sync.WaitGroup
	group.Go(b.pool.Close)
	if s.peer != nil {
		s.farewell(b)
	}
	group.Wait()
}
