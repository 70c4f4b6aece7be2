package e2e

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/gateway/auth"
	"toolfunnel/internal/test/harness"
)

func addToken(h *harness.Home, args ...string) string {
	return strings.TrimSuffix(h.Run(append([]string{"tokens", "add"}, args...)...).Stdout, "\n")
}

// runApproving makes a call, says yes to whatever it is asked, and counts the questions.
func runApproving(server *harness.Server, token, name string, args M) (result gjson.Result, asked int) {
	client := server.Connect(harness.Options{Capabilities: M{"elicitation": M{}}}, token)
	response := client.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": name, "args": args}})
	for result = response.Next(); result.Get("method").Exists(); result = response.Next() {
		if result.Get("id").Exists() {
			asked++
			yes := M{"action": "accept", "content": M{"approve": true, "scope": "always"}}
			client.Send(M{"id": result.Get("id").Value(), "result": yes})
		}
	}
	return result.Get("result"), asked
}

func TestTokensAreIssuedAndRevoked(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	server := home.Serve()
	missing := func() int { return server.Do("POST", "/mcp", pingBody).Status }
	harness.Equal(t, missing(), http.StatusOK)

	ann, bob := addToken(home, "ann"), addToken(home, "bob", "--admin")
	harness.Lacks(t, ann, "\n", " ")
	harness.Lacks(t, filesOf(t, home.Dir)+home.Run("tokens", "list", "--json").Stdout, ann, bob)
	harness.Equal(t, home.Run("tokens", "list", "--json").JSON().Get(`#(admin==true)#.name`).Raw, `["bob"]`)
	harness.Equal(t, missing(), http.StatusUnauthorized)
	for token, want := range map[string]int{ann: 200, bob: 200, ann + "x": 401, "other": 401} {
		harness.Equal(t, pingWith(server, token).Status, want)
	}
	behindProxy := server.Do("POST", "/mcp", pingBody, "Authorization", "Bearer "+ann, "Host", "gateway.example")
	harness.Equal(t, behindProxy.Status, http.StatusOK)

	for cause, args := range map[string][]string{
		"already exists": {"add", "ann"}, "not a token's name": {"add", "a b"},
		"no profile": {"add", "cy", "--profile", "nope"}, "did you mean ann": {"remove", "anm"},
	} {
		refused := home.Try(append([]string{"tokens"}, args...)...)
		harness.Contains(t, refused.Stderr, cause)
		harness.Equal(t, refused.Stdout, "")
	}

	// Another holder of the name does not get the sessions of the first.
	first := server.Connect(harness.Options{}, ann)
	home.Run("tokens", "remove", "ann")
	harness.Equal(t, pingWith(server, ann).Status, http.StatusUnauthorized)
	first.Token = addToken(home, "ann")
	harness.Equal(t, first.Do("POST", pingBody).Status, http.StatusNotFound)

	good := home.Read(auth.TokensFile)
	for _, broken := range []string{"", "{", `{"tokens": {}}`, `{"tokns": []}`, strings.Replace(good, "true", `"true"`, 1)} {
		home.Write(auth.TokensFile, broken)
		harness.Equal(t, missing(), http.StatusServiceUnavailable)
		harness.Equal(t, home.Try("tokens", "add", "dee").Code, 1)
		harness.Equal(t, home.Read(auth.TokensFile), broken)
	}
	harness.Equal(t, os.Remove(home.Path(auth.TokensFile)), nil)
	harness.Equal(t, missing(), http.StatusServiceUnavailable)
	home.Write(auth.TokensFile, good)
	home.Run("tokens", "remove", "ann")
	harness.Contains(t, home.Run("tokens", "remove", "bob").Stderr, "only your own OS user")
	harness.Equal(t, pingWith(server, bob).Status, http.StatusUnauthorized)
	harness.Equal(t, missing(), http.StatusOK)
	harness.Equal(t, server.Do("POST", "/mcp", pingBody, "X-Forwarded-For", "192.0.2.1").Status, http.StatusUnauthorized)
}

