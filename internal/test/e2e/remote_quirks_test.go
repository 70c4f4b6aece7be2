package e2e

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"
	peer "github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// inFrontOf gives each request to quirk first, and then to remote unless quirk has answered it.
func inFrontOf(t *testing.T, remote http.Handler, quirk func(http.ResponseWriter, remoteRequest) bool) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !quirk(w, remoteRequest{r, gjson.ParseBytes(body)}) {
			remote.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func (r remoteRequest) is(method string) bool { return r.body.Get("method").Str == method }

func refuseWith(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func TestARestartedRemoteGetsANewHandshakeWhateverItSays(t *testing.T) {
	const notInitialized = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Server not initialized"}}`
	for status, body := range map[int]string{
		400: notInitialized, 200: notInitialized, 401: "Unauthorized", 410: "", 422: "expected initialize", 500: "oops",
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			var restarted atomic.Bool
			remote := newScriptedRemote(t, func(w http.ResponseWriter, r remoteRequest) {
				if r.body.Get("params.arguments.bad").Bool() {
					refuseWith(w, status, body)
					return
				}
				actAtOnce(w, r)
			})
			front := inFrontOf(t, remote.Config.Handler, func(w http.ResponseWriter, r remoteRequest) bool {
				if r.is("initialize") || !restarted.Load() {
					restarted.Store(false)
					return false
				}
				refuseWith(w, status, body)
				return true
			})
			front.Start()
			client := homeWithRemote(t, front.URL).Connect()

			// The same answer to one bad call is no restart, and the call is not sent again.
			client.Run("far_act", M{"bad": true}).Fails()
			harness.Equal(t, len(remote.received("initialize"))+len(remote.received("tools/call")), 2)

			restarted.Store(true)
			if status == http.StatusInternalServerError {
				client.Run("far_act", M{}).Fails("may have run")
			}
			client.Run("far_act", M{}).OK()
			harness.Equal(t, len(remote.received("initialize")), 2)
			harness.Equal(t, len(remote.received("tools/call")), 2)
		})
	}
}

func TestRemotesThatBendTheRules(t *testing.T) {
	answers := make(chan string, 1)
	onCall := func(answer func(http.ResponseWriter, remoteRequest)) func(http.ResponseWriter, remoteRequest) bool {
		return func(w http.ResponseWriter, r remoteRequest) bool {
			if r.is("tools/call") {
				answer(w, r)
			}
			return r.is("tools/call")
		}
	}
	for name, quirk := range map[string]func(http.ResponseWriter, remoteRequest) bool{
		"a load balancer's cookie": func(w http.ResponseWriter, r remoteRequest) bool {
			http.SetCookie(w, &http.Cookie{Name: "node", Value: "2"})
			_, err := r.Cookie("node")
			if err != nil && !r.is("initialize") {
				refuseWith(w, http.StatusNotFound, "Session not found")
			}
			return err != nil && !r.is("initialize")
		},
		"a probe breaks it": func(_ http.ResponseWriter, r remoteRequest) bool {
			if r.is("server/discover") {
				t.Error("a remote of unknown era was probed")
			}
			return false
		},
		"JSON as plain text": onCall(func(w http.ResponseWriter, r remoteRequest) { respondWith(w, "text/plain", r.answer(actDone)) }),
		"a batch of one": onCall(func(w http.ResponseWriter, r remoteRequest) {
			respondWith(w, "application/json", "["+r.answer(actDone)+"]")
		}),
		"the answer on the session's stream": func(w http.ResponseWriter, r remoteRequest) bool {
			switch {
			case r.is("tools/call"):
				answers <- r.answer(actDone)
				w.WriteHeader(http.StatusAccepted)
			case r.Method == http.MethodGet:
				respondWith(w, "text/event-stream", ":\n\n")
				select {
				case answer := <-answers:
					respondWith(w, "text/event-stream", "data: "+answer+"\n\n")
				case <-r.Context().Done():
				}
			default:
				return false
			}
			return true
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			front := inFrontOf(t, newScriptedRemote(t, actAtOnce).Config.Handler, quirk)
			front.Start()
			harness.Equal(t, homeWithRemote(t, front.URL).Connect().Run("far_act", M{}).OK().Text(), "done")
		})
	}
}

