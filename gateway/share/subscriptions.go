package share

import (
	"context"
	"maps"
	"strings"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp/upstream"
)

const (
	subscribe       = "resources/subscribe"
	unsubscribe     = "resources/unsubscribe"
	resourceUpdated = "notifications/resources/updated"
)

// followsLocked reports whether the session subscribes to a resource, or to one that it is part of.
func (s *session) followsLocked(uri string) bool {
	for followed := range s.uris {
		if uri == followed || strings.HasPrefix(uri, strings.TrimSuffix(followed, "/")+"/") {
			return true
		}
	}
	return false
}

// follow reports whether the session followed the resource before.
func (s *session) follow(uri string, on bool) (before bool) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	before = s.uris[uri]
	delete(s.uris, uri)
	if on {
		s.uris[uri] = true
	}
	return before
}

func (in *instance) subscribe(ctx context.Context, s *session, call upstream.Call) (rawjson.Object, error) {
	in.subscribing.Lock()
	defer in.subscribing.Unlock()
	uri := call.Params.Text("uri")
	before := s.follow(uri, true) // the first update may come before the answer
	if in.subscribed[uri] {
		return nil, nil
	}
	result, err := in.conn.Call(ctx, call)
	if err != nil {
		s.follow(uri, before)
		return nil, err
	}
	in.subscribed[uri] = true
	return result, nil
}

// syncSubscriptions has the server report on just those resources that one of its clients follows.
func (in *instance) syncSubscriptions() {
	if chans.Wait(in.ctx, in.started) != nil || in.startErr != nil {
		return
	}
	in.subscribing.Lock()
	defer in.subscribing.Unlock()
	wanted := map[string]bool{}
	in.host.mu.Lock()
	for _, s := range in.sessions {
		maps.Copy(wanted, s.uris)
	}
	in.host.mu.Unlock()

	tell := func(method string, these, except map[string]bool) {
		for uri := range these {
			if !except[uri] { // one that fails is gone from the server
				limit := in.starter.Target.RequestTimeout
				_, _ = in.conn.Call(in.ctx, upstream.Call{Method: method, Params: rawjson.Of("uri", uri), Timeout: limit})
			}
		}
	}
	tell(unsubscribe, in.subscribed, wanted)
	tell(subscribe, wanted, in.subscribed)
	in.subscribed = wanted
}
