package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

// withScripts writes a register of script tools, each named after its file less the extension.
func withScripts(h *harness.Home, scripts map[string]string, more ...M) {
	for file, text := range scripts {
		id := strings.TrimSuffix(file, filepath.Ext(file))
		h.Write("tools/scripts/"+file, text)
		more = append(more, M{"id": id, "name": id, "invoke": M{"type": "script", "path": "scripts/" + file}})
	}
	h.Write("tools/tools.register.json", M{"version": 1, "tools": more})
}

func shellTool(id, command string) M {
	return M{"id": id, "name": id, "invoke": M{"type": "shell", "command": command}}
}

func TestScriptsInAnyLanguage(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withScripts(h, map[string]string{
		"py.py":   "import json, os, sys\nprint(len(json.load(sys.stdin)['text']), len(os.environ['TOOLFUNNEL_TOOL_ARGS']))",
		"js.js":   "console.log(JSON.parse(process.env.TOOLFUNNEL_TOOL_ARGS).text + '<é>', process.cwd(), process.env.TOOLFUNNEL_HOME)",
		"sh.sh":   "cat; echo oops >&2; exit 3",
		"bang.js": "\uFEFF#!/usr/bin/env python3\r\nprint('by its first line')\r\n",
		"bare":    "console.log('as in the Node version')",
	}, shellTool("where", `pwd; cat`), shellTool("killed", "kill -9 $$"),
		M{"id": "lost", "name": "lost", "invoke": M{"type": "script", "path": "../../lost.py"}},
		M{"id": "notes", "name": "notes", "mode": "reference", "instructions": "Do it yourself."},
		M{"id": "faulty", "name": "faulty", "invoke": M{"type": "magic"}})
	c := h.Connect()
	harness.Equal(t, c.Run("py", M{"text": "abc"}).OK().Text(), `{"ok":true,"code":0,"stdout":"3 14\n","stderr":""}`)
	harness.Equal(t, c.Run("py", M{"text": strings.Repeat("x", 1<<20)}).JSON().Get("stdout").Str, "1048576 0\n")
	harness.Equal(t, c.Run("py", M{"text": strings.Repeat("x", 130000)}).JSON().Get("stdout").Str, "130000 130011\n")
	harness.Contains(t, c.Run("js", M{"text": "a"}).OK().Text(), "a<é> "+h.Project+" "+h.Dir)
	harness.Equal(t, c.Run("sh", M{"n": 1}).Fails().Text(), `{"ok":false,"code":3,"stdout":"{\"n\":1}","stderr":"oops\n"}`)
	harness.Contains(t, c.Run("bang", nil).OK().Text(), "by its first line")
	harness.Contains(t, c.Run("bare", nil).OK().Text(), "as in the Node version")
	harness.Equal(t, c.Run("where", M{"x": "$(id)"}).JSON().Get("stdout").Str, h.Dir+"\n"+`{"x":"$(id)"}`)
	c.Run("killed", nil).Fails(`"code":null`)
	c.Run("lost", nil).Fails(h.Path("tools/scripts/lost.py"), "does not exist")
	harness.Equal(t, c.Run("notes", nil).OK().Text(), "Do it yourself.")
	c.Run("faulty", nil).Fails("tools.register.json", "invoke.type")
}

func pidIn(t *testing.T, h *harness.Home, file string) (pid int) {
	t.Helper()
	harness.Eventually(t, file+" holds a pid", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(h.Read(file)))
		return pid > 0
	})
	return pid
}

func awaitEnd(t *testing.T, pids ...int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("the processes ", pids, " have ended"), func() bool { return !slices.ContainsFunc(pids, harness.Alive) })
}

func TestScriptLimits(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	slow := shellTool("slow", "sleep 600 & echo $! > slow.pid; echo working >&2; wait")
	slow["timeout"] = 1
	withScripts(h, nil, slow, shellTool("endless", "yes"), shellTool("forever", "sleep 600 & echo $! > forever.pid; wait"), shellTool("detach", "sleep 5 & echo started"))
	c := h.Connect()
	c.Run("slow", nil).Fails("timed out after 1s", "working")
	awaitEnd(t, pidIn(t, h, "slow.pid"))
	c.Run("endless", nil).Fails("64 MiB")
	harness.Contains(t, c.Run("detach", nil).OK().Text(), "started")

	forever := M{"name": "toolfunnel_run_tool", "arguments": M{"name": "forever"}}
	id, _ := c.Begin("tools/call", forever)
	pid := pidIn(t, h, "forever.pid")
	c.Notify("notifications/cancelled", M{"requestId": id})
	awaitEnd(t, pid)

	h.Write("forever.pid", "")
	c.Begin("tools/call", forever)
	pid = pidIn(t, h, "forever.pid")
	_ = c.Cmd.Process.Kill()
	awaitEnd(t, pid)
}

