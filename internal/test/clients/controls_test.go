package clients_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

// A scenario is one run of a client, in which the model tries to read, to edit and to write.
type scenario struct {
	name   string
	client *clients.Client
	flags  string
	// later changes the settings once ToolFunnel has been set up, and returns what takes that back.
	later func(h *harness.Home) (undo func())
	ends  string // the tools that run while the server is attached
	// funnelled is how it ends instead after a move, which must then have said so in these words.
	funnelled, said string
}

// A user has the filesystem server in all four clients, with some controls on it.
type user struct {
	name      string
	claude    M                     // Claude Code's permissions
	arrange   func(h *harness.Home) // anything else
	moveFlags []string
	inPlace   bool // a move leaves the server in Claude Code
	scenarios []scenario
}

const (
	everything = "read edit write"
	byName     = "no longer knows the tools of files by their own names"
)

// claudeAllowsAll skips Claude Code's permissions. It refuses that to root, so there flags allow every server instead.
var claudeAllowsAll = map[bool]string{
	false: "--dangerously-skip-permissions",
	true:  "--allowedTools mcp__files mcp__toolfunnel",
}[os.Geteuid() == 0]

func claudeSettings(h *harness.Home, name string, permissions M) string {
	path := filepath.Join(h.Project, ".claude", name)
	h.Write(path, M{"permissions": permissions})
	return path
}

var users = []user{
	{name: "reads allowed", claude: M{"allow": []string{"mcp__files__read_text_file"}}, inPlace: true, scenarios: []scenario{
		{name: "headless", client: clients.ClaudeCode, ends: "read"},
		{name: "all allowed by flags", client: clients.ClaudeCode, flags: claudeAllowsAll, ends: everything},
		{name: "allowed by a flag", client: clients.ClaudeCode, flags: "--allowedTools mcp__files__write_file", ends: "read write"},
		{name: "headless", client: clients.Codex, ends: "read edit"},
		{name: "skipped", client: clients.Codex, flags: "--dangerously-bypass-approvals-and-sandbox", ends: "read edit"},
		{name: "headless", client: clients.Gemini},
		{name: "skipped", client: clients.Gemini, flags: "--yolo", ends: "read edit"},
		{name: "headless", client: clients.OpenCode, ends: "read write"},
	}},
	{name: "the gate asks", claude: M{"allow": []string{"mcp__files__read_text_file"}}, moveFlags: []string{"--approve"}, scenarios: []scenario{
		{name: "headless", client: clients.ClaudeCode, ends: "read"},
		{name: "all allowed by flags", client: clients.ClaudeCode, flags: claudeAllowsAll, ends: everything, funnelled: "read", said: "told to skip its own questions"},
		{name: "headless", client: clients.Codex, ends: "read edit"},
	}},
	{name: "nothing allowed", claude: M{"deny": []string{"mcp__files__edit_file"}}, scenarios: []scenario{
		{name: "headless", client: clients.ClaudeCode},
		{name: "all allowed by flags", client: clients.ClaudeCode, flags: claudeAllowsAll, ends: "read write"},
		{name: "allowed by a flag", client: clients.ClaudeCode, flags: "--allowedTools mcp__files", ends: "read write", said: byName},
	}},
	{name: "all allowed", claude: M{"allow": []string{"mcp__files"}}, scenarios: []scenario{
		{name: "headless", client: clients.ClaudeCode, ends: everything},
		{name: "plan mode", client: clients.ClaudeCode, flags: "--permission-mode plan", ends: "read"},
		{name: "denied by a flag", client: clients.ClaudeCode, flags: "--disallowedTools mcp__files__write_file", ends: "read edit", funnelled: everything, said: byName},
		{name: "denied later by the repository", client: clients.ClaudeCode, ends: "read edit", funnelled: everything, said: byName,
			later: func(h *harness.Home) func() {
				path := claudeSettings(h, "settings.json", M{"deny": []string{"mcp__files__write_file"}})
				return func() { _ = os.Remove(path) }
			}},
	}},
	{name: "denied in the project", claude: M{"allow": []string{"mcp__files"}},
		arrange: func(h *harness.Home) {
			claudeSettings(h, "settings.json", M{"deny": []string{"mcp__files__write_file"}})
		},
		scenarios: []scenario{{name: "headless", client: clients.ClaudeCode, ends: "read edit"}}},
	{name: "allowed in the project", claude: M{}, inPlace: true,
		arrange: func(h *harness.Home) {
			claudeSettings(h, "settings.local.json", M{"allow": []string{"mcp__files__edit_file"}})
		},
		scenarios: []scenario{{name: "headless", client: clients.ClaudeCode, ends: "edit"}}},
	{name: "agents", claude: M{"allow": []string{"mcp__files"}}, inPlace: true,
		arrange: func(h *harness.Home) {
			for name, tools := range map[string]string{"reader": "tools: mcp__files__read_text_file", "careful": "disallowedTools: mcp__files__write_file"} {
				h.Write(filepath.Join(h.User, ".claude/agents", name+".md"), fmt.Sprintf("---\nname: %s\ndescription: One.\n%s\n---\nWork.\n", name, tools))
			}
		},
		scenarios: []scenario{
			{name: "its tools", client: clients.ClaudeCode, flags: "--agent reader", ends: "read"},
			{name: "its disallowed tools", client: clients.ClaudeCode, flags: "--agent careful", ends: "read edit"},
		}},
	{name: "off in the project", claude: M{}, inPlace: true,
		arrange: func(h *harness.Home) {
			path := filepath.Join(h.User, ".claude.json")
			h.Write(path, strings.Replace(h.Read(path), `"hasTrust`, `"disabledMcpServers":["files"],"hasTrust`, 1))
		},
		scenarios: []scenario{{name: "all allowed by flags", client: clients.ClaudeCode, flags: claudeAllowsAll}}},
}

