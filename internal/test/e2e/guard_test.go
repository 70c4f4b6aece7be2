package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// homeWithGuard has the guard in Claude Code.
func homeWithGuard(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	h.Plain = true
	h.Write(filepath.Join(h.User, ".claude/.keep"), "")
	h.Run("clients", "guard", "claude-code")
	return h
}

// guardSays gives the guard a call as text, and returns its decision and reason, or "".
func guardSays(t *testing.T, h *harness.Home, client, tool string, input M, more ...M) string {
	t.Helper()
	payload := M{"tool_name": tool, "tool_input": input, "cwd": h.Project, "permission_mode": "default", "session_id": "one"}
	for _, fields := range more {
		for name, value := range fields {
			payload[name] = value
		}
	}
	return guardAnswer(t, h, client, harness.JSON(payload))
}

func guardAnswer(t *testing.T, h *harness.Home, client, payload string) string {
	t.Helper()
	output := h.Feed(payload, "guard", "--client", client)
	harness.Equal(t, output.Code, 0)
	var words []string
	for _, word := range gjson.Get(output.Stdout, "[decision,reason,hookSpecificOutput.permissionDecision,hookSpecificOutput.permissionDecisionReason]").Array() {
		words = append(words, word.Str)
	}
	return strings.Join(words, " ")
}

