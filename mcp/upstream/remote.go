package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
	"toolfunnel/mcp"
	"toolfunnel/mcp/oauth"
)

// Remote describes a server that is reached over HTTP. Its variables are already expanded.
type Remote struct {
	// Account holds the URL. Its sign-in is used unless Headers has an Authorization.
	oauth.Account
	Headers map[string]string
	// SSE selects the HTTP+SSE transport of 2024-11-05 over Streamable HTTP.
	SSE bool
}

// Connect tries the other transport too if the server does not understand the
// selected one. The connection's Server says which it was.
func (r Remote) Connect(ctx context.Context, config Config) (*Conn, error) {
	config.Dial = r.Dial
	c, err := Connect(ctx, config)
	if notUnderstood(err) && ctx.Err() == nil {
		r.SSE = !r.SSE
		config.Dial = r.Dial
		other, otherErr := Connect(ctx, config)
		if otherErr != nil && (notUnderstood(otherErr) || !errors.Is(otherErr, ErrRefused)) {
			return nil, err
		}
		c = other
		err = otherErr
	}
	if err != nil {
		return nil, err
	}
	c.server.SSE = r.SSE
	return c, nil
}

// Dial implements Dial.
func (r Remote) Dial(ctx context.Context, inbox Inbox) (Transport, error) {
	address, err := url.Parse(r.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, problem.New(problem.Invalid, `its "url" must be a whole address that starts with https:// or http://`).
			WithField("url")
	}
	e := &endpoint{name: r.UpstreamID, address: address, inbox: inbox, hasHeaders: len(r.Headers) > 0}
	e.header, err = headerOf(r.Headers)
	if err != nil {
		return nil, err
	}
	e.connections, err = httpclient.NewTransport(r.CAFile)
	if err != nil {
		return nil, err
	}
	// Load balancers keep a session on its server with a cookie. No request leaves the origin, so none does.
	cookies, _ := cookiejar.New(nil) // it never fails
	e.client = &http.Client{Transport: e.connections, CheckRedirect: checkRedirect, Jar: cookies}
	if e.header.Get("Authorization") == "" && address.User == nil {
		e.signIn = r.Transport(e.connections)
		e.client.Transport = e.signIn
	}
	e.ctx, e.stop = context.WithCancel(context.Background())
	if r.SSE {
		return dialSSE(ctx, e)
	}
	return &streamable{endpoint: e}, nil
}

func headerOf(headers map[string]string) (http.Header, error) {
	header := http.Header{"User-Agent": {httpclient.UserAgent}}
	notInName := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
	for name, value := range headers {
		value = strings.TrimSpace(value)
		if name == "" || strings.ContainsFunc(name, notInName) || strings.ContainsAny(value, "\r\n\x00") {
			return nil, problem.New(problem.Invalid, "its header %.60q cannot be sent", name).WithField("headers").
				WithCure("give it a name without spaces or colons, and a value on one line")
		}
		header.Set(name, value)
	}
	return header, nil
}

// checkRedirect keeps the user's headers on their origin, and a POST a POST.
func checkRedirect(next *http.Request, via []*http.Request) error {
	err := oauthmeta.StayOnOrigin(next, via)
	if err == nil && next.Method != via[0].Method {
		err = errors.New("its redirect drops the message")
	}
	if err != nil {
		return problem.Of(err).WithField("url").WithCure(`set "url" to the final address, if you trust that`)
	}
	return nil
}

// endpoint is what the two remote transports share. Nothing of the client's own
// HTTP request, least of all its token, can reach it.
type endpoint struct {
	name        string
	address     *url.URL
	header      http.Header
	hasHeaders  bool // of the user's own
	inbox       Inbox
	connections *http.Transport
	signIn      *oauth.Transport // nil if the user's own credentials are sent
	client      *http.Client
	ctx         context.Context // ends at Close
	stop        context.CancelFunc
}

func (e *endpoint) Close() {
	e.stop()
	if e.signIn != nil {
		e.signIn.Close()
	}
	e.connections.CloseIdleConnections()
}

func (e *endpoint) accessToken() string {
	if e.signIn == nil {
		return ""
	}
	return e.signIn.AccessToken()
}

// do sends one request. Its errors leave out the URL, which may hold a secret.
func (e *endpoint) do(
	ctx context.Context, method string, address *url.URL, header http.Header, body []byte,
) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	req.Header = header
	for name, values := range e.header {
		if header[name] == nil {
			header[name] = values
		}
	}
	if host := header.Get("Host"); host != "" {
		req.Host = host
	}
	if body != nil {
		header.Set("Content-Type", mcp.MediaJSON)
	}
	resp, err := e.client.Do(req)
	if err != nil {
		return nil, e.explain(errors.Unwrap(err))
	}
	return resp, nil
}

func (e *endpoint) explain(err error) error {
	signIn, needsSignIn := errors.AsType[*oauth.SignInError](err)
	switch {
	case needsSignIn && e.hasHeaders && signIn.Scopes == nil:
		needed := problem.Of(signIn)
		return refusedError{needed.WithCure(`%s, or if it takes a key, check its "headers"`, needed.Cure)}
	case needsSignIn || errors.Is(err, oauth.ErrRenewal):
		return refusedError{err}
	}
	err = httpclient.Explain(fmt.Errorf("no answer from %s: %w", e.address.Host, err))
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" || httpclient.Untrusted(err) {
		return refusedError{err}
	}
	return err
}

// openEvents starts a GET that must answer with an event stream.
func (e *endpoint) openEvents(ctx context.Context, header http.Header) (io.ReadCloser, error) {
	header.Set("Accept", mcp.MediaEvents)
	resp, err := e.do(ctx, http.MethodGet, e.address, header, nil)
	if err == nil {
		err = checkStatus(resp)
	}
	if err != nil {
		return nil, err
	}
	if mcp.MediaType(resp.Header.Get("Content-Type")) != mcp.MediaEvents {
		resp.Body.Close()
		return nil, wrongContent(resp)
	}
	return resp.Body, nil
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
