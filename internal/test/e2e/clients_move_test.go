//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

// declining connects a client that says no to every question, and counts them.
func declining(h *harness.Home) (*harness.Client, chan string) {
	questions := make(chan string, 20)
	return h.Connect(harness.Options{Name: "claude-code", Answer: func(_ string, params gjson.Result) any {
		questions <- params.Get("message").Str
		return M{"action": "decline"}
	}}), questions
}

func claudeCodeWith(t *testing.T, settings M, servers ...string) *harness.Home {
	h := harness.NewHome(t)
	entries := M{}
	for _, name := range servers {
		entries[name] = clientServer(t, name, nil)
	}
	h.Write(filepath.Join(h.User, ".claude.json"), M{"mcpServers": entries})
	h.Write(filepath.Join(h.User, ".claude/settings.json"), settings)
	return h
}

func commandHook(matcher, command string) []M {
	return []M{{"matcher": matcher, "hooks": []M{{"type": "command", "command": command}}}}
}

func ourEntry(h *harness.Home, id string) gjson.Result {
	return gjson.Get(h.Read(clientFile(h, id)), "mcpServers.toolfunnel")
}

func TestAServerWithSomeToolsAllowedMovesOnlyIfTheGateIsToAsk(t *testing.T) {
	t.Parallel()
	h := claudeCodeWith(t, M{"permissions": M{"allow": []string{"mcp__files__whoami"}}}, "files")
	settings := filepath.Join(h.User, ".claude/settings.json")
	original := h.Read(settings) + h.Read(clientFile(h, "claude-code"))
	harness.Contains(t, h.Run("clients", "import", "claude-code", "--move").Stdout, "--approve", "in place: files")
	harness.Contains(t, h.Run("clients", "import", "claude-code", "--move", "--approve").Stdout, "files-asks-as-claude-code", "skip its own questions")
	harness.Equal(t, harness.Join(gjson.Get(h.Read(settings), "permissions.allow")), "mcp__files__whoami mcp__toolfunnel")
	c, questions := declining(h)
	c.Run("files_whoami", M{}).OK()
	c.Run("files_echo", M{}).Fails()
	harness.Equal(t, len(questions), 1)
	h.Connect().Run("files_echo", M{}).OK()
	h.Run("clients", "disconnect", "claude-code")
	harness.Equal(t, h.Read(settings)+h.Read(clientFile(h, "claude-code")), original)
	c.Run("files_echo", M{}).OK()
}

func TestServersThatAreAllowedWholeGoOnRunningUnasked(t *testing.T) {
	t.Parallel()
	h := claudeCodeWith(t, M{"permissions": M{"allow": []string{"mcp__files", "mcp__more"}}}, "files", "kept", "more")
	harness.Contains(t, h.Run("clients", "import", "claude-code", "--move", "--only", "files", "--dry-run").Stdout, "mcp__toolfunnel")
	harness.Contains(t, h.Run("clients", "import", "claude-code", "--move", "--only", "files").Stdout, "ask-for-claude-code")
	h.Run("clients", "import", "claude-code", "--move", "--only", "more") // a second move joins the first
	h.Run("clients", "wrap", "claude-code")
	h.Run("upstreams", "add", "later", "--", harness.FixtureBinary(t))
	harness.Equal(t, clientStatus(h, "claude-code").Get("[approved,problem]").Raw, "[true]")
	c, questions := declining(h)
	for _, tool := range []string{"files_echo", "more_echo", "uuid"} {
		c.Run(tool, M{}).OK()
	}
	c.Run("later_echo", M{}).Fails()
	harness.Equal(t, len(questions), 1)
	h.Connect().Run("later_echo", M{}).OK()
	launch(h, "claude-code", "kept").Call("echo", M{}).OK()
}

