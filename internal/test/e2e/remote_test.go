package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	spec "github.com/mark3labs/mcp-go/mcp"
	peer "github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// scriptedRemote is a legacy Streamable HTTP server with one tool, "act", whose answer the test writes.
type scriptedRemote struct {
	*httptest.Server

	mu      sync.Mutex
	session int
	seen    []remoteRequest
}

type remoteRequest struct {
	*http.Request
	body gjson.Result
}

func (r remoteRequest) answer(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.body.Get("id").Raw, result)
}

const actDone = `{"content":[{"type":"text","text":"done"}]}`

func respondWith(w http.ResponseWriter, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, body)
	_ = http.NewResponseController(w).Flush()
}

func actAtOnce(w http.ResponseWriter, r remoteRequest) {
	respondWith(w, "application/json", r.answer(actDone))
}

// newScriptedRemote gives act each tools/call, and each GET that resumes a stream.
func newScriptedRemote(t *testing.T, act func(http.ResponseWriter, remoteRequest)) *scriptedRemote {
	remote := &scriptedRemote{}
	remote.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, raw *http.Request) {
		body, _ := io.ReadAll(raw.Body)
		r := remoteRequest{raw, gjson.ParseBytes(body)}
		remote.mu.Lock()
		session := strconv.Itoa(remote.session)
		known := r.Header.Get("Mcp-Session-Id") == session
		method := r.body.Get("method").Str
		if known || method == "initialize" {
			remote.seen = append(remote.seen, r)
		}
		remote.mu.Unlock()
		switch {
		case method == "initialize":
			w.Header().Set("Mcp-Session-Id", session)
			respondWith(w, "application/json", r.answer(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1"}}`))
		case !known:
			http.NotFound(w, raw)
		case method == "tools/list":
			respondWith(w, "application/json", r.answer(`{"tools":[{"name":"act","inputSchema":{"type":"object"}}]}`))
		case method == "tools/call" || r.Header.Get("Last-Event-Id") != "":
			act(w, r)
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.body.Get("id").Exists():
			respondWith(w, "application/json", r.answer(`{}`))
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	t.Cleanup(remote.Close)
	return remote
}

// received returns the accepted requests with the given HTTP or MCP method.
func (s *scriptedRemote) received(method string) []remoteRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.seen), func(r remoteRequest) bool { return r.Method != method && r.body.Get("method").Str != method })
}

func (s *scriptedRemote) forgetSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session++
}

func homeWithRemote(t *testing.T, url string) *harness.Home {
	home := harness.NewHome(t)
	home.Upstream(M{"id": "far", "transport": "http", "url": url})
	return home
}

func TestRemoteGetsItsHeadersAndNeverTheClientsToken(t *testing.T) {
	t.Parallel()
	remote := newScriptedRemote(t, actAtOnce)
	home, issuer := guardedHome(t)
	home.Env = append(home.Env, "FAR_KEY=open sesame\n")
	home.Upstream(M{"id": "far", "transport": "http", "url": remote.URL, "headers": M{"x-api-key": "${env:FAR_KEY}"}})
	server := home.Serve()
	token := issuer.Token(nil)
	server.Connect(harness.Options{Version: harness.Modern}, token).Run("far_act", M{}).OK()
	server.Stop()

	for _, r := range remote.received("POST") {
		harness.Equal(t, r.Header.Get("X-Api-Key"), "open sesame")
		harness.Lacks(t, fmt.Sprint(r.Header, r.body.Raw), token, "Authorization")
	}
	harness.Equal(t, remote.received("tools/call")[0].Header.Get("Mcp-Protocol-Version"), "2025-06-18")
	harness.Equal(t, len(remote.received("DELETE")), 1)
}

