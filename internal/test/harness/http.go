package harness

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// Server is a gateway that serves HTTP.
type Server struct {
	// URL is the MCP endpoint's, and Origin is its first part.
	URL, Origin string
	// Stop interrupts the gateway, and returns its exit code.
	Stop func() int

	t testing.TB
}

// Serve starts a gateway on a free port, unless args name one. It is stopped when the test ends.
func (h *Home) Serve(args ...string) *Server {
	h.t.Helper()
	cmd := h.Command(context.Background(), append([]string{"--http", "--port", "0"}, args...)...)
	stderr, err := os.CreateTemp(h.User, "stderr-")
	if err != nil {
		h.t.Fatal(err)
	}
	defer stderr.Close()
	cmd.Stderr = stderr
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	s := &Server{t: h.t, Stop: sync.OnceValue(func() int {
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill() // Windows has no interrupt to send
		}
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	})}
	h.t.Cleanup(func() {
		s.Stop()
		checkStderr(h.t, h.Read(stderr.Name()))
		if h.t.Failed() {
			h.t.Logf("the HTTP gateway's stderr:\n%.4000s", h.Read(stderr.Name()))
		}
	})
	address := regexp.MustCompile(`http://\S+/mcp`)
	Eventually(h.t, "the gateway prints its URL", func() bool {
		s.URL = address.FindString(h.Read(stderr.Name()))
		return s.URL != ""
	})
	s.Origin = strings.TrimSuffix(s.URL, "/mcp")
	return s
}

// Response is an HTTP response whose body is read one message at a time.
type Response struct {
	Status int
	Header http.Header
	// Close hangs up.
	Close func()

	lines *bufio.Reader
}

// Do sends one request. Headers are names and values in turn, laid over those of
// an MCP POST; an empty value removes one.
func (s *Server) Do(method, path, body string, headers ...string) *Response {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	s.t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, method, s.Origin+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	headers = append([]string{
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream",
	}, headers...)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
		if headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := http.DefaultClient.Do(req) //nolint:bodyclose // cancel closes it
	if err != nil {
		s.t.Errorf("%s %s: %v", method, path, err)
		return &Response{Close: cancel, lines: bufio.NewReader(strings.NewReader(""))}
	}
	return &Response{Status: resp.StatusCode, Header: resp.Header, Close: cancel, lines: bufio.NewReader(resp.Body)}
}

// Text reads the whole body.
func (r *Response) Text() string {
	body, _ := io.ReadAll(r.lines) // a short body fails the test's own check
	return string(body)
}

// Next returns a JSON body or the next event, and nothing at the end.
func (r *Response) Next() gjson.Result {
	if r.Header.Get("Content-Type") != "text/event-stream" {
		return gjson.Parse(r.Text())
	}
	for {
		line, err := r.lines.ReadString('\n')
		if data, isData := strings.CutPrefix(line, "data: "); isData || err != nil {
			return gjson.Parse(data)
		}
	}
}

// Answer reads on to the response, and also returns the messages before it.
func (r *Response) Answer() (answer gjson.Result, before []gjson.Result) {
	for answer = r.Next(); answer.Get("method").Exists(); answer = r.Next() {
		before = append(before, answer)
	}
	return answer, before
}

// HTTPClient is an MCP client of a Server.
type HTTPClient struct {
	// Session is empty in the modern era.
	Session, Token string

	server  *Server
	options Options
	lastID  atomic.Int64
}

// Connect returns a client with the given bearer token, if any. A legacy one has shaken hands.
func (s *Server) Connect(options Options, token string) *HTTPClient {
	s.t.Helper()
	options.Version = cmp.Or(options.Version, Legacy)
	options.Name = cmp.Or(options.Name, "test-client")
	if options.Capabilities == nil {
		options.Capabilities = M{}
	}
	c := &HTTPClient{Token: token, server: s, options: options}
	if options.Version != Modern {
		greeting := c.Begin("initialize", M{
			"protocolVersion": options.Version, "capabilities": options.Capabilities, "clientInfo": c.info(),
		})
		answer := greeting.Next()
		c.Session = greeting.Header.Get("Mcp-Session-Id")
		if c.Session == "" {
			s.t.Fatalf("no session: %d %s", greeting.Status, answer.Raw)
		}
		Equal(s.t, c.Send(M{"method": "notifications/initialized"}).Status, http.StatusAccepted)
	}
	return c
}

func (c *HTTPClient) info() M { return M{"name": c.options.Name, "version": "1.0.0"} }

// Do is Server.Do on the endpoint, with the client's own headers.
func (c *HTTPClient) Do(method, body string, headers ...string) *Response {
	c.server.t.Helper()
	own := []string{"Mcp-Protocol-Version", c.options.Version, "Mcp-Session-Id", c.Session}
	if c.Token != "" {
		own = append(own, "Authorization", "Bearer "+c.Token)
	}
	return c.server.Do(method, "/mcp", body, append(own, headers...)...)
}

// Send posts a message.
func (c *HTTPClient) Send(message M, headers ...string) *Response {
	c.server.t.Helper()
	message["jsonrpc"] = "2.0"
	return c.Do(http.MethodPost, JSON(message), headers...)
}

// Begin posts a request in the client's era, and returns once the response starts. Ids count from 1.
func (c *HTTPClient) Begin(method string, params M, headers ...string) *Response {
	c.server.t.Helper()
	if c.options.Version == Modern {
		params = withModernMeta(params, c.info(), c.options.Capabilities)
		name, _ := cmp.Or(params["name"], params["uri"]).(string)
		headers = append([]string{"Mcp-Method", method, "Mcp-Name", name}, headers...)
	}
	return c.Send(M{"id": c.lastID.Add(1), "method": method, "params": params}, headers...)
}

// Run calls a tool through toolfunnel_run_tool.
func (c *HTTPClient) Run(name string, args any) Result {
	c.server.t.Helper()
	response, _ := c.Begin("tools/call", M{
		"name": "toolfunnel_run_tool", "arguments": M{"name": name, "args": args},
	}).Answer()
	if !response.Get("result").Exists() {
		c.server.t.Errorf("running %s: %.1000s", name, response.Raw)
	}
	return Result{response.Get("result"), c.server.t}
}

// Listen opens the stream on which the client's era hears of changed tools.
func (c *HTTPClient) Listen() *Response {
	c.server.t.Helper()
	if c.options.Version != Modern {
		return c.Do(http.MethodGet, "")
	}
	stream := c.Begin("subscriptions/listen", M{"notifications": M{"toolsListChanged": true}})
	Equal(c.server.t, stream.Next().Get("method").Str, "notifications/subscriptions/acknowledged")
	return stream
}

func withModernMeta(params, info, capabilities M) M {
	meta := M{
		"io.modelcontextprotocol/protocolVersion": Modern, "io.modelcontextprotocol/clientInfo": info,
		"io.modelcontextprotocol/clientCapabilities": capabilities,
	}
	own, _ := params["_meta"].(M)
	maps.Copy(meta, own)
	params = maps.Clone(params)
	params["_meta"] = meta
	return params
}
