package e2e

import (
	"testing"

	"toolfunnel/internal/test/harness"
)

func greetedName(client *harness.Client) string {
	result := client.Greeting.Get("result")
	return result.Get("serverInfo.name").Str + result.Get(`_meta.io\.modelcontextprotocol/serverInfo.name`).Str
}

func TestWrapShowsTheServerItselfInAnyEra(t *testing.T) {
	const tool = `{"name":"reply","title":"Reply","inputSchema":{"type":"object","maximum":9007199254740993},"future":[1.0]}`
	const failure = `{"code":-31000,"message":"no","data":{"n":9007199254740993}}`
	harness.Eras(t, func(t *testing.T, version string) {
		for _, era := range []string{"-modern=false", "-modern"} {
			home := harness.NewHome(t)
			home.Write("tools.json", "["+tool+"]")
			home.Fixture("up", era, "-extras", "-tools", home.Path("tools.json"))
			home.Fixture("other")
			client := home.Connect(harness.Options{Version: version, Args: []string{"--wrap", "up"}})
			harness.Equal(t, greetedName(client), "up")
			harness.Equal(t, client.Request("tools/list", M{}).Get("result.tools").Raw, "["+tool+"]")
			harness.Equal(t, client.Request("tools/call", M{"name": "reply", "arguments": M{"error": harness.Raw(failure)}}).Get("error").Raw, failure)
			prompts := client.Request("prompts/list", M{}).Get("result")
			harness.Equal(t, prompts.Get("prompts").Raw, `[{"name":"greet"}]`)
			harness.Equal(t, prompts.Get("resultType").Exists(), version == harness.Modern)
			client.Search("").Fails("Unknown tool")
			harness.Equal(t, len(home.Received("other", "start")), 0)
			harness.Equal(t, greetedName(home.Connect(harness.Options{Version: version})), "toolfunnel")
		}
	})
}

func TestWrapOfTheHomeKeepsHooksAndDials(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Fixture("up")
	home.Hooks(M{"id": "no-writes", "type": "rule", "matcher": "up_write", "decision": "deny", "reason": "Read only."})
	home.Write("tools/tools.state.json", M{"up_crash": M{"enabled": false}})
	running := home.Connect()
	harness.Equal(t, home.Try("wrap", "nobody").Code, 1)

	home.Run("wrap", "up", "--as", "renamed")
	running.Next("notifications/tools/list_changed")
	status := home.Run("wrap")
	harness.Contains(t, status.Stdout+status.Stderr, "up")
	harness.Equal(t, greetedName(home.Connect()), "renamed")
	harness.Lacks(t, running.Tools(), "toolfunnel_", "crash")
	running.Call("echo", M{}).OK()
	running.Call("write", M{}).Fails("Read only.")
	running.Call("crash", M{}).Fails("disabled")
	harness.Equal(t, len(home.Received("up", "tools/call")), 1)

	home.Run("wrap", "--off")
	running.Run("tf_wrap", M{"upstream": "up"}).Fails("confirm")
	running.Run("tf_wrap", M{"upstream": "up", "confirm": true}).OK()
	running.Call("echo", M{}).OK()
}

func TestEraPinsOfAnUpstream(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	for id, pin := range map[string]string{"pinned": "legacyPin", "strict": "modernOnly"} {
		entry := home.FixtureEntry(id)
		entry[pin] = true
		home.Upstream(entry)
	}
	client := home.Connect()
	client.Run("pinned_echo", M{}).OK()
	harness.Equal(t, len(home.Received("pinned", "server/discover")), 0)
	client.Run("strict_echo", M{}).Fails(`"strict"`)
	harness.Equal(t, len(home.Received("strict", "initialize")), 0)
}