func TestDemoTools(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "PATH=/nonexistent")
	c := h.Connect()
	for _, example := range []struct{ tool, args, want string }{
		{"echo", `{"a":[1]}`, `{"ok":true,"args":{"a":[1]},"argv":[]}`},
		{"base64", `{"op":"encode","text":"é"}`, `{"ok":true,"op":"encode","result":"w6k="}`},
		{"base64", `{"op":"decode","text":"w6\nk="}`, `{"ok":true,"op":"decode","result":"é"}`},
		{"hash", `{"text":"abc","algo":"md5"}`, `{"ok":true,"algo":"md5","hexdigest":"900150983cd24fb0d6963f7d28e17f72"}`},
		{"hash", `{"text":"","algo":null}`, `{"ok":true,"algo":"sha256","hexdigest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}`},
		{"json", `{"text":"{ \"a\": 1.0 }","minify":true}`, `{"ok":true,"minified":"{\"a\":1}"}`},
		{"json", `{"text":"{\"a\":[1]}","indent":1}`, `{"ok":true,"pretty":"{\n \"a\": [\n  1\n ]\n}"}`},
		{"text-stats", `{"text":"a 😀\r\nb\rc\n"}`, `{"ok":true,"chars":10,"words":4,"lines":3,"bytes":12}`},
		{"danger", `{}`, `{"ok":true,"fired":true,"wrote":false,"logPath":null}`},
	} {
		harness.Equal(t, c.Run(example.tool, harness.Raw(example.args)).OK().JSON().Get("stdout").Str, example.want+"\n")
	}
	harness.Equal(t, c.Run("uuid", M{"count": 3}).Stdout().Get("uuids.#").Int(), 3)
	c.Run("uuid", M{"count": 101}).Fails("count")
	harness.Equal(t, c.Run("base64", M{"op": "decode", "text": "w6k"}).Fails().Stdout().Get("ok").Raw, "false")
	c.Run("json", M{"text": "{"}).Fails("not valid JSON")
}

func TestProgramsAreFoundOnTheLoginShellsPath(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	bin := filepath.Join(h.User, "bin")
	h.Write(filepath.Join(h.User, ".profile"), "echo Welcome; PATH="+bin+":$PATH; export PATH")
	h.Write(filepath.Join(bin, "greeter"), "#!/bin/sh\necho found")
	if err := errors.Join(os.Chmod(filepath.Join(bin, "greeter"), 0o700), os.Symlink(harness.FixtureBinary(t), filepath.Join(bin, "my-server"))); err != nil {
		t.Fatal(err)
	}
	withScripts(h, nil, shellTool("greet", "greeter | cat"))
	h.Upstream(M{"id": "up", "command": "my-server"})
	c := h.Connect()
	harness.Contains(t, c.Run("greet", nil).OK().Text(), "found")
	harness.Contains(t, c.Run("up_whoami", M{"variable": "PATH"}).OK().Text(), bin)
}

func TestArgumentsAreCheckedAgainstTheSchema(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	pay := shellTool("pay", "true")
	pay["inputSchema"] = M{"type": "object", "properties": M{"price": M{"type": "number", "multipleOf": 0.01}}}
	withScripts(h, nil, pay)
	withTools(h, "git", []M{toolDefinition("push", "", M{"force": M{}, "refs": M{"items": M{"properties": M{"name": M{}}}}})})
	c := h.Connect()
	c.Run("pay", M{"price": 19.99}).OK()
	c.Run("pay", M{"price": "free"}).Fails("price", "number")

	// A server that ignores case would obey what a rule on "force" never saw.
	c.Run("git_push", M{"force": false, "Force": true}).Fails(`write "force"`)
	c.Run("git_push", M{"refs": []M{{"NAME": "main"}}}).OK() // as a header may be spelled
	h.Run("hooks", "add", "main", "--deny", "--when", `any(tool_input.refs ?? [], .name == "main")`)
	c.Run("git_push", M{"refs": []M{{"NAME": "main"}}}).Fails("hook main")
	c.Run("git_push", M{"force": true, "other": M{"PATH": 1, "path": 2}}).OK()
}
