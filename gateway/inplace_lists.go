package gateway

import (
	"context"
	"sync"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp/relay"
	"toolfunnel/mcp/server"
)

// renewalDelay keeps the renewal of a day-old list out of the client's own start.
const renewalDelay = 2 * time.Second

// list answers with the server's own page, less what the user has switched off, and in its pinned wording.
func (w *InPlace) list(
	ctx context.Context, m *pool.Member, e *relay.Exchange, req *server.Request,
) (page rawjson.Object, err error) {
	if e.IsRecalled() {
		page, err = e.Recall()
		w.renewal.Do(func() { time.AfterFunc(renewalDelay, w.renew) })
	} else {
		err = w.Start(ctx)
		if err == nil {
			page, err = m.Call(ctx, forwarded(req, req.Params))
		}
	}
	field := relay.Lists[req.Method]
	switch {
	case err != nil || !page.Has(field):
		return page, err
	case field != "tools":
		return page.With(field, m.Store().Guard(field, page.Get(field))), nil
	}
	c := w.Catalog()
	w.edits.note(c)
	return page.With(field, c.ShowPage(w.gateway.Home.KnownSecrets(c.Snapshot).Hide(page.Get(field)))), nil
}

func (w *InPlace) renew() {
	if c := w.Catalog(); c.Refusal() == nil {
		w.binding.Load().pool.Survey(context.Background(), c.Members)
	}
}

// shownEdits is what the policy had made of the server's tools when the client last listed them.
type shownEdits struct {
	mu  sync.Mutex
	key string // empty until then
}

func (s *shownEdits) note(c *catalog.Catalog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = home.Key(c.Edits())
}

// haveChanged reports a change once.
func (s *shownEdits) haveChanged(current func() *catalog.Catalog) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == "" {
		return false
	}
	before := s.key
	s.key = home.Key(current().Edits())
	return s.key != before
}

// announceEdits tells the client of a change that is the policy's. The server announces its own.
func (w *InPlace) announceEdits() {
	if w.edits.haveChanged(w.Catalog) {
		w.relay.Announce("tools")
	}
}
