package catalog

import (
	"time"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
)

var (
	opencodeServers = serverlist.Layout{Syntax: serverlist.JSON, Key: "mcp", Group: "servers"}
	claudeServers   = serverlist.Layout{Syntax: serverlist.JSON, Key: "mcpServers", Projects: "projects"}
)

// agents are the clients that run in a terminal.
var agents = []*Client{
	{
		ID: "claude-code", Name: "Claude Code", Advice: adviceNewSession, Confirmed: true,
		installs:     []install{{{"", "$CLAUDE_CONFIG_DIR", ".claude.json"}, {"", "~/.claude", "../.claude.json"}}},
		ProjectFiles: []string{".mcp.json"},
		Layout:       claudeServers, Lock: MakesLock, Entry: stdioEntry, Variables: bracedVariables, Environment: everything,
		HasForms: true,
		Approval: Approval{InSettings: true},
	},
	{
		ID: "codex", Name: "Codex", Advice: adviceNewSession, Confirmed: true,
		installs:     []install{{{"", "$CODEX_HOME", "config.toml"}, {"", "~/.codex", "config.toml"}}},
		ProjectFiles: []string{".codex/config.toml"},
		Layout:       tomlServers, PassBy: PassByList, Limit: Limit{StartField: "startup_timeout_sec"},
		AsksByHints: true, HasForms: true,
		Approval: Approval{Field: "default_tools_approval_mode", Value: "approve"},
	},
	{
		ID: "gemini-cli", Name: "Gemini CLI", Advice: adviceNewSession, Confirmed: true,
		installs:     []install{{{"", "$GEMINI_CLI_HOME/.gemini", "settings.json"}, {"", "~/.gemini", "settings.json"}}},
		neighbours:   []string{"config", "antigravity", "antigravity-ide", "antigravity-cli", "GEMINI.md"},
		ProjectFiles: []string{".gemini/settings.json"},
		Layout:       mcpServers, Variables: shellVariables, Environment: noSecrets, PassBy: "${%s}",
		OffLists: []Setting{{"", "mcp.excluded"}}, AllowList: "mcp.allowed",
		Approval: Approval{Field: "trust", Value: true},
	},
	{
		ID: "opencode", Name: "opencode", Advice: adviceNewSession, Confirmed: true,
		installs: []install{
			{{"", "$OPENCODE_CONFIG_DIR/opencode.jsonc", ""}, {"", "$OPENCODE_CONFIG_DIR", "opencode.json"}},
			{{"", "<xdg>/opencode/opencode.jsonc", ""}, {"", "<xdg>/opencode", "opencode.json"}},
		},
		otherFiles: []place{{"", "<xdg>/opencode", "config.json"}}, Merges: true,
		ProjectFiles: []string{"opencode.jsonc", "opencode.json"},
		Layout:       opencodeServers, Entry: `{"type":"local"}`, ArgsInline: true,
		Variables: opencodeVariables, Environment: everything,
	},
	{
		ID: "goose", Name: "Goose", Advice: adviceRestart,
		installs: []install{{
			{"", "$GOOSE_PATH_ROOT", "config/config.yaml"},
			{"windows", "<app>/Block/goose", "config/config.yaml"},
			{"linux", "<xdg>/goose", "config.yaml"},
			{"darwin", "<xdg>/goose", "config.yaml"},
		}},
		Layout: serverlist.Layout{Syntax: serverlist.YAML, Key: "extensions"}, CommandKey: "cmd",
		Entry:     `{"enabled":true,"type":"stdio","name":"toolfunnel","description":"Your tools and MCP servers"}`,
		Variables: bracedVariables, Environment: everything,
		Limit: Limit{Field: "timeout", Unit: time.Second, Usual: 5 * time.Minute},
		Rules: []Setting{{"permission.yaml", "user"}},
	},
	{
		ID: "copilot-cli", Name: "Copilot CLI", Advice: adviceNewSession,
		installs:     []install{{{"", "$COPILOT_HOME", "mcp-config.json"}, {"", "~/.copilot", "mcp-config.json"}}},
		ProjectFiles: []string{".mcp.json", ".github/mcp.json"},
		Layout:       mcpServers, Entry: `{"type":"local","tools":["*"]}`,
		Variables: shellVariables, Environment: everything, Limit: Limit{Field: "timeout", Unit: time.Millisecond},
		OffLists: []Setting{{"settings.json", "disabledMcpServers"}},
		Hooks:    []Setting{{"hooks/*.json", "hooks"}}, HasForms: true,
	},
	{
		ID: "qwen-code", Name: "Qwen Code", Advice: adviceNewSession, Confirmed: true,
		installs:     []install{{{"", "$QWEN_HOME", "settings.json"}, {"", "~/.qwen", "settings.json"}}},
		ProjectFiles: []string{".qwen/settings.json"},
		Layout:       mcpServers, BareURL: home.SSE, Variables: qwenVariables, Environment: everything,
		Limit:    Limit{Field: "timeout", Unit: time.Millisecond, Usual: 10 * time.Minute},
		OffLists: []Setting{{"", "mcp.excluded"}}, AllowList: "mcp.allowed",

		Rules: []Setting{{"", "permissions"}, {"", "tools"}}, Hooks: []Setting{{"", "hooks"}},
		Approval: Approval{Field: "trust", Value: true},
	},
	{
		ID: "droid", Name: "Droid", Advice: adviceNewSession, Confirmed: true,
		installs:     []install{{{"", "$FACTORY_HOME_OVERRIDE/.factory", "mcp.json"}, {"", "~/.factory", "mcp.json"}}},
		ProjectFiles: []string{".factory/mcp.json"},
		Layout:       mcpServers, Entry: stdioEntry, Variables: droidVariables, Environment: everything,
		Limit: Limit{Unit: time.Millisecond}, Hooks: []Setting{{"settings.json", "hooks"}, {"hooks.json", "@this"}},
	},
	{
		ID: "kilo", Name: "Kilo", Advice: adviceNewSession, Confirmed: true,
		installs: []install{
			{{"", "$KILO_CONFIG_DIR/kilo.jsonc", ""}, {"", "$KILO_CONFIG_DIR", "kilo.json"}},
			{{"", "<xdg>/kilo/kilo.jsonc", ""}, {"", "<xdg>/kilo", "kilo.json"}},
		},
		Merges: true, ProjectFiles: []string{"kilo.jsonc", "kilo.json"},
		Layout: opencodeServers, Entry: `{"type":"local"}`, ArgsInline: true,
		Variables: opencodeVariables, Environment: everything,
		Limit: Limit{Field: "timeout", Unit: time.Millisecond, Usual: time.Minute},
		Rules: []Setting{{"", "permission"}, {"", "tools"}, {"", "agent"}}, Unread: true,
	},
	{
		ID: "grok", Name: "Grok", Advice: adviceNewSession, Confirmed: true,
		installs:     []install{{{"", "$GROK_HOME", "config.toml"}, {"", "~/.grok", "config.toml"}}},
		ProjectFiles: []string{".grok/config.toml"},
		Layout:       tomlServers, Variables: shellVariables, Environment: everything,
		Limit:    Limit{Field: "tool_timeout_sec", Unit: time.Second, StartField: "startup_timeout_sec"},
		OffLists: []Setting{{"", "disabled_mcp_servers"}}, Hooks: []Setting{{"hooks/*.json", "hooks"}},
		Rules: []Setting{{"", "disabled_mcp_tools"}, {"", "permission"}, {"~/.claude/settings.json", "permissions"}},
	},
	{
		ID: "codebuddy", Name: "CodeBuddy", Advice: adviceNewSession, Confirmed: true,
		installs: []install{{{"", "$CODEBUDDY_CONFIG_DIR", ".mcp.json"}, {"", "~/.codebuddy", ".mcp.json"}}},
		Layout:   mcpServers, Entry: stdioEntry, Variables: bracedVariables, Environment: everything,
		OffLists: []Setting{{"", "disabledMcpServers"}},
		Rules:    []Setting{{"settings.json", "permissions"}}, Hooks: []Setting{{"settings.json", "hooks"}},
		Unread: true,
	},
	{
		ID: "qoder-cli", Name: "Qoder CLI", Advice: adviceNewSession,
		installs: []install{{{"", "$QODER_CONFIG_DIR", "settings.json"}, {"", "~/.qoder", "settings.json"}}},
		Layout:   mcpServers, Variables: shellVariables, Environment: everything,

		Rules: []Setting{{"settings.json", "permissions"}}, Hooks: []Setting{{"settings.json", "hooks"}},
		Unread: true,
	},
	{
		ID: "amp", Name: "Amp", Advice: adviceNewSession,
		installs: []install{{
			{"", "$AMP_SETTINGS_FILE", ""},
			{"", "~/.config/amp", "settings.json"},
			{"windows", "<app>/amp", "settings.json"},
		}},
		Layout: serverlist.Layout{Syntax: serverlist.JSON, Key: "amp.mcpServers"}, Variables: bracedVariables,
		Rules:  []Setting{{"", `amp\.tools\.disable`}, {"", `amp\.permissions`}, {"", `amp\.mcpPermissions`}},
		Unread: true,
	},
	{
		ID: "auggie", Name: "Auggie", Advice: adviceNewSession,
		installs: []install{{{"", "~/.augment", "settings.json"}}},
		Layout:   mcpServers, Variables: editorVariables, Limit: Limit{Field: "timeoutMs", Unit: time.Millisecond},
		JoinsWords: true,
		Rules:      []Setting{{"", "toolPermissions"}, {"", "removedTools"}},
		Unread:     true,
	},
	{
		ID: "crush", Name: "Crush", Advice: adviceNewSession,
		installs: []install{{{"", "$CRUSH_GLOBAL_CONFIG", "crush.json"}, {"", "<xdg>/crush", "crush.json"}}},
		Layout:   serverlist.Layout{Syntax: serverlist.JSON, Key: "mcp"}, Entry: stdioEntry,
		Variables: crushVariables, Limit: Limit{Unit: time.Second, IsForStart: true},
		Rules: []Setting{{"", "options.disabled_tools"}}, Hooks: []Setting{{"", "hooks"}},
	},
	{
		ID: "kimi-code", Name: "Kimi Code", Advice: adviceNewSession,
		installs: []install{{{"", "$KIMI_CODE_HOME", "mcp.json"}, {"", "~/.kimi-code", "mcp.json"}}},
		Layout:   mcpServers, Limit: Limit{Field: "toolTimeoutMs", Unit: time.Millisecond},
		Rules: []Setting{{"config.toml", "permission"}}, Hooks: []Setting{{"config.toml", "hooks"}},
	},
	{
		ID: "kimi-cli", Name: "Kimi CLI", Advice: adviceNewSession,
		installs: []install{{{"", "$KIMI_SHARE_DIR", "mcp.json"}, {"", "~/.kimi", "mcp.json"}}},
		Layout:   mcpServers,
	},
	{
		ID: "mistral-vibe", Name: "Mistral Vibe", Advice: adviceNewSession,
		installs: []install{{{"", "$VIBE_HOME", "config.toml"}, {"", "~/.vibe", "config.toml"}}},
		Layout:   serverlist.Layout{Syntax: serverlist.TOML, Key: "mcp_servers", List: true},
		Entry:    `{"name":"toolfunnel","transport":"stdio"}`, ArgsInline: true,
		Limit: Limit{Field: "tool_timeout_sec", Unit: time.Second, StartField: "startup_timeout_sec"},
		Rules: []Setting{{"", "disabled_tools"}, {"", "tools"}},
		Hooks: []Setting{{"", "enabled_tools"}, {"", `disabled_tools.#(%"re:*")`}},
	},
	{
		ID: "openhands", Name: "OpenHands", Advice: adviceNewSession,
		installs: []install{{{"", "$OPENHANDS_PERSISTENCE_DIR", "mcp.json"}, {"", "~/.openhands", "mcp.json"}}},
		Layout:   mcpServers,
	},
	{
		ID: "amazon-q", Name: "Amazon Q", Advice: adviceNewSession,
		installs: []install{{{"", "~/.aws/amazonq", "mcp.json"}}},
		Layout:   mcpServers, Variables: editorVariables, PassBy: "${env:%s}",
		Limit: Limit{Field: "timeout", Unit: time.Millisecond}, Unread: true,
	},
	{
		ID: "hermes", Name: "Hermes", Advice: adviceNewSession,
		installs: []install{{
			{"", "$HERMES_HOME", "config.yaml"},
			{"windows", "<local>/hermes", "config.yaml"},
			{"", "~/.hermes", "config.yaml"},
		}},
		Layout:    serverlist.Layout{Syntax: serverlist.YAML, Key: "mcp_servers"},
		Variables: hermesVariables, PassBy: "${%s}", Limit: Limit{Field: "timeout", Unit: time.Second},
		Hooks: []Setting{{"", "hooks"}}, EnvFile: ".env",
	},
	{
		ID: "oh-my-pi", Name: "Oh My Pi", Advice: adviceNewSession,
		installs: []install{
			{{"", "$PI_CODING_AGENT_DIR", "mcp.json"}, {"", "~/.omp", "agent/mcp.json"}},
			{{"", "~/.omp/profiles/*/agent/mcp.json", ""}},
		},
		Layout: mcpServers, Variables: ohMyPiVariables, Limit: Limit{Field: "timeout", Unit: time.Millisecond},
		OffLists: []Setting{{"", "disabledServers"}},
	},
	{
		ID: "pi", Name: "Pi", Advice: "Start a new %s session. It needs the extension pi-mcp-adapter.",
		installs: []install{{{"", "$PI_CODING_AGENT_DIR", "mcp.json"}, {"", "~/.pi", "agent/mcp.json"}}},
		Layout:   mcpServers, Variables: piVariables, Limit: Limit{Field: "requestTimeoutMs", Unit: time.Millisecond},
		Hooks: []Setting{{"", "settings.approveTools"}}, PrefixesLists: true,
	},
	{
		ID: "forge", Name: "Forge", Advice: adviceNewSession,
		installs: []install{{
			{"", "$FORGE_CONFIG", ".mcp.json"}, {"", "~/forge/.mcp.json", ""}, {"", "~/.forge", ".mcp.json"},
		}},
		Layout: mcpServers, Variables: forgeVariables, Limit: Limit{Field: "timeout", Unit: time.Second},
	},
	{
		ID: "eca", Name: "ECA", Advice: adviceRestartIDE,
		installs: []install{{{"", "<xdg>/eca", "config.json"}}},
		Layout:   mcpServers, Variables: ecaVariables, Limit: Limit{Global: "mcpTimeoutSeconds"},
		Rules: []Setting{{"", "disabledTools"}, {"", "toolCall"}}, Hooks: []Setting{{"", "hooks"}},
		Unread: true,
	},
	{
		ID: "rovo-dev", Name: "Rovo Dev", Advice: adviceNewSession,
		installs: []install{{{"", "$mcp.mcpConfigPath", ""}, {"", "~/.rovodev", "mcp.json"}}},
		Layout:   mcpServers, Entry: `{"transport":"stdio"}`,
		OffLists: []Setting{{"~/.rovodev/config.yml", "mcp.disabledMcpServers"}},
		Rules:    []Setting{{"~/.rovodev/config.yml", "toolPermissions"}}, Unread: true,
	},
}
