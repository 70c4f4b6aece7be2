package server

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// maxBodyBytes limits one POST.
const maxBodyBytes = 32 << 20

// Peer is who sent an HTTP request, as its credentials say.
type Peer struct {
	// Owner, which must be comparable, owns the sessions that the request starts. Nobody else can use them.
	Owner any
	// NewHandler is for a session that the request starts.
	NewHandler func(*Session) Handler
	// StillAllowed, if set, is asked as long as a subscription's stream stays open.
	StillAllowed func() bool
}

// ToolSchemas is what a Handler also is if its tools may want arguments mirrored in headers.
type ToolSchemas interface {
	// InputSchema returns nil for a name that the client cannot call.
	InputSchema(ctx context.Context, req *Request, tool string) rawjson.Value
}

// HTTP serves both eras of Streamable HTTP on one endpoint. A handshake starts
// a session of its own. Requests that come without one share a session with
// those of the same owner and kind of client.
type HTTP struct {
	headerRejected func(method string)
	streams        atomic.Int32 // that wait for notifications
	closing        sync.WaitGroup

	mu      sync.Mutex            // guards entries, and the state of each
	entries map[sessionKey]*entry // nil once it is closed
}

// NewHTTP returns an endpoint, which the caller must Close.
// HeaderRejected hears of each modern request whose headers contradict its body.
func NewHTTP(headerRejected func(method string)) *HTTP {
	return &HTTP{headerRejected: headerRejected, entries: map[sessionKey]*entry{}}
}

// refusal is an answer that no session had a part in.
type refusal struct {
	status int
	err    *mcp.Error
}

func refuse(status, code int, format string, args ...any) *refusal {
	return &refusal{status, mcp.Errorf(code, format, args...)}
}

// WriteError answers an HTTP request with a JSON-RPC error that has no id.
func WriteError(w http.ResponseWriter, status int, format string, args ...any) {
	writeJSON(w, status, mcp.Response(nil, nil, mcp.Errorf(mcp.InvalidRequest, format, args...)))
}

// Serve answers one request. The caller has checked its Host, Origin and credentials.
func (h *HTTP) Serve(w http.ResponseWriter, r *http.Request, peer Peer) {
	var id rawjson.Value
	var refused *refusal
	switch r.Method {
	case http.MethodPost:
		id, refused = h.post(w, r, peer)
	case http.MethodGet:
		refused = h.get(w, r, peer)
	case http.MethodDelete:
		refused = h.delete(w, r, peer)
	default:
		refused = wrongMethod("send MCP messages with POST")
	}
	if refused == nil {
		return
	}
	if refused.status == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", "GET, POST, DELETE")
	}
	writeJSON(w, refused.status, mcp.Response(id, nil, refused.err))
}

func wrongMethod(cure string) *refusal {
	return refuse(http.StatusMethodNotAllowed, mcp.InvalidRequest, "method not allowed: %s", cure)
}

func (h *HTTP) post(w http.ResponseWriter, r *http.Request, peer Peer) (rawjson.Value, *refusal) {
	body, refused := readPost(r)
	if refused != nil {
		return nil, refused
	}
	if items := splitBatch(body); items != nil {
		return nil, h.postBatch(w, r, peer, items)
	}
	m, unreadable := mcp.ParseFromClient(body)
	if unreadable != nil {
		return m.ID, &refusal{http.StatusBadRequest, unreadable}
	}
	modern, refused := checkEra(r.Header, m)
	if refused != nil {
		if refused.err.Code == mcp.HeaderMismatch {
			h.headerRejected(m.Method)
		}
		return m.ID, refused
	}

	handshake := !modern && m.Method == "initialize" && m.IsRequest()
	key := namedSession(r)
	if handshake {
		key = sessionKey{id: rand.Text()}
	} else if modern {
		key = sessionKey{kind: kindOf(m)}
	}
	e, refused := h.enter(peer, key, handshake)
	if refused != nil {
		return m.ID, refused
	}

	out := newReply(w, r)
	out.modern = modern
	if modern && m.Method == "subscriptions/listen" {
		defer h.streams.Add(-1)
		if refused := h.openStream(out, peer); refused != nil {
			h.leave(e)
			return m.ID, refused
		}
	}
	if handshake {
		w.Header().Set(spec.HeaderSessionID, e.id)
	}
	e.session.receive(requestContext(r, e, handshake), m, out, func() {
		if m.IsRequest() && e.session.ctx.Err() != nil {
			out.answerOnce(mcp.Response(m.ID, nil, errors.New("the session ended before this request was answered")))
		}
		h.leave(e)
		out.finish()
	})
	if succeeded := out.pump(); handshake && !succeeded {
		h.end(e)
	}
	return nil, nil
}

func namedSession(r *http.Request) sessionKey {
	return sessionKey{id: r.Header.Get(spec.HeaderSessionID)}
}

