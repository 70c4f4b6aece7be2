package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// MaxBodyBytes limits one POST.
const MaxBodyBytes = 32 << 20

// HTTPOptions describe a Streamable HTTP endpoint.
type HTTPOptions struct {
	// HeaderRejected, if set, hears of each modern request whose headers belie its body.
	HeaderRejected func(method string)
}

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
	options  HTTPOptions
	sessions *sessionTable
}

// NewHTTP returns an endpoint, which the caller must Close.
func NewHTTP(options HTTPOptions) *HTTP {
	return &HTTP{options: options, sessions: newSessionTable()}
}

// HTTPStats counts what is open.
type HTTPStats struct{ Sessions, Streams int }

// Stats counts the sessions, and the streams that wait for notifications.
func (h *HTTP) Stats() HTTPStats { return h.sessions.stats() }

// Close refuses new requests, lets those in flight finish until ctx ends, and ends every session.
func (h *HTTP) Close(ctx context.Context) { h.sessions.close(ctx) }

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
	if items := SplitBatch(body); items != nil {
		return nil, h.postBatch(w, r, peer, items)
	}
	m, unreadable := mcp.ParseFromClient(body)
	if unreadable != nil {
		return m.ID, &refusal{http.StatusBadRequest, unreadable}
	}
	modern, refused := checkEra(r.Header, m)
	if refused != nil {
		if refused.err.Code == mcp.HeaderMismatch && h.options.HeaderRejected != nil {
			h.options.HeaderRejected(m.Method)
		}
		return m.ID, refused
	}

	var e *entry
	handshake := !modern && m.Method == "initialize" && m.IsRequest()
	switch {
	case handshake:
		e, refused = h.sessions.start(peer)
	case modern:
		e, refused = h.sessions.enter(peer, sessionKey{kind: kindOf(m)})
	default:
		e, refused = h.sessions.enter(peer, namedSession(r))
	}
	if refused != nil {
		return m.ID, refused
	}

	out := newReply(w, r)
	out.modern = modern
	if modern && m.Method == "subscriptions/listen" {
		if refused := h.sessions.openStream(); refused != nil {
			h.sessions.leave(e)
			return m.ID, refused
		}
		defer h.sessions.closeStream()
		out.mayStream = true
		out.stillAllowed = peer.StillAllowed
	}
	if handshake {
		w.Header().Set(spec.HeaderSessionID, e.id)
	}
	e.session.Receive(requestContext(r, e, handshake), m, out, func() {
		if m.IsRequest() && e.session.ctx.Err() != nil {
			out.answerOnce(mcp.Response(m.ID, nil, errors.New("the session ended before this request was answered")))
		}
		h.sessions.leave(e)
		out.finish()
	})
	if succeeded := out.pump(); handshake && !succeeded {
		h.sessions.end(e)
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
	body, err := mcp.ReadBody(r.Body, r.ContentLength, MaxBodyBytes)
	switch {
	case errors.Is(err, mcp.ErrTooLarge):
		return nil, refuse(http.StatusRequestEntityTooLarge, mcp.InvalidRequest,
			"the body is larger than the limit of %d MiB", MaxBodyBytes>>20)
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
	if modern || len(items) > MaxInFlight || slices.ContainsFunc(items, alone) {
		return refuse(http.StatusBadRequest, mcp.InvalidRequest, "these messages cannot be batched: send one in each POST")
	}
	e, refused := h.sessions.enter(peer, namedSession(r))
	if refused != nil {
		return refused
	}
	out := newReply(w, r)
	e.session.ReceiveBatch(requestContext(r, e, false), items, out, func(responses Batch) {
		if len(responses) > 0 {
			out.answerOnce(responses)
		}
		h.sessions.leave(e)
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
	e, refused := h.sessions.enter(peer, namedSession(r))
	if refused != nil {
		return refused
	}
	defer h.sessions.leave(e)
	if refused := h.sessions.openStream(); refused != nil {
		return refused
	}
	defer h.sessions.closeStream()

	out := newReply(w, r)
	out.mayStream = true
	out.stillAllowed = peer.StillAllowed
	defer e.attach(out)()
	defer context.AfterFunc(e.session.ctx, out.finish)()
	out.keepAlive()
	out.pump()
	return nil
}

func (h *HTTP) delete(w http.ResponseWriter, r *http.Request, peer Peer) *refusal {
	if r.Header.Get(spec.HeaderSessionID) == "" {
		return wrongMethod("DELETE needs the " + spec.HeaderSessionID + " of the session to end")
	}
	e, refused := h.sessions.enter(peer, namedSession(r))
	if refused != nil {
		return refused
	}
	h.sessions.end(e)
	h.sessions.leave(e)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
