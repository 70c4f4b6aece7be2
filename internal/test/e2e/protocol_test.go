package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

const metaToolNames = "toolfunnel_list_tools toolfunnel_tool_instructions toolfunnel_run_tool toolfunnel_read_tool toolfunnel_run_code toolfunnel_howto"

func TestEveryRevisionIsAnsweredInItsOwn(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		c := h.Connect(harness.Options{Version: version})
		harness.Equal(t, c.Greeting.Get("result.protocolVersion").Str, version)
		harness.Equal(t, c.Tools(), metaToolNames)
		harness.Equal(t, c.Request("ping", M{}).Get("result").Raw, "{}")
		harness.Lacks(t, c.Run("echo", M{}).OK().Raw, "resultType")
		harness.Equal(t, c.Close(), 0)
	}
	harness.Equal(t, h.Connect(harness.Options{Version: "1999-01-01"}).Greeting.Get("result.protocolVersion").Str, harness.Legacy)

	c := h.Connect(harness.Options{Version: harness.Modern})
	harness.Contains(t, c.Greeting.Get("result.supportedVersions").Raw, harness.Modern, "2024-11-05")
	list := c.Request("tools/list", M{}).Get("result")
	harness.Equal(t, list.Get("resultType").Str+" "+list.Get("cacheScope").Str, "complete private")
	harness.Contains(t, c.Run("echo", M{}).Get("_meta").Raw, `"io.modelcontextprotocol/serverInfo":{"name":"toolfunnel"`)
	harness.Equal(t, c.Request("ping", M{}).Get("error.code").Int(), -32601)
	future := c.Request("tools/list", M{"_meta": M{"io.modelcontextprotocol/protocolVersion": "2099-01-01"}})
	harness.Equal(t, future.Get("error.code").Int(), -32022)
	harness.Equal(t, c.Request("tools/list", M{"_meta": M{"io.modelcontextprotocol/clientCapabilities": nil}}).Get("error.code").Int(), -32602)
}

func TestBadLinesFailAlone(t *testing.T) {
	t.Parallel()
	c := harness.NewHome(t).Connect()
	call := `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"toolfunnel_run_tool","arguments":{"name":"echo","args":%s}}}`
	for _, bad := range []struct{ line, id, code, cause string }{
		{"hello", "null", "-32700", "not valid JSON"},
		{`{"jsonrpc":"2.0","id":"cut","method":"tools/list","params":{`, `"cut"`, "-32700", "not valid JSON"},
		{`[]`, "null", "-32600", "object"},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", "-32600", "id must be"},
		{`{"id":"v","method":"ping"}`, `"v"`, "-32600", "jsonrpc"},
		{`{"jsonrpc":"2.0","id":"m","method":"no/such"}`, `"m"`, "-32601", "no/such"},
		{`{"jsonrpc":"2.0","id":"p","method":"tools/call","params":{}}`, `"p"`, "-32602", "name"},
		{fmt.Sprintf(call, `{"a":{"path":1,"p\u0061th":2}}`), `"x"`, "-32600", `duplicate key \"path\"`},
		{fmt.Sprintf(call, strings.Repeat("[", 20000)+strings.Repeat("]", 20000)), `"x"`, "-32600", "10000 levels"},
	} {
		c.Send(bad.line)
		reply := c.Next("")
		harness.Equal(t, reply.Get("id").Raw+" "+reply.Get("error.code").Raw, bad.id+" "+bad.code)
		harness.Contains(t, reply.Raw, bad.cause)
	}
	c.Send("\uFEFF" + `{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}` + "\r\n")
	harness.Equal(t, c.Next("").Get("id").Raw, "9007199254740993")
	c.Run("echo", M{}).OK()
}

func TestMessageSizeLimit(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Plain = true
	h.Fixture("up")
	h.Run("config", "set", "maxResultChars", "0")
	c := h.Connect()
	harness.Equal(t, len(c.Run("up_big", M{"bytes": 64 << 20}).Text()), 64<<20)
	harness.Equal(t, c.Run("text-stats", M{"text": strings.Repeat("y", 64<<20)}).Stdout().Get("bytes").Int(), 64<<20)

	c.Run("up_big", M{"bytes": 129 << 20}).Fails("128 MiB")
	c.Send(`{"jsonrpc":"2.0","id":"huge","method":"ping","params":{"pad":"` + strings.Repeat("z", 129<<20) + `"}}`)
	harness.Contains(t, c.Next("").Raw, `"id":"huge"`, "128 MiB")
	c.Run("up_echo", M{}).OK()
	harness.Equal(t, len(h.Received("up", "start")), 1)
}

func TestBatch(t *testing.T) {
	t.Parallel()
	c := harness.NewHome(t).Connect(harness.Options{Version: "2025-03-26"})
	c.Send(`[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"},{"jsonrpc":"2.0","id":"b","method":"tools/list"}]`)
	ids := strings.Fields(harness.Join(c.Next("").Get("#.id")))
	slices.Sort(ids)
	harness.Equal(t, strings.Join(ids, " "), "a b")
}

