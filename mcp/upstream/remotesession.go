package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/oauth"
)

const (
	// listenWait is how long the first call waits for the stream on which it may be asked something.
	listenWait  = 500 * time.Millisecond
	deleteLimit = time.Second
)

// session is one handshake's worth of a legacy server's memory. The server may have given it no id.
type session struct {
	id     string
	serial int // 0 before the first handshake, and in the modern era
}

// legacySession is what a legacy Streamable HTTP server remembers of us, kept
// so that it can be told again when it forgets.
type legacySession struct {
	renewing sync.Mutex

	mu        sync.Mutex // guards the fields below
	session   session
	handshake outgoing
	listed    bool                // it has answered tools/list
	settings  map[string]outgoing // the log level and the subscriptions
	hangUp    context.CancelFunc  // ends the session's own stream
	reopening backoff
}

func (s *legacySession) current() session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session
}

// record notes a request that succeeded.
func (s *legacySession) record(out outgoing, granted string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch out.Method {
	case "initialize":
		s.session = session{granted, s.session.serial + 1}
		s.handshake = out
		s.settings = map[string]outgoing{}
	case "tools/list":
		s.listed = true
	case "logging/setLevel", "resources/subscribe":
		s.settings[out.Params.Text("uri")] = out
	case "resources/unsubscribe":
		delete(s.settings, out.Params.Text("uri"))
	}
}

// refusal is how a request failed, as far as servers use that way to say that they do not know its session.
type refusal struct {
	status, code int
	message      string
}

func refusalOf(answer *mcp.Message, err error) refusal {
	const serverError, sessionNotFound = -32000, -32001 // as the TypeScript SDK has them
	if signIn, ok := errors.AsType[*oauth.SignInError](err); ok && signIn.Scopes == nil {
		return refusal{status: http.StatusUnauthorized}
	}
	if status := statusOf(err); status != 0 && status != http.StatusTooManyRequests && status <= 500 {
		return refusal{status: status}
	}
	if answer != nil && answer.Error != nil &&
		slices.Contains([]int{serverError, sessionNotFound, mcp.ResourceNotFound, mcp.InvalidRequest}, answer.Error.Code) {
		return refusal{http.StatusOK, answer.Error.Code, answer.Error.Message}
	}
	return refusal{}
}

// mayHaveRun is for a refusal that is known to be about the session.
func (r refusal) mayHaveRun() bool { return r.status == http.StatusInternalServerError }

// forgotten reports whether a request was refused because the server has lost
// the session. The protocol says 404, but servers say it in many ways, which
// they use for other faults too. So a harmless request must be refused alike.
func (t *streamable) forgotten(ctx context.Context, out outgoing, in session, refused refusal) bool {
	switch {
	case in.serial == 0 || refused == refusal{}, in.id == "" && refused.status == http.StatusUnauthorized:
		return false
	case in.id != "" && refused.status == http.StatusNotFound:
		return true
	}
	check := &mcp.Message{ID: rawjson.Quote("check-" + string(out.ID)), Method: "ping"}
	t.legacy.mu.Lock()
	if t.legacy.listed {
		check.Method = "tools/list" // some servers have no ping, and others answer it without a handshake
	}
	t.legacy.mu.Unlock()
	answer, _, err := t.roundTrip(ctx, outgoing{Message: check, version: out.version}, in.id)
	return refusalOf(answer, err) == refused
}

// renew replaces the lost session, unless another call already has.
func (t *streamable) renew(ctx context.Context, lost session, version string) (session, error) {
	s := &t.legacy
	s.renewing.Lock()
	defer s.renewing.Unlock()
	s.mu.Lock()
	current := s.session
	handshake := s.handshake
	settings := slices.Collect(maps.Values(s.settings))
	s.mu.Unlock()
	if current != lost {
		return current, nil
	}

	answer, id, err := t.roundTrip(ctx, handshake, "")
	if err == nil {
		_, err = answer.Outcome()
	}
	renewed := session{id, lost.serial + 1}
	if err == nil {
		err = t.tellIn(ctx, initialized(version), renewed)
	}
	if errors.Is(err, ErrRefused) {
		return session{}, err
	}
	if err != nil {
		err = fmt.Errorf("it forgot our session, and a new one failed: %w", err)
		if ctx.Err() == nil {
			t.conn.end(err)
		}
		return session{}, err
	}
	for _, setting := range settings {
		_, _, _ = t.roundTrip(ctx, setting, id) // what it no longer offers must not fail the call
	}
	s.mu.Lock()
	s.session = renewed
	s.mu.Unlock()
	t.conn.config.ListChanged() // it may have restarted as a newer version
	return renewed, nil
}

// listen opens the stream for what belongs to no request, and keeps it open.
func (t *streamable) listen(call context.Context, in session, version string) {
	ctx, hangUp := context.WithCancel(t.ctx)
	s := &t.legacy
	s.mu.Lock()
	if s.hangUp != nil {
		s.hangUp()
	}
	s.hangUp = hangUp
	s.mu.Unlock()

	opening, tried := context.WithTimeout(call, listenWait)
	go t.keepListening(ctx, in, version, tried)
	<-opening.Done()
}

func (t *streamable) keepListening(ctx context.Context, in session, version string, tried func()) {
	at := &cursor{retry: defaultRetry}
	offered := false
	for {
		header := sessionHeader(version, in.id)
		if at.lastID != "" {
			header.Set(spec.HeaderLastEventID, at.lastID)
		}
		body, err := t.openEvents(ctx, header)
		opened := time.Now()
		tried()
		switch {
		case err == nil:
			_, _ = t.relay(t.events(body, at), nil) // however it ends, it is opened again
			body.Close()
			offered = true
		case offered && permanent(err):
			t.renewIfForgotten(in, version, err)
			return
		case permanent(err), !offered && errors.Is(err, ErrRefused):
			return
		}
		t.legacy.mu.Lock()
		wait := t.legacy.reopening.after(time.Since(opened))
		t.legacy.mu.Unlock()
		if chans.Sleep(ctx, at.retry) != nil {
			return
		}
		t.conn.waitWhileIdle(ctx, wait)
	}
}

// renewIfForgotten keeps subscriptions alive over a restart. A failure shows in the next call.
func (t *streamable) renewIfForgotten(in session, version string, streamErr error) {
	ctx, cancel := context.WithTimeout(t.ctx, httpclient.DialLimit)
	defer cancel()
	if t.forgotten(ctx, outgoing{Message: &mcp.Message{}, version: version}, in, refusalOf(nil, streamErr)) {
		_, _ = t.renew(ctx, in, version)
	}
}

// Close tells the server that it can forget the session.
func (t *streamable) Close() {
	t.stop()
	s := &t.legacy
	s.mu.Lock()
	id := s.session.id
	s.session = session{}
	s.mu.Unlock()
	if id != "" {
		ctx, cancel := context.WithTimeout(context.Background(), deleteLimit)
		defer cancel()
		if resp, err := t.do(ctx, http.MethodDelete, t.address, sessionHeader(t.conn.Server().Version, id), nil); err == nil {
			resp.Body.Close()
		}
	}
	t.endpoint.Close()
}
