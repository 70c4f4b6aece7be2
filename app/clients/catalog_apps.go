package clients

import (
	"time"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
)

const (
	vscodeStorage = "<app>/Code/User/globalStorage/"
	clineFile     = "settings/cline_mcp_settings.json"
	xcodeAgents   = "~/Library/Developer/Xcode/CodingAssistant/"
)

// Cline and its forks refuse a file with a longer limit.
var clineLimit = limit{field: "timeout", unit: time.Second, usual: time.Minute, most: time.Hour}

// apps are the clients with a window: desktop apps, editors and their extensions.
var apps = []*client{
	{
		id: "claude-desktop", name: "Claude Desktop", advice: adviceQuit,
		installs: []install{{
			{"", "<app>/Claude", "claude_desktop_config.json"},
			{"windows", "<local>/Packages/Claude_*", "LocalCache/Roaming/Claude/claude_desktop_config.json"},
			{"linux", "<app>/claude", "claude_desktop_config.json"},
		}},
		layout: mcpServers,
	},
	{
		id: "cursor", name: "Cursor", advice: adviceRestart,
		installs:     []install{{{"", "~/.cursor", "mcp.json"}}},
		projectFiles: []string{".cursor/mcp.json"},
		layout:       mcpServers, variables: editorVariables, passBy: "${env:%s}",
		guards: cursorGuards, hasForms: true,
	},
	{
		id: "vscode", name: "VS Code", advice: "Reload the %s window.",
		installs: []install{
			{
				{"", "$VSCODE_PORTABLE/user-data", "User/mcp.json"},
				{"", "$VSCODE_APPDATA/Code", "User/mcp.json"},
				{"", "<app>/Code", "User/mcp.json"},
			},
			{{"", "<app>/Code/User/profiles/*/mcp.json", ""}},
			{{"", "<app>/Code - Insiders", "User/mcp.json"}},
			{{"", "~/.vscode-server", "data/User/mcp.json"}},
		},
		projectFiles: []string{".vscode/mcp.json"},
		layout:       jsonServers, entry: stdioEntry, variables: editorVariables, environment: everything,
		guards: vscodeGuards, hasForms: true,
	},
	{
		id: "windsurf", name: "Windsurf", advice: adviceRestart,
		installs: []install{
			{{"", "~/.codeium/windsurf", "mcp_config.json"}},
			{{"", "~/.codeium/mcp_config.json", ""}},
			{{"windows", "<app>/devin", "mcp_config.json"}, {"", "~/.config/devin", "mcp_config.json"}},
		},
		otherFiles:   []place{{"windows", "<app>/devin", "config.json"}, {"", "~/.config/devin", "config.json"}},
		projectFiles: []string{".devin/mcp_config.json"},
		layout:       mcpServers, variables: editorVariables, passBy: "${env:%s}",
		guards: windsurfGuards,
	},
	{
		id: "zed", name: "Zed",
		installs: []install{{
			{"linux", "$FLATPAK_XDG_CONFIG_HOME/zed", "settings.json"},
			{"linux", "<app>/zed", "settings.json"},
			{"darwin", "~/.config/zed", "settings.json"},
			{"windows", "<app>/Zed", "settings.json"},
		}},
		projectFiles: []string{".zed/settings.json"},
		layout:       serverlist.Layout{Syntax: serverlist.JSON, Key: "context_servers"}, environment: everything,
		limit:  limit{field: "timeout", unit: time.Second, usual: time.Minute, global: "context_server_timeout"},
		guards: zedGuards, asks: asksAlways,
	},
	{
		id: "cline", name: "Cline", advice: adviceRestart,
		installs: []install{
			{
				{"", "$CLINE_MCP_SETTINGS_PATH", ""},
				{"", "$CLINE_DATA_DIR", clineFile},
				{"", "$CLINE_DIR", "data/" + clineFile},
				{"", "~/.cline", "data/" + clineFile},
			},
			{{"", vscodeStorage + "saoudrizwan.claude-dev", clineFile}},
			{{"", "<app>/Cursor/User/globalStorage/saoudrizwan.claude-dev", clineFile}},
		},
		layout: mcpServers, lock: renamesLock, splitsOn: []string{"windows"}, bareURL: home.SSE,
		variables: editorVariables, limit: clineLimit,
		asks: asksAlways, approval: approval{field: "autoApprove", value: metaTools},
	},
	{
		id: "roo-code", name: "Roo Code",
		installs: []install{{
			{"", "$roo-cline.customStoragePath", "settings/mcp_settings.json"},
			{"", vscodeStorage + "rooveterinaryinc.roo-cline", "settings/mcp_settings.json"},
		}},
		projectFiles: []string{".roo/mcp.json"},
		layout:       mcpServers, variables: editorVariables, passBy: "${env:%s}", limit: clineLimit,
		asks: asksAlways, approval: approval{field: "alwaysAllow", value: metaTools},
	},
	{
		id: "zoo-code", name: "Zoo Code",
		installs: []install{{{"", vscodeStorage + "zoocodeorganization.zoo-code", "settings/mcp_settings.json"}}},
		layout:   mcpServers, variables: editorVariables, passBy: "${env:%s}", limit: clineLimit,
		unread: true, asks: asksAlways,
	},
	{
		id: "lm-studio", name: "LM Studio", advice: adviceRestart,
		installs: []install{{{"", "<lmstudio>", "mcp.json"}}},
		layout:   mcpServers,
	},
	{
		id: "continue", name: "Continue", advice: adviceRestart,
		installs:     []install{{{"", "$CONTINUE_GLOBAL_DIR", "config.yaml"}, {"", "~/.continue", "config.yaml"}}},
		supersedes:   "config.json",
		projectFiles: []string{".continue/mcpServers/*.yaml", ".continue/mcpServers/*.json"},
		layout:       serverlist.Layout{Syntax: serverlist.YAML, Key: "mcpServers", List: true},
		newFile:      "name: Local Config\nversion: 1.0.0\nschema: v1\n", entry: `{"name":"toolfunnel"}`,
		variables: continueVariables, limit: limit{field: "connectionTimeout", unit: time.Millisecond, usual: time.Minute},
		guards: continueGuards,
	},
	{
		id: "kiro", name: "Kiro", advice: adviceRestart,
		installs: []install{
			{{"", "~/.kiro", "settings/mcp.json"}}, // the IDE's, which stays when the CLI's moves
			{{"", "$KIRO_HOME", "settings/mcp.json"}},
		},
		projectFiles: []string{".kiro/settings/mcp.json"},
		layout:       mcpServers, variables: bracedVariables, passBy: "${%s}",
		asks: asksAlways, approval: approval{field: "autoApprove", value: metaTools},
	},
	{
		id: "junie", name: "Junie", advice: adviceRestartIDE,
		installs:     []install{{{"", "~/.junie", "mcp/mcp.json"}}, {{"", "$JUNIE_HOME", "mcp/mcp.json"}}},
		projectFiles: []string{".junie/mcp/mcp.json"},
		layout:       mcpServers,
	},
	{
		id: "jetbrains-ai", name: "JetBrains AI Assistant", advice: adviceRestartIDE,
		installs: []install{{{"", "~/.ai/mcp", "mcp.json"}}},
		layout:   mcpServers, unread: true,
	},
	{
		id: "copilot-jetbrains", name: "Copilot for JetBrains", advice: adviceRestartIDE,
		installs: []install{{
			{"windows", "<local>/github-copilot/intellij", "mcp.json"},
			{"", "~/.config/github-copilot/intellij", "mcp.json"},
		}},
		layout: jsonServers, entry: stdioEntry, unread: true,
	},
	{
		id: "visual-studio", name: "Visual Studio", advice: "Switch ToolFunnel's tools on in the tool picker of %s.",
		installs: []install{{{"windows", "<local>/Microsoft/VisualStudio", "~/.mcp.json"}}},
		// Claude Code takes this file for a project's, and wants its own key in it.
		layout: jsonServers, newFile: "{\n  \"mcpServers\": {}\n}\n", entry: stdioEntry, variables: editorVariables,
		unread: true,
	},
	{
		id: "copilot-xcode", name: "Copilot for Xcode", advice: adviceRestart,
		installs: []install{{{"darwin", "~/.config/github-copilot/xcode", "mcp.json"}}},
		layout:   jsonServers, entry: stdioEntry, unread: true,
	},
	{
		id: "xcode-claude", name: "Claude in Xcode", advice: adviceRestartIDE,
		installs: []install{{{"darwin", xcodeAgents + "ClaudeAgentConfig", ".claude.json"}}},
		layout:   mcpServers, lock: makesLock, entry: stdioEntry, variables: bracedVariables,
		limit: limit{unit: time.Millisecond}, unread: true,
	},
	{
		id: "xcode-codex", name: "Codex in Xcode", advice: adviceRestartIDE,
		installs: []install{{{"darwin", xcodeAgents + "codex", "config.toml"}}},
		layout:   tomlServers, passBy: passByList,
		limit:  limit{field: "tool_timeout_sec", unit: time.Second},
		guards: codexGuards, unread: true,
	},
	{
		id: "antigravity", name: "Antigravity", advice: adviceRestart,
		installs: []install{{
			{"", "~/.gemini/config", "mcp_config.json"},
			{"", "~/.gemini/antigravity", "mcp_config.json"},
			{"", "~/.gemini/antigravity-ide", "mcp_config.json"},
		}},
		layout: mcpServers, unread: true,
	},
	{
		id: "trae", name: "Trae", advice: adviceRestart,
		installs: []install{{{"", "<app>/Trae", "User/mcp.json"}}},
		layout:   mcpServers, splitsOn: []string{"linux", "darwin", "windows"}, variables: editorVariables,
		unread: true,
	},
	{
		id: "warp", name: "Warp", advice: adviceRestart,
		installs: []install{{{"", "~/.warp", ".mcp.json"}}},
		layout:   mcpServers, variables: bracedVariables, unread: true,
	},
	{
		id: "jan", name: "Jan", advice: adviceQuit,
		installs: []install{{
			{"linux", "~/.local/share/Jan", "data/mcp_config.json"},
			{"", "<app>/Jan", "data/mcp_config.json"},
		}},
		layout: mcpServers, entry: `{"env":{},"active":true}`,
		limit: limit{global: "mcpSettings.toolCallTimeoutSeconds"}, unread: true,
	},
	{
		id: "anythingllm", name: "AnythingLLM", advice: adviceRestart,
		installs: []install{{{"", "<app>/anythingllm-desktop", "storage/plugins/anythingllm_mcp_servers.json"}}},
		layout:   mcpServers, asks: asksNever,
	},
	{
		id: "boltai", name: "BoltAI", advice: adviceRestart,
		installs: []install{{{"darwin", "~/.boltai", "mcp.json"}}},
		layout:   mcpServers, unread: true,
	},
}
