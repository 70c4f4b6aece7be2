package pool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"toolfunnel/gateway/listings"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

const (
	// Prompts and resources get this long after the tools before a start stops waiting for them.
	extrasTimeout = time.Second
	// A burst of list_changed notifications is answered by one listing, this much later.
	relistDelay = 50 * time.Millisecond
	// A list that failed is not tried again for this long, unless changed tools are to be held.
	relistPause = 10 * time.Second
)

// lister keeps a member's store in line with what its process offers.
type lister struct {
	process *process

	mu       sync.Mutex // held while listing again; guards the fields below
	listed   int64      // the connection's ListChanges when it was last listed
	failedAt time.Time
}

// follow lists again in the background whenever the upstream announces a change.
func (l *lister) follow() {
	p := l.process
	paced(p.ctx, p.changes, p.uses, func() { _ = l.catchUp() }) // it logs a failure
}

// paced calls work after each signal. The delay before it doubles until the next
// use, so that an idle upstream that announces without end costs next to nothing.
func paced(ctx context.Context, signals, uses <-chan struct{}, work func()) {
	for delay := relistDelay; ; delay = min(2*delay, maxBackoff) {
		quietSince := time.Now()
		select {
		case <-signals:
		case <-ctx.Done():
			return
		}
		if time.Since(quietSince) > maxBackoff {
			delay = relistDelay
		}
		time.Sleep(relistDelay)
		select {
		case <-time.After(delay - relistDelay):
		case <-uses:
			delay = relistDelay
		case <-ctx.Done():
			return
		}
		select {
		case <-signals: // of the same burst
		default:
		}
		work()
	}
}

// catchUp lists again if the upstream has announced a change since its last
// listing. If that fails the old one stays, and the change stays due.
func (l *lister) catchUp() error {
	p, m := l.process, l.process.member
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listed == p.conn.ListChanges() || !m.Config().HoldChanged && time.Since(l.failedAt) < relistPause {
		return nil
	}
	err := l.list(p.ctx, 0)
	if err == nil || p.conn.Err() != nil || p.ctx.Err() != nil {
		return nil
	}
	l.failedAt = time.Now()
	reason := p.launch.conceal(err).Error()
	slog.Warn("keeping an upstream's last list", "upstream", m.id, "cause", reason)
	return fmt.Errorf("the upstream %q says that its tools have changed, and listing them failed: %s", m.id, reason)
}

// list fetches all that the upstream offers. If the prompts and resources are slow, they follow in the background.
// A limit other than 0 replaces the usual one for the tools.
func (l *lister) list(ctx context.Context, limit time.Duration) error {
	conn := l.process.conn
	changes := conn.ListChanges()
	extras := make(chan func(*listings.Listing), 1)
	go func() { extras <- l.listExtras() }()

	tools, err := l.listOne(ctx, "tools/list", "tools", "name", limit)
	mustHaveTools := conn.Server().Capabilities.Has("tools") || conn.Err() != nil
	if err != nil && mustHaveTools && !mcp.HasCode(err, mcp.MethodNotFound) {
		return err
	}
	setTools := func(listing *listings.Listing) {
		tokens := l.process.member.tokens()
		listing.Server = conn.Server()
		listing.Server.Info = tokens.Hide(listing.Server.Info)
		listing.Server.Instructions = tokens.HideInText(listing.Server.Instructions)
		listing.Tools = tools
	}
	select {
	case setExtras := <-extras:
		l.publish(ctx, setTools, setExtras)
	case <-time.After(extrasTimeout):
		l.publish(ctx, setTools)
		go func() {
			setExtras := <-extras
			if conn.Err() == nil {
				l.publish(l.process.ctx, setExtras)
			}
		}()
	}
	l.listed = changes
	return nil
}

// listExtras takes a list that fails for an empty one: many servers declare more than they have.
func (l *lister) listExtras() (set func(*listings.Listing)) {
	var prompts, resources, templates []rawjson.Object
	var group sync.WaitGroup
	fetch := func(target *[]rawjson.Object, method, field, key string) {
		if capability, _, _ := strings.Cut(method, "/"); l.process.conn.Server().Capabilities.Has(capability) {
			group.Go(func() { *target, _ = l.listOne(l.process.ctx, method, field, key, 0) })
		}
	}
	fetch(&prompts, "prompts/list", "prompts", "name")
	fetch(&resources, "resources/list", "resources", "uri")
	fetch(&templates, "resources/templates/list", "resourceTemplates", "uriTemplate")
	group.Wait()
	return func(listing *listings.Listing) {
		listing.Prompts = prompts
		listing.Resources = resources
		listing.Templates = templates
	}
}

func (l *lister) listOne(
	ctx context.Context, method, field, key string, limit time.Duration,
) ([]rawjson.Object, error) {
	items, err := l.process.conn.List(ctx, method, field, key, limit)
	tokens := l.process.member.tokens() // a list goes into the pins and the cache
	for i, item := range items {
		items[i] = tokens.HideIn(item)
	}
	if errors.Is(err, upstream.ErrCursorLoop) {
		slog.Warn("stopped reading an upstream's list", "upstream", l.process.member.id, "method", method, "cause", err)
		return items, nil
	}
	return items, err
}

func (l *lister) publish(ctx context.Context, edits ...func(*listings.Listing)) {
	m := l.process.member
	first := m.Listing() == nil
	changed := m.store.Update(ctx, capabilityNames(m.presented()), func(listing *listings.Listing) {
		for _, edit := range edits {
			edit(listing)
		}
	})
	if len(changed) > 0 {
		m.pool.options.Events.ListsChanged(changed, first)
	}
}
