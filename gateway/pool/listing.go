package pool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"toolfunnel/gateway/pins"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// A cached listing is refreshed in the background once it is this old.
const listingLifetime = 24 * time.Hour

// Listing is what an upstream offers. It is immutable.
type Listing struct {
	Server    mcp.Server       `json:"server"`
	Tools     []rawjson.Object `json:"tools"`
	Prompts   []rawjson.Object `json:"prompts,omitempty"`
	Resources []rawjson.Object `json:"resources,omitempty"`
	Templates []rawjson.Object `json:"templates,omitempty"`
	// Unreviewed is set if some tool awaited review when it was listed. If not, the pins need not be read.
	Unreviewed bool `json:"unreviewed,omitzero"`
}

// record is one file of the cache.
type record struct {
	Listing   *Listing  `json:"listing,omitzero"`
	ListedAt  time.Time `json:"listedAt,omitzero"`
	Failure   string    `json:"failure,omitzero"` // of the last start, which is then not waited for again
	AttemptAt time.Time `json:"attemptAt,omitzero"`
}

func (m *Member) cachePath() string {
	return m.pool.home.Path("cache/upstreams/" + m.cacheKey + ".json")
}

// loadLocked reads the cache once. A missing or damaged file is an empty one.
func (m *Member) loadLocked() {
	if m.loaded {
		return
	}
	m.loaded = true
	var cached record
	if data, err := os.ReadFile(m.cachePath()); err == nil && rawjson.Unmarshal(data, &cached) == nil {
		m.record = cached
	}
}

// save is best effort: without a cache, upstreams are only started sooner.
func (m *Member) save() {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	current := m.record
	m.mu.Unlock()
	_ = jsonfile.WriteAtomic(m.cachePath(), rawjson.Marshal(current))
}

// Listing returns the latest known listing, or nil, and those of its tools that await review.
func (m *Member) Listing() (*Listing, map[string]pins.Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loadLocked()
	m.reviewLocked()
	return m.record.Listing, m.reviews
}

// reviewLocked follows the pins while anything awaits review, since it may be accepted anywhere.
func (m *Member) reviewLocked() {
	listing := m.record.Listing
	if listing == nil || !listing.Unreviewed {
		m.reviews = nil
		return
	}
	m.pool.watchesPins.Store(true)
	stamp := m.pinsStamp()
	if m.reviewed == listing && (stamp == m.reviewedAt || len(m.reviews) == 0) {
		return
	}
	again := m.reviewed == listing
	m.reviews = pins.Compare(m.pool.home, m.id, listing.Tools)
	m.reviewed = listing
	m.reviewedAt = stamp
	if again {
		m.pool.accepted.Store(true)
		m.pool.generation.Add(1)
	}
}

// Prompts and resources get this long after the tools before a start stops waiting for them.
const extrasPatience = time.Second

// list fetches all that the upstream offers. If the extras are slow, they follow in the background.
func (m *Member) list(ctx context.Context, conn *upstream.Conn) error {
	changes := conn.ListChanges()
	listing := Listing{Server: conn.Server()}
	var extras Listing
	extrasDone := make(chan struct{})
	go func() {
		extras = m.listExtras(conn)
		close(extrasDone)
	}()
	var err error
	listing.Tools, err = m.listOne(ctx, conn, "tools/list", "tools", "name")
	if err != nil && (listing.Server.Capabilities.Has("tools") || conn.Err() != nil) && !mcp.HasCode(err,
		mcp.MethodNotFound) {
		return err
	}
	if err := pins.Observe(ctx, m.pool.home, m.id, m.pool.capabilityNames, listing.Tools); err != nil && ctx.Err() == nil {
		slog.Warn("could not record an upstream's pins", "upstream", m.id, "cause", err)
	}
	listing.Unreviewed = len(pins.Compare(m.pool.home, m.id, listing.Tools)) > 0

	select {
	case <-extrasDone:
		m.publish(func(*Listing) Listing { return listing.with(extras) })
	case <-time.After(extrasPatience):
		m.publish(func(old *Listing) Listing { return listing.with(*old) })
		go func() {
			<-extrasDone
			if conn.Err() == nil {
				m.publish(func(old *Listing) Listing { return old.with(extras) })
			}
		}()
	}
	m.listed.Store(changes)
	return nil
}

