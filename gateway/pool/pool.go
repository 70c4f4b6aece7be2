// Package pool supervises the upstreams of one client: it starts them on first
// use, remembers what they offer so that a launch starts nothing, and stops them.
package pool

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Events is how a pool reports to its client. The functions run on the pool's goroutines.
type Events interface {
	// ListsChanged names the capabilities whose lists are new. First is set if none was known before.
	ListsChanged(upstream string, capabilities []string, first bool)
	// Notified passes on any other notification that belongs to no call.
	Notified(upstream, method string, params rawjson.Object)
	// StateChanged says that some member's Status has changed.
	StateChanged()
}

// Options describe the client of a pool.
type Options struct {
	Client     mcp.Client
	ProjectDir string
	Shared     bool        // as in upstream.Config
	Events     Events      // may be nil
	Congested  func() bool // as in upstream.Config
	// Ask puts a question that belongs to no call to the client. It may be nil.
	Ask func(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error)
}

// Pool is the upstreams of one client.
type Pool struct {
	home            *home.Home
	client          mcp.Client
	relayed         rawjson.Value // those of the client's capabilities that we can bridge
	capabilityNames []string
	shape           string // the capabilities, for cache keys
	projectDir      string
	shared          bool
	congested       func() bool
	events          Events
	ask             func(context.Context, string, rawjson.Object) (rawjson.Object, error)

	ctx         context.Context
	cancel      context.CancelFunc
	work        sync.WaitGroup
	generation  atomic.Int64
	watchesPins atomic.Bool
	accepted    atomic.Bool
	refreshing  atomic.Bool
	members     atomic.Pointer[[]*Member]
}

// New returns an empty pool. The caller must Close it.
func New(h *home.Home, options Options) *Pool {
	p := &Pool{home: h, client: options.Client, projectDir: options.ProjectDir, shared: options.Shared,
		events: options.Events, ask: options.Ask, congested: options.Congested}
	if p.events == nil {
		p.events = noEvents{}
	}
	relayed := rawjson.Members(options.Client.Capabilities).Only("elicitation", "roots", "sampling")
	for _, capability := range relayed {
		p.capabilityNames = append(p.capabilityNames, capability.Name)
		for _, feature := range rawjson.Members(capability.Value).Only("url", "tools") {
			p.capabilityNames = append(p.capabilityNames, capability.Name+"."+feature.Name)
		}
	}
	slices.Sort(p.capabilityNames)
	p.relayed = relayed.Value()
	p.shape = strings.Join(p.capabilityNames, ",")
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.members.Store(new([]*Member))
	return p
}

// Members are in the order that Sync was given.
func (p *Pool) Members() []*Member { return *p.members.Load() }

// Sync makes the members those of upstreams, presented with identity as their
// client. The wrapped one, if any, is shown the real client. A member whose
// launch is unchanged keeps its process. Calls of Sync must not overlap.
func (p *Pool) Sync(upstreams []*home.Upstream, identity rawjson.Value, wrapped string) {
	old := map[string]*Member{}
	for _, m := range p.Members() {
		old[m.id] = m
	}
	members := make([]*Member, 0, len(upstreams))
	for _, u := range upstreams {
		client := mcp.Client{Info: identity, Capabilities: p.relayed}
		if u.ID == wrapped && p.client.Info.Kind() == '{' && p.client.Capabilities.Kind() == '{' {
			client = p.client
		}
		m := old[u.ID]
		if m != nil && string(m.client.Info) == string(client.Info) && (m.Config() == u || m.cacheKey == p.cacheKey(u)) {
			delete(old, u.ID)
		} else {
			m = &Member{pool: p, id: u.ID, cacheKey: p.cacheKey(u), client: client, watched: map[string]bool{}}
			m.ctx, m.cancel = context.WithCancel(p.ctx)
		}
		m.config.Store(u)
		members = append(members, m)
	}
	p.members.Store(&members)
	for _, m := range old {
		m.retire()
	}
}

// Generation changes whenever some member's Listing does.
func (p *Pool) Generation() int64 {
	if p.watchesPins.Load() {
		for _, m := range p.Members() {
			m.Listing()
		}
	}
	return p.generation.Load()
}

// ReviewsChanged reports whether a review has been accepted since it was last asked.
func (p *Pool) ReviewsChanged() bool {
	p.Generation()
	return p.accepted.Swap(false)
}

// An upstream that was started only to be listed stops again after this long.
const unwantedLifetime = 20 * time.Second

// StopIdle stops the members that have gone unused for their idle limit, which is seconds unless they set their own.
func (p *Pool) StopIdle(seconds float64) {
	for _, m := range p.Members() {
		limit := seconds
		if own := m.Config().IdleStopSeconds; own != nil {
			limit = *own
		}
		m.mu.Lock()
		idle := time.Since(m.lastUsed)
		if m.conn != nil && m.calls == 0 && len(m.watched) == 0 &&
			(limit > 0 && idle.Seconds() > limit || !m.wanted && idle > unwantedLifetime) {
			m.stopLocked("idle")
		}
		m.mu.Unlock()
	}
}

// Close stops every upstream and waits until their processes are gone.
func (p *Pool) Close() {
	for _, m := range p.Members() {
		m.mu.Lock()
		m.retired = true
		m.mu.Unlock()
	}
	p.cancel()
	p.work.Wait()
}

// Probe starts one upstream, lists what it offers and stops it again.
func Probe(
	ctx context.Context, h *home.Home, u *home.Upstream, identity rawjson.Value, projectDir string,
) (*Listing, error) {
	p := New(h, Options{ProjectDir: projectDir})
	defer p.Close()
	p.Sync([]*home.Upstream{u}, identity, "")
	m := p.Members()[0]
	if err := m.Ready(ctx); err != nil {
		return nil, err
	}
	listing, _ := m.Listing()
	return listing, nil
}

type noEvents struct{}

func (noEvents) ListsChanged(string, []string, bool)     {}
func (noEvents) Notified(string, string, rawjson.Object) {}
func (noEvents) StateChanged()                           {}
