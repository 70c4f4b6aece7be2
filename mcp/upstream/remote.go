package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/httpclient"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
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

func (c *Conn) dialRemote(ctx context.Context) error {
	r := c.config.Remote
	address, err := url.Parse(r.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return problem.InField("url", `its "url" must be a whole address that starts with https:// or http://`)
	}
	e := &endpoint{conn: c, address: address}
	e.header, err = headerOf(r.Headers)
	if err != nil {
		return err
	}
	e.connections, err = httpclient.NewTransport(r.CAFile)
	if err != nil {
		return err
	}
	// Load balancers keep a session on its server with a cookie. No request leaves the origin, so none does.
	cookies, _ := cookiejar.New(nil) // it never fails
	e.client = &http.Client{Transport: e.connections, CheckRedirect: checkRedirect, Jar: cookies}
	if e.header.Get("Authorization") == "" && address.User == nil {
		c.signIn = r.Transport(e.connections)
		e.client.Transport = c.signIn
	}
	e.ctx, e.stop = context.WithCancel(context.Background())
	if r.SSE {
		t := &sse{endpoint: e}
		c.transport = t
		return t.dial(ctx)
	}
	c.transport = &streamable{endpoint: e}
	return nil
}

func headerOf(headers map[string]string) (http.Header, error) {
	header := http.Header{}
	notInName := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }
	for name, value := range headers {
		value = strings.TrimSpace(value)
		if name == "" || strings.ContainsFunc(name, notInName) || strings.ContainsAny(value, "\r\n\x00") {
			return nil, problem.InField("headers", "its header %.60q cannot be sent", name).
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
		err = errors.New("it redirects in a way that would drop the message (HTTP 301, 302 or 303)")
	}
	if err != nil {
		return problem.Of(err).WithField("url").WithCure(`set "url" to the final address, if you trust that`)
	}
	return nil
}

// endpoint is what the two remote transports share. Nothing of the client's own
// HTTP request, least of all its token, can reach it.
type endpoint struct {
	conn        *Conn
	address     *url.URL
	header      http.Header // the user's own
	connections *http.Transport
	client      *http.Client
	ctx         context.Context // ends at Close
	stop        context.CancelFunc
}

func (e *endpoint) Close() {
	e.stop()
	if e.conn.signIn != nil {
		e.conn.signIn.Close()
	}
	e.connections.CloseIdleConnections()
}

// do sends one request, and takes any status but 2xx for an error.
// Its errors leave out the URL, which may hold a secret.
func (e *endpoint) do(
	ctx context.Context, method string, address *url.URL, header http.Header, body []byte,
) (*http.Response, error) {
	all := e.header.Clone()
	maps.Copy(all, header)
	if body != nil {
		all.Set("Content-Type", mcp.MediaJSON)
	}
	resp, err := httpclient.Do(ctx, e.client, method, address.String(), all, body)
	if err != nil {
		return nil, e.explain(errors.Unwrap(err))
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, failureOf(resp)
	}
	return resp, nil
}

func (e *endpoint) explain(err error) error {
	signIn, needsSignIn := errors.AsType[*oauth.SignInError](err)
	switch {
	case needsSignIn && len(e.header) > 0 && signIn.Scopes == nil:
		needed := problem.Of(signIn)
		return refusedError{needed.WithCure(`%s, or if it takes a key, check its "headers"`, needed.Cure)}
	case needsSignIn || errors.Is(err, oauth.ErrRenewal):
		return refusedError{err}
	}
	err = httpclient.Explain(fmt.Errorf("no answer from %s: %w", e.address.Host, err))
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return refusedError{problem.Of(err).WithCure(`check its "url", your network, and that the server is running`)}
	}
	if httpclient.Untrusted(err) {
		return refusedError{err}
	}
	return err
}

// openEvents starts a GET that must answer with an event stream.
func (e *endpoint) openEvents(ctx context.Context, header http.Header) (io.ReadCloser, error) {
	header.Set("Accept", mcp.MediaEvents)
	resp, err := e.do(ctx, http.MethodGet, e.address, header, nil)
	if err != nil {
		return nil, err
	}
	if mcp.MediaType(resp.Header.Get("Content-Type")) != mcp.MediaEvents {
		resp.Body.Close()
		return nil, wrongContent(resp)
	}
	return resp.Body, nil
}

// decode reads a message from the server, as usable does.
func (e *endpoint) decode(data []byte) *mcp.Message {
	m, unreadable := mcp.ParseFromServer(data)
	return usable(e.conn.config.Name, m, unreadable)
}

// events reads one of the server's streams.
func (e *endpoint) events(body io.Reader, at *cursor) *eventReader {
	return newEventReader(e.conn.paced(body), at)
}

// relay delivers a stream's messages until the answer to the request with the given id, which may be nil.
// It skips events of other kinds, and those that cannot be read.
func (e *endpoint) relay(events *eventReader, id rawjson.Value) (*mcp.Message, error) {
	for {
		kind, data, err := events.next()
		if err != nil {
			return nil, err
		}
		switch m := e.decode(data); {
		case m == nil || kind != "" && kind != "message":
		case id != nil && m.Method == "" && (rawjson.IsNull(m.ID) || number(m.ID) == number(id)):
			return m, nil
		default:
			e.conn.deliver(m, id)
		}
	}
}

// sessionHeader has the protocol's version and the session's id, where there are such.
func sessionHeader(version, id string) http.Header {
	header := http.Header{}
	if version != "" {
		header.Set(spec.HeaderProtocolVersion, version)
	}
	if id != "" {
		header.Set(spec.HeaderSessionID, id)
	}
	return header
}

// tell posts a message whose response should say nothing, and consumes that so that its connection can be used again.
func (e *endpoint) tell(ctx context.Context, address *url.URL, out outgoing, sessionID string) error {
	resp, err := e.post(ctx, address, out, sessionID)
	if err != nil {
		return err
	}
	if resp.ContentLength > 0 {
		_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBytes)
	}
	return resp.Body.Close()
}

func (e *endpoint) post(ctx context.Context, address *url.URL, out outgoing, sessionID string) (*http.Response, error) {
	header := sessionHeader(out.version, sessionID)
	header.Set("Accept", mcp.MediaJSON+", "+mcp.MediaEvents)
	if mcp.IsModern(out.version) {
		out.SetHeaders(header, out.inputSchema)
	}
	return e.do(ctx, http.MethodPost, address, header, out.AppendTo(nil))
}