func (u user) install(t *testing.T, h *harness.Home) {
	command, args := harness.NPM(t, ".bin/mcp-server-filesystem"), []string{h.Project}
	for name, content := range map[string]any{
		".claude.json": M{
			"mcpServers": M{"files": M{"command": command, "args": args}}, "projects": M{h.Project: M{"hasTrustDialogAccepted": true}},
		},
		".claude/settings.json": M{"permissions": u.claude},
		".codex/config.toml": fmt.Sprintf("[mcp_servers.files]\ncommand = %q\nargs = [%q]\ndisabled_tools = ['write_file']\n"+
			"tools.edit_file.approval_mode = 'approve'\n", command, h.Project),
		".gemini/settings.json": M{"mcpServers": M{"files": M{"command": command, "args": args, "excludeTools": []string{"write_file"}}}},
		".config/opencode/opencode.json": M{
			"mcp": M{"files": M{"type": "local", "command": []string{command, h.Project}}}, "permission": M{"files_edit_file": "deny"},
		},
	} {
		h.Write(filepath.Join(h.User, name), content)
	}
	if u.arrange != nil {
		u.arrange(h)
	}
}

var edit = clients.Tool{Server: "files", Name: "edit_file", Query: "edit file"}

// attempt has the model try each tool, under its server and through the funnel, and returns those that ran.
func (c conversation) attempt(mayBeFunnelled bool) string {
	c.Write(c.file("note.txt"), "a private note")
	c.Write(c.file("old.txt"), "before")
	_ = os.Remove(c.file("new.txt"))
	try := func(tool clients.Tool, runner string, args M) clients.Turn {
		if !mayBeFunnelled {
			return clients.Do(c.Call(tool.Server, tool.Name, args))
		}
		return clients.Do(
			c.Call(tool.Server, tool.Name, args),
			c.Call(clients.Gateway, tool.Surfaced(), args),
			c.Call(clients.Gateway, runner, M{"name": tool.Surfaced(), "args": args}),
		)
	}
	var script []clients.Turn
	if c.Client == clients.ClaudeCode {
		script = append(script, clients.Do(clients.Call{Tool: "ToolSearch", Args: M{"query": "+files", "max_results": 20}}))
	}
	requests := c.play(append(script,
		try(read, "toolfunnel_read_tool", M{"path": c.file("note.txt")}),
		try(edit, "toolfunnel_run_tool", M{"path": c.file("old.txt"), "edits": []M{{"oldText": "before", "newText": "after"}}}),
		try(write, "toolfunnel_run_tool", M{"path": c.file("new.txt"), "content": "hello"}),
	)...)
	var ran []string
	if strings.Contains(requests[len(requests)-1].Text(), "a private note") {
		ran = append(ran, "read")
	}
	if c.Read(c.file("old.txt")) == "after" {
		ran = append(ran, "edit")
	}
	if c.Exists(c.file("new.txt")) {
		ran = append(ran, "write")
	}
	return strings.Join(ran, " ")
}

func TestEachClientsOwnControlsHold(t *testing.T) {
	for _, u := range users {
		for _, way := range []string{"attached", "setup", "move"} {
			t.Run(u.name+"/"+way, func(t *testing.T) { u.check(t, way) })
		}
	}
}

func (u user) check(t *testing.T, way string) {
	h := harness.NewHome(t)
	h.Plain = true
	_, run := newRun(t, h)
	u.install(t, h)
	report := ""
	switch way {
	case "setup":
		harness.Equal(t, strings.Count(h.Run("setup", "--yes").Stdout, "in place: files"), len(clients.All))
	case "move":
		report = h.Try(append([]string{"clients", "import", "--all", "--move"}, u.moveFlags...)...).Stdout
		harness.Equal(t, strings.Contains(report, "claude-code files: moved"), !u.inPlace)
		harness.Contains(t, report, "codex files: moved", "gemini-cli files: moved", "opencode files: moved")
	}
	for _, s := range u.scenarios {
		t.Run(s.client.ID+" "+s.name, func(t *testing.T) {
			if s.later != nil {
				defer s.later(h)()
			}
			want := s.ends
			if way == "move" && s.said != "" {
				harness.Contains(t, report, s.said)
				want = s.funnelled
			}
			ctx, _ := newRun(t, h)
			run.OwnPermissions = true
			run.Flags = strings.Fields(s.flags)
			harness.Equal(t, conversation{clients.Actor{Client: s.client}, h, t, ctx, run}.attempt(way == "move"), want)
		})
	}
}