func (l Listing) with(extras Listing) Listing {
	l.Prompts = extras.Prompts
	l.Resources = extras.Resources
	l.Templates = extras.Templates
	return l
}

// listExtras takes a list that fails for an empty one: many servers declare more than they have.
func (m *Member) listExtras(conn *upstream.Conn) (extras Listing) {
	var group sync.WaitGroup
	fetch := func(target *[]rawjson.Object, method, field, key string) {
		if capability, _, _ := strings.Cut(method, "/"); conn.Server().Capabilities.Has(capability) {
			group.Go(func() { *target, _ = m.listOne(m.ctx, conn, method, field, key) })
		}
	}
	fetch(&extras.Prompts, "prompts/list", "prompts", "name")
	fetch(&extras.Resources, "resources/list", "resources", "uri")
	fetch(&extras.Templates, "resources/templates/list", "resourceTemplates", "uriTemplate")
	group.Wait()
	return extras
}

func (m *Member) listOne(
	ctx context.Context, conn *upstream.Conn, method, field, key string,
) ([]rawjson.Object, error) {
	items, err := conn.List(ctx, method, field, key)
	if errors.Is(err, upstream.ErrCursorLoop) {
		slog.Warn("stopped reading an upstream's list", "upstream", m.id, "method", method, "cause", err)
		return items, nil
	}
	return items, err
}

func (m *Member) publish(next func(old *Listing) Listing) {
	m.mu.Lock()
	previous := m.record.Listing
	old := previous
	if old == nil {
		old = new(Listing)
	}
	listing := next(old)
	changed := differences(old, &listing)
	m.record = record{Listing: previous, ListedAt: time.Now()}
	if previous == nil || len(changed) > 0 || old.Unreviewed != listing.Unreviewed || !same(old.Server, listing.Server) {
		m.record.Listing = &listing
		m.pool.generation.Add(1)
	}
	m.mu.Unlock()
	m.save()
	if len(changed) > 0 {
		m.pool.events.ListsChanged(m.id, changed, previous == nil)
	}
}

// differences names the capabilities whose lists differ.
func differences(a, b *Listing) (changed []string) {
	if !same(a.Tools, b.Tools) {
		changed = append(changed, "tools")
	}
	if !same(a.Prompts, b.Prompts) {
		changed = append(changed, "prompts")
	}
	if !same(a.Resources, b.Resources) || !same(a.Templates, b.Templates) {
		changed = append(changed, "resources")
	}
	return changed
}

func same(a, b any) bool { return string(rawjson.Marshal(a)) == string(rawjson.Marshal(b)) }

// A list that failed is not tried again for this long, unless changed tools are to be held.
const relistPause = 10 * time.Second

// catchUp lists again if the upstream has announced a change since its last
// listing. If that fails the old one stays, and the change stays due.
func (m *Member) catchUp(conn *upstream.Conn) error {
	if m.listed.Load() == conn.ListChanges() {
		return nil
	}
	m.listing.Lock()
	defer m.listing.Unlock()
	if m.listed.Load() == conn.ListChanges() || !m.Config().HoldChanged && time.Since(m.relistFailedAt) < relistPause {
		return nil
	}
	err := m.list(m.ctx, conn)
	if err == nil || conn.Err() != nil {
		return nil
	}
	m.relistFailedAt = time.Now()
	err = errors.New(m.conceal(err).Error())
	slog.Warn("keeping an upstream's last list", "upstream", m.id, "cause", err)
	return fmt.Errorf("the upstream %q says that its tools have changed, and listing them failed: %w", m.id, err)
}