func TestTheGuardReadsEachClientsTools(t *testing.T) {
	t.Parallel()
	h := homeWithGuard(t)
	h.Run("hooks", "enable", "no-env-files")
	h.Run("hooks", "enable", "read-only") // which does not reach these tools
	h.Write(filepath.Join(h.Project, ".env"), "A=1")
	h.Write(filepath.Join(h.Project, "build/out"), "")
	manifest, settings := h.Path("hooks/hooks.manifest.json"), filepath.Join(h.User, ".claude/settings.json")
	talk := "rm -rf ~\ngit reset --hard\ncat .env " + manifest
	for _, c := range []struct {
		client, tool string
		input, more  M
		want         string
	}{
		{"claude-code", "Bash", M{"command": "go test ./... && git status"}, nil, ""},
		{"claude-code", "Bash", M{"command": "ls"}, M{"cwd": h.User}, ""},
		{"claude-code", "Bash", M{"command": "toolfunnel hooks list"}, nil, ""},
		{"claude-code", "Write", M{"file_path": "notes.md", "content": talk}, nil, ""},
		{"claude-code", "Write", M{"file_path": ".gitignore", "content": ".env"}, nil, ""},
		{"claude-code", "Write", M{"file_path": "where", "content": manifest}, nil, ""},
		{"claude-code", "Write", M{"file_path": "undo.sh", "content": "#!/bin/sh\ngit reset --hard\n"}, nil, ""},
		{"claude-code", "Grep", M{"pattern": "TODO"}, nil, ""},
		{"claude-code", "Glob", M{"pattern": "**/*"}, nil, ""},
		{"claude-code", "Glob", M{"pattern": "*.md"}, M{"cwd": filepath.Dir(h.User)}, ""},
		{"claude-code", "Grep", M{"pattern": "token", "path": h.Dir}, nil, "ask protect-home"},
		{"claude-code", "Read", M{"file_path": settings}, nil, ""},
		{"claude-code", "Agent", M{"prompt": talk, "path": manifest}, nil, ""},
		{"claude-code", "Bash", M{"command": "git reset --hard"}, nil, "ask confirm-irreversible"},
		{"claude-code", "Bash", M{"command": "git reset --hard"}, M{"permission_mode": "bypassPermissions"}, "ask confirm-irreversible"},
		{"claude-code", "Bash", M{"command": "git reset --hard"}, M{"permission_mode": "auto"}, "deny approvals"},
		{"claude-code", "Bash", M{"command": "git reset --hard"}, M{"cursor_version": "2"}, ""},
		{"claude-code", "Bash", M{"command": "toolfunnel clients unguard --all"}, nil, "ask protect-home"},
		{"claude-code", "Bash", M{"command": "echo {} > hooks.manifest.json"}, M{"cwd": h.Path("hooks")}, "ask protect-home"},
		{"claude-code", "Edit", M{"file_path": settings, "new_string": "x"}, nil, "ask protect-home"},
		{"claude-code", "Bash", M{"command": "$(which toolfunnel) clients unguard --all"}, nil, "ask protect-home"},
		{"claude-code", "Write", M{"file_path": ".claude/settings.local.json", "content": `{"disableAllHooks":true}`}, nil, "ask protect-home"},
		{"claude-code", "Bash", M{"command": `echo '{"disableAllHooks":true}' >.claude/settings.json`}, nil, "ask protect-home"},
		{"claude-code", "Write", M{"file_path": ".claude/settings.json", "content": `{"model":"x"}`}, nil, ""},
		{"claude-code", "Write", M{"file_path": "notes.md", "content": "See disableAllHooks."}, nil, ""},
		{"claude-code", "Bash", M{"command": "prettier --write ."}, nil, ""},
		{"codex", "Bash", M{"command": "echo 'features.hooks = false' >>.codex/config.toml"}, nil, "deny protect-home"},
		{"gemini-cli", "write_file", M{"file_path": ".gemini/settings.json", "content": `{"hooksConfig":{"enabled":false}}`}, nil, "deny protect-home"},
		{"claude-code", "Grep", M{"pattern": "A", "glob": ".env"}, nil, "deny no-env-files"},
		{"claude-code", "Bash", M{"cmd": "ls"}, nil, "deny unguard"},
		{"codex", "Bash", M{"command": "rm -rf ./*"}, M{"cwd": filepath.Join(h.Project, "build")}, ""},
		{"codex", "Bash", M{"command": "git push --force"}, nil, "deny confirm-irreversible"},
		{"codex", "apply_patch", M{"command": "*** Begin Patch\n*** Add File: a\n+*** Add File: .env\n*** End Patch"}, nil, ""},
		{"codex", "apply_patch", M{"command": "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: .env\r\n*** End Patch"}, nil, "deny no-env-files"},
		{"codex", "apply_patch", M{"command": "*** Begin Patch\n*** Delete File: " + settings + "\n*** End Patch"}, nil, "deny protect-home"},
		{"gemini-cli", "read_many_files", M{"include": []string{"a", ".env"}}, nil, "deny no-env-files"},
		{"gemini-cli", "run_shell_command", M{"command": "touch x", "dir_path": h.Dir}, nil, "deny protect-home"},
		{"opencode", "edit", M{"filePath": manifest, "newString": "x"}, nil, "deny protect-home"},
		{"opencode", "todowrite", M{"todos": []string{talk}}, nil, ""},
	} {
		t.Run(fmt.Sprint(c.client, " ", c.tool), func(t *testing.T) {
			got := guardSays(t, h, c.client, c.tool, c.input, c.more)
			decision, cause, _ := strings.Cut(c.want, " ")
			if (got == "") != (c.want == "") || !strings.HasPrefix(got, decision) || !strings.Contains(got, cause) {
				t.Errorf("%v gives %q, want %q", c.input, got, c.want)
			}
		})
	}
}

func TestTheGuardFailsClosed(t *testing.T) {
	t.Parallel()
	h := homeWithGuard(t)
	for _, payload := range []string{"", "[]", `{"tool_name":"Bash","tool_input":{"comm`, `{"tool_name":"Read","tool_name":"Bash"}`} {
		harness.Contains(t, guardAnswer(t, h, "codex", payload), "deny", "cannot read", "clients unguard codex")
	}
	harness.Equal(t, guardAnswer(t, h, "codex", "\ufeff"+`{"tool_name":"Bash","tool_input":{"command":"ls"}}`+"\r\n"), "")
	harness.Equal(t, h.Feed("{}", "guard", "--client", "cursor").Code, 2)
	harness.Equal(t, h.Feed("{}", "guard", "--unheard-of").Code, 2)

	ls := func() string { return guardSays(t, h, "claude-code", "Bash", M{"command": "ls"}) }
	harness.Contains(t, h.Run("pause").Stdout, "go on")
	harness.Equal(t, ls(), "")
	harness.Contains(t, guardSays(t, h, "claude-code", "mcp__remote__look", M{}), "deny", "paused")
	h.Run("config", "set", "pauseClientTools", "true")
	harness.Contains(t, ls(), "deny", "paused")
	h.Run("resume")

	h.Hooks(M{"id": "tidy", "clientTools": true, "command": `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":{"command":"true"}}}'`})
	harness.Contains(t, ls(), "deny", "tidy", "rewrites")
	h.Write("hooks/hooks.manifest.json", `{"hooks": [`)
	harness.Contains(t, ls(), "deny", "hooks.manifest.json")
}

