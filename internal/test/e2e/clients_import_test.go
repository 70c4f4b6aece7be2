package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

// clientServer is a client's entry for the fixture, with further fields.
func clientServer(t *testing.T, name string, fields M) M {
	entry := M{"command": harness.FixtureBinary(t), "args": []string{"-name", name}}
	for key, value := range fields {
		entry[key] = value
	}
	return entry
}

func serverNames(h *harness.Home, path string) string {
	return harness.Join(gjson.Get(h.Read(path), "mcpServers|@keys"))
}

func TestImportMergesDuplicatesAndKeepsTokensInTheKeychain(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, keychaintest.Env(t)...)
	withToken := func(token string) M { return clientServer(t, "notes", M{"env": M{"NOTES_TOKEN": token}}) }
	h.Write(clientFile(h, "claude-desktop"), M{"mcpServers": M{"notes": withToken("first-token")}})
	h.Write(clientFile(h, "cursor"), M{"mcpServers": M{"my-notes": withToken("first-token"), "notes": withToken("other-token")}})

	harness.Contains(t, h.Run("clients", "import", "--all", "--dry-run").Stdout, "would be added as notes-cursor")
	harness.Equal(t, upstreamStates(h), "")
	for _, want := range []string{"added merged added", "merged merged merged"} {
		harness.Equal(t, harness.Join(h.Run("clients", "import", "--all", "--json").JSON().Get("servers.#.outcome")), want)
		harness.Equal(t, upstreamStates(h), "notes notes-cursor")
	}
	harness.Lacks(t, h.Read("mcp/expose.json"), "first-token", "other-token")
	client := h.Connect()
	for id, token := range map[string]string{"notes": "first-token", "notes-cursor": "other-token"} {
		seen := client.Run(id+"_whoami", M{"variable": "NOTES_TOKEN"}).OK()
		harness.Equal(t, seen.Variable(), token)
		harness.Equal(t, seen.JSON().Get("dir").Str, h.Project)
	}
}

func TestAProjectsServersComeOnRequestAndStayBoundToIt(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	_, projectFile, original := installSample(t, h, "claude-code/project")
	userFile := clientFile(h, "claude-code")
	h.Write(userFile, M{
		"mcpServers": M{"db": clientServer(t, "everywhere", nil)},
		"projects":   M{h.Project: M{"mcpServers": M{"db": clientServer(t, "local", nil)}, "disabledMcpjsonServers": []string{"browser", "api"}}},
	})
	h.Run("clients", "import", "claude-code")
	harness.Equal(t, upstreamStates(h), "db")

	h.Run("clients", "import", "claude-code", "--project", ".", "--move")
	harness.Equal(t, upstreamStates(h), "db db-project -browser -api")
	harness.Equal(t, upstreams(h).Get("3.url").Str, "${env:API_BASE:-https://api.example.com}/mcp")
	harness.Equal(t, h.Read(projectFile), original)
	harness.Equal(t, serverNames(h, userFile), "toolfunnel")
	harness.Contains(t, h.Read(userFile), "local")

	h.Connect().Run("db-project_echo", M{}).OK()
	h.Project = h.User
	h.Connect().Run("db-project_echo", M{}).Fails()
}

func TestMoveTakesOnlyWhatAnswersAndDisconnectPutsItBack(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "windsurf")
	original := fmt.Sprintf("{\r\n\t\"mcpServers\": {\r\n\t\t// mine\r\n\t\t\"good\": %s, // fast\r\n\t\t\"dead\": %s,\r\n\t\t\"off\": %s,\r\n\t\t\"last\": %s\r\n\t},\r\n\t\"size\": 1\r\n}",
		harness.JSON(clientServer(t, "good", nil)), harness.JSON(clientServer(t, "", M{"args": []string{"-die", "no licence"}})),
		harness.JSON(clientServer(t, "off", M{"disabled": true})), harness.JSON(clientServer(t, "last", nil)))
	h.Write(path, original)

	harness.Contains(t, h.Run("clients", "import", "windsurf", "--move", "--dry-run").Stdout, `-		"good"`)
	harness.Equal(t, h.Read(path), original)

	harness.Contains(t, h.Run("clients", "import", "windsurf", "--move").Stdout, "moved to good", "moved to last", "no licence", "not tried", "Restart Windsurf")
	harness.Equal(t, upstreamStates(h), "good last =off =dead")
	harness.Contains(t, h.Read(path), `"dead"`, `"off"`, `"toolfunnel"`, "// mine", "// fast")
	harness.Lacks(t, h.Read(path), "good", "last")
	h.Connect().Run("good_echo", M{}).OK()

	h.Write(path, strings.Replace(h.Read(path), `"size": 1`, `"size": 2`, 1))
	harness.Contains(t, h.Run("clients", "disconnect", "--all").Stdout, `"good" goes back`)
	harness.Equal(t, h.Read(path), strings.Replace(original, `"size": 1`, `"size": 2`, 1))
}

