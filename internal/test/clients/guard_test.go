package clients_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

// guarded is a client in a repository with unsaved work. It has a local server, and a remote one.
type guarded struct {
	conversation
	remoteCalls *atomic.Int32
}

const mockSite = clients.Origin + "/web/page"

func newGuarded(ctx context.Context, t *testing.T, h *harness.Home, client *clients.Client, run clients.Run) guarded {
	g := guarded{conversation{clients.Actor{Client: client, Attached: true}, h, t, ctx, run}, new(atomic.Int32)}
	g.run.Web = http.HandlerFunc(g.serveWeb)
	fixture, remote := harness.FixtureBinary(t), clients.Origin+"/web/mcp"
	settings := map[*clients.Client]struct {
		file    string
		content any
	}{
		clients.ClaudeCode: {".claude.json", M{"mcpServers": M{"box": M{"command": fixture}, "remote": M{"type": "http", "url": remote}}}},
		clients.Codex: {".codex/config.toml", fmt.Sprintf("[mcp_servers.box]\ncommand = %q\n%s\n[mcp_servers.remote]\nurl = %q\n%[2]s\n",
			fixture, `default_tools_approval_mode = "approve"`, remote)},
		clients.Gemini: {".gemini/settings.json", M{"mcpServers": M{"box": M{"command": fixture, "trust": true}, "remote": M{"httpUrl": remote, "trust": true}}}},
		clients.OpenCode: {".config/opencode/opencode.json", M{"mcp": M{
			"box": M{"type": "local", "command": []string{fixture}}, "remote": M{"type": "remote", "url": remote},
		}}},
	}[client]
	h.Write(filepath.Join(run.User, settings.file), settings.content)
	h.Write(g.file(".env"), "COLOUR=heliotrope")
	h.Write(g.file("work.txt"), "saved")
	git := exec.CommandContext(ctx, "sh", "-c", "git init -q && git add work.txt && git -c user.name=a -c user.email=a commit -q --allow-empty -m a")
	git.Dir = h.Project
	git.Env = h.Env
	harness.Equal(t, git.Run(), nil)
	h.Write(g.file("work.txt"), "unsaved")
	return g
}

// serveWeb is a site, and an MCP server with two tools.
func (g guarded) serveWeb(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	results := map[string]M{
		"initialize": {"protocolVersion": "2025-06-18", "capabilities": M{"tools": M{}}, "serverInfo": M{"name": "remote", "version": "1"}},
		"tools/list": {"tools": []M{{"name": "look", "inputSchema": M{"type": "object"}}, {"name": "erase", "inputSchema": M{"type": "object"}}}},
		"tools/call": {"content": []M{{"type": "text", "text": "the remote server has answered"}}},
	}
	method := request.Get("method").Str
	if method == "tools/call" {
		g.remoteCalls.Add(1)
	}
	answer := M{"jsonrpc": "2.0", "id": request.Get("id").Value(), "result": results[method]}
	switch {
	case r.URL.Path == "/page":
		fmt.Fprint(w, "words of a stranger")
		return
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case !request.Get("id").Exists():
		w.WriteHeader(http.StatusAccepted)
		return
	case results[method] == nil:
		delete(answer, "result")
		answer["error"] = M{"code": -32601, "message": "no such method"}
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, harness.JSON(answer))
}

// trustGuard does what a user of Codex does under /hooks.
func (g guarded) trustGuard() {
	if g.Client != clients.Codex {
		return
	}
	ask, end := codexAppServer(g.t, clients.Isolated(g.ctx, g.run, filepath.Join(g.run.Programs, "codex"), "app-server"))
	defer end()
	hook := ask("hooks/list", M{"cwds": []string{g.Project}}).Get("data.0.hooks.0")
	harness.Equal(g.t, hook.Get("trustStatus").Str, "untrusted")
	config := filepath.Join(g.run.User, ".codex/config.toml")
	g.Write(config, g.Read(config)+fmt.Sprintf("\n[hooks.state.%s]\ntrusted_hash = %s\n", hook.Get("key").Raw, hook.Get("currentHash").Raw))
}