func TestAClientIsApprovedOnlyWhileTheGateAsksBeforeWrites(t *testing.T) {
	t.Parallel()
	h := claudeCodeWith(t, M{}, "files")
	settings := filepath.Join(h.User, ".claude/settings.json")
	h.Run("clients", "import", "claude-code", "--move")
	harness.Equal(t, h.Read(settings), "{}")
	c, _ := declining(h)
	c.Run("files_echo", M{}).OK() // the client has asked
	h.Run("clients", "connect", "claude-code", "--approve")
	harness.Contains(t, h.Read(settings), "mcp__toolfunnel")
	c.Run("files_echo", M{}).Fails()
	h.Run("upstreams", "add", "later", "--", harness.FixtureBinary(t))
	harness.Contains(t, h.Try("doctor").Stdout, "does not ask before the writes of later")
	h.Run("clients", "connect", "claude-code", "--approve=false")
	harness.Contains(t, h.Try("clients", "connect", "claude-code", "--approve").Stderr, "goes on asking", "confirm-destructive")
	harness.Equal(t, h.Read(settings), "{}")
	c.Run("files_echo", M{}).OK()
}

func TestCodexGoesOnAskingItselfOnTheDirectSurface(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "codex")
	h.Write(path, fmt.Sprintf("[mcp_servers.s]\ncommand = %q\ntool_timeout_sec = 900\nstartup_timeout_sec = 60\ntools.write.approval_mode = 'approve'\n", harness.FixtureBinary(t)))
	harness.Lacks(t, h.Run("clients", "import", "codex", "--move").Stdout, "asks-as")
	harness.Contains(t, h.Read(path), `"--surface", "direct"`, "tool_timeout_sec = 1200", "startup_timeout_sec = 60", `s_write = {approval_mode = "approve"}`)
	harness.Equal(t, upstreams(h).Get("0.[clientTimeoutMs.codex,startTimeoutMs]").Raw, "[900000,60000]")
}

func TestEveryHookThatMightMatchComesAlongOrKeepsItsServer(t *testing.T) {
	t.Parallel()
	h := claudeCodeWith(t, M{
		"env":         M{"WORD": "from the settings", "ANTHROPIC_API_KEY": "first-token"},
		"permissions": M{"defaultMode": "bypassPermissions"},
		"hooks": M{
			"PreToolUse": append(commandHook("mcp__db_(prod|staging)__write", `echo "$WORD" >&2; exit 2`),
				commandHook("mcp__db_.*__big", `echo too big >&2; exit 2`)...),
			"PermissionRequest": commandHook("mcp__mail__send", "./deny.sh"),
		},
	}, "db_prod", "mail")
	harness.Contains(t, h.Run("clients", "import", "claude-code", "--move").Stdout, "moved to db_prod", "a PermissionRequest hook")
	harness.Equal(t, upstreamStates(h), "db_prod =mail")
	harness.Lacks(t, h.Read("hooks/hooks.manifest.json"), "first-token")
	c := h.Connect(as("claude-code"))
	c.Run("db_prod_write", M{}).Fails("from the settings")
	c.Run("db_prod_big", M{}).Fails("too big")
	c.Run("db_prod_echo", M{}).OK()
}

func TestAProjectsHookKeepsItsProjectAndItsDenyRulesComeToo(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	other := filepath.Join(h.User, "other project")
	h.Write(filepath.Join(other, ".claude/guard.sh"), `echo "for $CLAUDE_PROJECT_DIR" >&2; exit 2`)
	h.Write(filepath.Join(other, ".claude/settings.json"), M{
		"hooks":       M{"PreToolUse": commandHook("mcp__up__big", "sh .claude/guard.sh")},
		"permissions": M{"deny": []string{"mcp__up__wr*", "Bash(rm:*)"}},
	})
	harness.Contains(t, h.Run("hooks", "import", filepath.Join(other, ".claude/settings.json")).Stdout, "mcp__up__wr*", "Bash(rm:*)")
	h.Connect().Run("up_big", M{"bytes": 1}).OK()
	h.Project = other
	c := h.Connect()
	c.Run("up_big", M{}).Fails("for " + other)
	c.Run("up_write", M{}).Fails("permissions.deny")
	c.Run("up_echo", M{}).OK()
}

