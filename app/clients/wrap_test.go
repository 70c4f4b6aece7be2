package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/shell"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// succeeds fails the test if a change, or its part in one client, has failed.
func succeeds(t *testing.T) func([]Result, error) []Result {
	return func(results []Result, err error) []Result {
		t.Helper()
		if err != nil || slices.ContainsFunc(results, func(r Result) bool { return r.Error != "" }) {
			t.Fatalf("got %+v, %v", results, err)
		}
		return results
	}
}

// withSpaces gives the program and the home paths that a careless client would take apart.
func withSpaces(t *testing.T, m *Manager) {
	m.Home = filepath.Join(m.Home, "Application Support")
	m.Executable = filepath.Join(t.TempDir(), "My Programs", "toolfunnel.exe")
	writeFile(t, m.Executable, "")
}

func TestEveryClientIsWrappedRepairedAndUnwrappedByteForByte(t *testing.T) {
	for _, c := range catalog.All {
		m := newManager(t, "darwin", nil)
		if files, _ := m.UserFiles(c); len(files) == 0 {
			m.OS = "windows"
		} else {
			withSpaces(t, m)
		}
		files, _ := m.UserFiles(c)
		server := `{"name":"notes","command":"notes-mcp","args":["--root","a"],"env":{"KEY":"v"}}`
		if c.ArgsInline {
			server = `{"name":"notes","command":["notes-mcp","--root","a"],"env":{"KEY":"v"}}`
		}
		empty, _ := serverlist.Parse(c.Layout, []byte(c.NewFile))
		original, err := empty.With("notes", []byte(server))
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, files[0], string(original.Bytes()))
		ids := []string{c.ID}

		succeeds(t)(m.Wrap(t.Context(), ids, Options{}))
		if again := succeeds(t)(m.Wrap(t.Context(), ids, Options{})); len(again[0].Changes) > 0 {
			t.Errorf("%s: wrapping twice changed %s", c.ID, again[0].Changes[0].Diff)
		}
		moved := filepath.Join(filepath.Dir(m.Executable), "new", "toolfunnel.exe")
		writeFile(t, moved, "")
		_ = os.Remove(m.Executable)
		m.Executable = moved
		succeeds(t)(m.Repair(t.Context(), ids, Options{}))

		file, _ := edit.Read(c, files[0])
		command, args := entry.CommandLine(file.Get("notes"))
		words := append([]string{command}, args...)
		if c.JoinsWords {
			words, _ = shell.Split(strings.Join(words, " "))
		}
		want := []string{moved, "--stdio", "--config-dir", m.Home, "--wrap", "notes", "--client", c.ID, "--", "notes-mcp", "--root", "a"}
		if slices.Contains(c.SplitsOn, m.OS) {
			want = append([]string{entry.EnvProgram}, want...)
		}
		if !slices.Equal(words, want) {
			t.Errorf("%s starts %q", c.ID, words)
		}
		if _, names, found := m.WrappedEntry(c.ID, "notes", ""); !found || !slices.Equal(names, []string{"KEY"}) {
			t.Errorf("%s: the entry is found: %v, with %q", c.ID, found, names)
		}
		succeeds(t)(m.Disconnect(t.Context(), ids, Options{}))
		h, _ := home.Open(m.Home)
		snapshot := h.Snapshot()
		if got := readFile(t, files[0]); got != string(original.Bytes()) || len(snapshot.Servers.Upstreams) > 0 {
			t.Errorf("%s is left with %s, and the home with %v", c.ID, got, snapshot.Servers.IDs())
		}
	}
}

