package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func TestHomeIsFoundAndSeeded(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	flagged := filepath.Join(h.User, "flagged")
	harness.Equal(t, h.Run("config", "path", "--config-dir", flagged).Stdout, flagged+"\n")
	harness.Equal(t, h.Exists(h.Dir), false)
	harness.Equal(t, h.Run("tools", "list", "--json").JSON().Get("#").Int(), 17)
	harness.Equal(t, h.Exists("tools/tools.register.json") && h.Exists("hooks/hooks.manifest.json") && h.Exists("mcp/expose.json"), true)
	if info, _ := os.Stat(h.Dir); info.Mode().Perm() != 0o700 {
		t.Errorf("the home has the mode %v", info.Mode())
	}
	h.Env = append(h.Env, "TOOLFUNNEL_HOME=")
	harness.Contains(t, h.Run("config", "path").Stdout, h.User, "toolfunnel\n")
}

func TestEveryWriteGovernsTheNextCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Connect()
	for i := range 200 { // in place and of one size, which is the hardest to notice
		enabled := i%3 == 0
		if err := os.WriteFile(h.Path("tools/tools.state.json"), fmt.Appendf(nil, `{"echo":{"enabled":%5v}}`, enabled), 0o600); err != nil {
			t.Fatal(err)
		}
		harness.Equal(t, c.Run("echo", nil).Get("isError").Bool(), !enabled)
	}
}

func TestBrokenFiles(t *testing.T) {
	t.Parallel()
	for file, good := range map[string]any{
		"tools/tools.state.json":    M{"danger": M{"enabled": false}},
		"hooks/hooks.manifest.json": M{"hooks": []M{{"event": "PreToolUse", "matcher": "danger", "command": "exit 2", "enabled": true}}},
		"hooks/hooks.state.json":    M{"pre-tool-use/read-only": true},
		"toolfunnel.json":           M{"paused": true},
	} {
		h := harness.NewHome(t)
		h.Write(file, good)
		running := h.Connect()
		for content, place := range map[string]string{"{\n  \"a\": oops\n}": "line 2, column 8", "": "empty", `{"a":1,"a":2}`: "line 1", "[]": "must be an object"} {
			h.Write(file, content)
			harness.Lacks(t, running.Run("danger", nil).Fails().Text(), "Correct the file")
			fresh := h.Connect()
			harness.Equal(t, fresh.Tools(), metaToolNames)
			fresh.Run("echo", nil).Fails(h.Path(file), place)
			h.Try("tools", "disable", "echo")
			h.Try("hooks", "enable", "read-only")
			h.Try("resume")
			harness.Equal(t, h.Read(file), content)
			harness.Equal(t, h.Try("doctor").Code, 1)
			h.Try("tools", "enable", "echo")
			h.Write(file, good)
			h.Try("resume")
			fresh.Run("uuid", nil).OK()
			h.Write(file, good)
			running.Run("danger", nil).Fails()
		}
	}

	h := harness.NewHome(t)
	h.Write("tools/tools.state.json", "{\n\"echo\": {\"enabled\": \"false\"}}")
	h.Connect().Run("echo", nil).Fails("line 2, column 21", "echo.enabled must be true or false")

	h = harness.NewHome(t)
	h.Fixture("up")
	h.Write("tools/tools.register.json", "{")
	c := h.Connect()
	c.Run("echo", nil).Fails("tools.register.json", "line 1")
	c.Run("up_echo", nil).OK()
}

func TestEditsKeepWhatPeopleWrote(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	original := "\uFEFF// mine\r\n{\r\n\t\"zzz\": 1.50,\r\n\t\"upstreams\": [\r\n\t\t{ \"id\": \"a\", /* why */ \"command\": \"x\", \"enabled\": true, \"note\": [], },\r\n\t],\r\n}\r\n"
	h.Write("mcp/expose.json", original)
	h.Run("upstreams", "disable", "a")
	harness.Equal(t, h.Read("mcp/expose.json"), strings.Replace(original, "true", "false", 1))
	h.Run("upstreams", "enable", "a")
	h.Run("upstreams", "add", "b", "--no-test", "--", "y")
	h.Run("upstreams", "remove", "b")
	harness.Equal(t, h.Read("mcp/expose.json"), original)
}