func TestOnlyAnAdminManages(t *testing.T) {
	t.Parallel()
	home, issuer := guardedHome(t)
	config := issuer.Config()
	config.AdminScope = "manage"
	home.Write(auth.File, config)
	home.Fixture("up")
	home.Run("hooks", "add", "check", "--matcher", "up_echo", "--when", "true", "--ask")
	server := home.Serve()
	disable := M{"id": "pre-tool-use/protect-home", "action": "disable"}

	for _, token := range []string{addToken(home, "ann"), issuer.Token(M{"scope": "read"})} {
		result, asked := runApproving(server, token, "tf_hook_set", disable)
		harness.Contains(t, result.Raw, "Only an admin may manage", `"isError":true`)
		harness.Equal(t, asked, 0)

		result, asked = runApproving(server, token, "up_write", M{"path": home.Path("hooks/hooks.state.json"), "text": "{}"})
		harness.Contains(t, result.Raw, "only an admin can give it")
		harness.Equal(t, asked+len(home.Received("up", "tools/call")), 0)
	}
	manifest := home.Read("hooks/hooks.manifest.json")
	result, asked := runApproving(server, issuer.Token(nil), "up_echo", M{})
	harness.Lacks(t, result.Raw, `"isError":true`)
	harness.Equal(t, asked, 1)
	harness.Equal(t, home.Read("hooks/hooks.manifest.json"), manifest) // their "always" counts once

	for _, token := range []string{addToken(home, "root", "--admin"), issuer.Token(M{"scope": "read manage"})} {
		result, asked := runApproving(server, token, "tf_hook_set", disable)
		harness.Lacks(t, result.Raw, `"isError":true`)
		harness.Equal(t, asked, 1)
	}
}

func TestATokenHasItsSubjectAndProfile(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		home := harness.NewHome(t)
		home.Fixture("up")
		home.Fixture("other")
		home.Write("toolfunnel.json", M{"profiles": M{"small": M{"upstreams": []string{"up"}}, "rest": M{}}})
		home.Write("logs/log.config.json", M{"enabled": true})
		home.Hooks(M{"id": "not-bob", "type": "rule", "matcher": "up_echo", "when": `subject == "bob"`, "decision": "deny"})
		home.Run("history", "on")
		annToken := addToken(home, "ann", "--profile", "small")
		server := home.Serve()
		ann := server.Connect(harness.Options{Version: version}, annToken)
		bob := server.Connect(harness.Options{Version: version}, addToken(home, "bob"))
		ann.Run("up_echo", M{}).OK()
		ann.Run("other_echo", M{}).Fails()
		bob.Run("up_echo", M{}).Fails("not-bob")
		bob.Run("other_echo", M{}).OK()
		harness.Contains(t, home.Read("logs/toolfunnel.log.jsonl"), `"subject":"ann"`, `"subject":"bob"`)
		harness.Eventually(t, "the history finds calls by the name on their token", func() bool {
			return harness.Join(home.Run("history", "search", "--client", "bob", "--json").JSON().Get("#.subject")) == "bob bob"
		})
		harness.Equal(t, pingWith(home.Serve("--profile", "rest"), annToken).Status, http.StatusForbidden)
	})
}

func TestMetricsFollowCalls(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("up")
	home.Hooks(M{"id": "no", "type": "rule", "matcher": "up_crash", "when": "true", "decision": "deny"},
		M{"id": "maybe", "type": "rule", "matcher": "up_big", "when": "true", "decision": "ask"})
	token := addToken(home, "ann")
	server := home.Serve()
	harness.Equal(t, server.Do("GET", "/metrics", "").Status, http.StatusUnauthorized)
	client := server.Connect(harness.Options{Capabilities: M{"elicitation": M{}}}, token)
	client.Run("up_echo", M{}).OK()
	client.Run("up_crash", M{}).Fails()
	client.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_big"}}).Next()
	harness.Contains(t, server.Do("GET", "/metrics", "", "Authorization", "Bearer "+token).Text(),
		`toolfunnel_calls_total{tool="up_echo",upstream="up",decision="allow",outcome="ran"} 1`,
		`toolfunnel_calls_total{tool="up_crash",upstream="up",decision="deny",outcome="denied"} 1`,
		`toolfunnel_call_duration_seconds_count{upstream="up"} 1`,
		`toolfunnel_upstream_sessions{upstream="up",state="running"} 1`,
		`toolfunnel_http_refusals_total{status="401"} 1`, "toolfunnel_approvals_waiting 1")
}

func TestAbandonedSessionsGiveUpTheirProcesses(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("up")
	server := home.Serve()
	pidOf := func(c *harness.HTTPClient) int { return int(c.Run("up_whoami", M{}).OK().JSON().Get("pid").Int()) }
	listening := server.Connect(harness.Options{}, "")
	listening.Listen()
	kept := []int{pidOf(listening), pidOf(server.Connect(harness.Options{Name: "another"}, ""))}
	var clients []*harness.HTTPClient
	var pids []int
	for range 12 {
		clients = append(clients, server.Connect(harness.Options{}, ""))
		pids = append(pids, pidOf(clients[len(clients)-1]))
	}
	harness.Eventually(t, "the older ones have stopped", func() bool { return !slices.ContainsFunc(pids[:8], harness.Alive) })
	for _, pid := range append(kept, pids[8:]...) {
		harness.Equal(t, harness.Alive(pid), true)
	}
	harness.Equal(t, pidOf(clients[0]) != pids[0], true) // the session itself lives on
}
