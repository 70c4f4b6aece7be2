package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/oauthmeta"
	"toolfunnel/mcp"
	"toolfunnel/mcp/oauth"
)

const (
	dialLimit     = 10 * time.Second
	maxErrorBytes = 1 << 20
)

// ErrRefused is within the error of a request that never got as far as a remote
// server's MCP. It has not run, and says nothing of the server's era.
var ErrRefused = errors.New("the request did not get through")

type refusedError struct{ error }

func (e refusedError) Is(target error) bool { return target == ErrRefused }
func (e refusedError) Unwrap() error        { return e.error }

// Remote describes a server that is reached over HTTP. Its variables are already expanded.
type Remote struct {
	// Account holds the URL. Its sign-in is used unless Headers has an Authorization.
	oauth.Account
	Headers map[string]string
	// SSE selects the HTTP+SSE transport of 2024-11-05 over Streamable HTTP.
	SSE bool
}

// Dial implements Dial.
func (r Remote) Dial(ctx context.Context, inbox Inbox) (Transport, error) {
	address, err := url.Parse(r.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New(`its "url" must be a whole address that starts with https:// or http://`)
	}
	l := &link{name: r.UpstreamID, address: address, inbox: inbox, hasHeaders: len(r.Headers) > 0,
		header: http.Header{"User-Agent": {"toolfunnel"}}}
	for name, value := range r.Headers {
		l.header.Set(name, strings.TrimSpace(value))
	}
	l.pool = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialLimit}).DialContext,
		TLSHandshakeTimeout: dialLimit,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
		// Without pings, every call would go on waiting on a connection that died in the computer's sleep.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	l.client = &http.Client{Transport: l.pool, CheckRedirect: checkRedirect}
	if l.header.Get("Authorization") == "" && address.User == nil {
		l.client.Transport = r.Transport(l.pool)
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	if r.SSE {
		return dialSSE(ctx, l)
	}
	return &streamable{link: l}, nil
}

// checkRedirect keeps the user's headers on their origin, and a POST a POST.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if next.Method != via[0].Method {
		return errors.New(`its redirect drops the message: set "url" to the final address`)
	}
	return oauthmeta.StayOnOrigin(next, via)
}

// link is what the two remote transports share. Nothing of the client's own
// HTTP request, least of all its token, can reach it.
type link struct {
	name       string
	address    *url.URL
	header     http.Header
	hasHeaders bool // of the user's own
	inbox      Inbox
	pool       *http.Transport
	client     *http.Client
	ctx        context.Context // ends at Close
	stop       context.CancelFunc
}

func (l *link) Close() {
	l.stop()
	l.pool.CloseIdleConnections()
}

// do sends one request. Its errors leave out the URL, which may hold a secret.
func (l *link) do(
	ctx context.Context, method string, address *url.URL, header http.Header, body []byte,
) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	req.Header = header
	for name, values := range l.header {
		if header[name] == nil {
			header[name] = values
		}
	}
	if body != nil {
		header.Set("Content-Type", mcp.MediaJSON)
	}
	resp, err := l.client.Do(req)
	if err == nil {
		return resp, nil
	}
	if signIn, ok := errors.AsType[*oauth.SignInError](err); ok && l.hasHeaders && signIn.Scopes == nil {
		return nil, refusedError{fmt.Errorf(`%w, or if it takes a key, check its "headers"`, signIn)}
	} else if ok || errors.Is(err, oauth.ErrRenewal) {
		return nil, refusedError{errors.Unwrap(err)}
	}
	err = fmt.Errorf("no answer from %s: %w", address.Host, errors.Unwrap(err))
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return nil, refusedError{err}
	}
	return nil, err
}

// statusError is an HTTP failure, with the JSON-RPC error in its body if there was one.
type statusError struct {
	status int
	wire   *mcp.Error
	// sessionLost is set when the server no longer knows the session that the request named.
	sessionLost bool
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("it answered HTTP %d %s", e.status, http.StatusText(e.status))
	if e.wire != nil {
		return text + ": " + e.wire.Message
	}
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + `: check the credentials in its "headers"`
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return text + `: check its "url", and whether its "transport" is "http" or "sse"`
	}
	return text
}

func (e *statusError) Unwrap() error {
	switch {
	case e.status == http.StatusUnauthorized, e.status == http.StatusTooManyRequests:
		return ErrRefused
	case e.wire != nil:
		return e.wire
	}
	return nil
}

// checkStatus consumes a response that is a failure.
func checkStatus(resp *http.Response) error {
	if resp.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status is enough without it
	failure := &statusError{status: resp.StatusCode}
	// An OAuth error body also has an "error", but it is no JSON-RPC message.
	if m, unreadable := mcp.ParseFromServer(body); unreadable == nil && bytes.Contains(body, []byte(`"jsonrpc"`)) {
		failure.wire = m.Error
	}
	// The protocol says 404, but servers built on the TypeScript SDK's examples say 400.
	failure.sessionLost = resp.Request.Header.Get(spec.HeaderSessionID) != "" && (resp.StatusCode == http.StatusNotFound ||
		resp.StatusCode == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("session id")))
	return failure
}

// openEvents starts a GET that must answer with an event stream.
func (l *link) openEvents(ctx context.Context, header http.Header) (io.ReadCloser, error) {
	header.Set("Accept", mcp.MediaEvents)
	resp, err := l.do(ctx, http.MethodGet, l.address, header, nil)
	if err == nil {
		err = checkStatus(resp)
	}
	if err != nil {
		return nil, err
	}
	if mcp.MediaType(resp.Header.Get("Content-Type")) != mcp.MediaEvents {
		resp.Body.Close()
		return nil, notMCP(resp)
	}
	return resp.Body, nil
}

var errNotMCP = errors.New(`check that its "url" is the MCP endpoint`)

func notMCP(resp *http.Response) error {
	return fmt.Errorf("it answered HTTP %d with content of type %q: %w", resp.StatusCode,
		mcp.MediaType(resp.Header.Get("Content-Type")), errNotMCP)
}

// decode reads a message from the server. An unreadable answer becomes an error
// for its call, and anything else that is unreadable becomes nil.
func decode(name string, data []byte) *mcp.Message {
	m, unreadable := mcp.ParseFromServer(data)
	switch {
	case unreadable == nil:
		return m
	case m.ID != nil && m.Method == "":
		return mcp.Response(m.ID, nil, mcp.Errorf(mcp.InternalError, "the answer of %s was refused: %v", name, unreadable))
	}
	return nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
