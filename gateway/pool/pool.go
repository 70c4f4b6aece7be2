// Package pool supervises the upstreams of one client: it starts them on first use, and stops them.
package pool

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/share"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/relay"
)

// Events is how a pool reports to its client. The functions must not block.
type Events interface {
	// ListsChanged names the capabilities whose lists are new. First is set if none was known before.
	ListsChanged(capabilities []string, first bool)
	// Notified passes on any other notification that belongs to no call.
	Notified(upstream, method string, params rawjson.Object)
	// StateChanged says that some member's Status has changed.
	StateChanged()
}

// Options describe the client of a pool.
type Options struct {
	Client     mcp.Client
	ClientID   string // as `toolfunnel clients` knows it, if it does
	ProjectDir string
	ForPerson  bool        // the client is the app or the command line
	Shared     bool        // as in upstream.Config
	Events     Events      // may be nil
	Congested  func() bool // as in upstream.Config
	// Ask puts a question that belongs to no call to the client. It may be nil.
	Ask mcp.AskFunc
	// Relay, if set, is the line to the one upstream, which then talks to the client itself.
	Relay *relay.Relay
}

// Pool is the upstreams of one client.
type Pool struct {
	home    *home.Home
	options Options
	relayed rawjson.Value // those of the client's capabilities that we can bridge

	ctx      context.Context
	cancel   context.CancelFunc
	work     sync.WaitGroup
	renewing atomic.Bool
	members  atomic.Pointer[[]*Member]
}

// New returns an empty pool. The caller must Close it.
func New(h *home.Home, options Options) *Pool {
	if options.Events == nil {
		options.Events = noEvents{}
	}
	declared := rawjson.Members(options.Client.Capabilities)
	relayed := declared.Only("elicitation", "roots", "sampling").With("extensions", mcp.Apps(declared))
	p := &Pool{home: h, options: options, relayed: relayed.Value()}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.members.Store(new([]*Member))
	return p
}

// capabilityNames are sorted, for pins and cache keys.
func capabilityNames(capabilities rawjson.Value) (names []string) {
	for _, capability := range rawjson.Members(capabilities) {
		names = append(names, capability.Name)
		for _, feature := range rawjson.Members(capability.Value).Only("url", "tools", mcp.AppsExtension) {
			names = append(names, capability.Name+"."+feature.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Client is the one that the member serves.
func (m *Member) Client() mcp.Client { return m.pool.options.Client }

// presented are the capabilities that the member's listing depends on.
func (m *Member) presented() rawjson.Value {
	if m.Config().Share {
		return m.client.Capabilities
	}
	return m.pool.relayed
}

// Members are in the order that Sync was given.
func (p *Pool) Members() []*Member { return *p.members.Load() }

// Find returns the member of an upstream among members, or nil.
func Find(members []*Member, id string) *Member {
	for _, m := range members {
		if m.id == id {
			return m
		}
	}
	return nil
}

// Sync makes the members those of upstreams, presented with identity as their
// client. The wrapped one, if any, is shown the real client unless it is shared. A member whose
// launch is unchanged keeps its process. Calls of Sync must not overlap.
func (p *Pool) Sync(upstreams []*home.Upstream, identity rawjson.Value, wrapped string) {
	old := map[string]*Member{}
	for _, m := range p.Members() {
		old[m.id] = m
	}
	members := make([]*Member, 0, len(upstreams))
	for _, u := range upstreams {
		client := mcp.Client{Info: identity, Capabilities: p.relayed}
		switch own := p.options.Client; {
		case u.Share:
			client.Capabilities = rawjson.Value(share.Capabilities)
		case u.ID == wrapped && own.Info.Kind() == '{' && own.Capabilities.Kind() == '{':
			client = own
		}
		m := old[u.ID]
		if m != nil && m.serves(u, client) {
			delete(old, u.ID)
		} else {
			m = p.newMember(u, client)
		}
		m.config.Store(u)
		members = append(members, m)
	}
	p.members.Store(&members)
	for _, m := range old {
		m.retire()
	}
}

func (p *Pool) newMember(u *home.Upstream, client mcp.Client) *Member {
	m := &Member{pool: p, id: u.ID, cacheKey: p.cacheKey(u), client: client}
	m.store = listings.Open(p.home, u.ID, m.cacheKey, commandKey(u))
	m.ctx, m.cancel = context.WithCancel(p.ctx)
	m.state.subscriptions = map[string]bool{}
	return m
}

// serves reports whether the member's process is the one that u would launch for client.
func (m *Member) serves(u *home.Upstream, client mcp.Client) bool {
	return string(m.client.Info) == string(client.Info) && m.Config().SecretRevisions == u.SecretRevisions &&
		(m.Config() == u || u.Problem == nil && m.cacheKey == m.pool.cacheKey(u))
}

// Refresh brings the members' listings in line with the disk: the cache the
// first time, and later the reviews that have been accepted.
func (p *Pool) Refresh() {
	for _, m := range p.Members() {
		if m.Config().IsInPlace() && m.Listing() == nil {
			m.Adopt()
		}
		if changed := m.store.Refresh(); len(changed) > 0 {
			p.options.Events.ListsChanged(changed, false)
		}
	}
}

// StopIdle stops the members that have gone unused for their idle limit, which is seconds unless they set their own.
func (p *Pool) StopIdle(seconds float64) {
	for _, m := range p.Members() {
		m.stopIfIdle(seconds)
	}
}

// Close stops every upstream and waits until their processes are gone.
func (p *Pool) Close() {
	for _, m := range p.Members() {
		m.mu.Lock()
		m.state.retired = true
		m.mu.Unlock()
	}
	p.cancel()
	p.work.Wait()
}

// Probe starts one upstream, lists what it offers and stops it again.
func Probe(
	ctx context.Context, h *home.Home, u *home.Upstream, identity rawjson.Value, projectDir string,
) (*listings.Listing, error) {
	p := New(h, Options{ForPerson: true, ProjectDir: projectDir})
	defer p.Close()
	p.Sync([]*home.Upstream{u}, identity, "")
	m := p.Members()[0]
	if err := m.Ready(ctx); err != nil {
		return nil, err
	}
	return m.Listing(), nil
}

type noEvents struct{}

func (noEvents) ListsChanged([]string, bool)             {}
func (noEvents) Notified(string, string, rawjson.Object) {}
func (noEvents) StateChanged()                           {}