func TestWrappingKeepsHowAnEntryIsWritten(t *testing.T) {
	const cursor, codex, goose = ".cursor/mcp.json", ".codex/config.toml", ".config/goose/config.yaml"
	for _, c := range []struct{ file, text string }{
		{cursor, `{"mcpServers":{"s":{"command":"x"}}}`},
		{cursor, `{"mcpServers":{"s":{"args":[ ],"command":"\u0078"}}}`},
		{cursor, "\ufeff{\r\n\t\"mcpServers\": {\r\n\t\t\"s\": {\r\n\t\t\t\"command\": \"x\" // mine\r\n\t\t},\r\n\t},\r\n}"},
		{cursor, "{\"mcpServers\": {\"s\": {\"command\": \"x\", \"args\": [\n  // first\n  \"--\", 8080, /* b */\n]}}}"},
		{".config/zed/settings.json", `{"context_servers":{"s":{"command":{"path":"x","env":{}}}}}`},
		{".cline/data/settings/cline_mcp_settings.json", `{"mcpServers":{"s":{"transport":{"command":"x"}}}}`},
		{".claude.json", `{"projects":{"/p.q":{"mcpServers":{"s":{"command":"x"}}}}}`},
		{".config/opencode/opencode.json", `{"mcp":{"servers":{"s":{"command":["x"]}}}}`},
		{codex, "[mcp_servers.s]\ncommand = 'x' # mine\n[mcp_servers.s.env]\nA = '1'"},
		{codex, "[mcp_servers.s]\r\nargs = [\r\n  '-y', # yes\r\n  \"\"\"b\"\"\",\r\n]\r\ncommand = 'x'\r\n"},
		{codex, "mcp_servers = { s = { command = 'x' } }"},
		{codex, "[mcp_servers]\n\"s\".command = 'x'\n"},
		{".vibe/config.toml", "[[mcp_servers]]\nname = 'r'\nurl = 'https://x.test'\n[[mcp_servers]]\nname = 's'\ncommand = ['x']\n"},
		{".vibe/config.toml", "mcp_servers = [{name = 'r', url = 'https://x.test'}, {name = 's', command = 'x', args = []}]"},
		{goose, "extensions:\n  s:\n    cmd: x # mine\n    args:\n    - -y # yes\n    - 007\n"},
		{goose, "extensions:\n  s:\n    args: []\n    cmd: 'x'"},
		{goose, "extensions: {s: {cmd: x}}\n"},
		{".continue/config.yaml", "mcpServers:\n  - command: x\n    name: s\n"},
	} {
		m := newManager(t, "linux", map[string]string{c.file: c.text})
		path := filepath.Join(m.UserHome, c.file)
		results := succeeds(t)(m.Wrap(t.Context(), nil, Options{Only: []string{"s"}}))
		if wrapped := m.WrappedServers(); len(wrapped) != 1 || wrapped[0].Command != "x" {
			t.Errorf("%s became %s, with %+v", c.text, readFile(t, path), results[0].Servers)
		}
		succeeds(t)(m.Unwrap(t.Context(), nil, Options{}))
		if got := readFile(t, path); got != c.text {
			t.Errorf("%q came back as %q", c.text, got)
		}
	}
}

func TestWhatCannotBeWrappedExactlyStaysWithItsReason(t *testing.T) {
	const cursor, claude = ".cursor/mcp.json", `{"mcpServers":{"s":{"command":"x","args":["a"]}}}`
	for want, files := range map[string]map[string]string{
		"remote":             {cursor: `{"mcpServers":{"s":{"url":"https://x.test"}}}`},
		"whole command line": {cursor: `{"mcpServers":{"s":{"command":"npx -y x"}}}`},
		"starts with ~":      {cursor: `{"mcpServers":{"s":{"command":"~/x"}}}`},
		"not a list":         {cursor: `{"mcpServers":{"s":{"command":"x","args":"a b"}}}`},
		"no command":         {".config/zed/settings.json": `{"context_servers":{"s":{"settings":{}}}}`},
		"to a shell":         {".augment/settings.json": `{"mcpServers":{"s":{"command":"cd a && x"}}}`},
		"laid out":           {".config/goose/config.yaml": "other: &a [b]\nextensions:\n  s:\n    cmd: x\n    args: *a\n"},
		"privacy permission": {"Library/Application Support/Claude/claude_desktop_config.json": `{"mcpServers":{"s":{"command":"npx","args":["mcp-calendar"]}}}`},
		"settings.json knows it by its command line": {
			".claude.json": claude, ".claude/settings.json": `{"deniedMcpServers":[{"serverCommand":["x","a"]}]}`,
		},
		".mcp.json knows it by its command line": {
			".claude.json": claude, ".claude/settings.json": `{"enabledPlugins":{"p@shop":true}}`,
			".claude/plugins/cache/shop/p/1/.mcp.json": `{"twin":{"command":"x","args":["a"]}}`,
		},
	} {
		m := newManager(t, "darwin", files)
		result := succeeds(t)(m.Wrap(t.Context(), nil, Options{}))[0]
		listed := m.List()[0].Placements[0]
		if len(result.Changes) > 0 || listed != result.Servers[0] || listed.Place != NotGated || !strings.Contains(listed.Reason, want) {
			t.Errorf("%s: got %+v, listed as %+v", want, result, listed)
		}
	}
}

