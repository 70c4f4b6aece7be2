package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func runCode(c *harness.Client, format string, values ...any) harness.Result {
	return c.Call("toolfunnel_run_code", M{"code": fmt.Sprintf(format, values...)})
}

func TestAProgramChainsTools(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		h.Fixture("my-up")
		h.Run("tools", "add", "--id", "ids", "--shell", `echo '{"id":1234567890123456789}'`)
		c := h.Connect(harness.Options{Version: version})
		harness.Equal(t, runCode(c, `return (await tools["my-up_echo"]((await tools.ids()).json)).text`).AllText(), `{"id":1234567890123456789}`)
		harness.Equal(t, runCode(c, `return (await tools.my_up_big({bytes: 1e6})).text.length`).AllText(), "1000000")
		harness.Equal(t, runCode(c, `console.log("a", [1]); return {b: 2}`).AllText(), "{\"b\":2} It logged:\na [1]")
		harness.Equal(t, runCode(c, `console.log("a")`).AllText(), "a")
		picture := runCode(c, `return tools.my_up_reply({result: {content: [{type: "image", data: "AAAA", mimeType: "image/png"}]}})`)
		harness.Equal(t, picture.Get("content.0.data").Str, "AAAA")

		cut := runCode(c, `return Array.from({length: 9000}, (_, i) => ({i}))`).OK().AllText()
		handle := regexp.MustCompile(`"handle":"(\w+)"`).FindStringSubmatch(cut)[1]
		harness.Equal(t, runCode(c, `return result(%q).json.at(-1).i`, handle).AllText(), "8999")

		runCode(c, "1;\nlet = = 2").Fails("SyntaxError", "line 2")
		runCode(c, `await tools.my_up_ehco()`).Fails("my-up_echo")
		runCode(c, `await tools.my_up_echo([1])`).Fails("one object")
		runCode(c, `await tools.toolfunnel_run_code({code: "1"})`).Fails("no tool has that name")
		c.Call("toolfunnel_run_code", M{}).Fails("code is missing")
		harness.Contains(t, c.Call("toolfunnel_howto", M{"topic": "run-code"}).Text(), "result(handle)")
	})
}

func TestEachCallOfAProgramPassesTheGate(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Write("logs/log.config.json", M{"enabled": true})
	h.Hooks(
		M{"id": "no", "type": "rule", "matcher": "up_write", "when": `tool_input.text == "bad"`, "decision": "deny", "reason": "Not that."},
		M{"id": "mask", "event": "PostToolUse", "type": "command", "matcher": "up_echo",
			"command": `echo '{"hookSpecificOutput":{"updatedMCPToolOutput":"masked","additionalContext":"It was masked."}}'`},
	)
	c := h.Connect()
	failed := runCode(c, `for (const text of ["good", "bad", "late"]) await tools.up_write({text, path: %q + text})`, h.Project+"/")
	failed.Fails("Not that.", `up_write {"text":"good"`, ": ok", ": not run")
	harness.Equal(t, len(h.Received("up", "tools/call")), 1)
	var programs []string
	for line := range strings.Lines(h.Read("logs/toolfunnel.log.jsonl")) {
		if gjson.Get(line, "outcome").Exists() {
			programs = append(programs, gjson.Get(line, "program").Str)
		}
	}
	if len(programs) != 2 || programs[0] == "" || programs[0] != programs[1] {
		t.Errorf("the calls are logged under the programs %q", programs)
	}

	caught := runCode(c, `await tools.up_write({text: "bad"}).catch(() => {}); return (await tools.up_echo({a: 1})).text`).OK()
	harness.Equal(t, caught.Text(), "masked")
	harness.Contains(t, caught.AllText(), "Not that.", "It was masked.")

	h.Run("profiles", "set", "narrow", "--tools", "hash")
	runCode(h.Connect(harness.Options{Args: []string{"--profile", "narrow"}}), `await tools.up_echo()`).Fails("no tool has that name")
	h.Run("pause")
	runCode(c, `return 1`).Fails("paused")
}

func TestCodeModeGoesWithTheRunnerAndHasItsOwnDial(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Connect()
	for _, name := range []string{"toolfunnel_run_code", "toolfunnel_run_tool"} {
		h.Run("tools", "unhot", name)
		harness.Lacks(t, c.Tools(), "toolfunnel_run_code")
		runCode(c, "return 1").Fails("Unknown tool")
		c.Run("toolfunnel_run_code", M{"code": "return 1"}).Fails("Unknown tool")
		h.Run("tools", "hot", name)
		harness.Equal(t, runCode(c, "return 1").Text(), "1")
	}
	runCode(h.Connect(harness.Options{Args: []string{"--surface", "direct"}}), "return 1").Fails("Unknown tool")
}

