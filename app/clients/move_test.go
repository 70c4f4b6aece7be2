//go:build unix

package clients

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
)

// Of these tools, those that start with "read" are annotated as read-only.
var sampleTools = []string{"read", "read_all", "write", "write_all", "a.b", "a_b", "读取文件", "删除文件"}

// A setup is what a user has said about one server, before it is spelled for a client.
type setup struct {
	server           string
	deny, ask, allow []string // tools, or for some clients patterns
	only             []string // nil if there is no such list
	lenient          bool     // the client's own switch for not asking
}

func drawSetup(patterns bool) *rapid.Generator[setup] {
	return rapid.Custom(func(t *rapid.T) setup {
		names := sampleTools
		if patterns {
			names = slices.Concat(names, []string{"*", "re*", "*_all", "w*e"})
		}
		list := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 3, rapid.ID)
		s := setup{
			server: rapid.SampledFrom([]string{"s", "db_prod", "my-db"}).Draw(t, "server"),
			deny:   list.Draw(t, "deny"), ask: list.Draw(t, "ask"), allow: list.Draw(t, "allow"),
			lenient: rapid.IntRange(0, 3).Draw(t, "lenient") == 2,
		}
		if rapid.IntRange(0, 2).Draw(t, "limited") == 1 {
			s.only = rapid.SliceOfNDistinct(rapid.SampledFrom(sampleTools), 1, 6, rapid.ID).Draw(t, "only")
		}
		return s
	})
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func flatten(name string) string { return regexp.MustCompile(`[^\w*-]`).ReplaceAllString(name, "_") }

func each(list []string, change func(string) string) (changed []string) {
	for _, item := range list {
		changed = append(changed, change(item))
	}
	return changed
}

func js(value any) string { return string(rawjson.Marshal(value)) }

// The lists that a dialect lacks are emptied, and then all clients decide alike.
func (s setup) decide(tool string, usual hooks.Decision) hooks.Decision {
	switch {
	case matches(s.deny, tool), s.only != nil && !matches(s.only, tool):
		return hooks.Deny
	case matches(s.ask, tool):
		return hooks.Ask
	case matches(s.allow, tool), s.lenient:
		return hooks.Allow
	}
	return usual
}

func asksUnlessReadOnly(tool string) hooks.Decision {
	if strings.HasPrefix(tool, "read") {
		return hooks.Allow
	}
	return hooks.Ask
}

// entry spells the server with the given fields, leaving out an absent list.
func (s setup) entry(key string, fields ...any) string {
	entry := map[string]any{"command": "server"}
	for i := 0; i < len(fields); i += 2 {
		if list, isList := fields[i+1].([]string); !isList || list != nil {
			entry[fields[i].(string)] = fields[i+1]
		}
	}
	return js(key) + ":" + js(map[string]any{s.server: entry})
}

func (s setup) permissions(spell func(string) string) string {
	return js(map[string]any{"deny": each(s.deny, spell), "ask": each(s.ask, spell), "allow": each(s.allow, spell)})
}

func (s setup) claudeName(tool string) string { return "mcp__" + s.server + "__" + flatten(tool) }

func (s setup) flattened() setup {
	return setup{deny: each(s.deny, flatten), ask: each(s.ask, flatten), allow: each(s.allow, flatten), lenient: s.lenient}
}

type files = map[string]string

// A spelling writes a setup for a client, and says what that client then does with a tool.
type spelling func(setup) (files, func(tool string) hooks.Decision)

func inEntry(file, key, denyKey, onlyKey, allowKey string, usual func(string) hooks.Decision) spelling {
	return func(s setup) (files, func(string) hooks.Decision) {
		kept := setup{deny: s.deny}
		fields := []any{denyKey, s.deny}
		if onlyKey != "" {
			kept.only = s.only
			fields = append(fields, onlyKey, s.only)
		}
		if allowKey != "" {
			kept.allow = s.allow
			fields = append(fields, allowKey, s.allow)
		}
		return files{file: "{" + s.entry(key, fields...) + "}"}, func(tool string) hooks.Decision { return kept.decide(tool, usual(tool)) }
	}
}

func alwaysAsks(string) hooks.Decision { return hooks.Ask }

