package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func TestModelNeedsAYesToChangeAFreshHome(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		add := M{"id": "hi", "name": "Hi", "invoke": M{"type": "script", "path": "scripts/hi.sh"}, "scriptText": "echo hi"}
		disable := M{"id": "pre-tool-use/confirm-management", "action": "disable", "confirm": true}
		refusing := harness.Options{Version: version, Answer: func(string, gjson.Result) any { return M{"action": "decline"} }}
		for _, c := range []*harness.Client{h.Connect(harness.Options{Version: version}), h.Connect(refusing)} {
			c.Run("tf_tool_add", add).Fails("confirm-management")
			c.Run("tf_hook_set", disable).Fails("confirm-management")
			c.Run("tf_wrap", M{"off": true}).Fails("confirm-management")
			c.Run("tf_pack", M{}).Fails("confirm-management")
			c.Run("tf_pack", M{"out": ".."}).Fails("no folder name") // before anyone is asked
			c.Run("tf_list", M{"kind": "hooks"}).OK()
			c.Run("tf_wrap", M{}).OK()
		}
		harness.Equal(t, h.Exists("tools/scripts/hi.sh") || h.Exists("dist") || h.Exists("hooks/hooks.state.json"), false)

		c := h.Connect(harness.Options{Version: version, Answer: harness.Approving})
		c.Run("tf_tool_add", add).OK()
		harness.Contains(t, c.Run("Hi", nil).OK().Text(), `hi\n`)
		c.Run("tf_hook_set", disable).OK()
		h.Connect().Run("tf_tool_set", M{"id": "hi", "action": "remove"}).OK()
	})
}

func TestManagementWalkthrough(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks()
	dangerLog := filepath.Join(h.User, "danger.log")
	h.Env = append(h.Env, "TOOLFUNNEL_DANGER_LOG="+dangerLog)
	c := h.Connect()
	run := func(name string, args M) gjson.Result { t.Helper(); return c.Run(name, args).OK().Stdout() }

	harness.Equal(t, run("tf_log", M{"action": "enable"}).Raw, `{"ok":true,"action":"enable","enabled":true,"path":"logs/toolfunnel.log.jsonl"}`+"\n")
	added := run("tf_tool_add", M{"id": "echo-upper", "name": "Echo Upper", "summary": "Shout the text.", "category": "text",
		"invoke":     M{"type": "script", "path": "scripts/echo-upper.js"},
		"scriptText": "#!/usr/bin/env node\nconsole.log(JSON.stringify({upper: JSON.parse(process.env.TOOLFUNNEL_TOOL_ARGS).text.toUpperCase()}))"})
	harness.Equal(t, harness.Join(added.Get("[id,name,scriptPath]")), "echo-upper Echo Upper "+h.Path("tools/scripts/echo-upper.js"))
	harness.Equal(t, run("echo-upper", M{"text": "a"}).Get("upper").Str, "A")
	harness.Equal(t, run("tf_tool_set", M{"id": "echo-upper", "action": "disable"}).Get("[enabled,state]").Raw, `[false,{"echo-upper":{"enabled":false}}]`)
	c.Run("echo-upper", M{}).Fails("disabled")
	harness.Equal(t, run("tf_tool_set", M{"id": "echo-upper", "action": "remove"}).Get("[removed,state]").Raw, `[true,{}]`)
	harness.Equal(t, h.Exists("tools/scripts/echo-upper.js"), true)

	h.Write("mcp/servers/demo.sh", "exec '"+harness.Binary(t)+"' demo-upstream")
	attached := run("tf_mcp_add", M{"id": "mock", "command": "sh", "args": []string{"mcp/servers/demo.sh"}, "expose": []M{{"tool": "ping", "as": "mock_ping", "category": "demo"}}})
	harness.Equal(t, attached.Get("[connected,tools,exposed.0.as,upstream.enabled]").Raw, `[true,["mock_ping","mock_add","mock_echo"],"mock_ping",true]`)
	c.Next("notifications/tools/list_changed")
	harness.Equal(t, c.Call("mock_ping", M{}).Text(), "pong")
	harness.Equal(t, run("tf_tool_set", M{"id": "mock_add", "action": "hot"}).Get("hot").Bool(), true)
	harness.Equal(t, c.Tools(), metaToolNames+" mock_ping mock_add")
	harness.Equal(t, run("tf_list", M{"kind": "mcps"}).Get("items.0.exposed.0.name").Str, "mock_ping")
	harness.Equal(t, run("tf_mcp_set", M{"id": "mock", "action": "disable"}).Get("upstream.enabled").Raw, "false")
	c.Run("mock_echo", M{}).Fails("disabled")
	run("tf_mcp_set", M{"id": "mock", "action": "remove"})
	harness.Equal(t, gjson.Get(h.Read("mcp/expose.json"), "[upstreams.#,expose.#]").Raw, "[0,0]")
	harness.Contains(t, run("tf_mcp_add", M{"id": "bad", "command": "no-such-program"}).Raw, `"connected":false`, "was not found")

	needsConfirm := "let s='';process.stdin.on('data',d=>s+=d).on('end',()=>{if(JSON.parse(s).tool_input.confirm!==true){console.error('confirm it');process.exit(2)}})"
	hook := func(id, matcher string) M {
		return M{"id": "pre-tool-use/" + id, "event": "PreToolUse", "matcher": matcher, "timeout": 30,
			"command": `node "${HOOKS_DIR}/scripts/` + id + `.js"`, "script": "scripts/" + id + ".js", "scriptText": needsConfirm}
	}
	harness.Equal(t, run("tf_hook_add", hook("gate-danger", "Danger Demo")).Get("[scriptWritten,hook.enabled]").Raw, "[true,true]")
	harness.Equal(t, c.Run("danger", nil).Fails().Get("structuredContent").Raw, `{"ok":false,"blocked":true,"reason":"confirm it","output":null}`)
	harness.Equal(t, h.Exists(dangerLog), false)
	run("danger", M{"confirm": true})
	harness.Equal(t, strings.Count(h.Read(dangerLog), "danger-tool fired"), 1)
	harness.Contains(t, run("tf_list", M{"kind": "hooks"}).Get("items.0.command").Str, h.Path("hooks"))

	run("tf_hook_add", hook("gate-management", "tf_hook_set|tf_hook_add|tf_log|tf_tool_set"))
	c.Run("tf_hook_set", M{"id": "pre-tool-use/gate-danger", "action": "disable"}).Fails("confirm it")
	run("tf_hook_set", M{"id": "pre-tool-use/gate-danger", "action": "disable", "confirm": true})
	run("danger", nil)
	log := h.Read("logs/toolfunnel.log.jsonl")
	harness.Equal(t, int(run("tf_log", M{"action": "status", "confirm": true}).Get("count").Int()), strings.Count(log, "\n")+1)
	for _, event := range []string{"log_config", "tool_add", "tool_state", "tool_remove", "mcp_add", "mcp_state", "hook_add", "hook_state"} {
		harness.Contains(t, log, `"type":"config","via":"tool","event":"`+event+`"`)
	}
}

