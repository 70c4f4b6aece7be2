//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// launch starts an entry of a client's JSON file as that client would.
func launch(h *harness.Home, id, name string) *harness.Client {
	var options harness.Options
	for _, arg := range gjson.Get(h.Read(clientFile(h, id)), "mcpServers."+name+".args").Array() {
		options.Args = append(options.Args, arg.Str)
	}
	return h.Connect(options)
}

func places(h *harness.Home, id string) string {
	var all []string
	for _, p := range clientStatus(h, id).Get("placements").Array() {
		all = append(all, p.Get("name").Str+": "+p.Get("place").Str)
	}
	return strings.Join(all, ", ")
}

func TestSetupWrapsInPlaceStartsNothingAndIsUndone(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path, started := clientFile(h, "cursor"), filepath.Join(h.User, "started")
	h.Write(path, M{"mcpServers": M{
		"notes": M{"command": "sh", "args": []string{"-c", `touch "$1"; exec "$0"`, harness.FixtureBinary(t), started}},
		"far":   M{"url": "https://example.test/mcp"},
	}})
	h.Write(filepath.Join(h.Project, ".cursor/mcp.json"), M{"mcpServers": M{"repo": clientServer(t, "repo", nil)}})
	original := h.Read(path)

	unasked := h.Try("setup")
	harness.Contains(t, unasked.Stdout, "Cursor: will be set up", "in place: notes", "not gated: far, since it is remote")
	harness.Contains(t, unasked.Stderr, "--yes")
	harness.Contains(t, h.Run("setup", "--dry-run").Stdout, `"--wrap"`)
	harness.Equal(t, h.Read(path), original)

	h.Run("setup", "--yes")
	harness.Equal(t, h.Exists(started), false)
	harness.Equal(t, places(h, "cursor"), "far: not gated, notes: in place, repo: not gated")
	harness.Contains(t, h.Run("setup", "--yes").Stdout, "already set up")
	h.Run("hooks", "add", "no-echo", "--matcher", "notes_echo", "--deny", "--reason", "Not that.")
	c := launch(h, "cursor", "notes")
	c.Call("whoami", M{}).OK()
	c.Call("echo", M{}).Fails("Not that.")

	h.Run("clients", "disconnect", "--all")
	harness.Equal(t, h.Read(path), original)
	harness.Equal(t, upstreamStates(h), "")
}

func TestUnwrappingKeepsLaterEditsAndALaterServerIsOffered(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := clientFile(h, "codex")
	const original, later = "[mcp_servers.a]\ncommand = 'x' # mine\nargs = ['old']\n", "[mcp_servers.b]\ncommand = 'y'\n"
	h.Write(path, original)
	h.Run("clients", "wrap", "codex")
	h.Write(path, strings.Replace(h.Read(path), "'old'", "'new'", 1)+later)
	harness.Contains(t, h.Try("doctor").Stdout, "not gated yet: b", "clients wrap codex")
	harness.Contains(t, h.Try("clients", "unwrap", "codex", "--only", "c").Stderr, `server called "c"`)
	h.Run("clients", "unwrap", "--all")
	harness.Equal(t, h.Read(path), strings.Replace(original, "old", "new", 1)+later)
}

func TestSetupFunnelsOnlyWhereThatSavesMuchAndLosesNothing(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	var tools []M
	for i := range 60 {
		tools = append(tools, toolDefinition(fmt.Sprint("tool", i), strings.Repeat("It does one thing well. ", 40), M{}))
	}
	list := filepath.Join(h.User, "tools.json")
	h.Write(list, tools)
	big := []string{harness.FixtureBinary(t), "-tools", list}
	opencode := clientFile(h, "opencode")
	h.Write(opencode, M{"mcp": M{"big": M{"type": "local", "command": big}, "dead": M{"type": "local", "command": []string{"false"}}}})
	for _, id := range []string{"claude-code", "gemini-cli"} {
		h.Write(clientFile(h, id), M{"mcpServers": M{"big": M{"command": big[0], "args": big[1:]}}})
	}
	original := h.Read(opencode)

	harness.Contains(t, h.Run("setup", "--dry-run").Stdout, "The funnel saves about", "would save little", "questions that Gemini CLI asks")
	h.Run("setup", "--yes")
	harness.Equal(t, places(h, "opencode"), "dead: in place, big: funnelled")
	harness.Equal(t, places(h, "claude-code")+places(h, "gemini-cli"), "big: in placebig: in place")
	h.Connect(as("opencode")).Run("big_tool1", M{}).OK()
	launch(h, "claude-code", "toolfunnel").Run("big_tool1", M{}).Fails("no tool has that name")

	h.Run("clients", "wrap", "opencode", "--only", "big")
	harness.Equal(t, places(h, "opencode"), "big: in place, dead: in place")
	harness.Contains(t, h.Run("setup", "--yes").Stdout, "opencode: already set up")
	h.Run("clients", "import", "opencode", "--move")
	h.Run("clients", "disconnect", "--all")
	harness.Equal(t, h.Read(opencode), original)
}