func likeClaude(file, settings string) spelling {
	return func(s setup) (files, func(string) hooks.Decision) {
		s.lenient = false
		return files{file: "{" + s.entry("mcpServers") + "}", settings: `{"permissions":` + s.permissions(s.claudeName) + "}"},
			func(tool string) hooks.Decision { return s.flattened().decide(flatten(tool), hooks.Ask) }
	}
}

func likeOpencode(file string) spelling {
	return func(s setup) (files, func(string) hooks.Decision) {
		var patterns, actions, written []string
		for _, list := range [][]any{{"ask", s.ask}, {"allow", s.allow}, {"deny", s.deny}} {
			for _, pattern := range each(list[1].([]string), flatten) {
				if !slices.Contains(patterns, pattern) {
					patterns = append(patterns, pattern)
					actions = append(actions, list[0].(string))
					written = append(written, js(s.server+"_"+pattern)+":"+js(list[0]))
				}
			}
		}
		usual := map[bool]string{true: "allow", false: "ask"}[s.lenient]
		written = append([]string{`"*":` + js(usual)}, written...)
		return files{file: "{" + s.entry("mcp", "type", "local") + `,"permission":{` + strings.Join(written, ",") + "}}"},
			func(tool string) hooks.Decision {
				for i, pattern := range slices.Backward(patterns) {
					if matches([]string{pattern}, flatten(tool)) {
						return hooks.Decision(actions[i])
					}
				}
				return hooks.Decision(usual)
			}
	}
}