func TestRemoteResultsArriveUnchanged(t *testing.T) {
	t.Parallel()
	const result = `{"z":9007199254740993,"content":[{"type":"future","a":"<é>"}]}`
	remote := newScriptedRemote(t, func(w http.ResponseWriter, r remoteRequest) {
		progress := `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1,"progressToken":` + r.body.Get("params._meta.progressToken").Raw + `}}`
		respondWith(w, "text/event-stream; charset=utf-8", ": hello\r\n\r\ndata: junk\r\n\r\ndata: "+progress+"\r\n\r\nevent: message\r\ndata:"+r.answer("\r\ndata: "+result)+"\r\n\r\n")
	})
	client := homeWithRemote(t, remote.URL).Connect(harness.Options{Args: []string{"--wrap", "far"}})
	harness.Equal(t, client.Request("tools/call", M{"name": "act", "_meta": M{"progressToken": "mine"}}).Get("result").Raw, result)
	harness.Equal(t, client.Next("notifications/progress").Get("params.progressToken").Str, "mine")
}

func TestRemoteThatForgetsItsSessionGetsANewOne(t *testing.T) {
	t.Parallel()
	remote := newScriptedRemote(t, actAtOnce)
	client := homeWithRemote(t, remote.URL).Connect(harness.Options{Args: []string{"--wrap", "far"}})
	client.Request("resources/subscribe", M{"uri": "note://a"})
	remote.forgetSessions()
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() { client.Call("act", M{}).OK() })
	}
	calls.Wait()
	for method, want := range map[string]int{"initialize": 2, "notifications/initialized": 2, "resources/subscribe": 2, "tools/call": 5} {
		if got := len(remote.received(method)); got != want {
			t.Errorf("%d of %s, want %d", got, method, want)
		}
	}
}

func TestRemoteStreamIsResumedAndTheCallNotRepeated(t *testing.T) {
	t.Parallel()
	owed := make(chan string, 1)
	remote := newScriptedRemote(t, func(w http.ResponseWriter, r remoteRequest) {
		switch r.Header.Get("Last-Event-Id") {
		case "":
			owed <- r.answer(actDone)
			respondWith(w, "text/event-stream", "id: 1\nretry: 10\ndata:\n\n")
			panic(http.ErrAbortHandler)
		case "1":
			respondWith(w, "text/event-stream", "id: 2\ndata:\n\nid: 3\ndata: {\"cut")
		case "2":
			respondWith(w, "text/event-stream", "id: 3\ndata: "+<-owed+"\n\n")
		}
	})
	harness.Equal(t, homeWithRemote(t, remote.URL).Connect().Run("far_act", M{}).OK().Text(), "done")
	harness.Equal(t, len(remote.received("tools/call")), 1)
}

func TestRemoteHearsOfCancellation(t *testing.T) {
	t.Parallel()
	hungUp := make(chan struct{}, 1)
	remote := newScriptedRemote(t, func(_ http.ResponseWriter, r remoteRequest) {
		<-r.Context().Done()
		hungUp <- struct{}{}
	})
	client := homeWithRemote(t, remote.URL).Connect(harness.Options{Args: []string{"--wrap", "far"}})
	id, _ := client.Begin("tools/call", M{"name": "act"})
	harness.Eventually(t, "the call arrives", func() bool { return len(remote.received("tools/call")) == 1 })
	client.Notify("notifications/cancelled", M{"requestId": id})
	harness.Eventually(t, "the remote is told", func() bool { return len(remote.received("notifications/cancelled")) == 1 && len(hungUp) == 1 })
	harness.Equal(t, remote.received("notifications/cancelled")[0].body.Get("params.requestId").Raw, remote.received("tools/call")[0].body.Get("id").Raw)
}