func TestTheTransportThatWorkedIsRemembered(t *testing.T) {
	t.Parallel()
	server := peer.NewMCPServer("peer", "1.0.0")
	server.AddTool(spec.NewTool("act"), func(context.Context, spec.CallToolRequest) (*spec.CallToolResult, error) {
		return spec.NewToolResultText("done"), nil
	})
	var wrongTries atomic.Int32
	front := inFrontOf(t, peer.NewSSEServer(server, peer.WithSSEEndpoint("/mcp")), func(_ http.ResponseWriter, r remoteRequest) bool {
		if r.is("initialize") && r.URL.Path == "/mcp" {
			wrongTries.Add(1)
		}
		return false
	})
	front.Start()
	home := homeWithRemote(t, front.URL+"/mcp")
	for range 2 {
		client := home.Connect()
		client.Run("far_act", M{}).OK()
		client.Close()
	}
	harness.Equal(t, wrongTries.Load(), 1)
}

func TestAnEraCanBePinnedAsARemoteIsAdded(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	url := harness.NewHome(t).Serve().URL
	for era, version := range map[string]string{"legacy": harness.Legacy, "modern": harness.Modern} {
		harness.Contains(t, home.Run("upstreams", "add", era, url, "--era", era).Stdout, version)
	}
	harness.Contains(t, home.Try("upstreams", "add", "x", url, "--era", "next").Stderr, "legacy or modern")
}

func writeCA(home *harness.Home, server *httptest.Server) string {
	home.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return home.Path("ca.pem")
}

func TestARemoteWithAPrivateCA(t *testing.T) {
	t.Parallel()
	// It is also behind a TLS proxy, and so adds its trailing slash with a redirect to plain http.
	front := inFrontOf(t, newScriptedRemote(t, actAtOnce).Config.Handler, func(w http.ResponseWriter, r remoteRequest) bool {
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r.Request, "http://"+r.Host+"/mcp/", http.StatusTemporaryRedirect)
		}
		return r.URL.Path == "/mcp"
	})
	front.StartTLS()
	home := homeWithRemote(t, front.URL+"/mcp")
	home.Connect().Run("far_act", M{}).Fails("certificate", `"caFile"`, "NODE_EXTRA_CA_CERTS")
	ca := writeCA(home, front)

	home.Upstream(M{"id": "far", "url": front.URL + "/mcp", "caFile": "ca.pem"})
	home.Upstream(M{"id": "bad", "url": front.URL + "/mcp", "caFile": os.DevNull})
	home.Upstream(M{"id": "plain", "url": front.URL + "/mcp"})
	client := home.Connect()
	client.Run("far_act", M{}).OK()
	client.Run("bad_act", M{}).Fails("holds no certificate")
	home.Env = append(home.Env, "NODE_EXTRA_CA_CERTS="+ca)
	home.Connect().Run("plain_act", M{}).OK()
}

func TestAStreamThatKeepsEndingIsOpenedLessAndLess(t *testing.T) {
	t.Parallel()
	opened := make(chan time.Time, 1000)
	front := inFrontOf(t, newScriptedRemote(t, actAtOnce).Config.Handler, func(w http.ResponseWriter, r remoteRequest) bool {
		if r.Method == http.MethodGet {
			opened <- time.Now()
			respondWith(w, "text/event-stream", "retry: 1\n\n")
		}
		return r.Method == http.MethodGet
	})
	front.Start()
	homeWithRemote(t, front.URL).Connect().Run("far_act", M{}).OK()
	last := <-opened
	harness.Eventually(t, "two seconds pass without a new stream", func() bool {
		for len(opened) > 0 {
			last = <-opened
		}
		return time.Since(last) > 1900*time.Millisecond
	})
}

func TestABareAnswerThatIsLabelledAStreamIsRead(t *testing.T) {
	t.Parallel()
	remote := newScriptedRemote(t, func(w http.ResponseWriter, r remoteRequest) {
		respondWith(w, "text/event-stream",
			`{"jsonrpc":"2.0","id":`+r.body.Get("id").Raw+`,"result":{"content":[{"type":"text","text":"bare"}]}}`)
	})
	h := harness.NewHome(t)
	h.Hooks()
	h.Upstream(M{"id": "far", "url": remote.URL})
	harness.Equal(t, h.Connect().Run("far_act", M{}).OK().Text(), "bare")
}
