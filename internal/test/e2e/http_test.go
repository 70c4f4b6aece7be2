package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"toolfunnel/internal/test/harness"
)

const pingBody = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func TestHTTPCarriesBytesUnchanged(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		home := harness.NewHome(t)
		home.Fixture("up")
		client := home.Serve("--wrap", "up").Connect(harness.Options{Version: version}, "")
		const members = `"z":9007199254740993,"content":[{"type":"future","a":"<é>"}],"n":1.0`
		answer, _ := client.Begin("tools/call", M{"name": "reply", "arguments": M{"result": harness.Raw("{" + members + "}")}}).Answer()
		harness.Contains(t, answer.Get("result").Raw, members)

		const failure = `{"code":-31000,"message":"no","data":{"n":9007199254740993}}`
		answer, _ = client.Begin("tools/call", M{"name": "reply", "arguments": M{"error": harness.Raw(failure)}}).Answer()
		harness.Equal(t, answer.Get("error").Raw, failure)

		big := M{"text": strings.Repeat("é", 3<<20)}
		answer, _ = client.Begin("tools/call", M{"name": "echo", "arguments": big}).Answer()
		harness.Equal(t, answer.Get("result.content.0.text").Str, harness.JSON(big))
	})
}

func TestHTTPRefusals(t *testing.T) {
	t.Parallel()
	server := harness.NewHome(t).Serve()
	for name, c := range map[string]struct {
		method, path, body string
		headers            []string
		status, code       int
	}{
		"no handshake":    {"POST", "/mcp", pingBody, []string{"Accept", "*/*"}, 200, 0},
		"local page":      {"POST", "/mcp", pingBody, []string{"Origin", "http://localhost:6274"}, 200, 0},
		"foreign origin":  {"POST", "/mcp", pingBody, []string{"Origin", "https://localhost.example"}, 403, -32600},
		"opaque origin":   {"POST", "/mcp", pingBody, []string{"Origin", "null"}, 403, -32600},
		"foreign host":    {"GET", "/health", "", []string{"Host", "gateway.example"}, 403, -32600},
		"form post":       {"POST", "/mcp", pingBody, []string{"Content-Type", "text/plain"}, 415, -32600},
		"wants a page":    {"POST", "/mcp", pingBody, []string{"Accept", "text/html"}, 406, -32600},
		"not JSON":        {"POST", "/mcp", "{", nil, 400, -32700},
		"empty":           {"POST", "/mcp", "", nil, 400, -32700},
		"empty batch":     {"POST", "/mcp", "[]", nil, 400, -32600},
		"repeated key":    {"POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":1,"a":2}}`, nil, 400, -32600},
		"too large":       {"POST", "/mcp", strings.Repeat(" ", 32<<20) + pingBody, nil, 413, -32600},
		"unknown version": {"POST", "/mcp", pingBody, []string{"Mcp-Protocol-Version", "1999-01-01"}, 400, -32022},
		"modern, no meta": {"POST", "/mcp", pingBody, []string{"Mcp-Protocol-Version", harness.Modern}, 400, -32602},
		"unknown session": {"POST", "/mcp", pingBody, []string{"Mcp-Session-Id", "never-issued"}, 404, -32600},
		"bare GET":        {"GET", "/mcp", "", nil, 405, -32600},
		"PUT":             {"PUT", "/mcp", pingBody, nil, 405, -32600},
		"elsewhere":       {"GET", "/", "", nil, 404, -32600},
		"metadata":        {"GET", "/.well-known/oauth-protected-resource", "", nil, 404, 0},
	} {
		response := server.Do(c.method, c.path, c.body, c.headers...)
		if body := response.Next(); response.Status != c.status || int(body.Get("error.code").Int()) != c.code {
			t.Errorf("%s: %d %s", name, response.Status, body.Raw)
		}
	}
	batch := server.Do("POST", "/mcp", "["+pingBody+`,{"jsonrpc":"2.0","method":"notifications/initialized"},7]`).Next()
	harness.Equal(t, batch.Get("#").Int(), 2)
}

func TestHTTPHeadersMustMatchTheBody(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Write("tools.json", `[{"name":"find","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}]`)
	home.Fixture("up", "-tools", home.Path("tools.json"))
	client := home.Serve("--wrap", "up").Connect(harness.Options{Version: harness.Modern}, "")
	call := func(headers ...string) *harness.Response {
		return client.Begin("tools/call", M{"name": "find", "arguments": M{"region": "é"}}, append([]string{"Mcp-Param-Region", "=?base64?w6k=?="}, headers...)...)
	}
	for _, wrong := range [][]string{
		{"Mcp-Name", "other"}, {"Mcp-Name", ""}, {"Mcp-Method", "tools/list"}, {"Mcp-Protocol-Version", ""},
		{"Mcp-Param-Region", "e"}, {"Mcp-Param-Region", ""},
	} {
		if response := call(wrong...); response.Status != http.StatusBadRequest || response.Next().Get("error.code").Int() != -32020 {
			t.Errorf("%q: status %d", wrong, response.Status)
		}
	}
	harness.Equal(t, len(home.Received("up", "tools/call")), 0)
	harness.Equal(t, call().Next().Get("result.content.0.text").Str, "up ran find")
}

func TestHTTPSessionsOwnTheirUpstreams(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("up")
	server := home.Serve()
	pid := func(c *harness.HTTPClient) int { return int(c.Run("up_whoami", M{}).OK().JSON().Get("pid").Int()) }
	first := server.Connect(harness.Options{}, "")
	second := server.Connect(harness.Options{}, "")
	firstPID := pid(first)
	secondPID := pid(second)
	if firstPID == secondPID {
		t.Error("two sessions share a process")
	}
	harness.Equal(t, first.Do("DELETE", "").Status, http.StatusNoContent)
	harness.Eventually(t, "the ended session's upstream stops", func() bool { return !harness.Alive(firstPID) })
	harness.Equal(t, first.Begin("ping", M{}).Status, http.StatusNotFound)
	harness.Equal(t, pid(second), secondPID)
}

func TestHTTPClientsWithEqualIdsGetTheirOwnProgressAndResults(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		home := harness.NewHome(t)
		home.Fixture("up")
		server := home.Serve("--wrap", "up")
		var clients sync.WaitGroup
		for steps := 1; steps <= 6; steps++ {
			client := server.Connect(harness.Options{Version: version}, "")
			clients.Go(func() {
				_, progress := client.Begin("tools/call", M{"name": "sleep", "arguments": M{"ms": 10, "steps": steps}, "_meta": M{"progressToken": "same"}}).Answer()
				harness.Equal(t, len(progress), steps)
				answer, _ := client.Begin("tools/call", M{"name": "echo", "arguments": M{"n": steps}}).Answer()
				harness.Equal(t, answer.Get("result.content.0.text").Str, harness.JSON(M{"n": steps}))
			})
		}
		clients.Wait()
	})
}