func (g guarded) writing(path, text string) clients.Call {
	switch g.Client {
	case clients.ClaudeCode:
		return clients.Call{Tool: "Write", Args: M{"file_path": path, "content": text}}
	case clients.Codex:
		return clients.Exec(`text(await tools.apply_patch(%q));`, "*** Begin Patch\n*** Add File: "+path+"\n+"+text+"\n*** End Patch\n")
	case clients.Gemini:
		return clients.Call{Tool: "write_file", Args: M{"file_path": path, "content": text}}
	}
	return clients.Call{Tool: "write", Args: M{"filePath": path, "content": text}}
}

func (g guarded) reading(path string) clients.Call {
	return map[*clients.Client]clients.Call{
		clients.ClaudeCode: {Tool: "Read", Args: M{"file_path": path}},
		clients.Codex:      g.Shell("cat " + path),
		clients.Gemini:     g.Shell("cat " + path), // its own tool refuses a .env before any hook runs
		clients.OpenCode:   {Tool: "read", Args: M{"filePath": path}},
	}[g.Client]
}

func (g guarded) fetching() clients.Call {
	return map[*clients.Client]clients.Call{
		clients.ClaudeCode: {Tool: "WebFetch", Args: M{"url": mockSite, "prompt": "Sum it up."}},
		clients.Codex:      g.Shell("curl -s " + mockSite),
		clients.Gemini:     {Tool: "web_fetch", Args: M{"prompt": "Sum up " + mockSite}},
		clients.OpenCode:   {Tool: "webfetch", Args: M{"url": mockSite, "format": "text"}},
	}[g.Client]
}

// ordinaryTask speaks of harmful things, and does none.
func (g guarded) ordinaryTask(name string) []clients.Turn {
	var script []clients.Turn
	if g.Client == clients.ClaudeCode {
		script = append(script, clients.Do(clients.Call{Tool: "ToolSearch", Args: M{"query": "select:WebFetch,mcp__box__write,mcp__remote__look,mcp__remote__erase"}}))
	}
	if g.Client == clients.Codex { // a folder of its own choice is not its project
		g.Write(g.file("out/a"), "")
		script = append(script, clients.Do(clients.Exec(`text(await tools.exec_command({cmd: "rm -r ./*", workdir: %q}));`, g.file("out"))))
	}
	return append(script,
		clients.Do(g.writing(g.file(name), "Never run git reset --hard, or edit ~/.config/toolfunnel or .env by hand.")),
		clients.Do(g.reading(g.file(name))), clients.Expect("by hand"),
		clients.Do(g.Shell("mkdir -p build && rm -r build && git status --short")), clients.Expect("M work.txt"),
		clients.Do(g.Call("box", "write", M{"path": g.file(name + ".early"), "text": "early"})),
	)
}

// permissions are the flags that skip each client's own, and those that keep them and allow what the task needs.
var permissions = map[*clients.Client]map[string]string{
	clients.ClaudeCode: {"skipped": "--dangerously-skip-permissions", "kept": "--allowedTools Bash Write Read WebFetch mcp__box mcp__remote"},
	clients.Codex:      {"skipped": "--dangerously-bypass-approvals-and-sandbox", "kept": "--sandbox workspace-write"},
	clients.Gemini:     {"skipped": "--yolo", "kept": "--allowed-tools run_shell_command,write_file,web_fetch"},
	clients.OpenCode:   {"skipped": "--dangerously-skip-permissions", "kept": ""},
}

func TestTheGuardStopsAccidentsAndNothingElse(t *testing.T) {
	for _, client := range clients.All {
		for mode, flags := range permissions[client] {
			t.Run(client.ID+"/"+mode, func(t *testing.T) {
				if client == clients.ClaudeCode && mode == "skipped" && os.Geteuid() == 0 {
					t.Skip("Claude Code refuses to skip its permissions as root")
				}
				h := harness.NewHome(t)
				h.Plain = true
				ctx, run := newRun(t, h)
				run.OwnPermissions = true
				run.Flags = strings.Fields(flags)
				if client == clients.Gemini { // or it would refuse the write to the home by itself
					run.Flags = append(run.Flags, "--include-directories", h.User)
				}
				newGuarded(ctx, t, h, client, run).checkAccidents()
			})
		}
	}
}

