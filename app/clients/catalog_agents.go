package clients

import (
	"time"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
)

var opencodeServers = serverlist.Layout{Syntax: serverlist.JSON, Key: "mcp", Group: "servers"}

// agents are the clients that run in a terminal.
var agents = []*client{
	{
		id: "claude-code", name: "Claude Code", advice: adviceNewSession, confirmed: true,
		installs:     []install{{{"", "$CLAUDE_CONFIG_DIR", ".claude.json"}, {"", "~/.claude", "../.claude.json"}}},
		projectFiles: []string{".mcp.json"},
		layout:       mcpServers, lock: makesLock, entry: stdioEntry, variables: bracedVariables, environment: everything,
		switches: claudeCodeSwitches, guards: claudeCodeGuards, asks: asksAlways, hasForms: true,
		approval: approval{settings: install{
			{"", "$CLAUDE_CONFIG_DIR", "settings.json"}, {"", "~/.claude", "settings.json"},
		}},
	},
	{
		id: "codex", name: "Codex", advice: adviceNewSession, confirmed: true,
		installs:     []install{{{"", "$CODEX_HOME", "config.toml"}, {"", "~/.codex", "config.toml"}}},
		projectFiles: []string{".codex/config.toml"},
		layout:       tomlServers, passBy: passByList, limit: limit{startField: "startup_timeout_sec"},
		guards: codexGuards, asks: asksByHints, hasForms: true,
		approval: approval{field: "default_tools_approval_mode", value: "approve"},
	},
	{
		id: "gemini-cli", name: "Gemini CLI", advice: adviceNewSession, confirmed: true,
		installs:     []install{{{"", "$GEMINI_CLI_HOME/.gemini", "settings.json"}, {"", "~/.gemini", "settings.json"}}},
		neighbours:   []string{"config", "antigravity", "antigravity-ide", "antigravity-cli", "GEMINI.md"},
		projectFiles: []string{".gemini/settings.json"},
		layout:       mcpServers, variables: shellVariables, environment: noSecrets, passBy: "${%s}",
		offLists: []string{"mcp.excluded"}, allowList: "mcp.allowed",
		switches: geminiSwitches, guards: geminiGuards, asks: asksAlways, approval: approval{field: "trust", value: true},
	},
	{
		id: "opencode", name: "opencode", advice: adviceNewSession, confirmed: true,
		installs: []install{
			{{"", "$OPENCODE_CONFIG_DIR/opencode.jsonc", ""}, {"", "$OPENCODE_CONFIG_DIR", "opencode.json"}},
			{{"", "<xdg>/opencode/opencode.jsonc", ""}, {"", "<xdg>/opencode", "opencode.json"}},
		},
		otherFiles: []place{{"", "<xdg>/opencode", "config.json"}}, merges: true,
		projectFiles: []string{"opencode.jsonc", "opencode.json"},
		layout:       opencodeServers, entry: `{"type":"local"}`, argsInline: true,
		variables: opencodeVariables, environment: everything,
		guards: opencodeGuards, asks: asksNever,
	},
	{
		id: "goose", name: "Goose", advice: adviceRestart,
		installs: []install{{
			{"", "$GOOSE_PATH_ROOT", "config/config.yaml"},
			{"windows", "<app>/Block/goose", "config/config.yaml"},
			{"linux", "<xdg>/goose", "config.yaml"},
			{"darwin", "<xdg>/goose", "config.yaml"},
		}},
		layout: serverlist.Layout{Syntax: serverlist.YAML, Key: "extensions"}, commandKey: "cmd",
		entry:     `{"enabled":true,"type":"stdio","name":"toolfunnel","description":"Your tools and MCP servers"}`,
		variables: bracedVariables, environment: everything,
		limit:  limit{field: "timeout", unit: time.Second, usual: 5 * time.Minute},
		guards: gooseGuards, asks: asksNever,
	},
	{
		id: "copilot-cli", name: "Copilot CLI", advice: adviceNewSession,
		installs:     []install{{{"", "$COPILOT_HOME", "mcp-config.json"}, {"", "~/.copilot", "mcp-config.json"}}},
		projectFiles: []string{".mcp.json", ".github/mcp.json"},
		layout:       mcpServers, entry: `{"type":"local","tools":["*"]}`,
		variables: shellVariables, environment: everything, limit: limit{field: "timeout", unit: time.Millisecond},
		switches: copilotSwitches, guards: copilotGuards, hasForms: true,
	},
	{
		id: "qwen-code", name: "Qwen Code", advice: adviceNewSession, confirmed: true,
		installs:     []install{{{"", "$QWEN_HOME", "settings.json"}, {"", "~/.qwen", "settings.json"}}},
		projectFiles: []string{".qwen/settings.json"},
		layout:       mcpServers, bareURL: home.SSE, variables: qwenVariables, environment: everything,
		limit:    limit{field: "timeout", unit: time.Millisecond, usual: 10 * time.Minute},
		offLists: []string{"mcp.excluded"}, allowList: "mcp.allowed",
		guards: qwenGuards, asks: asksAlways, approval: approval{field: "trust", value: true},
	},
	{
		id: "droid", name: "Droid", advice: adviceNewSession, confirmed: true,
		installs:     []install{{{"", "$FACTORY_HOME_OVERRIDE/.factory", "mcp.json"}, {"", "~/.factory", "mcp.json"}}},
		projectFiles: []string{".factory/mcp.json"},
		layout:       mcpServers, entry: stdioEntry, variables: droidVariables, environment: everything,
		limit: limit{unit: time.Millisecond}, guards: droidGuards,
	},
	{
		id: "kilo", name: "Kilo", advice: adviceNewSession, confirmed: true,
		installs: []install{
			{{"", "$KILO_CONFIG_DIR/kilo.jsonc", ""}, {"", "$KILO_CONFIG_DIR", "kilo.json"}},
			{{"", "<xdg>/kilo/kilo.jsonc", ""}, {"", "<xdg>/kilo", "kilo.json"}},
		},
		merges: true, projectFiles: []string{"kilo.jsonc", "kilo.json"},
		layout: opencodeServers, entry: `{"type":"local"}`, argsInline: true,
		variables: opencodeVariables, environment: everything,
		limit:  limit{field: "timeout", unit: time.Millisecond, usual: time.Minute},
		guards: opencodeGuards, unread: true,
	},
	{
		id: "grok", name: "Grok", advice: adviceNewSession, confirmed: true,
		installs:     []install{{{"", "$GROK_HOME", "config.toml"}, {"", "~/.grok", "config.toml"}}},
		projectFiles: []string{".grok/config.toml"},
		layout:       tomlServers, variables: shellVariables, environment: everything,
		limit:    limit{field: "tool_timeout_sec", unit: time.Second, startField: "startup_timeout_sec"},
		offLists: []string{"disabled_mcp_servers"}, guards: grokGuards, asks: asksAlways,
	},
	{
		id: "codebuddy", name: "CodeBuddy", advice: adviceNewSession, confirmed: true,
		installs: []install{{{"", "$CODEBUDDY_CONFIG_DIR", ".mcp.json"}, {"", "~/.codebuddy", ".mcp.json"}}},
		layout:   mcpServers, entry: stdioEntry, variables: bracedVariables, environment: everything,
		offLists: []string{"disabledMcpServers"}, guards: claudeLikeGuards, unread: true, asks: asksAlways,
	},
	{
		id: "qoder-cli", name: "Qoder CLI", advice: adviceNewSession,
		installs: []install{{{"", "$QODER_CONFIG_DIR", "settings.json"}, {"", "~/.qoder", "settings.json"}}},
		layout:   mcpServers, variables: shellVariables, environment: everything,
		guards: claudeLikeGuards, unread: true,
	},
	{
		id: "amp", name: "Amp", advice: adviceNewSession,
		installs: []install{{
			{"", "$AMP_SETTINGS_FILE", ""},
			{"", "~/.config/amp", "settings.json"},
			{"windows", "<app>/amp", "settings.json"},
		}},
		layout: serverlist.Layout{Syntax: serverlist.JSON, Key: "amp.mcpServers"}, variables: bracedVariables,
		guards: namedIn(`amp\.tools\.disable`, `amp\.permissions`, `amp\.mcpPermissions`), unread: true,
	},
	{
		id: "auggie", name: "Auggie", advice: adviceNewSession,
		installs: []install{{{"", "~/.augment", "settings.json"}}},
		layout:   mcpServers, variables: editorVariables, limit: limit{field: "timeoutMs", unit: time.Millisecond},
		guards: namedIn("toolPermissions", "removedTools"), unread: true,
	},
	{
		id: "crush", name: "Crush", advice: adviceNewSession,
		installs: []install{{{"", "$CRUSH_GLOBAL_CONFIG", "crush.json"}, {"", "<xdg>/crush", "crush.json"}}},
		layout:   serverlist.Layout{Syntax: serverlist.JSON, Key: "mcp"}, entry: stdioEntry,
		variables: crushVariables, limit: limit{unit: time.Second, isForStart: true},
		guards: namedIn("options.disabled_tools", "hooks"),
	},
	{
		id: "kimi-code", name: "Kimi Code", advice: adviceNewSession,
		installs: []install{{{"", "$KIMI_CODE_HOME", "mcp.json"}, {"", "~/.kimi-code", "mcp.json"}}},
		layout:   mcpServers, limit: limit{field: "toolTimeoutMs", unit: time.Millisecond},
		guards: kimiGuards,
	},
	{
		id: "kimi-cli", name: "Kimi CLI", advice: adviceNewSession,
		installs: []install{{{"", "$KIMI_SHARE_DIR", "mcp.json"}, {"", "~/.kimi", "mcp.json"}}},
		layout:   mcpServers,
	},
	{
		id: "mistral-vibe", name: "Mistral Vibe", advice: adviceNewSession,
		installs: []install{{{"", "$VIBE_HOME", "config.toml"}, {"", "~/.vibe", "config.toml"}}},
		layout:   serverlist.Layout{Syntax: serverlist.TOML, Key: "mcp_servers", List: true},
		entry:    `{"name":"toolfunnel","transport":"stdio"}`, argsInline: true,
		limit:  limit{field: "tool_timeout_sec", unit: time.Second, startField: "startup_timeout_sec"},
		guards: vibeGuards,
	},
	{
		id: "openhands", name: "OpenHands", advice: adviceNewSession,
		installs: []install{{{"", "$OPENHANDS_PERSISTENCE_DIR", "mcp.json"}, {"", "~/.openhands", "mcp.json"}}},
		layout:   mcpServers,
	},
	{
		id: "amazon-q", name: "Amazon Q", advice: adviceNewSession,
		installs: []install{{{"", "~/.aws/amazonq", "mcp.json"}}},
		layout:   mcpServers, variables: editorVariables, passBy: "${env:%s}",
		limit: limit{field: "timeout", unit: time.Millisecond}, unread: true,
	},
	{
		id: "hermes", name: "Hermes", advice: adviceNewSession,
		installs: []install{{
			{"", "$HERMES_HOME", "config.yaml"},
			{"windows", "<local>/hermes", "config.yaml"},
			{"", "~/.hermes", "config.yaml"},
		}},
		layout:    serverlist.Layout{Syntax: serverlist.YAML, Key: "mcp_servers"},
		variables: hermesVariables, passBy: "${%s}", limit: limit{field: "timeout", unit: time.Second},
		guards: hermesGuards, asks: asksNever,
	},
	{
		id: "oh-my-pi", name: "Oh My Pi", advice: adviceNewSession,
		installs: []install{
			{{"", "$PI_CODING_AGENT_DIR", "mcp.json"}, {"", "~/.omp", "agent/mcp.json"}},
			{{"", "~/.omp/profiles/*/agent/mcp.json", ""}},
		},
		layout: mcpServers, variables: ohMyPiVariables, limit: limit{field: "timeout", unit: time.Millisecond},
		offLists: []string{"disabledServers"}, asks: asksNever,
	},
	{
		id: "pi", name: "Pi", advice: "Start a new %s session. It needs the extension pi-mcp-adapter.",
		installs: []install{{{"", "$PI_CODING_AGENT_DIR", "mcp.json"}, {"", "~/.pi", "agent/mcp.json"}}},
		layout:   mcpServers, variables: piVariables, limit: limit{field: "requestTimeoutMs", unit: time.Millisecond},
		guards: piGuards, asks: asksNever,
	},
	{
		id: "forge", name: "Forge", advice: adviceNewSession,
		installs: []install{{
			{"", "$FORGE_CONFIG", ".mcp.json"}, {"", "~/forge/.mcp.json", ""}, {"", "~/.forge", ".mcp.json"},
		}},
		layout: mcpServers, variables: forgeVariables, limit: limit{field: "timeout", unit: time.Second},
		asks: asksNever,
	},
	{
		id: "eca", name: "ECA", advice: adviceRestartIDE,
		installs: []install{{{"", "<xdg>/eca", "config.json"}}},
		layout:   mcpServers, variables: editorVariables, limit: limit{global: "mcpTimeoutSeconds"},
		guards: namedIn("disabledTools", "toolCall", "hooks"), unread: true,
	},
	{
		id: "rovo-dev", name: "Rovo Dev", advice: adviceNewSession,
		installs: []install{{{"", "$mcp.mcpConfigPath", ""}, {"", "~/.rovodev", "mcp.json"}}},
		layout:   mcpServers, entry: `{"transport":"stdio"}`,
		switches: rovoSwitches, guards: rovoGuards, unread: true,
	},
}