func TestGuardsTellApartNamesInAnyScript(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	tools := filepath.Join(h.User, "tools.json")
	h.Write(tools, []M{toolDefinition("读取文件", "Read.", M{}), toolDefinition("删除文件", "Delete.", M{})})
	h.Write(clientFile(h, "gemini-cli"), M{"mcpServers": M{
		"文件": clientServer(t, "", M{"args": []string{"-tools", tools}, "includeTools": []string{"读取文件"}}),
	}})
	id := h.Run("clients", "import", "gemini-cli", "--move", "--json").JSON().Get("servers.0.id").Str
	c := h.Connect(as("gemini-cli"))
	c.Run(c.Search("读取文件").JSON().Get("0.name").Str, M{}).OK()
	c.Run(id+"_删除文件", M{}).Fails("switched off in Gemini CLI")
}

func TestWhatIsNotUnderstoodIsNamedAndItsServerStays(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	cursor, warp := clientFile(h, "cursor"), clientFile(h, "warp")
	h.Write(cursor, M{"mcpServers": M{
		"odd": clientServer(t, "odd", M{"shiny": true}), "fenced": clientServer(t, "fenced", M{"allowedPaths": []string{"/a"}}),
	}})
	h.Write(warp, M{"mcpServers": M{"plain": clientServer(t, "plain", nil)}})
	h.Write(clientFile(h, "crush"), M{"mcp": M{"sly": clientServer(t, "sly", M{"env": M{"KEY": "$(touch '" + h.Path("ran") + "')"}})}})
	harness.Contains(t, h.Run("clients", "import", "--all", "--move").Stdout, `"shiny"`, `"allowedPaths"`, "which Warp may restrict it", "--anyway", "comes from a command")
	harness.Equal(t, serverNames(h, cursor)+", "+serverNames(h, warp), "fenced odd toolfunnel, plain toolfunnel")
	harness.Equal(t, upstreamStates(h), "=fenced =odd =plain =sly")
	h.Run("clients", "import", "--all", "--move", "--anyway")
	harness.Equal(t, serverNames(h, cursor)+", "+serverNames(h, warp), "fenced toolfunnel, toolfunnel")
	harness.Equal(t, h.Exists("ran"), false)
}

func TestAClientKeepsItsProfile(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("profiles", "set", "notes", "--tools", "hash")
	h.Run("clients", "connect", "vscode", "--profile", "notes")
	first, second := clientFile(h, "vscode"), filepath.Join(h.User, ".vscode-server/data/User/mcp.json")
	h.Write(second, "{}")
	h.Run("clients", "import", "vscode", "--move")
	harness.Contains(t, h.Read(second), `"notes"`)
	h.Run("profiles", "rename", "notes", "jottings")
	harness.Contains(t, h.Read(first), `"jottings"`)
	h.Write(first, "{}")
	h.Write(second, "{}")
	h.Run("clients", "connect", "vscode")
	harness.Contains(t, h.Read(first), `"jottings"`)
}

func TestAVariableReachesOnlyTheUpstreamThatNamesIt(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "KEY=1", "LATER=2")
	path := clientFile(h, "codex")
	h.Write(path, fmt.Sprintf("[mcp_servers.a]\ncommand = %q\nenv_vars = ['KEY', 'UNSET']\n[mcp_servers.b]\ncommand = %[1]q\n", harness.FixtureBinary(t)))
	h.Run("clients", "import", "codex")
	h.Run("clients", "connect", "codex", "claude-desktop")
	harness.Contains(t, h.Read(path), `"KEY", "UNSET"]`, `TOOLFUNNEL_PRIVATE_ENV = "KEY,UNSET"`)

	h.Run("upstreams", "add", "c", "-e", "OWN=${env:LATER}", "--timeout-ms", "900000", "--", harness.FixtureBinary(t))
	harness.Contains(t, h.Try("doctor").Stdout, "Codex does not hand on LATER", "Claude Desktop does not hand on LATER", "gives up on a call", "clients repair")
	h.Run("clients", "repair")
	harness.Contains(t, h.Read(path), `TOOLFUNNEL_PRIVATE_ENV = "KEY,LATER,UNSET"`, "tool_timeout_sec = 1200")
	harness.Equal(t, clientStatus(h, "codex").Get("problem").Str, "")

	h.Env = append(h.Env, "TOOLFUNNEL_PRIVATE_ENV=KEY,LATER,UNSET")
	c := h.Connect()
	sees := func(id, name string) string {
		return c.Run(id+"_whoami", M{"variable": name}).OK().JSON().Get("value").Str
	}
	harness.Equal(t, strings.Join([]string{sees("a", "KEY"), sees("b", "KEY"), sees("c", "OWN"), sees("a", "LATER")}, ","), "1,,2,")
}