func TestAWrappedEntryIsFoundWithAllThatHasASayInIt(t *testing.T) {
	project := t.TempDir()
	m := newManager(t, "linux", map[string]string{".claude.json": `{"mcpServers":{"My Notes":{"command":"x"}},"projects":{` +
		`"` + filepath.ToSlash(project) + `":{"mcpServers":{"db":{"command":"y","env":{"HERE":"1"}}}},` +
		`"/elsewhere":{"mcpServers":{"db":{"command":"y","env":{"THERE":"1"}}}}}}`})
	succeeds(t)(m.Wrap(t.Context(), nil, Options{}))
	if _, names, found := m.WrappedEntry("claude-code", "db", filepath.Join(project, "src")); !found || !slices.Equal(names, []string{"HERE"}) {
		t.Errorf("in the project: %v, %q", found, names)
	}
	if _, _, found := m.WrappedEntry("claude-code", "db", m.UserHome); found {
		t.Error("it is found outside its project")
	}
	before, _, _ := m.WrappedEntry("claude-code", "My_Notes", project)
	writeFile(t, filepath.Join(project, ".mcp.json"), `{"mcpServers":{"My Notes":{"env":{"A":"1"}}}}`)
	if after, _, found := m.WrappedEntry("claude-code", "My_Notes", project); !found || len(after) <= len(before) {
		t.Errorf("%s became %s", before, after)
	}
}

func TestAClientHasItsOwnServersByNameOrByLaunch(t *testing.T) {
	m := newManager(t, "linux", map[string]string{".cursor/mcp.json": `{"mcpServers":{"off":{"command":"o","disabled":true},` +
		`"mine":{"command":"x","args":["a"],"env":{"MODE":"1"}},"far":{"url":"https://x.test/mcp"}}}`})
	succeeds(t)(m.Wrap(t.Context(), nil, Options{}))
	hasOwn := m.HasOwn("cursor", "")
	for _, c := range []struct {
		u    home.Upstream
		want bool
	}{
		{home.Upstream{ID: "off", Command: "other"}, true},
		{home.Upstream{ID: "twin", Command: "x", Args: []string{"a"}, Env: home.Values{"MODE": "1"}}, true},
		{home.Upstream{ID: "near", URL: "https://x.test/mcp"}, true},
		{home.Upstream{ID: "cousin", Command: "x", Args: []string{"a"}, Env: home.Values{"MODE": "2"}}, false},
	} {
		if got := hasOwn(&c.u); got != c.want {
			t.Errorf("%s: got %v", c.u.ID, got)
		}
	}
}

func TestWeFollowVSCodeIntoCopilotsFile(t *testing.T) {
	m := newManager(t, "linux", map[string]string{".config/Code/User/mcp.json": `{"servers":{"s":{"command":"x","args":[]}}}`})
	vscode, copilot := filepath.Join(m.UserHome, ".config/Code/User/mcp.json"), filepath.Join(m.UserHome, ".copilot/mcp-config.json")
	ids := []string{"vscode"}
	succeeds(t)(m.Connect(t.Context(), ids, Options{}))
	succeeds(t)(m.Wrap(t.Context(), ids, Options{}))
	writeFile(t, copilot, strings.Replace(readFile(t, vscode), "servers", "mcpServers", 1))
	writeFile(t, vscode, `{"servers":{}}`)

	_, _, found := m.WrappedEntry("vscode", "s", "")
	if s := m.List()[0]; s.State != Connected || s.Problem != "" || s.Count(InPlace) != 1 || !found {
		t.Errorf("got %+v; the entry is found: %v", s, found)
	}
	succeeds(t)(m.Connect(t.Context(), ids, Options{}))
	succeeds(t)(m.Disconnect(t.Context(), ids, Options{}))
	if got := readFile(t, vscode) + readFile(t, copilot); got != `{"servers":{}}{"mcpServers":{"s":{"command":"x","args":[]}}}` {
		t.Errorf("got %s", got)
	}
}