func TestEachClientKeepsItsOwnTimeLimit(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Write(clientFile(h, "claude-code"), M{"mcpServers": M{"s": clientServer(t, "s", nil)}})
	h.Write(clientFile(h, "gemini-cli"), M{"mcpServers": M{"s": clientServer(t, "s", M{"timeout": 1000})}})
	h.Run("clients", "import", "--all", "--move")
	harness.Equal(t, upstreams(h).Get("0.clientTimeoutMs|@ugly").Raw, `{"claude-code":86400000,"gemini-cli":1000}`)
	harness.Equal(t, ourEntry(h, "gemini-cli").Get("timeout").Exists(), false)
	launch(h, "gemini-cli", "toolfunnel").Run("s_sleep", M{"ms": 20_000}).Fails("1s")
}

func TestDoctorNamesASettingThatAFunnelledServerEscapes(t *testing.T) {
	t.Parallel()
	h := claudeCodeWith(t, M{}, "files")
	h.Run("clients", "import", "claude-code", "--move")
	h.Write(filepath.Join(h.User, ".claude/settings.json"), M{"permissions": M{"deny": []string{"mcp__files__write"}}})
	harness.Contains(t, h.Try("doctor").Stdout, "files is funnelled, so a setting of Claude Code does nothing", "clients wrap claude-code --only files")
	h.Run("clients", "wrap", "claude-code", "--only", "files")
	harness.Equal(t, clientStatus(h, "claude-code").Get("problem").Str, "")
}

func TestRulesThatAMoveMadeForEveryoneAreNarrowed(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	for _, id := range []string{"cursor", "gemini-cli"} {
		h.Write(clientFile(h, id), M{"mcpServers": M{"s": clientServer(t, "s", M{"excludeTools": []string{"echo"}})}})
	}
	h.Run("clients", "import", "--all", "--move")
	for _, id := range h.Run("hooks", "list", "--json").JSON().Get(`#(id%"*/s-deny-*")#.id`).Array() {
		h.Run("hooks", "remove", id.Str)
	}
	h.Hooks(M{
		"id": "pre-tool-use/s-deny-0123abcd", "type": "rule", "names": "claude-code", "matcher": "^mcp__s__(?:echo)$",
		"decision": "deny", "reason": "This tool was switched off in Gemini CLI.",
	}, M{
		"id": "pre-tool-use/s-asks-as-gemini-cli-0123abcd", "type": "rule", "names": "original", "matcher": "^mcp__s__(?:.*)$",
		"decision": "ask", "reason": "Gemini CLI asked before this tool ran.",
	})
	harness.Contains(t, h.Try("doctor").Stdout, "clients narrow gemini-cli")
	h.Run("clients", "narrow", "--all")
	harness.Lacks(t, h.Try("doctor").Stdout, "clients narrow")
	h.Connect(as("claude-code")).Run("s_echo", M{}).OK()
	for _, id := range []string{"cursor", "gemini-cli"} {
		c := launch(h, id, "toolfunnel")
		c.Run("s_echo", M{}).Fails("switched off")
		c.Run("s_whoami", M{}).OK()
	}
}

func TestLeavingNamesWhatChangedInTheFunnel(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Write(clientFile(h, "cursor"), M{"mcpServers": M{"notes": clientServer(t, "notes", nil)}})
	h.Run("clients", "import", "cursor", "--move")
	h.Run("upstreams", "set", "notes", "-e", "MODE=new")
	h.Run("upstreams", "add", "later", "--", harness.FixtureBinary(t), "-name", "later")
	harness.Contains(t, h.Run("clients", "disconnect", "cursor").Stdout, "notes has been edited since", "with MODE", "no longer gets later", "-name later")
}