func TestRemoteThatMisbehavesFailsOnlyItsOwnCalls(t *testing.T) {
	t.Parallel()
	elsewhere := newScriptedRemote(t, actAtOnce)
	faults := map[string]func(http.ResponseWriter, remoteRequest){
		"HTTP 502":     func(w http.ResponseWriter, _ remoteRequest) { w.WriteHeader(http.StatusBadGateway) },
		`"headers"`:    func(w http.ResponseWriter, _ remoteRequest) { w.WriteHeader(http.StatusUnauthorized) },
		"text/html":    func(w http.ResponseWriter, _ remoteRequest) { respondWith(w, "text/html", "<p>Log in to the Wi-Fi") },
		"valid JSON":   func(w http.ResponseWriter, _ remoteRequest) { respondWith(w, "application/json", "{") },
		"stream ended": func(w http.ResponseWriter, _ remoteRequest) { respondWith(w, "text/event-stream", ":\n\n") },
		"may have run": func(http.ResponseWriter, remoteRequest) { panic(http.ErrAbortHandler) },
		"timed out":    func(_ http.ResponseWriter, r remoteRequest) { <-r.Context().Done() },
		"larger than": func(w http.ResponseWriter, _ remoteRequest) {
			w.Header().Set("Content-Length", "999999999999")
			respondWith(w, "application/json", "{")
		},
		"another origin": func(w http.ResponseWriter, r remoteRequest) {
			http.Redirect(w, r.Request, elsewhere.URL, http.StatusTemporaryRedirect)
		},
	}
	remote := newScriptedRemote(t, func(w http.ResponseWriter, r remoteRequest) {
		if fault := faults[r.body.Get("params.arguments.fault").Str]; fault != nil {
			fault(w, r)
			return
		}
		actAtOnce(w, r)
	})
	home := harness.NewHome(t)
	home.Upstream(M{"id": "far", "url": remote.URL + "?key=private-words", "headers": M{"Authorization": "Bearer private-words"}, "timeoutMs": 4000})
	client := home.Connect()
	for fault := range faults {
		harness.Lacks(t, client.Run("far_act", M{"fault": fault}).Fails(fault).Text(), "private-words")
		client.Run("far_act", M{}).OK()
	}
	harness.Equal(t, len(remote.received("tools/call")), 2*len(faults))

	remote.Close()
	harness.Lacks(t, client.Run("far_act", M{}).Fails(`"far"`).Text(), "private-words")
	client.Run("far_act", M{}).Fails("did not reach")
	client.Run("echo", M{}).OK()
}

func TestRemoteServersOfAnotherSDK(t *testing.T) {
	t.Parallel()
	server := peer.NewMCPServer("peer", "1.0.0")
	schema := `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
	server.AddTool(spec.NewToolWithRawSchema("where", "Say the region.", []byte(schema)), func(_ context.Context, call spec.CallToolRequest) (*spec.CallToolResult, error) {
		return spec.NewToolResultText(call.GetString("region", "") + " " + call.Header.Get("Mcp-Param-Region")), nil
	})
	streamable := httptest.NewServer(peer.NewStreamableHTTPServer(server))
	sse := httptest.NewServer(peer.NewSSEServer(server))
	t.Cleanup(streamable.Close)
	t.Cleanup(sse.Close)

	home := harness.NewHome(t)
	home.Upstream(M{"id": "modern", "url": streamable.URL, "modernOnly": true})
	home.Upstream(M{"id": "legacy", "url": streamable.URL, "legacyPin": true})
	home.Upstream(M{"id": "sse", "transport": "sse", "url": sse.URL + "/sse"})
	home.Upstream(M{"id": "isSSE", "transport": "http", "url": sse.URL + "/sse"})
	home.Upstream(M{"id": "isHTTP", "transport": "sse", "url": streamable.URL + "/sse"})
	home.Upstream(M{"id": "mistaken", "url": sse.URL + "/nothing"})
	client := home.Connect()
	for id, want := range map[string]string{"modern": "é =?base64?w6k=?=", "legacy": "é", "sse": "é", "isSSE": "é", "isHTTP": "é"} {
		harness.Equal(t, strings.TrimSpace(client.Run(id+"_where", M{"region": "é"}).OK().Text()), want)
	}
	client.Run("mistaken_where", M{}).Fails("HTTP 404", `"url"`)
}

func TestRemoteSSEEndpointStaysOnItsOrigin(t *testing.T) {
	t.Parallel()
	elsewhere := newScriptedRemote(t, actAtOnce)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		respondWith(w, "text/event-stream", "event: endpoint\ndata: "+elsewhere.URL+"\n\n")
	}))
	defer remote.Close()
	home := harness.NewHome(t)
	home.Upstream(M{"id": "far", "transport": "sse", "url": remote.URL})
	home.Connect().Run("far_act", M{}).Fails("another origin")
	harness.Equal(t, len(elsewhere.received("POST")), 0)
}
