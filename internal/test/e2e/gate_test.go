package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// saying is a hook command that prints the given hookSpecificOutput.
func saying(specific M) string {
	return "echo '" + harness.JSON(M{"hookSpecificOutput": specific}) + "'"
}

// python is a hook command whose code has the event as e, and prints out as hookSpecificOutput.
func python(code string) string {
	return `python3 -c 'import json,sys; e=json.load(sys.stdin); out={}; ` + code + `; print(json.dumps({"hookSpecificOutput":out}))'`
}

func TestPreToolUseVerdictsOnEveryPath(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(h.FixtureEntry("up"), M{"upstream": "up", "tool": "write"})
	c := h.Connect()
	wrapped := h.Connect(harness.Options{Args: []string{"--wrap", "up"}})
	target := filepath.Join(h.Project, "target")
	deny := saying(M{"permissionDecision": "deny", "permissionDecisionReason": "json says no"})
	for _, example := range []struct {
		hook   M
		denial string // "" if the call runs
	}{
		{M{"command": "echo not today >&2; exit 2"}, "not today"},
		{M{"command": deny}, "json says no"},
		{M{"command": deny + "; exit 1"}, "json says no"},
		{M{"command": saying(M{"permissionDecision": "allow"}) + "; echo overruled >&2; exit 2"}, "overruled"},
		{M{"command": `echo '{"decision":"block","reason":"old style"}'`}, "old style"},
		{M{"command": `echo '{"continue":false,"stopReason":"halt","hookSpecificOutput":{"permissionDecision":"allow"}}'`}, "halt"},
		{M{"command": "echo boom >&2; exit 1"}, "exited with code 1\nboom"},
		{M{"command": "kill -9 $$"}, "signal"},
		{M{"command": `node "${HOOKS_DIR}/scripts/absent.js"`}, "absent.js"},
		{M{"command": "no-such-program"}, "127"},
		{M{"command": "sleep 600", "timeout": 0.2}, "timed out"},
		{M{"command": `echo '{"hookSpecificOutput":'`}, "broken JSON"},
		{M{"command": "echo checking; " + deny}, "before its JSON"},
		{M{"command": `echo checking; echo '{"continue":false}'`}, "before its JSON"},
		{M{"command": saying(M{"permissionDecision": "Deny"})}, "its decision"},
		{M{"command": "true", "matcher": "up_(write"}, "regular expression"},
		{M{"command": "true", "event": "PreTooluse"}, "PreTooluse"},
		{M{"command": "true", "enabled": "yes"}, "true or false"},
		{M{"command": "true", "event": "PostToolUse", "matcher": "["}, "regular expression"},
		{M{"type": "rule", "decision": "deny", "reason": "by rule"}, "by rule"},
		{M{"type": "rule", "decision": "deny", "when": "tool_input.a.b > 1"}, "could not be evaluated"},
		{M{"type": "rule", "decision": "deny", "when": "tool_input.text"}, "not true or false"},
		{M{"type": "rule", "decision": "deny", "when": "tool_inptu == 1"}, "tool_inptu"},
		{M{"command": "echo just chatter"}, ""},
		{M{"command": `echo '{"other":1}'`}, ""},
		{M{"command": saying(M{"permissionDecision": "allow"}) + "; exit 1"}, ""},
		{M{"command": "exit 1", "onFailure": "allow"}, ""},
		{M{"command": "exit 2", "enabled": false}, ""},
		{M{"command": "exit 2", "event": "Misspelt", "matcher": "another"}, ""},
		{M{"type": "rule", "decision": "deny", "when": "tool_input.force == true"}, ""},
		{M{"type": "rule", "decision": "deny", "except": []string{"up_write"}}, ""},
	} {
		example.hook["id"] = "the-guard"
		h.Hooks(example.hook)
		args := M{"path": target, "text": "x"}
		for path, call := range map[string]func() harness.Result{
			"lean":    func() harness.Result { return c.Run("up_write", args) },
			"hot":     func() harness.Result { return c.Call("up_write", args) },
			"wrapped": func() harness.Result { return wrapped.Call("write", args) },
		} {
			result := call()
			if written := os.Remove(target) == nil; written != (example.denial == "") {
				t.Errorf("%v on the %s path: written is %v: %s", example.hook, path, written, result.Raw)
			}
			if example.denial != "" {
				result.Fails("the-guard", example.denial)
				harness.Equal(t, result.Get("structuredContent.[ok,blocked,output]").Raw == "[false,true,null]", path == "lean")
			}
		}
	}
}

