package guards

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/hooks"
)

const claudeProjectFiles = ".claude/settings*.json"

func (r *serverReader) claudePrefix() string { return "mcp__" + entry.PlainName(r.Name) + "__" }

func (r *serverReader) claudeGuards() {
	var variables gjson.Result
	r.each(r.ClaudeFolder(), "settings.json", func(path string, settings gjson.Result) {
		variables = settings.Get("{env}")
		r.claudeSettings(path, settings, "")
		r.NeverAsks = settings.Get("permissions.defaultMode").Str == "bypassPermissions"
	})
	r.claudePluginHooks()
	// We leave to Claude Code every server that an administrator has a say in.
	r.claudePolicies(func(source string, settings gjson.Result) {
		byLaunch := settings.Get("deniedMcpServers.[#(serverCommand),#(serverUrl)]").Array()
		if r.claudeSettings(source, settings, "") || settings.Get("allowedMcpServers").Exists() ||
			len(byLaunch) > 0 || r.keepsFromStarting(source, settings) {
			r.stay("an administrator's policy in %s governs it", source)
		}
	})
	r.claudeProjectSwitches()
	for _, folder := range r.projectsWith(claudeProjectFiles) {
		r.claudeProjectSettings(folder, variables)
	}
}

// claudeProjectSwitches reads the lists of servers that Claude Code's own file has switched off for each project.
func (r *serverReader) claudeProjectSwitches() {
	type switches struct {
		folder       string
		own, mcpJSON gjson.Result
	}
	for _, project := range remember(r.Reader, "switches "+r.Path, func() (all []switches) {
		for folder, state := range r.config.Get("projects").ForEach {
			all = append(all, switches{folder.Str, state.Get("disabledMcpServers"), state.Get("disabledMcpjsonServers")})
		}
		return all
	}) {
		if r.Project == "" && r.listedIn(project.own) {
			r.stay("it is switched off for the project %s only", project.folder)
		} else if r.Project != "" && filepath.Clean(project.folder) == r.Project {
			r.Off = r.Off || r.listedIn(project.own) || r.listedIn(project.mcpJSON)
		}
	}
}

func (r *serverReader) claudeProjectSettings(folder string, variables gjson.Result) {
	if filepath.Join(folder, ".claude") == remember(r.Reader, "folder", r.ClaudeFolder) {
		return
	}
	r.each(folder, claudeProjectFiles, func(path string, settings gjson.Result) {
		r.Off = r.Off || r.Project != "" && r.listedIn(settings.Get("disabledMcpjsonServers"))
		// What one project allows is not allowed in the others, and our approvals know no projects.
		allowed := slices.Clip(r.Allowed)
		if settings.Get("hooks").Exists() { // which get the variables of all the settings that hold there
			for _, file := range r.find(folder, claudeProjectFiles) {
				variables = entry.Overlay(variables, file.settings.Get("{env}"))
			}
			settings = entry.Overlay(settings, variables)
		}
		r.claudeSettings(path, settings, folder)
		allowsMore := len(r.Allowed) > len(allowed)
		r.Allowed = allowed
		if allowsMore && !r.AllowsAll() && !r.NeverAsks && r.Project == "" {
			r.stay("%s allows some of its tools in that project only", path)
		}
	})
}

// claudeSettings reads a settings.json, of the user or of the project in folder,
// and reports whether anything in it restricts the server.
func (r *serverReader) claudeSettings(path string, settings gjson.Result, folder string) (restricts bool) {
	restricts = r.claudePermissions(settings.Get("permissions"), folder)
	if !settings.Get("hooks").Exists() {
		return restricts
	}
	specs, skipped, err := hooks.FromClaudeCode([]byte(settings.Raw), folder)
	if err != nil {
		r.stay("the hooks in %s cannot be read: %v", path, err)
	}
	prefix := r.claudePrefix()
	for _, hook := range skipped {
		namesServer := strings.HasPrefix(hook.Event, "Elicitation") && r.mentioned(hook.Matcher)
		if hook.Guards && (namesServer || mayMatchTools(hook.Matcher, prefix)) {
			restricts = true
			r.stay("a %s hook in %s guards it, but %s", hook.Event, path, hook.Why)
		}
	}
	for _, spec := range specs {
		if !spec.Enabled || !mayMatchTools(spec.Matcher, prefix) {
			continue
		}
		// Claude Code goes on firing the hook for its other servers, so ours is for this one alone.
		switch condition, _, _ := strings.Cut(spec.If, "("); {
		case spec.If == "":
			spec.If = prefix + "*"
		case len(toolsAfter(condition, prefix)) == 0 && condition+"__" != prefix:
			continue
		}
		restricts = true
		spec.Project = folder
		r.hooks = append(r.hooks, spec)
	}
	return restricts
}

