package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// ErrLegacyRefused answers a handshake-era request when the handler serves none.
var ErrLegacyRefused = mcp.Errorf(mcp.HeaderMismatch,
	"this gateway serves protocol %s only: update the client, or remove \"serveLegacy\": false from toolfunnel.json",
	spec.LATEST_PROTOCOL_VERSION)

// Request is one call from a client. It implements mcp.Caller.
type Request struct {
	ID       rawjson.Value
	Method   string
	Params   rawjson.Object
	Received time.Time

	session  *Session
	client   mcp.Client
	logLevel string
	header   http.Header // of a request that came over HTTP without a session
	ctx      context.Context
	cancel   context.CancelCauseFunc

	relayed  func() *mcp.Message // answers it, in a Relay's session
	response *mcp.Message        // what that has given

	current *exchange  // guarded by session.mu; nil while parked and once answered
	sending sync.Mutex // keeps notifications from trailing the response
	turn    sync.Mutex // held while asking a modern client or finishing; guards retry
	retry   chan rawjson.Object
}

// An exchange is one request and its response. A modern request that is asked a
// question spans several.
type exchange struct {
	id       rawjson.Value
	progress rawjson.Value
	out      mcp.Sender
	done     func()
	unwatch  func() bool
}

// Client is who sent the request.
func (r *Request) Client() mcp.Client { return r.client }

// LogLevel is the least severe level that the client asked for, or "".
func (r *Request) LogLevel() string { return r.logLevel }

// newRequest runs in the order of arrival, so that a handshake governs the
// requests behind it even when the client did not wait for its answer.
func (s *Session) newRequest(m *mcp.Message, first *exchange) (*Request, error) {
	req := &Request{ID: m.ID, Method: m.Method, Params: m.Params, Received: time.Now(), session: s}
	meta := m.Meta()
	first.progress = meta.Get("progressToken")
	version := meta.Text(spec.MetaKeyProtocolVersion)
	switch {
	case m.Method != "initialize" && meta.Get(spec.MetaKeyProtocolVersion) != nil:
		req.client = mcp.Client{
			Version: version, Info: meta.Get(spec.MetaKeyClientInfo), Capabilities: meta.Get(spec.MetaKeyClientCapabilities),
		}
		req.logLevel = meta.Text(spec.MetaKeyLogLevel)
		if s.relay != nil {
			return req, nil
		}
		if version != spec.LATEST_PROTOCOL_VERSION {
			return nil, unsupportedVersion(version, s.versions())
		}
		if req.client.Capabilities.Kind() != '{' {
			return nil, mcp.Errorf(mcp.InvalidParams, "the request's _meta lacks the object %s", spec.MetaKeyClientCapabilities)
		}
		return req, nil
	case m.Method == "server/discover":
		req.client.Version = spec.LATEST_PROTOCOL_VERSION
		return req, nil
	case s.relay == nil && !s.handler.ServesLegacy():
		return nil, ErrLegacyRefused
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m.Method {
	case "initialize":
		s.client = mcp.Client{
			Version:      spec.NegotiateLegacyVersion(m.Params.Text("protocolVersion")),
			Info:         m.Params.Get("clientInfo"),
			Capabilities: m.Params.Get("capabilities"),
		}
	case "logging/setLevel":
		level := m.Params.Text("level")
		if severity(level) < 0 && s.relay == nil {
			return nil, mcp.Errorf(mcp.InvalidParams, "unknown log level %q: use one of %v", level, logLevels)
		}
		s.logLevel = level
	}
	req.client = s.client
	req.logLevel = s.logLevel
	return req, nil
}

func (s *Session) versions() []string {
	if s.handler.ServesLegacy() {
		return spec.ValidProtocolVersions
	}
	return []string{spec.LATEST_PROTOCOL_VERSION}
}

func unsupportedVersion(version string, supported []string) *mcp.Error {
	err := mcp.Errorf(mcp.UnsupportedVersion, "unsupported protocol version %q: use %s, or the initialize handshake",
		version, spec.LATEST_PROTOCOL_VERSION)
	err.Data = rawjson.Of("requested", version, "supported", supported).Value()
	return err
}

// Notify sends progress or a log message that belongs to this request. Progress
// gets the client's own token, and is dropped if it gave none.
func (r *Request) Notify(method string, params rawjson.Object) {
	if method == "notifications/message" && r.client.Modern() && r.logLevel == "" ||
		!passesLevel(method, params, r.logLevel) {
		return
	}
	_ = r.send(&mcp.Message{Method: method, Params: params}) // notifications are best effort
}

func (r *Request) send(m *mcp.Message) error {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.session.mu.Lock()
	current := r.current
	r.session.mu.Unlock()
	if current == nil {
		return errCancelled
	}
	if m.Method == "notifications/progress" {
		if current.progress == nil {
			return nil
		}
		m.Params = m.Params.With("progressToken", current.progress)
	}
	return current.out.Send(m)
}

// finish answers the request. If a question is still open, the answer waits for the retry.
func (r *Request) finish(result rawjson.Object, err error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	_, _ = r.awaitRetry(r.ctx) // without a retry there is no exchange, and respond does nothing
	r.respond(result, err, nil)
}

// respond ends the current exchange. Between detaching it and sending, it runs
// detachedLocked under the session's lock.
func (r *Request) respond(result rawjson.Object, err error, detachedLocked func()) {
	r.sending.Lock()
	defer r.sending.Unlock()
	s := r.session
	s.mu.Lock()
	current := r.current
	r.current = nil
	if current != nil && s.byID[string(current.id)] == r {
		delete(s.byID, string(current.id))
	}
	if detachedLocked != nil {
		detachedLocked()
	}
	s.mu.Unlock()
	if current == nil {
		return
	}
	if current.unwatch != nil {
		current.unwatch()
	}
	// Sending fails only if the client is gone.
	switch {
	case r.ctx.Err() != nil: // a cancelled request must not be answered
	case r.response != nil:
		_ = current.out.Send(r.response.WithID(current.id))
	case r.relayed == nil || result != nil || err != nil:
		result, err = r.shape(result, err)
		_ = current.out.Send(mcp.Response(current.id, result, err))
	}
	current.done()
}