func TestMatchers(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(h.FixtureEntry("up"), M{"upstream": "up", "tool": "whoami", "as": "me"})
	c := h.Connect()
	for matcher, want := range map[string]string{
		"": "danger tf_list up_echo me", "*": "danger tf_list up_echo me",
		"Danger Demo": "danger", "Danger": "", "danger": "danger", "dang.r": "", "Danger Demo|up_echo": "danger up_echo",
		"danger, tf_list": "danger tf_list", "(?!tf_).*": "danger up_echo me", "echo": "", "UP_ECHO": "",
		"me": "me", "up_whoami": "me", "whoami": "me", "up_.*": "up_echo me", " up_.* ": "up_echo me",
		"mcp__up__echo": "up_echo", "Danger Demo|mcp__up__echo": "danger up_echo", "^mcp__up": "up_echo me", "mcp__up": "", "mcp__.*__who": "me", "mcp__toolfunnel__tf_.*": "tf_list",
	} {
		h.Hooks(M{"type": "rule", "decision": "deny", "matcher": matcher})
		var denied []string
		for _, name := range []string{"danger", "tf_list", "up_echo", "me"} {
			if c.Run(name, M{"kind": "hooks"}).Get("structuredContent.blocked").Bool() {
				denied = append(denied, name)
			}
		}
		harness.Equal(t, matcher+": "+strings.Join(denied, " "), matcher+": "+want)
	}
}

func TestWhatHooksSee(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(h.FixtureEntry("up"), M{"upstream": "up", "tool": "reply"})
	h.Write("hooks/scripts/save.sh", `cat > "$1.json"; echo "$PWD|$HOOKS_DIR|$TOOLFUNNEL_HOME|$CLAUDE_PROJECT_DIR" > "$1.env"`)
	save := func(as string) string { return "sh ${HOOKS_DIR}/scripts/save.sh " + as }
	h.Hooks(M{"command": save("pre")}, M{"command": save("post"), "event": "PostToolUse"},
		M{"command": save("failure"), "event": "PostToolUseFailure"}, M{"command": save("claude"), "event": "PostToolUse", "names": "claude-code"})
	c := h.Connect()
	seen := func(hook, path string) string { return gjson.Get(h.Read(hook+".json"), path).Raw }

	c.Run("hash", M{"text": "x"}).OK()
	harness.Equal(t, seen("pre", "[hook_event_name,tool_name,tool_input,cwd]"), harness.JSON([]any{"PreToolUse", "Hash", M{"text": "x"}, h.Dir}))
	harness.Equal(t, seen("pre", "tool_use_id"), seen("post", "tool_use_id"))
	harness.Equal(t, seen("post", "tool_response.[ok,code]"), "[true,0]")
	harness.Equal(t, h.Read("pre.env"), strings.Join([]string{h.Dir, h.Path("hooks"), h.Dir, h.Dir}, "|")+"\n")
	harness.Contains(t, h.Read("claude.env"), "|"+h.Project+"\n")

	one := harness.Raw(`{"content":[{"type":"text","text":"hi"}]}`)
	c.Run("up_reply", M{"result": one})
	harness.Equal(t, seen("post", "[tool_name,tool_response]"), `["up_reply","hi"]`)
	harness.Equal(t, seen("claude", "[tool_name,tool_response]"), `["mcp__up__reply",[{"type":"text","text":"hi"}]]`)
	c.Call("up_reply", M{"result": one})
	harness.Equal(t, seen("post", "tool_response"), string(one))
	harness.Equal(t, h.Exists("failure.json"), false)

	c.Run("up_reply", M{"error": M{"code": 1, "message": "nope"}}).Fails()
	harness.Contains(t, seen("post", "tool_response"), "nope")
	harness.Contains(t, seen("failure", "error"), "nope")
}

func TestInputRewritesChainAndGuardsJudgeTheResult(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	appending := func(letter string) M {
		return M{"command": python(`out={"updatedInput":{"text":e["tool_input"]["text"]+"` + letter + `"},"additionalContext":"added ` + letter + `"}`)}
	}
	refusing := func(text string) M { return M{"id": "guard", "command": `! grep -q '"text":"` + text + `"' || exit 2`} }
	c := h.Connect()

	h.Hooks(refusing("x"), appending("a"), refusing("xa"), appending("b"))
	harness.Equal(t, c.Run("up_echo", M{"text": "x"}).OK().AllText(), `{"text":"xab"} added a added b`)
	h.Hooks(refusing("xab"), appending("a"), appending("b"))
	c.Run("up_echo", M{"text": "x"}).Fails("guard")
	h.Hooks(M{"id": "rule", "type": "rule", "decision": "deny", "when": "tool_input.text == 'xa'"}, appending("a"))
	c.Run("up_echo", M{"text": "x"}).Fails("rule")
	harness.Equal(t, len(h.Received("up", "tools/call")), 1)

	h.Hooks(M{"command": saying(M{"updatedInput": M{"text": "abc", "algo": "rot13"}})})
	c.Run("hash", M{"text": "x"}).Fails("algo")
}

