package upstream

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"toolfunnel/internal/oauthmeta"
	"toolfunnel/mcp"
)

// endpointWait is how long a stream may take to say where messages go.
const endpointWait = 8 * time.Second

// sse is the HTTP+SSE transport of 2024-11-05: one stream brings everything
// that the server says, and the connection ends with it.
type sse struct {
	*endpoint
	messages *url.URL // where ours go
}

func (t *sse) dial(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, endpointWait,
		notMCP("its event stream named no endpoint for messages"))
	defer cancel()
	defer context.AfterFunc(ctx, t.stop)()
	if err := t.open(); err != nil {
		t.Close()
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (t *sse) open() error {
	body, err := t.openEvents(t.ctx, http.Header{})
	if err != nil {
		return err
	}
	context.AfterFunc(t.ctx, func() { body.Close() })
	events := t.events(body, &cursor{})
	for t.messages == nil {
		kind, data, err := events.next()
		if err != nil {
			return notMCP("its event stream ended before naming an endpoint (%v)", err)
		}
		if kind != "endpoint" {
			continue
		}
		// Our headers and token are for the configured origin alone.
		t.messages, err = t.address.Parse(string(data))
		if err != nil || !oauthmeta.SameOrigin(t.messages, t.address) {
			return errors.New("it asks for our messages at another origin, which must not get its headers or its token")
		}
	}
	go func() {
		_, err := t.relay(events, nil)
		t.conn.end(errors.New("its event stream ended: " + err.Error())) // its code is not the server's
	}()
	return nil
}

func (t *sse) send(ctx context.Context, out outgoing) error {
	switch {
	case out.Method == "server/discover":
		return mcp.Errorf(mcp.MethodNotFound, `the "sse" transport predates server/discover`)
	case !out.IsRequest():
		return t.tell(ctx, t.messages, out, "")
	}
	// Some servers hold the POST open while they run the call and ask their questions.
	go func() {
		if err := t.tell(ctx, t.messages, out, ""); err != nil && ctx.Err() == nil {
			t.conn.fail(out.ID, err)
		}
	}()
	return nil
}