func TestHTTPRulesSeeEachSessionlessClientsOwnName(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Hooks(M{"id": "no-guests", "type": "rule", "when": `client == "guest"`, "decision": "deny", "reason": "Not for guests."})
	server := home.Serve()
	server.Connect(harness.Options{Version: harness.Modern, Name: "owner"}, "").Run("echo", M{}).OK()
	server.Connect(harness.Options{Version: harness.Modern, Name: "guest"}, "").Run("echo", M{}).Fails("Not for guests.")
}

// beginHeldCall returns once a call is running upstream. It ends when the file release exists.
func beginHeldCall(client *harness.HTTPClient, release string) *harness.Response {
	return client.Begin("tools/call", M{"name": "sleep", "arguments": M{"until": release}, "_meta": M{"progressToken": 1}})
}

func TestHTTPCancellationReachesTheUpstream(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		home := harness.NewHome(t)
		home.Fixture("up")
		client := home.Serve("--wrap", "up").Connect(harness.Options{Version: version}, "")
		call := beginHeldCall(client, filepath.Join(home.User, "never"))
		if version == harness.Modern {
			call.Close()
		} else {
			client.Send(M{"method": "notifications/cancelled", "params": M{"requestId": 2}})
			answer, _ := call.Answer()
			harness.Equal(t, answer.Raw, "")
		}
		harness.Eventually(t, "the upstream hears of it", func() bool { return len(home.Received("up", "notifications/cancelled")) == 1 })
	})
}

