package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func TestStatusAndDoctorKnowWhatGatewaysHaveSeen(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("box")
	h.Fixture("idle")
	h.Hooks(M{"id": "guard", "matcher": "uuid", "command": `test -e mended || { echo "no such table" >&2; exit 1; }`})
	c := h.Connect(harness.Options{Name: "editor"})
	pid := c.Run("box_whoami", nil).OK().JSON().Get("pid").Raw
	harness.Eventually(t, "status shows the client", func() bool { return strings.Contains(h.Run("status").Stdout, "editor (pid "+pid+")") })
	harness.Equal(t, h.Run("status", "--json").JSON().Get("[state,clients.#.name,upstreams.#.state,findings]|@ugly").Raw,
		`["serving",["editor"],["running","stopped"],[]]`)
	harness.Equal(t, h.Exists(h.User+"/idle.jsonl"), false)

	c.Run("uuid", nil).Fails("guard")
	for _, command := range []string{"status", "doctor"} {
		output := h.Try(command)
		harness.Equal(t, output.Code, 1)
		harness.Contains(t, output.Stdout, "problem  hook guard", "no such table")
	}
	harness.Equal(t, h.Try("status", "--json").JSON().Get("findings.0.problem.[code,stderr]|@ugly").Raw, `["hook-failed","no such table"]`)
	harness.Contains(t, h.Run("hooks", "list").Stdout, "on,broken")

	h.Write("mended", "")
	h.Connect().Run("uuid", nil).OK()
	h.Run("status")
}

func TestStatusForgetsAKilledGateway(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	gateway := h.Command(t.Context(), "--stdio")
	if _, err := gateway.StdinPipe(); err != nil || gateway.Start() != nil {
		t.Fatal("the gateway did not start")
	}
	gateways := func() int {
		entries, _ := os.ReadDir(h.Path("run/gateways"))
		return len(entries)
	}
	harness.Eventually(t, "it listens", func() bool { return gateways() == 1 })
	_ = gateway.Process.Kill()
	_ = gateway.Wait()
	harness.Contains(t, h.Run("status").Stderr, "No client is running")
	harness.Equal(t, gateways(), 0)
}

func TestUpstreamIsChangedRenamedAndRestartedUnderARunningClient(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks(M{"id": "no-write", "type": "rule", "matcher": "box_write", "decision": "deny"})
	h.Run("upstreams", "add", "box", "-e", "A=1", "-e", "B=2", "--description", "mine", "--", harness.FixtureBinary(t), "-name", "old")
	h.Run("tools", "disable", "box_big")
	c := h.Connect(harness.Options{Name: "editor"})
	whoami := func(id string) gjson.Result { return c.Run(id+"_whoami", M{"variable": "A"}).OK().JSON() }

	first := whoami("box").Get("pid").Int()
	harness.Contains(t, h.Run("upstreams", "restart", "box").Stdout, "box for editor", "running")
	if whoami("box").Get("pid").Int() == first {
		t.Error("it is the same process")
	}

	h.Run("upstreams", "set", "box", "-e", "A=3", "--unset-env", "B", "--", harness.FixtureBinary(t), "-name", "new")
	harness.Equal(t, whoami("box").Get("[name,value]").Raw, `["new","3"]`)
	harness.Equal(t, gjson.Get(h.Read("mcp/expose.json"), "upstreams.0.[description,env]|@ugly").Raw, `["mine",{"A":"3"}]`)
	harness.Contains(t, h.Run("upstreams", "set", "box", "-e", "A=3").Stdout, "Nothing has changed")
	harness.Contains(t, h.Try("upstreams", "set", "box", "--unset-env", "C").Stderr, `no variable "C"`)
	harness.Contains(t, h.Try("upstreams", "set", "box", "-e", "A=${TOKEN}").Stderr, "${env:TOKEN}")

	harness.Contains(t, h.Try("upstreams", "rename", "box", "crate").Stderr, "named by the hook no-write")
	h.Hooks(M{"id": "no-write", "type": "rule", "matcher": "box_write|crate_write", "decision": "deny"})
	h.Run("upstreams", "rename", "box", "crate")
	whoami("crate")
	c.Run("crate_write", nil).Fails("no-write")
	c.Run("crate_big", nil).Fails("disabled")

	c.Run("crate_crash", nil).Fails()
	harness.Eventually(t, "its logs have the crash", func() bool {
		return strings.Contains(h.Run("upstreams", "logs", "crate").Stdout, "told to crash")
	})
}

func TestManagementFailsBeforeItAsks(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Connect(harness.Options{Answer: func(string, gjson.Result) any {
		t.Error("the person was asked")
		return M{"action": "decline"}
	}})
	for function, args := range map[string]M{
		"tf_tool_add": {"id": "uuid", "name": "Again", "invoke": M{"type": "shell", "command": "true"}},
		"tf_tool_set": {"id": "nothing", "action": "disable"},
		"tf_mcp_add":  {"id": "empty"},
		"tf_mcp_set":  {"id": "nothing", "action": "remove"},
		"tf_hook_add": {"id": "h", "event": "PreToolUse", "matcher": "(", "command": "true"},
		"tf_hook_set": {"id": "nothing", "action": "enable"},
		"tf_wrap":     {"upstream": "nothing", "confirm": true},
	} {
		harness.Lacks(t, c.Run(function, args).Fails().Raw, `"ok\":true`, "approval")
	}
}

func TestALostFileIsNamedAndCanBeStartedAfresh(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("tools", "disable", "danger")
	os.Remove(h.Path("tools/tools.state.json"))
	const cure = "toolfunnel config reset tools.state.json"
	harness.Contains(t, h.Try("tools", "run", "danger").Stderr, "it is gone", cure)
	harness.Contains(t, h.Try("doctor").Stdout, cure)
	h.Run(strings.Fields(cure)[1:]...)
	h.Run("tools", "run", "danger")

	h.Run("hooks", "enable", "read-only")
	harness.Contains(t, h.Run("config", "reset", "hooks.manifest.json").Stdout, "hooks.manifest.json.bak")
	harness.Contains(t, h.Read("hooks/hooks.manifest.json.bak"), "read-only")
	harness.Contains(t, h.Try("config", "reset", "../x").Stderr, "use one of")
}

func TestHookAdviceAndCorrectedHints(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks()
	h.Run("upstreams", "add", "box", "--", harness.FixtureBinary(t))
	harness.Contains(t, h.Run("hooks", "add", "loud", "--matcher", "ECHO", "--deny").Stderr, "matches no tool", "Echo")
	for _, command := range [][]string{{"hooks", "list"}, {"status"}, {"doctor"}} {
		harness.Contains(t, h.Run(command...).Stdout, `"ECHO" matches no tool`)
	}
	harness.Contains(t, h.Run("hooks", "list").Stderr, "redact-secrets")

	h.Run("hooks", "enable", "read-only")
	c := h.Connect()
	c.Run("box_whoami", nil).Fails("read-only")
	h.Run("tools", "set", "box_whoami", "--read-only")
	c.Run("box_whoami", nil).OK()
	h.Run("tools", "set", "box_echo", "--read-only=false")
	c.Run("box_echo", nil).Fails("read-only")

	h.Run("upstreams", "set", "box", "--untrusted=false", "--no-test")
	harness.Equal(t, gjson.Get(h.Read("mcp/expose.json"), "upstreams.0.untrusted").Raw, "false")
}
