package upstream

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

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

func dialSSE(ctx context.Context, e *endpoint) (Transport, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, endpointWait,
		notMCP("its event stream named no endpoint for messages"))
	defer cancel()
	defer context.AfterFunc(ctx, e.stop)()
	t := &sse{endpoint: e}
	if err := t.open(); err != nil {
		e.Close()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	return t, nil
}

func (t *sse) open() error {
	body, err := t.openEvents(t.ctx, http.Header{})
	if err != nil {
		return err
	}
	context.AfterFunc(t.ctx, func() { body.Close() })
	events := newEventReader(t.inbox.Paced(body), &cursor{})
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
			return errors.New("it wants messages sent to another origin than its own")
		}
	}
	go func() {
		for {
			m, err := events.nextMessage(t.name)
			if err != nil {
				t.inbox.Lost(errors.New("its event stream ended: " + err.Error())) // its code is not the server's
				return
			}
			t.inbox.Deliver(m, nil)
		}
	}()
	return nil
}

func (t *sse) Send(ctx context.Context, out Outgoing) error {
	switch {
	case out.Method == "server/discover":
		return mcp.Errorf(mcp.MethodNotFound, `the "sse" transport predates server/discover`)
	case !out.IsRequest():
		return t.post(ctx, out)
	}
	// Some servers hold the POST open while they run the call and ask their questions.
	go func() {
		if err := t.post(ctx, out); err != nil && ctx.Err() == nil {
			t.inbox.Fail(out.ID, err)
		}
	}()
	return nil
}

func (t *sse) post(ctx context.Context, out Outgoing) error {
	resp, err := t.do(ctx, http.MethodPost, t.messages, versionHeader(out.Version), out.AppendTo(nil))
	if err != nil {
		return err
	}
	return discard(resp)
}

func versionHeader(version string) http.Header {
	header := make(http.Header, 8)
	if version != "" {
		header.Set(spec.HeaderProtocolVersion, version)
	}
	return header
}

// discard consumes a response that should say nothing, so that its connection can be used again.
func discard(resp *http.Response) error {
	if err := checkStatus(resp); err != nil {
		return err
	}
	if resp.ContentLength > 0 {
		_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBytes)
	}
	return resp.Body.Close()
}