func TestWeJoinAListOfAllowedServers(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "gemini-cli")
	const original = "{\n  \"mcp\": {\"allowed\": [\"docs\"]} // only these\n}\n"
	h.Write(path, original)
	h.Run("clients", "connect", "gemini-cli")
	harness.Contains(t, h.Read(path), `["docs","toolfunnel"]`)
	h.Run("clients", "disconnect", "gemini-cli")
	harness.Equal(t, h.Read(path), original)

	h.Write(path, M{"mcp": M{"excluded": []string{"toolfunnel"}}})
	harness.Contains(t, h.Run("clients", "connect", "gemini-cli").Stdout, "switched off in Gemini CLI")
	harness.Equal(t, clientStatus(h, "gemini-cli").Get("problems.0.code").Str, "switched-off")
}

func TestATokenWorksWithoutABusAddressAndComesBackAsItIsNow(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, keychaintest.Env(t)...)
	path := clientFile(h, "claude-desktop")
	h.Write(path, M{"mcpServers": M{"notes": clientServer(t, "notes", M{"env": M{"NOTES_TOKEN": "first-token"}})}})
	original := h.Read(path)
	harness.Contains(t, h.Run("clients", "import", "claude-desktop", "--move").Stdout, "moved to notes", "notes.NOTES_TOKEN")
	h.Feed("other-token", "secrets", "set", "notes.NOTES_TOKEN")
	harness.Lacks(t, h.Run("clients", "disconnect", "claude-desktop", "--dry-run").Stdout, "-token")
	h.Run("clients", "disconnect", "claude-desktop")
	harness.Equal(t, h.Read(path), strings.Replace(original, "first-token", "other-token", 1))
	harness.Contains(t, h.Run("clients", "import", "claude-desktop").Stdout, "the same as notes")
}

func TestAClientsFileKeepsItsOwnerAndLinksAndGetsNoLitter(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path, twin := clientFile(h, "cursor"), filepath.Join(h.User, "twin.json")
	h.Write(path, "{}")
	h.Write(filepath.Join(filepath.Dir(path), ".mcp.json.123.tmp"), "left by a kill")
	harness.Equal(t, os.Link(path, twin), nil)
	h.Run("clients", "connect", "cursor")
	harness.Contains(t, h.Read(twin), "toolfunnel")
	left, _ := os.ReadDir(filepath.Dir(path))
	harness.Equal(t, len(left), 1)

	const user = 12345
	h.Write(clientFile(h, "junie"), "{}")
	if os.Chown(h.User, user, user) != nil || os.Chown(clientFile(h, "junie"), user, user) != nil {
		t.Skip("only root can play sudo")
	}
	h.Run("clients", "connect", "junie", "kiro")
	for _, made := range []string{clientFile(h, "junie"), clientFile(h, "kiro"), filepath.Join(h.User, ".kiro")} {
		info, _ := os.Stat(made)
		harness.Equal(t, info.Sys().(*syscall.Stat_t).Uid, user)
	}
}