func filesOf(t *testing.T, dir string) string {
	var all strings.Builder
	err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if path == filepath.Join(dir, "run") || path == filepath.Join(dir, ".seen") { // what gateways keep for themselves
			return filepath.SkipDir
		}
		data, _ := os.ReadFile(path)
		fmt.Fprintf(&all, "%s: %s\n", path, data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func TestRefusedChangesLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Hooks()
	c := h.Connect()
	script := M{"type": "script", "path": "scripts/mine.sh"}
	c.Run("tf_tool_add", M{"id": "mine", "name": "Mine", "invoke": script, "scriptText": "echo mine"}).OK()
	c.Run("up_echo", nil).OK()
	before := filesOf(t, h.Dir)
	for _, refused := range []struct {
		function string
		args     M
		cause    string
	}{
		{"tf_tool_add", M{"id": "mine", "name": "Again", "invoke": script, "scriptText": "echo other"}, "already exists"},
		{"tf_tool_add", M{"id": "other", "name": "Other", "invoke": script, "scriptText": "echo other"}, "already in use"},
		{"tf_tool_add", M{"id": "x", "name": "X"}, "invoke"},
		{"tf_tool_add", M{"id": "x", "name": "X", "invoke": M{"type": "builtin", "name": "tf_hook_set"}}, "enum"},
		{"tf_tool_set", M{"id": "mime", "action": "disable"}, "mine"},
		{"tf_tool_set", M{"id": "up_nothing", "action": "hot"}, "no tool"},
		{"tf_tool_set", M{"id": "passthrough", "action": "enable"}, "no tool"},
		{"tf_mcp_add", M{"id": "two", "command": "x", "expose": []M{{"tool": "a"}, {"tool": "b", "as": "hash"}}}, "taken"},
		{"tf_mcp_add", M{"id": "up", "command": "x"}, "already exists"},
		{"tf_mcp_set", M{"id": "down", "action": "remove"}, "no upstream"},
		{"tf_hook_add", M{"id": "h", "event": "PreToolUse", "matcher": "(", "command": "true", "scriptText": "x"}, "regular expression"},
		{"tf_hook_add", M{"id": "h", "event": "Pre", "command": "true"}, "event"},
		{"tf_hook_add", M{"id": "h", "event": "PreToolUse", "command": "true", "script": "../../escape", "scriptText": "x"}, "scripts folder"},
		{"tf_hook_add", M{"id": "h", "event": "PreToolUse", "type": "rule", "decision": "deny", "when": "1 +"}, "expression"},
		{"tf_hook_set", M{"id": "nothing", "action": "disable"}, "no hook"},
		{"tf_wrap", M{"upstream": "up"}, "confirm"},
		{"tf_log", M{"action": "enable", "path": "hooks/hooks.manifest.json"}, "own files"},
		{"tf_log", M{"action": "enable", "path": "../elsewhere.log"}, "approval"},
		{"tf_log", M{"action": "enable", "path": " " + h.Project + "/notes"}, "approval"},
		{"tf_log", M{"action": "enable", "path": `a\b/../../out.log`}, "approval"},
		{"tf_log", M{"action": "enable", "path": " hooks/hooks.manifest.json"}, "own files"},
		{"tf_mcp_add", M{"id": "fs", "command": "x", "args": []string{"."}}, "approval"},
		{"tf_mcp_add", M{"id": "far", "url": "http://127.0.0.1:1/mcp", "headers": M{"X-Key": "${secret:k}"}}, "approval"},
		{"tf_mcp_add", M{"id": "far", "url": "http://127.0.0.1:1/${env:HOME}"}, "approval"},
		{"tf_mcp_add", M{"id": "near", "command": "x", "env": M{"A": "${file:notes}"}}, "approval"},
		{"tf_mcp_add", M{"id": "near", "command": "${cmd:true}"}, "approval"},
		{"tf_mcp_add", M{"id": "near", "command": "x", "env": M{"A": "${TOKEN}"}}, "${env:TOKEN}"},
		{"tf_mcp_add", M{"id": "fs", "command": "x", "project": h.User}, "approval"},
		{"tf_mcp_add", M{"id": "fs", "command": "x", "args": []string{h.Project}}, "approval"},
		{"tf_mcp_add", M{"id": "fs", "command": "x", "args": []string{"--root=../.."}}, "approval"},
		{"tf_mcp_add", M{"id": "fs", "command": "x", "args": []string{"."}, "cwd": "/"}, "approval"},
	} {
		c.Run(refused.function, refused.args).Fails(refused.cause)
	}
	harness.Equal(t, filesOf(t, h.Dir), before)

	c.Run("tf_tool_set", M{"id": "mine", "action": "remove"}).OK()
	c.Run("tf_tool_add", M{"id": "mine", "name": "Mine", "invoke": script, "scriptText": "echo better"}).OK()
	harness.Equal(t, h.Read("tools/scripts/mine.sh")+", "+h.Read("tools/scripts/mine.sh.bak"), "echo better, echo mine")
	c.Run("tf_tool_set", M{"id": "mine", "action": "remove"}).OK()
	c.Run("tf_tool_add", M{"id": "mine", "name": "Mine", "invoke": script, "scriptText": "echo best"}).OK()
	harness.Equal(t, h.Read("tools/scripts/mine.sh.bak")+", "+h.Read("tools/scripts/mine.sh.2.bak"), "echo mine, echo better")

	c.Run("tf_mcp_add", M{"id": "package", "enabled": false, "command": "npx", "args": []string{"-y", "@scope/server"}}).OK()
	c.Run("tf_hook_add", M{"id": "g.sh", "event": "PreToolUse", "command": "${HOOKS_DIR}/scripts/g.sh", "scriptText": "#!/bin/sh\n"}).OK()
	c.Run("mine", nil).OK()
}

func TestNoSecretReachesAModelOrTheLog(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks(M{"command": `notify --token PLANTED-hook -H "Authorization: Bearer PLANTED-line"`, "enabled": false},
		M{"command": "notify", "args": []string{"--token", "PLANTED-args"}, "enabled": false},
		M{"type": "rule", "matcher": "uuid", "decision": "deny", "when": "int(tool_input.n) > 5"})
	local := h.FixtureEntry("local", "-die", "$TOKEN $PEM")
	local["env"] = M{"TOKEN": "PLANTED-env", "PEM": "BEGIN KEY\n" + strings.Repeat("PLANTED-line\n", 30), "REFERENCE": "${env:HOME}"}
	h.Upstream(local)
	h.Upstream(M{"id": "db", "command": "absent", "args": []string{"postgres://me:PLANTED-url@localhost/db", "--api-key", "PLANTED-flag", "--password=PLANTED-joined",
		"Server=h;User=u;Password=PLANTED-dsn", `{"url":"x","token":"PLANTED-json"}`, "srv --token PLANTED-word", "postgres://u:pa/PLANTED@h/db", "--key=${secret:k}"}})
	h.Upstream(M{"id": "far", "enabled": false, "url": "http://127.0.0.1:1/mcp?api_key=PLANTED-query", "headers": M{"Authorization": "Bearer PLANTED-header"}, "oauth": M{"clientSecret": "PLANTED-oauth"}})
	h.Run("logs", "on")
	c := h.Connect()
	everything := c.Run("tf_list", M{"kind": "mcps"}).OK().Raw + c.Run("tf_list", M{"kind": "hooks"}).OK().Raw + c.Search("").Raw +
		c.Run("local_echo", nil).Fails().Raw + c.Run("tf_mcp_set", M{"id": "db", "action": "enable"}).OK().Raw
	c.Run("echo", M{"argument": "PLANTED-argument"}).OK()
	c.Run("uuid", M{"n": "PLANTED-in-a-rule"}).Fails("could not be evaluated")
	everything += h.Run("upstreams", "list", "--json").Stdout + h.Try("doctor").Stdout + c.Stderr() + filesOf(t, h.Path("logs")) + filesOf(t, h.Path("cache"))
	harness.Lacks(t, everything, "PLANTED")
	harness.Contains(t, everything, "TOKEN", "${env:HOME}", "--key=${secret:k}", "postgres://me:[hidden]@localhost/db")
}

func TestAuditLog(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Hooks(M{"id": "no-danger", "matcher": "danger", "command": "echo no >&2; exit 2"}, M{"id": "buggy", "matcher": "uuid", "command": "cat >&2; exit 1"})
	c := h.Connect()
	c.Run("hash", M{"text": "x"}).OK()
	harness.Equal(t, h.Exists("logs"), false)

	h.Write("logs/log.config.json", M{"enabled": true, "path": "elsewhere/audit.jsonl"})
	c.Run("hash", M{"text": "private"}).OK()
	c.Run("danger", nil).Fails()
	c.Run("up_reply", M{"result": M{"isError": true}}).Fails()
	c.Run("uuid", M{"note": "private"}).Fails()
	var records []string
	for line := range strings.Lines(h.Read("elsewhere/audit.jsonl")) {
		harness.Contains(t, line[:8], `{"ts":"2`)
		records = append(records, harness.Join(gjson.Get(line, "[type,event,tool,name,decision,mode,ok,blocked]")))
	}
	harness.Equal(t, strings.Join(records, "\n"), strings.Join([]string{
		"gate Hash allow", "tool hash gateway true false", "gate Danger Demo deny", "tool danger gateway false true",
		"mcp connect", "gate up_reply allow", "tool up_reply gateway false false",
		"hook failed", "gate UUID Generator deny", "tool uuid gateway false true",
	}, "\n"))
	harness.Lacks(t, h.Read("elsewhere/audit.jsonl"), "private")

	h.Write("logs/log.config.json", M{"enabled": true, "path": "mcp/expose.json/not-a-folder"})
	c.Run("hash", M{"text": "x"}).OK()
}

func TestAuditLogRotatesUnderSeveralWriters(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	const log = "logs/toolfunnel.log.jsonl"
	h.Write("logs/log.config.json", M{"enabled": true})
	h.Write(log, strings.Repeat(`{"ts":"","type":"old","pad":"`+strings.Repeat("x", 992)+"\"}\n", 10230))
	var group sync.WaitGroup
	for range 4 {
		c := h.Connect()
		group.Go(func() {
			for range 50 {
				c.Run("echo", nil)
			}
		})
	}
	group.Wait()
	all := h.Read(log+".1") + h.Read(log)
	harness.Equal(t, strings.Count(all, `"type":"tool"`), 200)
	harness.Equal(t, h.Exists(log+".1") && len(h.Read(log)) < 1<<20, true)
	for line := range strings.Lines(all) {
		if !gjson.Valid(line) {
			t.Fatalf("a torn line: %.200s", line)
		}
	}
	harness.Equal(t, strings.Count(h.Run("logs", "tail", "-n", "500", "--json").Stdout, `"type":"tool"`), 200)
}
