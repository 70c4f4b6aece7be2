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

	"toolfunnel/mcp"
)

const (
	// listenWait is how long the first call waits for the stream on which it may be asked something.
	listenWait    = 500 * time.Millisecond
	maxListenRest = 30 * time.Second
	deleteLimit   = time.Second
)

// legacySession is what a legacy Streamable HTTP server remembers of us, kept
// so that it can be told again when it forgets.
type legacySession struct {
	renewing sync.Mutex

	mu        sync.Mutex // guards the fields below
	id        string
	version   string
	handshake Outgoing
	settings  map[string]Outgoing // the log level and the subscriptions
	hangUp    context.CancelFunc  // ends the session's own stream
}

func (s *legacySession) current() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id
}

// record notes a request that succeeded.
func (s *legacySession) record(out Outgoing, granted string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch out.Method {
	case "initialize":
		s.id = granted
		s.handshake = out
		s.settings = map[string]Outgoing{}
	case "logging/setLevel", "resources/subscribe":
		s.settings[out.Params.Text("uri")] = out
	case "resources/unsubscribe":
		delete(s.settings, out.Params.Text("uri"))
	}
}

func sessionHeader(version, session string) http.Header {
	header := versionHeader(version)
	if session != "" {
		header.Set(spec.HeaderSessionID, session)
	}
	return header
}

func lostSession(err error) bool {
	failure, ok := errors.AsType[*statusError](err)
	return ok && failure.sessionLost
}

// permanent reports whether asking for a stream again is pointless.
func permanent(err error) bool {
	failure, ok := errors.AsType[*statusError](err)
	passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return errors.Is(err, errNotMCP) ||
		ok && failure.status < http.StatusInternalServerError && !slices.Contains(passing, failure.status)
}

// renew replaces the lost session, unless another call already has.
func (t *streamable) renew(ctx context.Context, lost, version string) (string, error) {
	s := &t.legacy
	s.renewing.Lock()
	defer s.renewing.Unlock()
	s.mu.Lock()
	current := s.id
	handshake := s.handshake
	settings := slices.Collect(maps.Values(s.settings))
	s.mu.Unlock()
	if current != lost {
		return current, nil
	}

	answer, session, err := t.roundTrip(ctx, handshake, "")
	if err == nil && answer.Error != nil {
		err = answer.Error
	}
	if err == nil {
		err = t.tellIn(ctx, Outgoing{Message: &mcp.Message{Method: "notifications/initialized"}, Version: version}, session)
	}
	if err != nil {
		err = fmt.Errorf("it forgot our session, and a new one failed: %w", err)
		if ctx.Err() == nil {
			t.inbox.Lost(err)
		}
		return "", err
	}
	for _, setting := range settings {
		_, _, _ = t.roundTrip(ctx, setting, session) // what it no longer offers must not fail the call
	}
	s.mu.Lock()
	s.id = session
	s.mu.Unlock()
	// It may have restarted as a newer version.
	for _, change := range mcp.ListChanges {
		t.inbox.Deliver(&mcp.Message{Method: change.Method}, nil)
	}
	return session, nil
}

// listen opens the stream for what belongs to no request, and keeps it open.
func (t *streamable) listen(call context.Context, session, version string) {
	ctx, hangUp := context.WithCancel(t.ctx)
	s := &t.legacy
	s.mu.Lock()
	if s.hangUp != nil {
		s.hangUp()
	}
	s.hangUp = hangUp
	s.version = version
	s.mu.Unlock()

	opening, tried := context.WithTimeout(call, listenWait)
	go t.keepListening(ctx, session, version, tried)
	<-opening.Done()
}

func (t *streamable) keepListening(ctx context.Context, session, version string, tried func()) {
	at := &cursor{retry: defaultRetry}
	for offered, rest := false, at.retry; ; {
		header := sessionHeader(version, session)
		if at.lastID != "" {
			header.Set("Last-Event-Id", at.lastID)
		}
		body, err := t.openEvents(ctx, header)
		tried()
		switch {
		case err == nil:
			_, _ = t.relay(newEventReader(body, at), nil) // however it ends, it is opened again
			body.Close()
			offered = true
			rest = at.retry
		case offered && lostSession(err):
			renewal, cancel := context.WithTimeout(t.ctx, dialLimit)
			defer cancel()
			_, _ = t.renew(renewal, session, version) // a failure shows in the next call
			return
		case permanent(err), !offered && errors.Is(err, ErrRefused):
			return
		default:
			rest = min(2*rest, maxListenRest)
		}
		if pause(ctx, rest) != nil {
			return
		}
	}
}

// Close tells the server that it can forget the session.
func (t *streamable) Close() {
	t.stop()
	s := &t.legacy
	s.mu.Lock()
	session, version := s.id, s.version
	s.id = ""
	s.mu.Unlock()
	if session != "" {
		ctx, cancel := context.WithTimeout(context.Background(), deleteLimit)
		defer cancel()
		if resp, err := t.do(ctx, http.MethodDelete, t.address, sessionHeader(version, session), nil); err == nil {
			resp.Body.Close()
		}
	}
	t.link.Close()
}