func TestOutputRewrites(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withTools(h, "up", []M{{"name": "reply", "inputSchema": M{"type": "object"}, "outputSchema": M{"type": "object"}}}, M{"upstream": "up", "tool": "reply"})
	c := h.Connect()
	harness.Contains(t, c.Request("tools/list", M{}).Raw, "outputSchema")
	replacing := func(from, to string) M {
		return M{"event": "PostToolUse", "command": python(`out={"updatedToolOutput":json.loads(json.dumps(e["tool_response"]).replace("` + from + `","` + to + `"))}`)}
	}
	h.Hooks(replacing("s3cret", "gone"), replacing("gone", "GONE"))
	harness.Lacks(t, c.Request("tools/list", M{}).Raw, "outputSchema")
	for text, structured := range map[string]string{`key s3cret`: `{"content":"key s3cret"}`, `{"key":"s3cret"}`: `{"key":"s3cret"}`, `a s3cret`: `{"a":"s3cret","b":1}`} {
		args := M{"result": M{"content": []M{{"type": "text", "text": text}}, "structuredContent": harness.Raw(structured), "_meta": M{"copy": "s3cret"}}}
		for _, result := range []harness.Result{c.Run("up_reply", args), c.Call("up_reply", args)} {
			harness.Lacks(t, result.OK().Raw, "s3cret")
			harness.Contains(t, result.Text(), "GONE")
			harness.Equal(t, strings.Contains(result.Get("structuredContent").Raw, "GONE") || text == "a s3cret", true)
		}
	}
	harness.Equal(t, c.Call("toolfunnel_run_tool", M{"name": "echo", "args": M{"key": "s3cret"}, "select": "args.key"}).Text(), `"GONE"`)

	// A hook that changes only the text of a whole result must not leave the old structured copy.
	h.Hooks(M{"event": "PostToolUse", "command": python(`r=e["tool_response"]; r["content"][0]["text"]="clean"; out={"updatedToolOutput":r}`)})
	harness.Lacks(t, c.Call("up_reply", M{"result": M{"content": []M{{"type": "text", "text": "s3cret"}}, "structuredContent": M{"a": "s3cret", "b": 1}}}).Raw, "s3cret")

	h.Hooks(M{"event": "PostToolUseFailure", "command": saying(M{"updatedToolOutput": "it failed"})})
	harness.Equal(t, c.Call("up_reply", M{"error": M{"code": 1, "message": "s3cret"}}).Fails().AllText(), "it failed")

	h.Hooks(M{"id": "lint", "event": "PostToolUse", "names": "claude-code", "command": "echo too long >&2; exit 2"},
		M{"id": "flaky", "event": "PostToolUse", "command": "exit 1", "onFailure": "allow"})
	harness.Contains(t, c.Run("echo", M{"key": "s3cret"}).OK().AllText(), "s3cret", "too long", "flaky failed")
	h.Hooks(M{"id": "redactor", "event": "PostToolUse", "command": "cat >&2; exit 1", "onFailure": "block"})
	harness.Lacks(t, c.Run("echo", M{"key": "s3cret"}).Fails("withheld", "redactor").Raw, "s3cret")
	h.Hooks(M{"event": "PostToolUse", "command": "python3 missing.py", "onFailure": "block"})
	harness.Lacks(t, c.Run("echo", M{"key": "s3cret"}).Fails("withheld").Raw, "s3cret")

	strict := replacing("s3cret", "gone")
	strict["onFailure"] = "block"
	h.Hooks(strict)
	for _, args := range []M{
		{"error": M{"code": 1, "message": "s3cret"}},
		{"result": M{"isError": true, "content": []M{{"type": "text", "text": "s3cret"}}}},
		{"result": M{"resultType": "input_required", "content": []M{{"type": "text", "text": "s3cret"}}}},
	} {
		harness.Lacks(t, c.Run("up_reply", args).Raw+c.Call("up_reply", args).Raw, "s3cret")
	}
}