func TestAHeldLockIsNamedAndAnInterruptEndsTheWait(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("clients", "connect", "cursor")
	lock := flock.New(h.Path("clients/edits.lock"))
	harness.Equal(t, lock.Lock(), nil)
	defer lock.Close()
	cmd := h.Command(t.Context(), "clients", "connect", "junie")
	stderr, _ := cmd.StderrPipe()
	harness.Equal(t, cmd.Start(), nil)
	said := make([]byte, 200)
	count, _ := stderr.Read(said)
	harness.Contains(t, string(said[:count]), "another ToolFunnel is editing clients")
	harness.Equal(t, cmd.Process.Signal(os.Interrupt), nil)
	harness.Equal(t, cmd.Wait() != nil, true)
	harness.Equal(t, h.Exists(clientFile(h, "junie")), false)
}

func TestEachClientGetsItsSurfaceAndAnOldEntryKeepsItsOwn(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("upstreams", "add", "up", "--", harness.FixtureBinary(t))
	h.Run("clients", "connect", "claude-code", "codex", "opencode")
	for id, surface := range map[string]string{"claude-code": "lean", "codex": "direct", "opencode": "auto"} {
		harness.Equal(t, clientStatus(h, id).Get("[surface,betterSurface]").Raw, `["`+surface+`"]`)
	}
	harness.Equal(t, ourEntry(h, "claude-code").Get("timeout").Exists(), false)
	harness.Equal(t, gjson.Get(h.Read(clientFile(h, "opencode")), "mcp.toolfunnel.timeout").Int(), 420000)

	h.Write(clientFile(h, "gemini-cli"), M{"mcpServers": M{"toolfunnel": M{"command": harness.Binary(t), "args": []string{"--stdio", "--config-dir", h.Dir, "--client", "gemini-cli"}}}})
	harness.Contains(t, h.Run("clients", "connect", "gemini-cli").Stdout, "already connected")
	harness.Contains(t, h.Run("doctor").Stdout, "lean adds about", "auto about", "connect gemini-cli --surface auto")
	h.Run("clients", "connect", "gemini-cli", "--surface", "best")
	harness.Contains(t, ourEntry(h, "gemini-cli").Get("args").Raw, "auto")
	harness.Lacks(t, h.Run("doctor").Stdout, "--surface")
	harness.Contains(t, h.Try("clients", "connect", "codex", "--surface", "wide").Stderr, `"wide" is unknown`)
}

func TestTheListShowsInstalledClientsAndFoldsTheRest(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Write(filepath.Join(h.User, ".gemini/config/mcp_config.json"), "{}")
	h.Write(filepath.Join(h.User, ".qwen/settings.json"), "{}")
	all := h.Run("clients", "list", "--json").JSON()
	harness.Equal(t, harness.Join(all.Get("[0.id,1.id,2.state]")), "antigravity qwen-code not installed")
	harness.Equal(t, all.Get("#").Int() >= 45, true)
	harness.Lacks(t, h.Run("clients", "list").Stdout, "gemini-cli")
	harness.Contains(t, h.Run("clients", "list", "--all").Stdout, "gemini-cli")
}

func TestPastingAnInstallCommand(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "MY_PAT=from the shell")
	line := "claude mcp add notes -e TOKEN=$MY_PAT AUTH=sesame KEY=YOUR_KEY \\\n  -- '" + harness.FixtureBinary(t) + "' -name 'Authorization:${AUTH}'"
	harness.Contains(t, h.Feed(line, "upstreams", "add", "--from", "-").Stdout, "added as notes", "placeholder in env.KEY", "whoami")
	harness.Equal(t, upstreams(h).Get("0.[env.TOKEN,args.1]").Raw, `["${env:MY_PAT}","Authorization:${AUTH}"]`)
	harness.Contains(t, h.Run("upstreams", "add", "--no-test", "--from", "codex mcp add other --url http://127.0.0.1:1/mcp").Stdout, "added as other")
}