// byTool gives each tool of the three lists its strictest word.
func (s setup) byTool(deny, ask, allow string, spell func(tool, word string) string) (lines []string) {
	words := map[string]string{}
	for i, list := range [][]string{s.allow, s.ask, s.deny} {
		for _, tool := range list {
			words[tool] = []string{allow, ask, deny}[i]
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(words)) {
		lines = append(lines, spell(tool, words[tool]))
	}
	return lines
}

var spellings = map[string]spelling{
	"claude-code*": likeClaude(".claude.json", ".claude/settings.json"),
	"opencode*":    likeOpencode(".config/opencode/opencode.json"),
	"cline":        inEntry(".cline/data/settings/cline_mcp_settings.json", "mcpServers", "disabledTools", "", "autoApprove", alwaysAsks),
	"kiro":         inEntry(".kiro/settings/mcp.json", "mcpServers", "disabledTools", "", "autoApprove", alwaysAsks),
	"roo-code": inEntry(".config/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
		"mcpServers", "disabledTools", "", "alwaysAllow", alwaysAsks),
	"qwen-code":   inEntry(".qwen/settings.json", "mcpServers", "excludeTools", "includeTools", "", alwaysAsks),
	"droid":       inEntry(".factory/mcp.json", "mcpServers", "disabledTools", "enabledTools", "", alwaysAsks),
	"crush":       inEntry(".config/crush/crush.json", "mcp", "disabled_tools", "enabled_tools", "", alwaysAsks),
	"copilot-cli": inEntry(".copilot/mcp-config.json", "mcpServers", "excludeTools", "tools", "", alwaysAsks),
	"gemini-cli": func(s setup) (files, func(string) hooks.Decision) {
		policy := s.byTool("deny", "ask_user", "allow", func(tool, word string) string {
			return fmt.Sprintf("[[rule]]\nmcpName = %q\ntoolName = %s\ndecision = %q\n", s.server, js(tool), word)
		})
		return files{
			".gemini/settings.json":   "{" + s.entry("mcpServers", "includeTools", s.only, "trust", s.lenient) + "}",
			".gemini/policies/a.toml": strings.Join(policy, ""),
		}, func(tool string) hooks.Decision { return s.decide(tool, hooks.Ask) }
	},
	"codex": func(s setup) (files, func(string) hooks.Decision) {
		modes := setup{ask: s.ask, allow: s.allow}.byTool("", "prompt", "approve", func(tool, word string) string {
			return fmt.Sprintf("tools.%s.approval_mode = %q", js(tool), word)
		})
		if s.only != nil {
			modes = append(modes, "enabled_tools = "+js(s.only))
		}
		if s.lenient {
			modes = append(modes, "default_tools_approval_mode = 'approve'")
		}
		text := fmt.Sprintf("[mcp_servers.%s]\ncommand = 'server'\ndisabled_tools = %s\n%s\n", s.server, js(s.deny), strings.Join(modes, "\n"))
		return files{".codex/config.toml": text}, func(tool string) hooks.Decision { return s.decide(tool, asksUnlessReadOnly(tool)) }
	},
}

// moveAll moves a client's servers, with a stand-in for their trial, and returns the gate's hooks.
func moveAll(t *testing.T, m *Manager, id string, options Options) (Report, *hooks.Set) {
	t.Helper()
	writeFile(t, m.Executable, "#!/bin/sh\n")
	writeFile(t, filepath.Join(filepath.Dir(m.Executable), "toolfunnel-desktop.exe"), "")
	h, err := home.Open(m.Home)
	if err != nil {
		t.Fatal(err)
	}
	options.Move = true
	report, err := m.Import(t.Context(), []string{id}, options)
	if err != nil || len(report.Servers) == 0 {
		t.Fatalf("got %s, %v", js(report), err)
	}
	return report, h.Snapshot().Hooks
}

// A client with * after its name is given patterns too.
func TestAMoveChangesNoDecisionAndGuardsNoOtherClient(t *testing.T) {
	const seeds = 20
	for name, spell := range spellings {
		id, patterns := strings.CutSuffix(name, "*")
		moved := 0
		for seed := range seeds {
			s := drawSetup(patterns).Example(seed)
			written, before := spell(s)
			m := newManager(t, "linux", written)
			// Half of the clients leave the asking to the gate. Codex always does, since it goes by hints.
			c, _ := catalog.Find(id)
			approves := c.Approval.Exists() && (seed%2 == 0 || id == "codex")
			report, set := moveAll(t, m, id, Options{Approve: map[bool]*bool{true: new(true)}[approves]})
			server := report.Servers[0]
			if !server.Moved {
				continue
			}
			moved++
			asksItself := !statusOf(m, c).Approved && !server.guards.NeverAsks
			for _, tool := range sampleTools {
				decide := func(client string) hooks.Decision {
					return set.Before(t.Context(), &hooks.Call{
						Tool:  hooks.Tool{Name: "alias", Default: server.ID + "_" + tool, Upstream: server.ID, Original: tool},
						Input: rawjson.Value("{}"), Session: hooks.Session{ClientID: client},
						Annotate: func(rawjson.Value) rawjson.Object {
							return rawjson.Of("readOnlyHint", strings.HasPrefix(tool, "read"))
						},
					}).Decision
				}
				after := decide(id)
				if after == hooks.Allow && asksItself {
					after = hooks.Ask
				}
				if other := decide("zed"); other != hooks.Allow {
					t.Fatalf("%s: another client gets %s for %s", id, other, tool)
				}
				// A name that some client flattens may be treated more strictly.
				isExact := !strings.ContainsAny(tool, ".b文")
				isLooser := before(tool) == hooks.Deny && after != hooks.Deny || before(tool) == hooks.Ask && after == hooks.Allow
				if isLooser || isExact && after != before(tool) {
					t.Fatalf("%s: %s went from %s to %s, with %v", id, tool, before(tool), after, written)
				}
			}
		}
		if moved < seeds/4 {
			t.Errorf("%s: only %d servers were moved", id, moved)
		}
	}
}

func TestAnAdministratorsPolicyKeepsAServerInClaudeCode(t *testing.T) {
	for name, policy := range map[string]string{
		"managed-settings.json":        `{"deniedMcpServers":[{"serverName":"s"}]}`,
		"managed-settings.d/10-a.json": `{"permissions":{"deny":["mcp__s__write"]}}`,
		"managed-mcp.json":             `{"mcpServers":{}}`,
	} {
		m := newManager(t, "linux", files{".claude.json": "{" + setup{server: "s"}.entry("mcpServers") + "}"})
		writeFile(t, filepath.Join(m.SystemRoot, "etc/claude-code", name), policy)
		report, _ := moveAll(t, m, "claude-code", Options{Anyway: true})
		if s := report.Servers[0]; s.Moved || s.Enabled || !strings.Contains(s.Stays, name) {
			t.Errorf("%s: %s", name, js(s))
		}
		if said := m.List()[0].Problem; strings.Contains(said, "switched off") != (name == "managed-mcp.json") {
			t.Errorf("%s: the list says %q", name, said)
		}
	}
}

func TestTrialsRunSideBySideAndCanBeSkipped(t *testing.T) {
	m := newManager(t, "linux", files{
		".cursor/mcp.json":    `{"mcpServers":{"a":{"command":"a"},"stuck":{"command":"stuck"}}}`,
		".junie/mcp/mcp.json": `{"mcpServers":{"b":{"command":"b"}}}`,
	})
	// a and b each answer only once the other has started.
	writeFile(t, m.Executable, `#!/bin/sh
cd "$4" && : > "started-$6"
until test -e started-a -a -e started-b -a "$6" != stuck; do /bin/sleep 0.01; done`)
	stages := map[string]string{}
	report, err := m.Import(t.Context(), nil, Options{Move: true, Progress: func(p Progress) {
		stages[p.Name] += " " + string(p.Stage)
		if p.Name == "stuck" && p.Stage == StageRunning {
			p.Skip()
		}
	}})
	if want := `{"a":" waiting trying answered","b":" waiting trying answered","stuck":" waiting trying skipped"}`; err != nil || js(stages) != want {
		t.Errorf("got %s, %v", js(stages), err)
	}
	if left, _ := os.ReadFile(report.Clients[0].Changes[0].Path); !strings.Contains(string(left), "stuck") || strings.Contains(string(left), `"a"`) {
		t.Errorf("Cursor has %s", left)
	}
}

func TestAServerWithAGuardThatWeDoNotTranslateIsWrappedInstead(t *testing.T) {
	const server = `"mcpServers":{"repo":{"command":"x"%s},"other":{"command":"y"}}`
	plain := fmt.Sprintf(server, "")
	for id, written := range map[string]files{
		"zed":         {".config/zed/settings.json": `{"context_servers":{"repo":{"command":"x"}},"agent":{"tool_permissions":{"tools":{"mcp:repo:write":{"default":"deny"}}}}}`},
		"goose":       {".config/goose/config.yaml": "extensions:\n  repo:\n    cmd: x\n", ".config/goose/permission.yaml": "user:\n  never_allow: [repo__write]\n"},
		"grok":        {".grok/config.toml": "[mcp_servers.repo]\ncommand = 'x'\n[permission]\ndeny = ['MCPTool(*__write)']\n"},
		"qwen-code":   {".qwen/settings.json": "{" + plain + `,"permissions":{"deny":["mcp__repo__write"]}}`},
		"windsurf":    {".config/devin/mcp_config.json": "{" + plain + "}", ".config/devin/config.json": `{"permissions":{"ask":["mcp__repo"]}}`},
		"pi":          {".pi/agent/mcp.json": "{" + fmt.Sprintf(server, `,"approveTools":"destructive"`) + "}"},
		"oh-my-pi":    {".omp/agent/mcp.json": "{" + fmt.Sprintf(server, `,"approveTools":["repo_delete_*"]`) + "}"},
		"kiro":        {".kiro/settings/mcp.json": "{" + plain + "}", ".kiro/agents/a.json": `{"tools":["@repo/read"]}`},
		"claude-code": {".claude.json": "{" + plain + "}", ".claude/agents/a.md": "---\ndisallowedTools: mcp__repo__write\n---\n"},
		"gemini-cli":  {".gemini/settings.json": "{" + plain + "}", ".gemini/skills/a/SKILL.md": "Call mcp_repo_read first."},
	} {
		m := newManager(t, "linux", written)
		report, _ := moveAll(t, m, id, Options{Anyway: true})
		for _, p := range m.List()[0].Placements {
			if want := map[string]Place{"repo": InPlace, "other": Funnelled}[p.Name]; p.Place != want {
				t.Errorf("%s: %s is %s, after %s", id, p.Name, p.Place, js(report.Servers))
			}
		}
	}
}

func TestAnAdministratorsListKeepsAServerAsItIsInCodex(t *testing.T) {
	m := newManager(t, "linux", files{".codex/config.toml": "[mcp_servers.s]\ncommand = 'server'\n"})
	writeFile(t, filepath.Join(m.SystemRoot, "etc/codex/requirements.toml"), "[mcp_servers.s.identity]\ncommand = 'server'\n")
	report, _ := moveAll(t, m, "codex", Options{Anyway: true})
	if s, p := report.Servers[0], m.List()[0].Placements[0]; !strings.Contains(s.Stays, "requirements.toml") || p.Place != NotGated {
		t.Errorf("got %s, listed as %+v", js(s), p)
	}
}