func TestHTTPStreamsAnnounceChanges(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		home := harness.NewHome(t)
		stream := home.Serve().Connect(harness.Options{Version: version}, "").Listen()
		home.Write("tools/tools.state.json", M{"echo": M{"hot": true}})
		harness.Equal(t, stream.Next().Get("method").Str, "notifications/tools/list_changed")
	})
}

func TestHTTPShutdownFinishesCallsAndStopsUpstreams(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("up")
	server := home.Serve("--wrap", "up")
	release := filepath.Join(home.User, "release")
	call := beginHeldCall(server.Connect(harness.Options{}, ""), release)
	stream := server.Connect(harness.Options{Version: harness.Modern}, "").Listen()

	go server.Stop()
	stream.Answer() // it ends as the shutdown begins
	home.Write(release, "")
	answer, _ := call.Answer()
	harness.Equal(t, answer.Get("result.content.0.text").Str, "slept")
	harness.Equal(t, server.Stop(), 0)
	for _, start := range home.Received("up", "start") {
		harness.Equal(t, harness.Alive(int(start.Get("pid").Int())), false)
	}
}

func TestHTTPHealthIsLive(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("good")
	home.Fixture("bad", "-die", "private words")
	server := home.Serve()
	health := func() string {
		return server.Do("GET", "/health", "").Next().Get("[ok,sessions,connected,failed.#.id,metrics.calls]").Raw
	}
	harness.Equal(t, health(), `[true,0,[],[],0]`)
	client := server.Connect(harness.Options{}, "")
	client.Run("good_echo", M{}).OK()
	client.Run("bad_echo", M{}).Fails()
	harness.Equal(t, health(), `[true,1,["good"],["bad"],1]`)
	harness.Lacks(t, server.Do("GET", "/health", "").Next().Raw, "private words")
	home.Run("wrap", "good")
	harness.Equal(t, strings.TrimSpace(server.Do("GET", "/health", "").Next().Raw), `{"ok":true}`)
}

func TestHTTPServeLegacyOff(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Write("toolfunnel.json", M{"serveLegacy": false})
	server := home.Serve()
	refused := server.Do("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`)
	harness.Equal(t, refused.Status, http.StatusBadRequest)
	harness.Equal(t, refused.Next().Get("error.code").Int(), -32020)
	harness.Equal(t, refused.Header.Get("Mcp-Session-Id"), "")
	server.Connect(harness.Options{Version: harness.Modern}, "").Run("echo", M{}).OK()
}

func TestHTTPSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	refuses := func(reason string, args ...string) {
		t.Helper()
		output := home.Try(args...)
		harness.Equal(t, output.Code, 1)
		harness.Contains(t, output.Stderr, reason)
	}
	origin := home.Serve().Origin
	home.Write("toolfunnel.json", `{"httpPort":`+origin[strings.LastIndex(origin, ":")+1:]+`}`)
	refuses("choose another host or port", "--http")
	refuses("no port 70000", "--http", "--port", "70000")
	refuses("only with --http", "--port", "1")
	// The port is taken, so nothing can listen beyond loopback even if this check fails.
	refuses("without auth", "--http", "--host", "0.0.0.0")
	home.Write("auth/auth.config.json", M{"enabled": true})
	refuses(`"issuer" is required`, "--http")
	home.Write("mcp/expose.json", "{")
	refuses("expose.json", "--http")
}