func TestPipedRequestsAreAnsweredBeforeExit(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	output := h.Feed(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"toolfunnel_run_tool","arguments":{"name":"up_sleep","args":{"ms":100}}}}`)
	harness.Equal(t, output.JSON().Get("result.content.0.text").Str, "slept")
	harness.Equal(t, output.Code, 0)
	harness.Contains(t, output.Stderr, h.Dir)
}

func TestCallsOverlapAndCancel(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		h.Fixture("up")
		c := h.Connect(harness.Options{Version: version})
		release := filepath.Join(h.Project, "release")
		blocked := M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_sleep", "args": M{"until": release}}}
		var waits []func() gjson.Result
		for range 20 {
			_, wait := c.Begin("tools/call", blocked)
			waits = append(waits, wait)
		}
		c.Send(harness.JSON(M{"jsonrpc": "2.0", "id": "doomed", "method": "tools/call", "params": blocked}))
		harness.Eventually(t, "all calls are at the upstream at once", func() bool { return len(h.Received("up", "tools/call")) == 21 })
		c.Notify("notifications/cancelled", M{"requestId": "doomed"})
		harness.Eventually(t, "the upstream hears of the cancel", func() bool { return len(h.Received("up", "notifications/cancelled")) == 1 })
		h.Write(release, "")
		for _, wait := range waits {
			harness.Equal(t, wait().Get("result.content.0.text").Str, "slept")
		}
		c.Close()
		harness.Equal(t, len(c.Unasked("")), 0)
	})
}

func TestProgressKeepsTheClientsTokenAndTheCallAlive(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		entry := h.FixtureEntry("up")
		entry["timeoutMs"] = 2000
		h.Upstream(entry)
		c := h.Connect(harness.Options{Version: version})
		response := c.Request("tools/call", M{"name": "toolfunnel_run_tool", "_meta": M{"progressToken": "mine"},
			"arguments": M{"name": "up_sleep", "args": M{"ms": 5, "steps": 500}}})
		harness.Equal(t, response.Get("result.content.0.text").Str, "slept")
		progress := c.Unasked("notifications/progress")
		harness.Equal(t, len(progress), 500)
		harness.Equal(t, progress[499].Get("params").Raw, `{"progressToken":"mine","progress":500}`)
		harness.Lacks(t, h.Received("up", "tools/call")[0].Raw, "io.modelcontextprotocol")
	})
}

func TestPayloadsPassUnchanged(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(h.FixtureEntry("up"), M{"upstream": "up", "tool": "reply"})
	c := h.Connect()
	args := `{"z":9007199254740993,"a":1.10,"when":"2026-01-02T03:04:05.000000001Z","html":"<&>","cut":"\ud83d"}`
	harness.Equal(t, c.Run("up_echo", harness.Raw(args)).Text(), args)
	harness.Equal(t, c.Call("toolfunnel_run_tool", M{"name": "up_echo"}).Text(), "{}")
	harness.Equal(t, c.Run("up_echo", args).Text(), args)

	for _, result := range []string{
		`{"structuredContent":{"n":9007199254740993},"content":[{"type":"image","data":"AAAA","mimeType":"image/png"},{"type":"future"}],"unknown":[1]}`,
		`{"content":[{"type":"text","text":"no such row"}],"isError":true}`,
		`{}`,
	} {
		harness.Equal(t, c.Run("up_reply", M{"result": harness.Raw(result)}).Raw, result)
		harness.Equal(t, c.Call("up_reply", M{"result": harness.Raw(result)}).Raw, result)
	}
	wire := `{"code":-32050,"message":"quota","data":{"n":9007199254740993}}`
	harness.Equal(t, c.Request("tools/call", M{"name": "up_reply", "arguments": M{"error": harness.Raw(wire)}}).Get("error").Raw, wire)
	c.Run("up_reply", M{"error": harness.Raw(wire)}).Fails("quota", "-32050", "9007199254740993")
	c.Run("up_reply", M{"raw": `{"content":[}`}).Fails("not valid JSON")
}

func TestIdentityAndRequirements(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Write("toolfunnel.json", M{"serverName": "mine", "serverVersion": "2.0.0", "clientName": "caller", "httpPort": "wrong", "requires": []M{
		{"command": "no-such-program", "why": "for reports"}, {"command": "git", "min": "999.0"}, {"command": "git", "min": "1.0"},
	}})
	c := h.Connect()
	harness.Equal(t, c.Greeting.Get("result.serverInfo").Raw, `{"name":"mine","version":"2.0.0"}`)
	c.Run("up_echo", M{}).OK()
	harness.Equal(t, h.Received("up", "initialize")[0].Get("params.clientInfo").Raw, `{"name":"caller","version":"0.0.0"}`)
	c.Close()
	harness.Contains(t, c.Stderr(), "for reports", "install 999.0 or later", "httpPort in toolfunnel.json has the wrong type")
	harness.Equal(t, strings.Count(c.Stderr(), "REQUIRES:"), 2)
	harness.Contains(t, h.Run("config", "list").Stderr, "httpPort in toolfunnel.json has the wrong type")

	h.Write("toolfunnel.json", M{"serveLegacy": false})
	harness.Equal(t, h.Connect().Greeting.Get("error.code").Int(), -32020)
	harness.Equal(t, h.Connect(harness.Options{Version: harness.Modern}).Tools(), metaToolNames)
}