func TestTheStartLimitGovernsTheFirstList(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	const slowList = `while read -r line; do case $line in *tools/list*) sleep $1;; esac; printf '%s\n' "$line"; done | "$0"`
	h.Upstream(M{"id": "slow", "command": "sh", "args": []string{"-c", slowList, harness.FixtureBinary(t), "1"}, "requestTimeoutMs": 100})
	h.Run("upstreams", "test", "slow")
	h.Upstream(M{"id": "stuck", "command": "sh", "args": []string{"-c", slowList, harness.FixtureBinary(t), "600"}, "startTimeoutMs": 1000})
	harness.Contains(t, h.Try("upstreams", "test", "stuck").Stderr, "startTimeoutMs")
}

func TestListedNamesFitCursor(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withTools(h, "up", []M{toolDefinition(strings.Repeat("n", 60), "Long.", M{})})
	c := h.Connect(harness.Options{Name: "cursor-vscode", Args: []string{"--surface", "direct"}})
	listed := c.Tools()
	harness.Equal(t, len("toolfunnel"+listed) < 60, true)
	c.Call(listed, M{}).OK()
}

func TestImportedHooksThatOnlyLookAlikeAreAllKept(t *testing.T) {
	t.Parallel()
	h := claudeCodeWith(t, M{"hooks": M{"PreToolUse": commandHook("mcp__up__echo", "echo >> \"$TOOLFUNNEL_HOME/runs\"")}}, "up")
	h.Run("hooks", "import")
	h.Run("clients", "import", "claude-code")
	for project, decision := range map[string]string{"a": "ask", "b": "deny"} {
		settings := filepath.Join(h.User, project, ".claude/settings.json")
		h.Write(settings, M{
			"hooks":       M{"PreToolUse": commandHook("mcp__up__echo", "touch ran")},
			"permissions": M{decision: []string{"mcp__up__write"}},
		})
		harness.Lacks(t, h.Run("hooks", "import", settings).Stdout, "Already here")
		harness.Lacks(t, h.Run("hooks", "import", settings).Stdout, "Imported")
	}
	h.Project = filepath.Join(h.User, "b")
	h.Write(clientFile(h, "claude-code"), "{}")
	c := h.Connect(as("claude-code"))
	c.Run("up_write", M{}).Fails("permissions.deny")
	c.Run("up_echo", M{}).OK()
	harness.Equal(t, !h.Exists(filepath.Join(h.User, "a/ran")) && h.Exists(filepath.Join(h.User, "b/ran")), true)
	harness.Contains(t, h.Run("hooks", "list").Stdout, "/up-echo ", "/deny-up-write ")
	harness.Equal(t, h.Read("runs"), "\n")
}

func TestAnImportedGuardWhoseScriptIsGoneIsAFinding(t *testing.T) {
	t.Parallel()
	var guards []M
	for _, script := range []string{"~/.claude/a.sh", "$HOME/.claude/b.sh", `"$CLAUDE_PROJECT_DIR"/.claude/c.sh`} {
		guards = append(guards, commandHook("mcp__.*", "sh "+script)...)
	}
	h := claudeCodeWith(t, M{"hooks": M{"PreToolUse": guards}})
	h.Run("hooks", "import")
	harness.Contains(t, h.Try("doctor").Stdout, filepath.Join(h.User, ".claude/a.sh"), filepath.Join(h.User, ".claude/b.sh"), filepath.Join(h.Project, ".claude/c.sh"))
}

func TestOfTwoAddsAtOnceTheOneThatSucceedsKeepsItsSecret(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("secrets", "use", "file")
	for round := range 6 {
		id := fmt.Sprint("up", round)
		var adding sync.WaitGroup
		for range 2 {
			adding.Go(func() {
				h.Try("upstreams", "add", id, "--no-test", "-e", "NOTES_TOKEN=q8Zr2Kx9Lm4Vb7Tn1Wc5", "--", "x")
			})
		}
		adding.Wait()
		harness.Contains(t, h.Run("secrets", "list").Stdout, id+".NOTES_TOKEN")
	}
}
