package clients

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"toolfunnel/app/clients/serverlist"
)

// client is everything that differs from one AI client to the next.
type client struct {
	id, name string

	installs     []install // every one that is present gets connected
	merges       bool      // the files of an install are merged, and the first wins
	supersedes   string    // a file beside ours that the client ignores once ours exists
	projectFiles []string
	layout       serverlist.Layout
	newFile      string // what a file must hold to be accepted
	locks        bool   // the client holds the folder <file>.lock while it writes

	entry       string        // the fixed fields of our entry
	commandKey  string        // if not "command"
	argsInline  bool          // the command is one array, with its arguments
	variables   dialect       // how the client spells variables
	timeoutUnit time.Duration // of the field "timeout", where that limits calls
	environment environment   // what a server inherits
	passBy      string        // how to name one more variable: "env_vars", or a format for a value of "env"

	advice string // what to do for a change to take effect; %s is the name
	guards func(*guardReader)
}

const (
	adviceQuit = "%s must be quit first, from its tray or menu bar icon. If it was running, " +
		"restart it and check `toolfunnel clients list`: it can undo the change."
	adviceRestart    = "Restart %s."
	adviceNewSession = "Start a new %s session."
)

var mcpServers = serverlist.Layout{Syntax: serverlist.JSON, Key: "mcpServers"}