func TestFourGatewaysWriteAtOnce(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks()
	var group sync.WaitGroup
	for writer := range 4 {
		group.Go(func() {
			c := h.Connect()
			for n := range 15 {
				id := fmt.Sprint("w", writer, "-", n)
				c.Run("tf_tool_add", shellTool(id, "true")).OK()
			}
		})
	}
	group.Wait()
	harness.Equal(t, gjson.Get(h.Read("tools/tools.register.json"), `tools.#(id%"w*")#|#`).Int(), 60)
}

func TestKillDuringWritesBreaksNothing(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks()
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 15 {
		c := h.Connect()
		for n := range 30 {
			id := fmt.Sprint("t", round, "-", n)
			_, wait := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "tf_tool_add",
				"args": M{"id": id, "name": id, "invoke": M{"type": "script", "path": id + ".sh"}, "scriptText": "echo " + id}}})
			if n == 0 {
				harness.Equal(t, wait().Get("result.isError").Raw, "false")
			}
		}
		time.Sleep(time.Duration(random.IntN(40000)) * time.Microsecond)
		_ = c.Cmd.Process.Kill()
		c.Close()
		register := h.Read("tools/tools.register.json")
		harness.Equal(t, gjson.Valid(register), true)
		for _, id := range gjson.Get(register, `tools.#(invoke.type=="script")#.id`).Array() {
			harness.Equal(t, h.Read("tools/scripts/"+id.Str+".sh"), "echo "+id.Str)
		}
	}
}

// The files have the shapes that the Node version writes.
func TestHomeOfTheNodeVersionOpensAsItIs(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	seeded := func(id, name, file string) M {
		h.Write("tools/scripts/"+file, "require(process.env.TOOLFUNNEL_PKG + '/src')")
		return M{"id": id, "name": name, "invoke": M{"type": "script", "path": "scripts/" + file}}
	}
	withScripts(h, map[string]string{"mine.js": "console.log(process.env.TOOLFUNNEL_TOOL_ARGS)"},
		seeded("hash", "Hash", "hash.js"), seeded("danger", "Danger Demo", "danger.js"), seeded("inventory", "Inventory", "tf-list.js"))
	moved := filepath.Join(h.User, "moved hooks")
	h.Write(filepath.Join(moved, "scripts/no.sh"), "echo from the moved folder >&2; exit 2")
	h.Write(filepath.Join(moved, "hooks.state.json"), M{"enabled": M{"a": true, "b": false}})
	h.Write("hooks/hooks.manifest.json", M{"version": 1, "hooksDir": moved, "hooks": []M{
		{"id": "a", "event": "PreToolUse", "matcher": "Danger Demo", "command": `sh "${HOOKS_DIR}/scripts/no.sh"`},
		{"id": "b", "event": "PreToolUse", "command": "exit 2", "enabled": true},
		{"event": "PreToolUse", "matcher": "Hash", "command": `node "${HOOKS_DIR}/scripts/hash-pretooluse.js"`, "enabled": true},
	}})
	h.Write("mcp/expose.json", M{"version": 1, "upstreams": []M{}, "expose": []M{}})
	before := filesOf(t, h.Dir)
	c := h.Connect()
	harness.Equal(t, os.Remove(h.Path(".gitignore")), nil) // the one thing that it gains
	harness.Equal(t, c.Run("mine", M{"a": 1}).Stdout().Get("a").Int(), 1)
	c.Run("danger", nil).Fails("from the moved folder")
	c.Run("tf_tool_add", M{}).Fails("not runnable")
	unscripted := c.Run("inventory", M{"kind": "hooks"}).OK().Stdout().Get("items.2.id").Str
	c.Run("hash", M{"text": ""}).Fails(unscripted, "hash-pretooluse.js")
	harness.Equal(t, os.RemoveAll(h.Path("cache")), nil) // it has counted the use of a tool
	harness.Equal(t, filesOf(t, h.Dir), before)

	harness.Contains(t, h.Try("doctor").Stdout, unscripted, "hash-pretooluse.js does not exist")
	h.Run("hooks", "disable", unscripted)
	c.Run("hash", M{"text": ""}).OK()
}