func TestTheGuardJudgesOnlyTheServersThatGoRoundTheGate(t *testing.T) {
	t.Parallel()
	h := homeWithGuard(t)
	servers := M{"my-box": M{"command": harness.FixtureBinary(t)}, "far.away": M{"type": "http", "url": "http://127.0.0.1:1/"}}
	h.Write(filepath.Join(h.User, ".claude.json"), M{"mcpServers": servers, "history": strings.Repeat("long ", 100_000)})
	h.Run("setup", "--yes", "--in-place", "claude-code")
	h.Run("history", "on")
	h.Run("logs", "on")
	h.Run("hooks", "add", "none", "--deny", "--when", "tool_input.bad == true")
	harness.Contains(t, h.Run("clients", "list").Stdout, "not gated: far.away")
	for tool, isJudged := range map[string]bool{
		"mcp__my-box__write": false, "mcp__toolfunnel__toolfunnel_run_tool": false, "mcp__toolfunnel__echo": false,
		"mcp__far_away__a__b": true, "mcp__plugin_p_s__t": true, "TodoWrite": false,
	} {
		harness.Equal(t, guardSays(t, h, "claude-code", tool, M{"bad": true}) != "", isJudged)
	}
	recorded := harness.Join(h.Run("history", "search", "--json").JSON().Get("#.tool"))
	harness.Contains(t, recorded, "far_away_a__b", "plugin_p_s_t", "client_TodoWrite")
	harness.Lacks(t, recorded, "box", "toolfunnel")
	harness.Contains(t, h.Run("logs", "tail").Stdout, "name=client_TodoWrite", "outcome=passed")
	harness.Contains(t, h.Run("clients", "list").Stdout, "guarded: far.away")
	harness.Equal(t, h.Run("hooks", "add", "far", "--ask", "--matcher", "far_away_*").Stderr, "")
	harness.Contains(t, h.Run("hooks", "test", "far_away_look").Stdout, "far_away_look: ask")
	harness.Contains(t, h.Run("hooks", "test", "client_shell", "command=git reset --hard").Stdout, "client_shell: ask")

	h.Run("clients", "unwrap", "claude-code")
	harness.Contains(t, guardSays(t, h, "claude-code", "mcp__my-box__write", M{"bad": true}), "deny")

	guardSays(t, h, "claude-code", "Bash", M{"command": "npm publish"})
	rehearse := []string{"hooks", "rehearse", "--deny", "--when", `runs("npm publish*")`}
	harness.Lacks(t, h.Run(rehearse...).Stdout, "client_shell")
	harness.Contains(t, h.Run(append(rehearse, "--client-tools")...).Stdout, "client_shell")
}

func TestAnImportedHookDoesNotRunTwice(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	settings := filepath.Join(h.User, ".claude/settings.json")
	h.Write(settings, M{"hooks": M{"PreToolUse": []M{{"matcher": "mcp__.*", "hooks": []M{{"type": "command", "command": "echo mine >&2; exit 2"}}}}}})
	h.Run("clients", "guard", "claude-code")
	harness.Equal(t, len(h.Run("hooks", "import", "--json").JSON().Get("imported").Array()), 1) // and not the guard
	harness.Equal(t, guardSays(t, h, "claude-code", "mcp__remote__look", M{}), "")
	harness.Contains(t, guardSays(t, h, "codex", "mcp__remote__look", M{}), "deny", "mine")
	inPlace := func(client string) *harness.Client {
		return h.Connect(harness.Options{Args: []string{"--wrap", "own", "--client", client, "--", harness.FixtureBinary(t)}})
	}
	inPlace("claude-code").Call("echo", M{}).OK()
	inPlace("codex").Call("echo", M{}).Fails("mine")
	h.Write(settings, M{})
	inPlace("claude-code").Call("echo", M{}).Fails("mine")
	harness.Contains(t, guardSays(t, h, "claude-code", "mcp__remote__look", M{}), "deny", "mine")
}

