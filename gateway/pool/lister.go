package pool

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"toolfunnel/gateway/listings"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/relay"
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

// Bounds of one list, far above any real server's.
const (
	maxListPages = 10000
	maxListBytes = 256 << 20
)

func (p *process) listChanged() {
	p.isStale.Store(true)
	chans.Signal(p.changes)
}

// paced calls work after each signal. The delay before it doubles until the next
// use, so that an idle upstream that announces without end costs next to nothing.
func paced(ctx context.Context, signals, uses <-chan struct{}, work func()) {
	for delay := relistDelay; ; delay = min(2*delay, maxBackoff) {
		quietSince := time.Now()
		if chans.Wait(ctx, signals) != nil {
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
		chans.Poll(signals) // of the same burst
		work()
	}
}

// catchUp lists again if the upstream has announced a change since its last
// listing. If that fails the old one stays, and the change stays due.
func (p *process) catchUp() error {
	m := p.member
	p.listing.Lock()
	defer p.listing.Unlock()
	if !p.isStale.Load() || !m.Config().HoldChanged && time.Since(p.listFailedAt) < relistPause {
		return nil
	}
	err := p.list(p.ctx, p.launch.requestLimit())
	if err == nil || p.conn.Err() != nil || p.ctx.Err() != nil {
		return nil
	}
	p.isStale.Store(true)
	p.listFailedAt = time.Now()
	reason := p.launch.conceal(err).Error()
	slog.Warn("keeping an upstream's last list", "upstream", m.id, "cause", reason)
	return fmt.Errorf("the upstream %q says that its tools have changed, and listing them failed: %s", m.id, reason)
}

// list fetches all that the upstream offers, with limit for each page of tools.
// If the prompts and resources are slow, they follow in the background.
func (p *process) list(ctx context.Context, limit time.Duration) error {
	p.isStale.Store(false)
	server := p.conn.Server()
	var extras listings.Listing
	extrasListed := make(chan struct{})
	go func() {
		extras = p.listExtras()
		close(extrasListed)
	}()

	tools, err := p.listAll(ctx, "tools/list", "name", limit)
	mustHaveTools := server.Capabilities.Has("tools") || p.conn.Err() != nil
	if err != nil && mustHaveTools && !mcp.HasCode(err, mcp.MethodNotFound) {
		return err
	}
	tokens := p.member.tokens()
	server.Info = tokens.Hide(server.Info)
	server.Instructions = tokens.HideInText(server.Instructions)
	setExtras := func(listing *listings.Listing) {
		listing.Prompts = extras.Prompts
		listing.Resources = extras.Resources
		listing.Templates = extras.Templates
	}
	hasExtras := chans.PollFor(extrasListed, extrasTimeout)
	p.publish(ctx, func(listing *listings.Listing) {
		listing.Server = server
		listing.Tools = tools
		if hasExtras {
			setExtras(listing)
		}
	})
	if !hasExtras {
		go func() {
			<-extrasListed
			if p.conn.Err() == nil {
				p.publish(p.ctx, setExtras)
			}
		}()
	}
	return nil
}

// listExtras takes a list that fails for an empty one: many servers declare more than they have.
func (p *process) listExtras() (extras listings.Listing) {
	var group sync.WaitGroup
	fetch := func(target *[]rawjson.Object, method, key string) {
		if capability, _, _ := strings.Cut(method, "/"); p.conn.Server().Capabilities.Has(capability) {
			group.Go(func() { *target, _ = p.listAll(p.ctx, method, key, p.launch.requestLimit()) })
		}
	}
	fetch(&extras.Prompts, "prompts/list", "name")
	fetch(&extras.Resources, "resources/list", "uri")
	fetch(&extras.Templates, "resources/templates/list", "uriTemplate")
	group.Wait()
	return extras
}

// listAll reads every page of a list. Of items with the same key, the first is kept.
// It hides the user's tokens, since a list goes into the pins and the cache.
func (p *process) listAll(ctx context.Context, method, key string, limit time.Duration) ([]rawjson.Object, error) {
	items := []rawjson.Object{}
	seen, cursors := map[string]bool{}, map[string]bool{}
	call := upstream.Call{Method: method, Timeout: limit}
	for size := 0; len(cursors) < maxListPages && size < maxListBytes; {
		page, err := p.conn.Call(ctx, call)
		if err != nil {
			return nil, err
		}
		size += page.Size()
		tokens := p.member.tokens()
		for _, item := range page.Objects(relay.Lists[method]) {
			if name := item.Text(key); name != "" && !seen[name] {
				seen[name] = true
				items = append(items, tokens.HideIn(item))
			}
		}
		cursor := page.Text("nextCursor")
		if cursors[cursor] {
			slog.Warn("stopped reading a list whose pages repeat a cursor", "upstream", p.member.id, "method", method)
		}
		if cursor == "" || cursors[cursor] {
			return items, nil
		}
		cursors[cursor] = true
		call.Params = rawjson.Of("cursor", page.Get("nextCursor"))
	}
	return nil, fmt.Errorf("its %s is longer than the limit of %d pages or %d MiB", method, maxListPages, maxListBytes>>20)
}

func (p *process) publish(ctx context.Context, edit func(*listings.Listing)) {
	m := p.member
	first := m.Listing() == nil
	if changed := m.store.Update(ctx, capabilityNames(m.presented()), edit); len(changed) > 0 {
		m.pool.options.Events.ListsChanged(changed, first)
	}
}
