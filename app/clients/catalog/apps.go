package catalog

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
var clineLimit = Limit{Field: "timeout", Unit: time.Second, Usual: time.Minute, Most: time.Hour}

// apps are the clients with a window: desktop apps, editors and their extensions.
var apps = []*Client{
	{
		ID: "claude-desktop", Name: "Claude Desktop", Advice: AdviceQuit,
		installs: []install{{
			{"", "<app>/Claude", "claude_desktop_config.json"},
			{"windows", "<local>/Packages/Claude_*", "LocalCache/Roaming/Claude/claude_desktop_config.json"},
			{"linux", "<app>/claude", "claude_desktop_config.json"},
		}},
		Layout: mcpServers, DisclaimsServers: true,
	},
	{
		ID: "cursor", Name: "Cursor", Advice: adviceRestart,
		installs:     []install{{{"", "~/.cursor", "mcp.json"}}},
		ProjectFiles: []string{".cursor/mcp.json"},
		Layout:       mcpServers, Variables: editorVariables, PassBy: "${env:%s}",
		Rules:    []Setting{{"cli-config.json", "permissions"}},
		Hooks:    []Setting{{"hooks.json", "hooks.beforeMCPExecution"}, {"hooks.json", "hooks.preToolUse"}},
		HasForms: true,
	},
	{
		ID: "vscode", Name: "VS Code", Advice: "Reload the %s window.",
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
		ProjectFiles: []string{".vscode/mcp.json"},
		Layout:       jsonServers, Entry: stdioEntry, Variables: editorVariables, Environment: everything,
		Rules: []Setting{{"settings.json", `chat\.tools\.eligibleForAutoApproval`}},
		Heir:  "copilot-cli", HasForms: true,
	},
	{
		ID: "windsurf", Name: "Windsurf", Advice: adviceRestart,
		installs: []install{
			{{"", "~/.codeium/windsurf", "mcp_config.json"}},
			{{"", "~/.codeium/mcp_config.json", ""}},
			{{"windows", "<app>/devin", "mcp_config.json"}, {"", "~/.config/devin", "mcp_config.json"}},
		},
		otherFiles:   []place{{"windows", "<app>/devin", "config.json"}, {"", "~/.config/devin", "config.json"}},
		ProjectFiles: []string{".devin/mcp_config.json"},
		Layout:       mcpServers, Variables: editorVariables, PassBy: "${env:%s}",
		Rules: []Setting{{"config.json", "permissions"}},
		Hooks: []Setting{{"hooks.json", "hooks.pre_mcp_tool_use"}, {"config.json", "hooks"}},
	},
	{
		ID: "zed", Name: "Zed",
		installs: []install{{
			{"linux", "$FLATPAK_XDG_CONFIG_HOME/zed", "settings.json"},
			{"linux", "<app>/zed", "settings.json"},
			{"darwin", "~/.config/zed", "settings.json"},
			{"windows", "<app>/Zed", "settings.json"},
		}},
		ProjectFiles: []string{".zed/settings.json"},
		Layout:       serverlist.Layout{Syntax: serverlist.JSON, Key: "context_servers"}, Environment: everything,
		Limit: Limit{Field: "timeout", Unit: time.Second, Usual: time.Minute, Global: "context_server_timeout"},
		Rules: []Setting{{"", "agent.tool_permissions"}, {"", "agent.profiles.@dig:context_servers"}},
		Hooks: []Setting{{"", `[agent.tool_permissions.default].#(=="deny")`}},
	},
	{
		ID: "cline", Name: "Cline", Advice: adviceRestart,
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
		Layout: mcpServers, Lock: RenamesLock, SplitsOn: []string{"windows"}, BareURL: home.SSE,
		Variables: editorVariables, Limit: clineLimit,
		Approval: Approval{Field: "autoApprove", Value: metaTools},
	},
	{
		ID: "roo-code", Name: "Roo Code",
		installs: []install{{
			{"", "$roo-cline.customStoragePath", "settings/mcp_settings.json"},
			{"", vscodeStorage + "rooveterinaryinc.roo-cline", "settings/mcp_settings.json"},
		}},
		ProjectFiles: []string{".roo/mcp.json"},
		Layout:       mcpServers, Variables: editorVariables, PassBy: "${env:%s}", Limit: clineLimit,
		Approval: Approval{Field: "alwaysAllow", Value: metaTools},
	},
	{
		ID: "zoo-code", Name: "Zoo Code",
		installs: []install{{{"", vscodeStorage + "zoocodeorganization.zoo-code", "settings/mcp_settings.json"}}},
		Layout:   mcpServers, Variables: editorVariables, PassBy: "${env:%s}", Limit: clineLimit,
		Unread: true,
	},
	{
		ID: "lm-studio", Name: "LM Studio", Advice: adviceRestart,
		installs: []install{{{"", "<lmstudio>", "mcp.json"}}},
		Layout:   mcpServers,
	},
	{
		ID: "continue", Name: "Continue", Advice: adviceRestart,
		installs:     []install{{{"", "$CONTINUE_GLOBAL_DIR", "config.yaml"}, {"", "~/.continue", "config.yaml"}}},
		Supersedes:   "config.json",
		ProjectFiles: []string{".continue/mcpServers/*.yaml", ".continue/mcpServers/*.json"},
		Layout:       serverlist.Layout{Syntax: serverlist.YAML, Key: "mcpServers", List: true},
		NewFile:      "name: Local Config\nversion: 1.0.0\nschema: v1\n", Entry: `{"name":"toolfunnel"}`,
		Variables: continueVariables, Limit: Limit{Field: "connectionTimeout", Unit: time.Millisecond, Usual: time.Minute},
		Rules: []Setting{{"permissions.yaml", "@this"}},
	},
	{
		ID: "kiro", Name: "Kiro", Advice: adviceRestart,
		installs: []install{
			{{"", "~/.kiro", "settings/mcp.json"}}, // the IDE's, which stays when the CLI's moves
			{{"", "$KIRO_HOME", "settings/mcp.json"}},
		},
		ProjectFiles: []string{".kiro/settings/mcp.json"},
		Layout:       mcpServers, Variables: bracedVariables, PassBy: "${%s}", ApprovesVariables: true,
		Approval: Approval{Field: "autoApprove", Value: metaTools},
	},
	{
		ID: "junie", Name: "Junie", Advice: adviceRestartIDE,
		installs:     []install{{{"", "~/.junie", "mcp/mcp.json"}}, {{"", "$JUNIE_HOME", "mcp/mcp.json"}}},
		ProjectFiles: []string{".junie/mcp/mcp.json"},
		Layout:       mcpServers,
	},
	{
		ID: "jetbrains-ai", Name: "JetBrains AI Assistant", Advice: adviceRestartIDE,
		installs: []install{{{"", "~/.ai/mcp", "mcp.json"}}},
		Layout:   mcpServers, Unread: true,
	},
	{
		ID: "copilot-jetbrains", Name: "Copilot for JetBrains", Advice: adviceRestartIDE,
		installs: []install{{
			{"windows", "<local>/github-copilot/intellij", "mcp.json"},
			{"", "~/.config/github-copilot/intellij", "mcp.json"},
		}},
		Layout: jsonServers, Entry: stdioEntry, Unread: true,
	},
	{
		ID: "visual-studio", Name: "Visual Studio", Advice: "Switch ToolFunnel's tools on in the tool picker of %s.",
		installs: []install{{{"windows", "<local>/Microsoft/VisualStudio", "~/.mcp.json"}}},
		// Claude Code takes this file for a project's, and wants its own key in it.
		Layout: jsonServers, NewFile: "{\n  \"mcpServers\": {}\n}\n", Entry: stdioEntry, Variables: editorVariables,
		Unread: true,
	},
	{
		ID: "copilot-xcode", Name: "Copilot for Xcode", Advice: adviceRestart,
		installs: []install{{{"darwin", "~/.config/github-copilot/xcode", "mcp.json"}}},
		Layout:   jsonServers, Entry: stdioEntry, Unread: true,
	},
	{
		ID: "xcode-claude", Name: "Claude in Xcode", Advice: adviceRestartIDE,
		installs: []install{{{"darwin", xcodeAgents + "ClaudeAgentConfig", ".claude.json"}}},
		Layout:   claudeServers, Lock: MakesLock, Entry: stdioEntry, Variables: bracedVariables,
		Limit: Limit{Unit: time.Millisecond}, Unread: true,
	},
	{
		ID: "xcode-codex", Name: "Codex in Xcode", Advice: adviceRestartIDE,
		installs: []install{{{"darwin", xcodeAgents + "codex", "config.toml"}}},
		Layout:   tomlServers, PassBy: PassByList,
		Limit: Limit{Field: "tool_timeout_sec", Unit: time.Second},
		Hooks: []Setting{{"", "hooks"}, {"hooks.json", "hooks"}}, Unread: true,
	},
	{
		ID: "antigravity", Name: "Antigravity", Advice: adviceRestart,
		installs: []install{{
			{"", "~/.gemini/config", "mcp_config.json"},
			{"", "~/.gemini/antigravity", "mcp_config.json"},
			{"", "~/.gemini/antigravity-ide", "mcp_config.json"},
		}},
		Layout: mcpServers, Unread: true,
	},
	{
		ID: "trae", Name: "Trae", Advice: adviceRestart,
		installs: []install{{{"", "<app>/Trae", "User/mcp.json"}}},
		Layout:   mcpServers, SplitsOn: []string{"linux", "darwin", "windows"}, Variables: editorVariables,
		Unread: true,
	},
	{
		ID: "warp", Name: "Warp", Advice: adviceRestart,
		installs: []install{{{"", "~/.warp", ".mcp.json"}}},
		Layout:   mcpServers, Variables: bracedVariables, Unread: true,
	},
	{
		ID: "jan", Name: "Jan", Advice: AdviceQuit,
		installs: []install{{
			{"linux", "$XDG_DATA_HOME/Jan", "data/mcp_config.json"},
			{"linux", "~/.local/share/Jan", "data/mcp_config.json"},
			{"", "<app>/Jan", "data/mcp_config.json"},
		}},
		Layout: mcpServers, Entry: `{"env":{},"active":true}`, Replaces: []string{"npx", "uvx"},
		Limit: Limit{Global: "mcpSettings.toolCallTimeoutSeconds"}, Unread: true,
	},
	{
		ID: "anythingllm", Name: "AnythingLLM", Advice: adviceRestart,
		installs: []install{{{"", "<app>/anythingllm-desktop", "storage/plugins/anythingllm_mcp_servers.json"}}},
		Layout:   mcpServers,
	},
	{
		ID: "boltai", Name: "BoltAI", Advice: adviceRestart,
		installs: []install{{{"darwin", "~/.boltai", "mcp.json"}}},
		Layout:   mcpServers, Unread: true,
	},
}