// claudePermissions reads the lists of rules, and reports whether any restricts the server.
func (r *serverReader) claudePermissions(lists gjson.Result, project string) (restricts bool) {
	prefixes := slices.Compact([]string{r.claudePrefix(), "mcp__" + r.Name + "__"})
	for _, decision := range []hooks.Decision{hooks.Deny, hooks.Ask, hooks.Allow} {
		for _, rule := range entry.Texts(lists.Get(string(decision))) {
			rule, _, isNarrowed := strings.Cut(rule, "(")
			if isNarrowed && decision == hooks.Allow {
				continue // one that restricts some arguments widens to the tool
			}
			for _, prefix := range prefixes {
				if rule+"__" == prefix {
					rule = prefix + "*"
				}
				restricts = r.applyNames(decision, project, rule, prefix) || restricts
			}
		}
	}
	return restricts
}

// eachClaudePlugin calls read with a file of each plugin that is switched on.
func (r *serverReader) eachClaudePlugin(file string, read func(plugin, path string, content gjson.Result)) {
	r.each(r.ClaudeFolder(), "settings.json", func(_ string, settings gjson.Result) {
		for key, isEnabled := range settings.Get("enabledPlugins").ForEach {
			name, marketplace, _ := strings.Cut(key.Str, "@")
			if isEnabled.Bool() {
				r.each(filepath.Join(r.ClaudeFolder(), "plugins/cache", marketplace, name), "*/"+file,
					func(path string, content gjson.Result) { read(name, path, content) })
			}
		}
	})
}

// claudePluginHooks looks for plugins' hooks that are aimed at MCP tools. They run only inside their plugin.
func (r *serverReader) claudePluginHooks() {
	r.eachClaudePlugin("hooks/hooks.json", func(plugin, path string, file gjson.Result) {
		for _, matcher := range entry.Texts(file.Get("hooks.PreToolUse.#.matcher")) {
			if strings.Contains(matcher, "mcp") && mayMatchTools(matcher, r.claudePrefix()) {
				r.stay("a hook of the plugin %s guards it, in %s", plugin, path)
			}
		}
	})
}

// With this file, only its own servers start.
const managedServers = "managed-mcp.json"

// keepsFromStarting reports whether an administrator's policy plainly does so.
func (r *serverReader) keepsFromStarting(source string, policy gjson.Result) bool {
	allowed := policy.Get("allowedMcpServers")
	isByName := len(allowed.Get("#.serverName").Array()) == len(allowed.Array())
	return filepath.Base(source) == managedServers || allowed.Exists() && isByName && !r.mentioned(allowed.Raw) ||
		r.listedIn(policy.Get("deniedMcpServers.#.serverName"))
}

// claudePolicies calls read with all that an administrator has set.
func (r *serverReader) claudePolicies(read func(source string, settings gjson.Result)) {
	folder := filepath.Join(r.SystemRoot, map[string]string{
		"linux":   "/etc/claude-code",
		"darwin":  "/Library/Application Support/ClaudeCode",
		"windows": filepath.Join(cmp.Or(r.Getenv("ProgramFiles"), `C:\Program Files`), "ClaudeCode"),
	}[r.OS])
	r.each(folder, "managed-settings.json", read)
	r.each(folder, "managed-settings.d/*.json", read)
	r.each(r.ClaudeFolder(), "remote-settings.json", read)
	r.each(folder, managedServers, read)
	r.eachPreferences("com.anthropic.claudecode.plist", read)
	for key, text := range registryPolicies(`SOFTWARE\Policies\ClaudeCode`, "Settings") {
		if settings, err := serverlist.Read(serverlist.JSON, []byte(text)); err == nil {
			read(key, settings)
		} else {
			r.stay("%s may restrict it, and cannot be read: %v", key, err)
		}
	}
}

// eachPreferences calls read with what a macOS profile has set, for the machine and for the user.
func (r *serverReader) eachPreferences(file string, read func(source string, settings gjson.Result)) {
	if r.OS == "darwin" {
		folder := filepath.Join(r.SystemRoot, "/Library/Managed Preferences")
		r.each(folder, file, read)
		r.each(filepath.Join(folder, filepath.Base(r.UserHome)), file, read)
	}
}