var catalog = []*client{
	{
		id: "claude-desktop", name: "Claude Desktop",
		installs: []install{{
			{"", "<app>/Claude", "claude_desktop_config.json"},
			{"windows", "<local>/Packages/Claude_*", "LocalCache/Roaming/Claude/claude_desktop_config.json"},
			{"linux", "<app>/claude", "claude_desktop_config.json"},
		}},
		layout: mcpServers, advice: adviceQuit,
	},
	{
		id: "claude-code", name: "Claude Code", guards: claudeCodeGuards,
		installs:     []install{{{"", "$CLAUDE_CONFIG_DIR", ".claude.json"}, {"", "~/.claude", "../.claude.json"}}},
		projectFiles: []string{".mcp.json"},
		layout:       mcpServers, locks: true, entry: `{"type":"stdio"}`,
		variables: bracedVariables, environment: everything, advice: adviceNewSession,
	},
	{
		id: "cursor", name: "Cursor", guards: cursorGuards,
		installs:     []install{{{"", "~/.cursor", "mcp.json"}}},
		projectFiles: []string{".cursor/mcp.json"},
		layout:       mcpServers,
		variables:    editorVariables, passBy: "${env:%s}", advice: adviceRestart,
	},
	{
		id: "vscode", name: "VS Code", guards: vscodeGuards,
		installs: []install{
			{{"", "$VSCODE_PORTABLE/user-data", "User/mcp.json"}, {"", "$VSCODE_APPDATA/Code", "User/mcp.json"},
				{"", "<app>/Code", "User/mcp.json"}},
			{{"", "<app>/Code/User/profiles/*/mcp.json", ""}},
			{{"", "<app>/Code - Insiders", "User/mcp.json"}},
			{{"", "~/.vscode-server", "data/User/mcp.json"}},
		},
		projectFiles: []string{".vscode/mcp.json"},
		layout:       serverlist.Layout{Syntax: serverlist.JSON, Key: "servers"}, entry: `{"type":"stdio"}`,
		variables: editorVariables, environment: everything, advice: "Reload the %s window.",
	},
	{
		id: "windsurf", name: "Windsurf", guards: windsurfGuards,
		installs: []install{
			{{"", "~/.codeium/windsurf", "mcp_config.json"}},
			{{"", "~/.codeium/mcp_config.json", ""}},
			{{"windows", "<app>/devin", "mcp_config.json"}, {"", "~/.config/devin", "mcp_config.json"}},
		},
		projectFiles: []string{".devin/mcp_config.json"},
		layout:       mcpServers,
		variables:    editorVariables, passBy: "${env:%s}", advice: adviceRestart,
	},
	{
		id: "zed", name: "Zed", guards: zedGuards,
		installs: []install{{
			{"linux", "$FLATPAK_XDG_CONFIG_HOME/zed", "settings.json"},
			{"linux", "<app>/zed", "settings.json"},
			{"darwin", "~/.config/zed", "settings.json"},
			{"windows", "<app>/Zed", "settings.json"},
		}},
		projectFiles: []string{".zed/settings.json"},
		layout:       serverlist.Layout{Syntax: serverlist.JSON, Key: "context_servers"},
		environment:  everything,
	},
	{
		id: "cline", name: "Cline",
		installs: []install{
			{
				{"", "$CLINE_MCP_SETTINGS_PATH", ""},
				{"", "$CLINE_DATA_DIR", "settings/cline_mcp_settings.json"},
				{"", "$CLINE_DIR", "data/settings/cline_mcp_settings.json"},
				{"", "~/.cline", "data/settings/cline_mcp_settings.json"},
			},
			{{"", "<app>/Code/User/globalStorage/saoudrizwan.claude-dev", "settings/cline_mcp_settings.json"}},
			{{"", "<app>/Cursor/User/globalStorage/saoudrizwan.claude-dev", "settings/cline_mcp_settings.json"}},
		},
		layout:    mcpServers,
		variables: editorVariables, timeoutUnit: time.Second, advice: adviceRestart,
	},
	{
		id: "roo-code", name: "Roo Code",
		installs: []install{{{
			"", "<app>/Code/User/globalStorage/rooveterinaryinc.roo-cline", "settings/mcp_settings.json",
		}}},
		projectFiles: []string{".roo/mcp.json"},
		layout:       mcpServers,
		variables:    editorVariables, timeoutUnit: time.Second, passBy: "${env:%s}",
	},
	{
		id: "codex", name: "Codex", guards: codexGuards,
		installs:     []install{{{"", "$CODEX_HOME", "config.toml"}, {"", "~/.codex", "config.toml"}}},
		projectFiles: []string{".codex/config.toml"},
		layout:       serverlist.Layout{Syntax: serverlist.TOML, Key: "mcp_servers"},
		passBy:       "env_vars", advice: adviceNewSession,
	},
	{
		id: "gemini-cli", name: "Gemini CLI", guards: geminiGuards,
		installs:     []install{{{"", "$GEMINI_CLI_HOME/.gemini", "settings.json"}, {"", "~/.gemini", "settings.json"}}},
		projectFiles: []string{".gemini/settings.json"},
		layout:       mcpServers,
		variables:    shellVariables, timeoutUnit: time.Millisecond, environment: noSecrets, passBy: "${%s}",
		advice: adviceNewSession,
	},
	{
		id: "opencode", name: "opencode", guards: opencodeGuards,
		installs: []install{{
			{"", "<xdg>/opencode/opencode.jsonc", ""},
			{"", "<xdg>/opencode", "opencode.json"},
		}},
		merges:       true,
		projectFiles: []string{"opencode.jsonc", "opencode.json"},
		layout:       serverlist.Layout{Syntax: serverlist.JSON, Key: "mcp"}, entry: `{"type":"local"}`, argsInline: true,
		variables: opencodeVariables, environment: everything, advice: adviceNewSession,
	},
	{
		id: "lm-studio", name: "LM Studio",
		installs: []install{{{"", "<lmstudio>", "mcp.json"}}},
		layout:   mcpServers, advice: adviceRestart,
	},
	{
		id: "goose", name: "Goose", guards: gooseGuards,
		installs: []install{{
			{"", "$GOOSE_PATH_ROOT", "config/config.yaml"},
			{"windows", "<app>/Block/goose", "config/config.yaml"},
			{"linux", "<xdg>/goose", "config.yaml"},
			{"darwin", "<xdg>/goose", "config.yaml"},
		}},
		layout: serverlist.Layout{Syntax: serverlist.YAML, Key: "extensions"},
		entry: `{"enabled":true,"type":"stdio","name":"toolfunnel",` +
			`"description":"Your tools and MCP servers","timeout":300}`,
		commandKey: "cmd",
		variables:  bracedVariables, timeoutUnit: time.Second, environment: everything, advice: adviceRestart,
	},
	{
		id: "continue", name: "Continue", guards: continueGuards,
		installs:     []install{{{"", "$CONTINUE_GLOBAL_DIR", "config.yaml"}, {"", "~/.continue", "config.yaml"}}},
		supersedes:   "config.json",
		projectFiles: []string{".continue/mcpServers/*.yaml", ".continue/mcpServers/*.json"},
		layout:       serverlist.Layout{Syntax: serverlist.YAML, Key: "mcpServers", List: true},
		newFile:      "name: Local Config\nversion: 1.0.0\nschema: v1\n", entry: `{"name":"toolfunnel"}`,
		variables: continueVariables, advice: adviceRestart,
	},
	{
		id: "kiro", name: "Kiro",
		installs:     []install{{{"", "~/.kiro", "settings/mcp.json"}}},
		projectFiles: []string{".kiro/settings/mcp.json"},
		layout:       mcpServers,
		variables:    bracedVariables, passBy: "${%s}", advice: adviceRestart,
	},
	{
		id: "copilot-cli", name: "Copilot CLI", guards: copilotGuards,
		installs:     []install{{{"", "$COPILOT_HOME", "mcp-config.json"}, {"", "~/.copilot", "mcp-config.json"}}},
		projectFiles: []string{".mcp.json", ".github/mcp.json"},
		layout:       mcpServers, entry: `{"type":"local","tools":["*"]}`,
		variables: shellVariables, timeoutUnit: time.Millisecond, environment: everything, advice: adviceNewSession,
	},
	{
		id: "junie", name: "Junie",
		installs:     []install{{{"", "~/.junie", "mcp/mcp.json"}}},
		projectFiles: []string{".junie/mcp/mcp.json"},
		layout:       mcpServers, advice: "Restart the IDE that runs %s.",
	},
}

// IDs returns the name that commands know each client by.
func IDs() []string {
	ids := make([]string, len(catalog))
	for i, c := range catalog {
		ids[i] = c.id
	}
	return ids
}

func lookUp(id string) (*client, error) {
	if i := slices.Index(IDs(), id); i >= 0 {
		return catalog[i], nil
	}
	return nil, fmt.Errorf("there is no client called %q; choose from %s, "+
		"or use `toolfunnel clients snippet` for any other", id, strings.Join(IDs(), ", "))
}