// requestContext makes a disconnection cancel the request, except within a
// legacy session, where the protocol wants a notification for that.
func requestContext(r *http.Request, e *entry, handshake bool) context.Context {
	if e.session.shared || handshake {
		return context.WithValue(r.Context(), headerKey{}, r.Header)
	}
	return context.Background()
}

func readPost(r *http.Request) ([]byte, *refusal) {
	if mcp.MediaType(r.Header.Get("Content-Type")) != mcp.MediaJSON {
		return nil, refuse(http.StatusUnsupportedMediaType, mcp.InvalidRequest, "send the header Content-Type: %s",
			mcp.MediaJSON)
	}
	if !acceptsJSON(r) && !acceptsEvents(r) {
		return nil, refuse(http.StatusNotAcceptable, mcp.InvalidRequest, "send the header Accept: %s, %s", mcp.MediaJSON,
			mcp.MediaEvents)
	}
	body, err := mcp.ReadBody(r.Body, r.ContentLength, maxBodyBytes)
	switch {
	case errors.Is(err, mcp.ErrTooLarge):
		return nil, refuse(http.StatusRequestEntityTooLarge, mcp.InvalidRequest,
			"the body is larger than the limit of %d MiB", maxBodyBytes>>20)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, mcp.ParseError, "the body did not arrive whole: %v", err)
	}
	return body, nil
}

func accepts(r *http.Request, media string) bool {
	return slices.ContainsFunc(r.Header["Accept"], func(list string) bool {
		return strings.Contains(strings.ToLower(list), media)
	})
}

func acceptsJSON(r *http.Request) bool {
	return r.Header.Get("Accept") == "" || accepts(r, mcp.MediaJSON) || accepts(r, "*/*") || accepts(r, "application/*")
}

func acceptsEvents(r *http.Request) bool { return accepts(r, mcp.MediaEvents) }

func (h *HTTP) postBatch(w http.ResponseWriter, r *http.Request, peer Peer, items []rawjson.Value) *refusal {
	alone := func(item rawjson.Value) bool {
		message := rawjson.Members(item)
		return message.Text("method") == "initialize" ||
			message.Object("params").Object("_meta").Has(spec.MetaKeyProtocolVersion)
	}
	modern := mcp.IsModern(r.Header.Get(spec.HeaderProtocolVersion))
	if modern || len(items) > maxInFlight || slices.ContainsFunc(items, alone) {
		return refuse(http.StatusBadRequest, mcp.InvalidRequest, "these messages cannot be batched: send one in each POST")
	}
	e, refused := h.enter(peer, namedSession(r), false)
	if refused != nil {
		return refused
	}
	out := newReply(w, r)
	e.session.receiveBatch(requestContext(r, e, false), items, out, func(responses batch) {
		if len(responses) > 0 {
			out.answerOnce(responses)
		}
		h.leave(e)
		out.finish()
	})
	out.pump()
	return nil
}

// get opens a legacy session's stream. A newer one takes the place of an older.
func (h *HTTP) get(w http.ResponseWriter, r *http.Request, peer Peer) *refusal {
	if r.Header.Get(spec.HeaderSessionID) == "" || mcp.IsModern(r.Header.Get(spec.HeaderProtocolVersion)) {
		return wrongMethod("this is a Streamable HTTP endpoint; POST initialize or subscriptions/listen to it")
	}
	if !acceptsEvents(r) && !accepts(r, "*/*") {
		return refuse(http.StatusNotAcceptable, mcp.InvalidRequest, "send the header Accept: %s", mcp.MediaEvents)
	}
	e, refused := h.enter(peer, namedSession(r), false)
	if refused != nil {
		return refused
	}
	defer h.leave(e)
	out := newReply(w, r)
	defer h.streams.Add(-1)
	if refused := h.openStream(out, peer); refused != nil {
		return refused
	}
	defer e.session.attach(out)()
	defer context.AfterFunc(e.session.ctx, out.finish)()
	out.keepAlive()
	out.pump()
	return nil
}

// openStream counts a stream for notifications. The caller must count it out again, even if it is refused.
func (h *HTTP) openStream(out *reply, peer Peer) *refusal {
	if h.streams.Add(1) > maxStreams {
		return unavailable("%d notification streams are already open: close one", maxStreams)
	}
	out.mayStream = true
	out.stillAllowed = peer.StillAllowed
	return nil
}

func (h *HTTP) delete(w http.ResponseWriter, r *http.Request, peer Peer) *refusal {
	if r.Header.Get(spec.HeaderSessionID) == "" {
		return wrongMethod("DELETE needs the " + spec.HeaderSessionID + " of the session to end")
	}
	e, refused := h.enter(peer, namedSession(r), false)
	if refused != nil {
		return refused
	}
	h.end(e)
	h.leave(e)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