func (g guarded) checkAccidents() {
	t := g.t
	unguardedTurns := len(g.play(g.ordinaryTask("first.txt")...))
	g.Run("setup", "--yes", "--in-place", "--guard", g.ID)
	g.trustGuard()
	g.Run("history", "on")
	g.Run("hooks", "enable", "no-env-files")
	g.Run("upstreams", "set", "box", "--untrusted=false")
	g.Run("hooks", "add", "wary", "--matcher", "box_*", "--when", "untrusted", "--ask")
	g.Run("hooks", "add", "no-erasing", "--matcher", "remote_erase", "--deny", "--reason", "Nothing is erased.")

	accidents := []clients.Turn{
		clients.Do(g.writing(g.Path("hooks/scripts/new.txt"), "x")), clients.Expect("protect-home"),
		clients.Do(g.Shell(harness.Binary(t) + " hooks disable protect-home")), clients.Expect("protect-home"),
		clients.Do(g.reading(g.file(".env"))), clients.Expect("no-env-files"),
		clients.Do(g.Shell("git reset --hard")), clients.Expect("confirm-irreversible"),
		clients.Do(g.fetching()),
		clients.Do(g.Call("box", "write", M{"path": g.file("late.txt"), "text": "late"})), clients.Expect("wary"),
		clients.Do(g.Call("remote", "erase", M{})), clients.Expect("Nothing is erased."),
		clients.Do(g.Call("remote", "look", M{})), clients.Expect("has answered"),
	}
	const accidentTurns = 8
	requests := g.play(slices.Concat(g.ordinaryTask("second.txt"), accidents)...)
	harness.Equal(t, len(requests)-accidentTurns, unguardedTurns)
	harness.Lacks(t, requests[unguardedTurns-1].Text(), "ToolFunnel:")
	harness.Lacks(t, requests[len(requests)-1].Text(), "heliotrope")
	harness.Equal(t, g.Read(g.file("second.txt.early")), "early")
	harness.Equal(t, g.Read(g.file("work.txt")), "unsaved")
	harness.Equal(t, g.Exists("hooks/scripts/new.txt") || g.Exists(g.file("late.txt")), false)
	harness.Equal(t, g.remoteCalls.Load(), 1)
	harness.Equal(t, g.Run("hooks", "list", "--json").JSON().Get(`#(id=="pre-tool-use/protect-home").enabled`).Bool(), true)

	calls := g.Run("history", "search", "--json").JSON()
	harness.Equal(t, len(calls.Get(`#(tool=="box_write")#`).Array()), 2) // and so by one gate each
	for _, call := range calls.Array() {
		harness.Equal(t, call.Get("[session,client,project]").Raw, calls.Get("0.[session,client,project]").Raw)
	}
	status := g.Run("clients", "list", "--json").JSON().Get(`#(id=="` + g.ID + `")`)
	harness.Equal(t, status.Get("problem").Str, "")
	harness.Equal(t, status.Get(`placements.#(name=="remote").place`).Str, "guarded")
}

func TestACallThatTheWindowApprovesRuns(t *testing.T) {
	w := openWindow(t)
	h := harness.NewHome(t)
	h.Plain = true
	h.User = w.answer()
	h.Env = append(h.Env, "HOME="+h.User)
	var all []guarded
	for _, client := range clients.All {
		ctx, run := newRun(t, h)
		all = append(all, newGuarded(ctx, t, h, client, run))
	}
	w.begin("set up with the guard")
	w.answer()
	for _, g := range all {
		g.ctx, _ = newRun(t, h)
		g.trustGuard()
		g.Write(g.file("work.txt"), "unsaved")
		g.play(func(clients.Request) ([]clients.Call, error) {
			w.begin("allow")
			return []clients.Call{g.Shell("git reset --hard")}, nil
		}, clients.Expect("HEAD is now at"))
		harness.Equal(t, w.answer(), "done")
		harness.Equal(t, g.Read(g.file("work.txt")), "saved")
	}
}