func TestOneAnswerCoversAToolForOneRun(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		h.Fixture("up")
		h.Hooks(M{"id": "ask", "type": "rule", "matcher": "up_echo", "when": "true", "decision": "ask", "reason": "Sure?"})
		var asked atomic.Int32
		c := h.Connect(harness.Options{Version: version, Answer: func(_ string, params gjson.Result) any {
			asked.Add(1)
			harness.Contains(t, params.Get("message").Str, "Promise.all")
			return M{"action": "accept", "content": M{"approve": true, "scope": "run"}}
		}})
		for run := range int32(2) {
			harness.Equal(t, runCode(c, `return (await Promise.all([1, 2, 3].map(n => tools.up_echo({n})))).length`).AllText(), "3")
			harness.Equal(t, asked.Load(), run+1)
		}
	})
}

func TestALoopingProgramDelaysNoCallAndEndsOnCancel(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	c := h.Connect()
	id, _ := c.Begin("tools/call", M{"name": "toolfunnel_run_code", "arguments": M{"code": `await tools.up_echo(); for (;;) {}`}})
	harness.Eventually(t, "the program runs", func() bool { return len(h.Received("up", "tools/call")) == 1 })
	harness.Equal(t, runCode(c, "return 1").Text(), "1")
	c.Run("echo", M{}).OK()
	workers := func() int {
		listed, _ := exec.Command("pgrep", "-P", fmt.Sprint(c.Cmd.Process.Pid), "-f", "program-worker").Output()
		return len(strings.Fields(string(listed)))
	}
	harness.Eventually(t, "only the looping program is left", func() bool { return workers() == 1 })
	c.Notify("notifications/cancelled", M{"requestId": id})
	harness.Eventually(t, "its process has ended", func() bool { return workers() == 0 })
}

func TestSavedPrograms(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks()
	h.Env = append(h.Env, "PATH=/nowhere") // no Node
	c := h.Connect()
	c.Run("tf_tool_add", M{
		"id": "twice", "name": "twice", "invoke": M{"type": "code", "path": "scripts/twice.js"},
		"inputSchema": M{"type": "object", "properties": M{"n": M{"type": "integer"}}, "required": []string{"n"}},
		"scriptText":  `console.log("doubling"); return {n: 2 * (await tools.echo(args)).json.args.n}`,
	}).OK()
	harness.Equal(t, c.Run("twice", M{"n": 2}).OK().Stdout().Raw, `{"n":4}`)
	c.Run("twice", M{}).Fails("n")
	harness.Equal(t, runCode(c, `return (await tools.twice({n: 4})).json.n`).AllText(), "8")

	file := filepath.Join(h.Project, "again.js")
	h.Write(file, "\uFEFF// Call twice, twice.\r\n// @arg n integer\r\nreturn (await tools.twice((await tools.twice(args)).json)).json.n\r\n")
	harness.Lacks(t, h.Run("tools", "add", "--code", file).Stderr, "cannot run")
	harness.Equal(t, h.Run("tools", "run", "again", "n:=3").Stdout, "12")
	harness.Contains(t, c.Search("call twice").Text(), "Call twice, twice.", "{n: integer}")
	harness.Lacks(t, h.Try("doctor").Stdout, "again")

	h.Write(file, "await tools.again()")
	h.Run("tools", "add", "--replace", file)
	c.Run("again", M{"n": 1}).Fails("only 4 deep")
	h.Write(file, "for (;;) {}")
	h.Run("tools", "add", "--replace", "--timeout", "0.2", file)
	c.Run("again", M{"n": 1}).Fails("limit of 200ms")
	h.Write(file, "\nlet = = 1")
	harness.Contains(t, h.Try("tools", "add", "--code", "--id", "broken", file).Stderr, "SyntaxError", "line 2")
	h.Write("tools/scripts/twice.js", "return (")
	harness.Contains(t, h.Try("doctor").Stdout, "twice", "SyntaxError")
}

func TestAProgramsWritesToALocalServerTakeTurns(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(M{
		"id": "my-memory", "command": harness.NPM(t, ".bin/mcp-server-memory"),
		"env": M{"MEMORY_FILE_PATH": filepath.Join(h.User, "memory.jsonl")},
	})
	harness.Equal(t, runCode(h.Connect(), `
		const entity = n => ({name: "e" + n, entityType: "thing", observations: []});
		await Promise.all(Array.from({length: 40}, (_, n) => tools["my-memory_create_entities"]({entities: [entity(n)]})));
		return (await tools.my_memory_read_graph()).json.entities.length`).AllText(), "40")
}

func TestProgramsRunAfterAnUpgradeHasRemovedTheExecutable(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the model is told to have the client restarted")
	}
	h := harness.NewHome(t)
	old := filepath.Join(t.TempDir(), "toolfunnel")
	harness.Equal(t, os.Link(harness.Binary(t), old), nil)
	c := h.Connect(harness.Options{Command: []string{old, "--stdio", "--config-dir", h.Dir}})
	harness.Equal(t, os.RemoveAll(filepath.Dir(old)), nil)
	harness.Equal(t, runCode(c, "return 1").AllText(), "1")
}