func TestMoveTriesServersInTheClientsEnvironment(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "NAMED=1", "AMBIENT=1")
	path := clientFile(h, "codex")
	needing := func(name, variable, more string) string {
		script := fmt.Sprintf(`test -n "$%s" && exec "$0"`, variable)
		return fmt.Sprintf("[mcp_servers.%s]\ncommand = 'sh'\nargs = ['-c', '%s', '%s']\n%s\n", name, script, harness.FixtureBinary(t), more)
	}
	original := needing("named", "NAMED", "env_vars = ['NAMED']\n") + needing("ambient", "AMBIENT", "")
	h.Write(path, original)

	report := h.Run("clients", "import", "codex", "--move", "--json").JSON()
	harness.Equal(t, harness.Join(report.Get("servers.#(moved==true)#.name")), "named")
	harness.Contains(t, report.Get(`servers.#(name=="ambient").stays`).Str, "the environment that Codex gives")
	harness.Equal(t, upstreamStates(h), "named =ambient")
	_, ours, _ := strings.Cut(h.Read(path), "[mcp_servers.toolfunnel]")
	harness.Contains(t, ours, `"NAMED"`)

	h.Run("clients", "disconnect", "codex")
	harness.Equal(t, h.Read(path), original)
}

func TestMoveRespectsTheClientsProfile(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "cursor")
	h.Write(path, M{"mcpServers": M{"notes": clientServer(t, "notes", nil)}})
	h.Run("profiles", "set", "small", "--tools", "hash")
	h.Run("clients", "connect", "cursor", "--profile", "small")
	harness.Contains(t, h.Run("clients", "import", "cursor", "--move").Stdout, `profile "small" does not list it`)
	harness.Equal(t, serverNames(h, path), "notes toolfunnel")
}

func TestGuardsComeAlongForTheirOwnClientAlone(t *testing.T) {
	t.Parallel()
	fixture := harness.JSON(harness.FixtureBinary(t))
	server := func(more string) string { return `{"s":{"command":` + fixture + more + `}}` }
	// In each case echo is free, write is denied, and reply needs approval if the client can say so.
	for id, c := range map[string]struct {
		file, beside, besideText string
		asks                     bool
	}{
		"roo-code":    {file: `{"mcpServers":` + server(`,"disabledTools":["write"]`) + `}`},
		"copilot-cli": {file: `{"mcpServers":` + server(`,"tools":["echo"]`) + `}`},
		"claude-code": {`{"mcpServers":` + server("") + `}`, ".claude/settings.json",
			`{"permissions":{"deny":["Bash(rm:*)","mcp__*__wri*","mcp__other"],"ask":["mcp__s__reply"]}}`, true},
		"codex": {file: "[mcp_servers.s]\ncommand = " + fixture + "\ndisabled_tools = ['write']\ntools.reply.approval_mode = 'prompt'\n", asks: true},
		"gemini-cli": {`{"mcpServers":` + server("") + `}`, "policies/mine.toml",
			"[[rule]]\nmcpName = 's'\ntoolName = 'write'\ndecision = 'deny'\n", false},
		"opencode": {file: `{"mcp":{"s":{"type":"local","command":[` + fixture + `]}},"tools":{"s_write":false}}`},
	} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			path := clientFile(h, id)
			h.Write(path, c.file)
			if c.beside != "" {
				h.Write(filepath.Join(filepath.Dir(path), c.beside), c.besideText)
			}
			harness.Contains(t, h.Run("clients", "import", id, "--move").Stdout, "moved to s.")

			questions := make(chan string, 3)
			client := h.Connect(harness.Options{Args: as(id).Args, Answer: func(_ string, params gjson.Result) any {
				questions <- params.Get("message").Str
				return M{"action": "decline"}
			}})
			client.Run("s_echo", M{}).OK()
			client.Run("s_write", M{"path": filepath.Join(h.Project, "written")}).Fails("switched off in")
			harness.Equal(t, h.Exists(filepath.Join(h.Project, "written")), false)
			harness.Equal(t, len(questions), 0)
			if c.asks {
				client.Run("s_reply", M{}).Fails()
				harness.Equal(t, len(questions), 1)
			}
			h.Connect(as("zed")).Run("s_write", M{"path": filepath.Join(h.Project, "written")}).OK()
			harness.Equal(t, clientStatus(h, id).Get("problem").Str, "")
			h.Run("clients", "disconnect", id)
			harness.Equal(t, h.Read(path), c.file)
			harness.Lacks(t, h.Run("hooks", "list").Stdout, "s-deny", "s-ask")
		})
	}
}

