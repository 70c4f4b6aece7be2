package guards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
	"toolfunnel/hooks"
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
		reader.codexAllowLists(found)
	case "amp":
		if reader.config.Get(`amp\.mcpPermissions.#(matches.command)`).Exists() {
			found(s.Path)
		}
	}
	return reason
}

func (r *serverReader) claudeCommands(found func(path string)) {
	line := entry.Words(r.Entry)
	read := func(path string, settings gjson.Result) {
		isDenied := slices.ContainsFunc(settings.Get("deniedMcpServers.#.serverCommand").Array(),
			func(denied gjson.Result) bool { return mayBeSame(entry.Texts(denied), line) })
		if isDenied || settings.Get("allowedMcpServers.#(serverCommand)").Exists() {
			found(path)
		}
	}
	r.claudePolicies(read)
	r.each(r.ClaudeFolder(), "settings.json", read)
	for _, folder := range r.projectsWith(claudeProjectFiles) {
		r.each(folder, claudeProjectFiles, read)
	}
	// Claude Code leaves out a plugin's server that has the command line of one of the user's.
	for _, plugin := range r.PluginServers(r.Path) {
		if slices.Equal(entry.Words(plugin.Entry), line) {
			found(plugin.Path)
		}
	}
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

// GuardName is what our own guard is called where a client's hooks have names.
const GuardName = "toolfunnel-guard"

// An Obstacle is a setting that keeps a client from running our own guard.
type Obstacle struct{ Cause, Cure string }

// GuardObstacles looks for them in the client's own file, in the one with the hook, and in project
// and the others that the client remembers.
func (r *Reader) GuardObstacles(path, hookPath, project string) (all []Obstacle) {
	reader := r.on(Server{Path: path})
	switchedOff := func(key string, off gjson.Type) func(string, gjson.Result) {
		return func(source string, settings gjson.Result) {
			if settings.Get(key).Type == off {
				all = append(all, Obstacle{fmt.Sprintf("%s in %s switches hooks off", key, source), "take that setting out"})
			}
		}
	}
	var check func(string, gjson.Result)
	projectFile := r.Client.ProjectFiles[0]
	switch r.Client.ID {
	case "claude-code":
		check = switchedOff("disableAllHooks", gjson.True)
		projectFile = claudeProjectFiles
		reader.each("", hookPath, check)
		reader.claudePolicies(check)
		reader.claudePolicies(switchedOff("allowManagedHooksOnly", gjson.True))
	case "codex":
		check = switchedOff("features.hooks", gjson.False)
		if !reader.codexTrustsGuard(hookPath) {
			all = append(all, Obstacle{"Codex has not been told to trust it", "type /hooks there, and trust it"})
		}
	case "gemini-cli":
		check = switchedOff("hooksConfig.enabled", gjson.False)
		if slices.Contains(entry.Texts(reader.config.Get("hooksConfig.disabled")), GuardName) {
			all = append(all, Obstacle{"it is switched off in Gemini CLI", "type /hooks enable " + GuardName + " there"})
		}
	default:
		return nil
	}
	check(path, reader.config)
	for _, folder := range r.Projects(path, project) {
		reader.each(folder, projectFile, check)
	}
	return all
}

// codexTrustsGuard goes by the hook's place. Only Codex can tell whether what it trusted there has changed since.
func (r *serverReader) codexTrustsGuard(hookPath string) (trusts bool) {
	r.each("", hookPath, func(_ string, file gjson.Result) {
		for g, group := range file.Get("hooks." + hooks.PreToolUse).Array() {
			if i := slices.IndexFunc(entry.Texts(group.Get("hooks.#.command")), hooks.IsGuard); i >= 0 {
				state := r.config.Get("hooks.state." + gjson.Escape(fmt.Sprintf("%s:pre_tool_use:%d:%d", hookPath, g, i)))
				trusts = state.Get("trusted_hash").Exists() && state.Get("enabled").Type != gjson.False
			}
		}
	})
	return trusts
}
