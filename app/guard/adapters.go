package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
)

// adapter is how one client speaks to its hook.
type adapter struct {
	name  string // that it gives its servers, so that a rule on `client` holds alike
	tools map[string]reader
	// serverPrefix is what it puts before the name of a server's tool. %s is the server.
	serverPrefix string
	project      func(payload) string
	say          func(decision hooks.Decision, reason string) rawjson.Object
	// canAsk, if set, reports whether it would put an "ask" to the person, or else deny.
	canAsk func(payload) bool
	// isStranger, if set, recognises another program that runs this client's hooks.
	isStranger func(payload) bool
}

var adapters = map[string]adapter{
	"claude-code": {
		name: "claude-code", serverPrefix: "mcp__%s__", say: sayPermission,
		tools: map[string]reader{
			"Bash": shell(""), "PowerShell": shell(""), "Monitor": monitor,
			"Read": read("file_path"), "Glob": search("path", ""), "Grep": search("path", "glob"),
			"Write": write("file_path"), "Edit": write("file_path"), "MultiEdit": write("file_path"),
			"NotebookEdit": write("notebook_path"), "WebFetch": fetch, "WebSearch": fetch,
		},
		project: func(payload) string { return gateway.ProjectDir() }, // its cwd follows the shell's cd
		// In its auto mode, an "ask" can be answered by a model.
		canAsk: func(p payload) bool {
			return slices.Contains([]string{"default", "acceptEdits", "plan", "bypassPermissions"}, p.Text("permission_mode"))
		},
		// Cursor, Grok, Copilot with VS Code, and Devin.
		isStranger: func(p payload) bool {
			return p.Has("cursor_version") || p.Has("hookEventName") || p.Has("timestamp") ||
				os.Getenv("DEVIN_PROJECT_DIR") != ""
		},
	},
	// Codex runs a call on "ask".
	"codex": {
		name: "codex-mcp-client", serverPrefix: "mcp__%s__", say: sayPermission, project: startFolder,
		tools: map[string]reader{"Bash": shell(""), "view_image": read("path"), "apply_patch": patch("command")},
	},
	// Gemini CLI hangs on "ask" when it is headless, which its payload does not show.
	"gemini-cli": {
		name: "gemini-cli-mcp-client", serverPrefix: "mcp_%s_", say: sayDecision, project: payload.cwd,
		tools: map[string]reader{
			"run_shell_command": shell("dir_path"), "read_file": read("file_path"), "read_many_files": read("include"),
			"list_directory": search("dir_path", ""), "glob": search("dir_path", ""),
			"grep_search": search("dir_path", "include_pattern"), "write_file": write("file_path"),
			"replace": write("file_path"), "web_fetch": fetch, "google_web_search": fetch,
		},
	},
	// Our plugin speaks for opencode, and can only throw.
	"opencode": {
		name: "opencode", serverPrefix: "%s_", say: sayDecision, project: payload.cwd,
		tools: map[string]reader{
			"bash": shell("workdir"), "read": read("filePath"), "list": search("path", ""), "glob": search("path", ""),
			"grep": search("path", "include"), "write": write("filePath"), "edit": write("filePath"),
			"multiedit": write("filePath"), "apply_patch": patch("patchText"), "webfetch": fetch, "websearch": fetch,
		},
	},
}

func sayPermission(decision hooks.Decision, reason string) rawjson.Object {
	return rawjson.Of("hookSpecificOutput",
		rawjson.Of("hookEventName", hooks.PreToolUse, "permissionDecision", decision, "permissionDecisionReason", reason))
}

func sayDecision(decision hooks.Decision, reason string) rawjson.Object {
	return rawjson.Of("decision", decision, "reason", reason)
}

func (p payload) cwd() string {
	if dir := p.Text("cwd"); filepath.IsAbs(dir) {
		return dir
	}
	return gateway.ProjectDir()
}

// startFolder is where Codex runs its hooks. The cwd in its payload is the call's own.
func startFolder(p payload) string {
	dir, _ := os.Getwd()
	return cmp.Or(dir, p.cwd())
}

// monitor follows what a command prints, or else a web socket.
func monitor(p payload) (string, rawjson.Object, error) {
	if p.input.Has("command") {
		return shell("")(p)
	}
	return fetch(p)
}

// serverOf takes the name of a server's tool apart. The server is "" for any other tool.
func (a adapter) serverOf(p payload, servers func() map[string]bool) (server, tool string, isGated bool) {
	if given := p.Object.Object("mcp_context"); given != nil {
		server = given.Text("server_name")
		return server, given.Text("tool_name"), servers()[server]
	}
	start, separator, _ := strings.Cut(a.serverPrefix, "%s")
	rest, hasStart := strings.CutPrefix(p.tool, start)
	if !hasStart {
		return "", "", false
	}
	known := servers()
	for name := range rawjson.Strings(p.Get("mcp_servers")) { // from our plugin, which also sees those in no file
		if _, isInFile := known[name]; !isInFile {
			known[name] = false
		}
	}
	for name := range known {
		prefix := flattened(name + separator)
		if strings.HasPrefix(flattened(rest), prefix) && len(name) > len(server) {
			server = name
			tool = rest[len(prefix):]
		}
	}
	if server == "" && start != "" { // a plugin's, or one from the command line
		server, tool, _ = strings.Cut(rest, separator)
	}
	return server, tool, known[server]
}

// flattened hides the differences between clients in what they replace with an underscore.
func flattened(name string) string {
	return strings.ReplaceAll(entry.PlainName(name), "-", "_")
}
