package guards

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
)

// MatchesCommand names a setting that knows the server by its command line, and so would
// stop holding if the server were wrapped. It returns "" if there is none.
func (r *Reader) MatchesCommand(s Server) (reason string) {
	reader := r.on(s)
	found := func(path string) { reason = fmt.Sprintf("%s knows it by its command line", path) }
	switch r.Client.ID {
	case "claude-code":
		reader.claudeCommands(found)
	case "codex":
		folder := "/etc/codex"
		if r.OS == "windows" {
			folder = filepath.Join(cmp.Or(r.Getenv("ProgramData"), `C:\ProgramData`), "OpenAI", "Codex")
		}
		reader.each(filepath.Join(r.SystemRoot, folder), "requirements.toml", func(path string, required gjson.Result) {
			if required.Get("mcp_servers").Exists() {
				found(path)
			}
		})
	case "amp":
		if reader.config.Get(`amp\.mcpPermissions.#(matches.command)`).Exists() {
			found(s.Path)
		}
	}
	return reason
}

func (r *serverReader) claudeCommands(found func(path string)) {
	line := commandWords(r.Entry)
	read := func(path string, settings gjson.Result) {
		isDenied := slices.ContainsFunc(settings.Get("deniedMcpServers.#.serverCommand").Array(),
			func(denied gjson.Result) bool { return mayBeSame(entry.Texts(denied), line) })
		if isDenied || settings.Get("allowedMcpServers.#(serverCommand)").Exists() {
			found(path)
		}
	}
	r.claudePolicies(read)
	r.each(r.ClaudeFolder(), "settings.json", read)
	for _, folder := range r.projects() {
		r.each(folder, ".claude/settings*.json", read)
	}
	// Claude Code leaves out a plugin's server that has the command line of one of the user's.
	for _, plugin := range r.PluginServers(r.Path) {
		if slices.Equal(commandWords(plugin.Entry), line) {
			found(plugin.Path)
		}
	}
}

func commandWords(server gjson.Result) []string {
	command, args := entry.CommandLine(server)
	return append([]string{command}, args...)
}

// mayBeSame compares command lines, in which a word with a variable may be anything.
func mayBeSame(a, b []string) bool {
	return slices.EqualFunc(a, b, func(x, y string) bool { return x == y || strings.Contains(x+y, "${") })
}

// PluginServers lists the servers that the client's plugins or extensions bring. path is its own file.
func (r *Reader) PluginServers(path string) (servers []Server) {
	add := func(path string, list gjson.Result) {
		for name, value := range list.ForEach {
			if value.IsObject() && !slices.ContainsFunc(servers, func(s Server) bool { return s.Name == name.Str }) {
				servers = append(servers, Server{Name: name.Str, Entry: value, Path: path})
			}
		}
	}
	reader := r.on(Server{Path: path})
	switch r.Client.ID {
	case "claude-code":
		reader.eachClaudePlugin(".mcp.json", func(_, path string, file gjson.Result) {
			if list := file.Get("mcpServers"); list.Exists() {
				file = list
			}
			add(path, file)
		})
		reader.eachClaudePlugin(".claude-plugin/plugin.json", func(_, path string, file gjson.Result) {
			add(path, file.Get("mcpServers"))
		})
	case "gemini-cli", "qwen-code":
		reader.each(reader.folder(), "extensions/*/*-extension.json", func(path string, file gjson.Result) {
			add(path, file.Get("mcpServers"))
		})
	case "claude-desktop":
		reader.each(reader.folder(), "Claude Extensions/*/manifest.json", func(path string, file gjson.Result) {
			servers = append(servers, Server{Name: file.Get("name").Str, Entry: file.Get("server.mcp_config"), Path: path})
		})
	}
	return servers
}