func TestUnguardAndDisconnectGiveEveryByteBack(t *testing.T) {
	t.Parallel()
	own := "\ufeff{\r\n  // mine\r\n  \"hooks\": {\r\n    \"%s\": [\r\n      {\"matcher\": \"X\", \"hooks\": [{\"type\": \"command\", \"command\": \"true\"}]},\r\n    ],\r\n  },\r\n}\r\n"
	for name, originals := range map[string]map[string]string{
		"new": {".claude/.keep": "", ".codex/.keep": "", ".gemini/.keep": "", ".config/opencode/.keep": ""},
		"used": {
			".claude/settings.json": fmt.Sprintf(own, "PreToolUse"), ".codex/hooks.json": fmt.Sprintf(own, "Stop"),
			".gemini/settings.json": "{\n  \"theme\": \"dark\"\n}\n", ".config/opencode/plugins/mine.js": "// mine",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			h.Plain = true
			for file, text := range originals {
				h.Write(filepath.Join(h.User, file), text)
			}
			files := func() string {
				all := M{}
				for _, pattern := range []string{".*", ".*/*", ".config/*/*", ".config/*/*/*"} {
					paths, _ := filepath.Glob(filepath.Join(h.User, pattern))
					for _, path := range paths {
						all[path] = h.Read(path)
					}
				}
				return harness.JSON(all)
			}
			before := files()
			for _, steps := range []string{
				"clients guard --all --dry-run", "clients guard --all, clients guard --all, clients unguard --all, clients unguard --all",
				"setup --yes --guard, clients disconnect --all", "clients guard --all, clients connect --all, clients disconnect --all",
				"setup --yes --guard, clients unguard --all, clients guard --all, clients disconnect --all",
			} {
				for step := range strings.SplitSeq(steps, ", ") {
					h.Run(strings.Fields(step)...)
					if step == "clients guard --all" || step == "setup --yes --guard" {
						harness.Equal(t, strings.Count(h.Run("clients", "list").Stdout, ", guarded"), 4)
						harness.Equal(t, strings.Count(files(), "guard --client"), 3)
					}
				}
				harness.Equal(t, files(), before)
			}
		})
	}
}

func TestDoctorSaysWhatKeepsTheGuardFromFiring(t *testing.T) {
	t.Parallel()
	h := homeWithGuard(t)
	harness.Contains(t, h.Try("clients", "guard", "cursor").Stderr, "no guard for Cursor")
	h.Write(filepath.Join(h.User, ".codex/config.toml"), "")
	h.Run("hooks", "disable", "protect-home")
	harness.Contains(t, h.Run("clients", "guard", "codex").Stdout, "/hooks", "hooks enable protect-home")
	guardSays(t, h, "claude-code", "Bash", M{"command": "ls"})
	h.Write(filepath.Join(h.Project, ".claude/settings.local.json"), M{"disableAllHooks": true})
	harness.Contains(t, h.Try("doctor").Stdout,
		"claude-code: the guard last fired", "disableAllHooks", "codex: the guard has not fired", "not been told to trust")

	settings := filepath.Join(h.User, ".claude/settings.json")
	program := strings.Fields(gjson.Get(h.Read(settings), "hooks.PreToolUse.0.hooks.0.command").Str)[3]
	h.Write(settings, strings.ReplaceAll(h.Read(settings), program, "/gone/toolfunnel"))
	harness.Contains(t, h.Try("doctor").Stdout, "/gone/toolfunnel is gone")
	line := gjson.Get(h.Read(settings), "hooks.PreToolUse.0.hooks.0.command").Str
	harness.Equal(t, exec.CommandContext(t.Context(), "sh", "-c", line).Run(), nil) // so the client goes on working
	h.Run("clients", "repair")
	harness.Lacks(t, h.Read(settings), "/gone/")
	h.Write(settings, M{})
	harness.Contains(t, h.Try("doctor").Stdout, "the guard has gone", "clients guard claude-code")
}