func TestAServerWhoseGuardCannotComeStaysPut(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path, servers := clientFile(h, "claude-code"), M{}
	for _, name := range []string{"hooked", "judged", "partly", "plain", "scoped"} {
		servers[name] = clientServer(t, name, nil)
	}
	h.Write(path, M{"mcpServers": servers, "projects": M{h.Project: M{"disabledMcpServers": []string{"partly"}}}})
	h.Write(filepath.Join(h.Project, ".claude/settings.local.json"), M{"permissions": M{"deny": []string{"mcp__scoped__write"}}})
	h.Write(filepath.Join(h.User, ".claude/settings.json"), M{"hooks": M{"PreToolUse": []M{
		{"matcher": "mcp__hooked__(write|big)", "hooks": []M{{"type": "command", "command": "echo not today >&2; exit 2"}}},
		{"matcher": "mcp__judged__.*", "hooks": []M{{"type": "prompt", "prompt": "Is this safe?"}}},
		{"matcher": "Bash", "hooks": []M{{"type": "prompt", "prompt": "Is this safe?"}}},
	}}})
	h.Run("clients", "import", "claude-code", "--move", "--no-ask")
	harness.Equal(t, serverNames(h, path), "judged partly toolfunnel")
	harness.Equal(t, upstreamStates(h), "hooked plain scoped =judged =partly")
	client := h.Connect(as("claude-code"))
	client.Run("hooked_echo", M{}).OK()
	client.Run("hooked_big", M{"bytes": 1}).Fails("not today")
	client.Run("scoped_write", M{}).Fails("switched off in Claude Code")
	written := filepath.Join(h.Project, "written")
	h.Project = h.User
	h.Connect(as("claude-code")).Run("scoped_write", M{"path": written}).OK()

	path = clientFile(h, "cursor")
	h.Write(path, M{"mcpServers": M{"watched": clientServer(t, "watched", nil)}})
	h.Write(filepath.Join(filepath.Dir(path), "hooks.json"), M{"hooks": M{"beforeMCPExecution": []M{{"command": "./guard.sh"}}}})
	harness.Contains(t, h.Run("clients", "import", "cursor", "--move").Stdout, "hooks.json", "in place: watched")
	harness.Equal(t, serverNames(h, path), "watched toolfunnel")
}

func TestMoveConnectsAClientThatHasNoServers(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "cursor")
	h.Write(path, "{}")
	h.Run("clients", "import", "cursor", "--move")
	harness.Equal(t, serverNames(h, path), "toolfunnel")
}

func TestUpstreamsAddTakesAPastedSnippet(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	snippet := "```json\n" + harness.JSON(M{"mcpServers": M{"notes": clientServer(t, "notes", M{"env": M{"KEY": "<your key>"}})}}) + "\n```\n"
	output := h.Feed(snippet, "upstreams", "add", "--from", "-")
	harness.Equal(t, output.Code, 0)
	harness.Contains(t, output.Stdout, "added as notes", "placeholder in env.KEY", "whoami")

	output = h.Feed(`{"command": "notes-mcp", "env": {"KEY": "${input:pat}"}}`, "upstreams", "add", "asks", "--from", "-")
	harness.Equal(t, output.Code, 1)
	harness.Contains(t, output.Stdout, "toolfunnel secrets set pat")
	harness.Equal(t, upstreamStates(h), "notes asks")
	harness.Contains(t, h.Feed("{\n  \"notes\" {}\n}", "upstreams", "add", "--from", "-").Stderr, "line 2, column 11")
}

func TestMovedServersComeBackFromAnyHome(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "cursor")
	h.Write(path, M{"mcpServers": M{"notes": clientServer(t, "notes", nil)}})
	original := h.Read(path)
	for _, connectHere := range []bool{false, true} {
		h.Run("clients", "import", "cursor", "--move", "--config-dir", filepath.Join(h.User, "other"))
		if connectHere {
			harness.Contains(t, h.Run("clients", "connect", "cursor").Stdout, "come back when you disconnect")
		}
		h.Run("clients", "disconnect", "--all", "--dry-run")
		harness.Equal(t, serverNames(h, path), "toolfunnel")
		h.Run("clients", "disconnect", "--all")
		harness.Equal(t, h.Read(path), original)
	}

	h.Run("clients", "import", "cursor", "--move")
	h.Write(path, "{}") // the client loses its list
	harness.Contains(t, clientStatus(h, "cursor").Get("problem").Str, "our entry has gone")
	h.Run("clients", "disconnect", "cursor")
	harness.Equal(t, serverNames(h, path), "notes")
}