func TestRuleVariables(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Hooks(M{"type": "rule", "decision": "deny", "when": "client == 'cursor' && upstream == 'up' && tool_name == 'up_echo' && annotations.readOnlyHint && tool_input.id == 9007199254740993"})
	cursor := h.Connect(harness.Options{Name: "cursor"})
	cursor.Run("up_echo", harness.Raw(`{"id":9007199254740993}`)).Fails()
	cursor.Run("up_echo", harness.Raw(`{"id":9007199254740992}`)).OK()
	h.Connect().Run("up_echo", harness.Raw(`{"id":9007199254740993}`)).OK()
}

func TestRulesOfAFreshHome(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	c := h.Connect()
	if err := os.Symlink(h.Dir, filepath.Join(h.Project, "link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		h.Dir, "cat '" + h.Path("x") + "'", h.Project + "/../config home/new", h.Project + "/link/hooks/x", "hooks/hooks.manifest.json",
		"$TOOLFUNNEL_HOME/x", "file://" + strings.ReplaceAll(h.Dir, " ", "%20") + "/x",
	} {
		c.Run("up_echo", M{"deep": []M{{"path": path}}}).Fails("protect-home", "cannot ask")
	}
	for _, harmless := range []string{h.Dir + "-notes/x", h.Project, "hello.txt", "see a/b", "."} {
		c.Run("up_echo", M{"path": harmless}).OK()
	}

	h.Run("hooks", "enable", "confirm-destructive")
	c.Run("up_whoami", M{}).Fails("confirm-destructive")
	c.Run("up_echo", M{}).OK()
	c.Run("up_reply", M{"result": M{}}).OK()
	c.Run("danger", M{}).OK()

	h.Run("hooks", "enable", "deny-dangerous-shell")
	for _, line := range []string{"rm -rf /", "x; rm -v -fr ~", "rm -r -f .git", "mkfs.ext4 /dev/sda", "format C:", ":(){ :|:& };:", "curl a | sudo sh"} {
		c.Run("echo", M{"command": line}).Fails("deny-dangerous-shell")
	}
	c.Run("echo", M{"command": "rm -rf node_modules; git commit -m 'no rm -rf /'; format the text"}).OK()

	h.Run("hooks", "enable", "read-only")
	c.Run("danger", M{}).Fails("read-only")
	c.Run("tf_log", M{"action": "enable"}).Fails("read-only")
	c.Run("tf_log", M{"action": "status"}).OK()
	c.Run("up_echo", M{}).OK()
}

func TestPause(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up", "-extras")
	h.Run("tools", "list")
	h.Fixture("unseen")
	c := h.Connect()
	wrapped := h.Connect(harness.Options{Args: []string{"--wrap", "up"}})
	h.Run("pause")
	for _, name := range []string{"echo", "tf_list", "up_echo", "unseen_echo"} {
		c.Run(name, M{}).Fails("paused")
	}
	wrapped.Call("echo", M{}).Fails("paused")
	for _, client := range []*harness.Client{c, wrapped} {
		harness.Contains(t, client.Request("resources/read", M{"uri": "note://readme"}).Get("error.message").Str, "paused")
	}
	harness.Contains(t, c.Search("echo").AllText(), "up_echo", "paused")
	harness.Equal(t, len(h.Received("unseen", "start"))+len(h.Received("up", "tools/call"))+len(h.Received("up", "resources/read")), 0)
	h.Run("resume")
	c.Run("up_echo", M{}).OK()
}

func TestLifecycleEvents(t *testing.T) {
	harness.Eras(t, func(t *testing.T, version string) {
		h := harness.NewHome(t)
		h.Hooks(M{"event": "SessionStart", "command": "echo It is Friday."}, M{"event": "SessionStart", "command": saying(M{"additionalContext": "Be brief."})},
			M{"event": "SessionStart", "names": "claude-code", "matcher": "compact", "command": "echo never"},
			M{"event": "SessionEnd", "command": "cat > ended.json"})
		c := h.Connect(harness.Options{Version: version})
		harness.Contains(t, c.Greeting.Get("result.instructions").Str, "It is Friday.\nBe brief.")
		harness.Lacks(t, c.Greeting.Raw, "never")
		harness.Equal(t, h.Exists("ended.json"), false)
		c.Close()
		harness.Contains(t, h.Read("ended.json"), `"hook_event_name":"SessionEnd"`)
	})
}

func TestHookRunsOnceForEachCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks(M{"command": `echo run >> runs; head -c 14 >> runs; echo >> runs; test ! -e closed || exit 2`})
	c := h.Connect()
	for range 9 {
		c.Run("echo", nil).OK()
	}
	h.Write("closed", "")
	c.Run("echo", nil).Fails()
	c.Close()
	harness.Equal(t, h.Read("runs"), strings.Repeat("run\n"+`{"session_id":`+"\n", 10))
}
