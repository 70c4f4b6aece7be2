package server

import (
	"context"
	"slices"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// listener is one open subscriptions/listen request.
type listener struct {
	req     *Request
	id      rawjson.Value
	methods []string
	uris    []string
	ready   chan struct{} // closed once the acknowledgement is out
}

func (l *listener) wants(method string, params rawjson.Object) bool {
	if method == "notifications/resources/updated" {
		return slices.Contains(l.uris, params.Text("uri"))
	}
	return slices.Contains(l.methods, method)
}

func (l *listener) tagged(object rawjson.Object) rawjson.Object {
	return mcp.WithMeta(object, object.Object("_meta").With(spec.MetaKeySubscriptionID, l.id))
}

func (l *listener) send(method string, params rawjson.Object) {
	<-l.ready
	l.req.Notify(method, l.tagged(params))
}

// listen holds the request open. To the handler its resources look like legacy subscriptions.
func (s *Session) listen(req *Request) (rawjson.Object, error) {
	filter := req.Params.Object("notifications")
	if filter == nil {
		return nil, mcp.Errorf(mcp.InvalidParams, "subscriptions/listen needs a notifications object")
	}
	if _, err := s.handler.Describe(req.ctx, req); err != nil {
		return nil, err
	}
	l := &listener{req: req, ready: make(chan struct{})}
	granted := rawjson.Object{}
	for _, change := range mcp.ListChanges {
		if filter.IsTrue(change.Filter) {
			l.methods = append(l.methods, change.Method)
			granted = granted.With(change.Filter, rawjson.True)
		}
	}
	for _, item := range rawjson.Items(filter.Get("resourceSubscriptions")) {
		uri := rawjson.Text(item)
		if s.watch(req.ctx, req, uri, "resources/subscribe", +1) == nil {
			l.uris = append(l.uris, uri)
		}
		defer func() { _ = s.watch(s.ctx, req, uri, "resources/unsubscribe", -1) }() // nobody is left to tell
	}
	if l.uris != nil {
		granted = granted.With("resourceSubscriptions", rawjson.Marshal(l.uris))
	}

	s.mu.Lock()
	l.id = req.current.id
	s.listeners[l] = struct{}{}
	s.mu.Unlock()
	req.Notify("notifications/subscriptions/acknowledged", l.tagged(rawjson.Of("notifications", granted)))
	close(l.ready)

	select {
	case <-req.ctx.Done():
	case <-s.present.Done():
	}
	s.mu.Lock()
	delete(s.listeners, l)
	s.mu.Unlock()
	return l.tagged(nil), nil
}

// watch counts a listener in or out of a resource. Only the last one to leave unsubscribes.
func (s *Session) watch(ctx context.Context, listen *Request, uri, method string, change int) error {
	s.mu.Lock()
	s.watched[uri] += change
	remaining := s.watched[uri]
	if remaining == 0 {
		delete(s.watched, uri)
	}
	s.mu.Unlock()
	if change < 0 && remaining > 0 {
		return nil
	}
	params := rawjson.Of("uri", uri)
	_, err := s.handler.Handle(ctx, &Request{Method: method, Params: params, session: s, client: listen.client})
	return err
}
