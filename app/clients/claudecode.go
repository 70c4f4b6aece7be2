package clients

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/hooks"
)

// The decisions of a client's lists of permissions, by their keys.
var permissionLists = []hooks.Decision{hooks.Deny, hooks.Ask, hooks.Allow}

func claudeCodeGuards(r *guardReader) {
	userFolder := r.claudeFolder()
	var variables gjson.Result
	r.each(userFolder, "settings.json", func(path string, settings gjson.Result) {
		variables = settings.Get("{env}")
		r.claudeSettings(path, settings, "")
		r.claudePlugins(userFolder, settings)
		if settings.Get("permissions.defaultMode").Str == "bypassPermissions" {
			r.asks = asksNever
		}
	})
	// We leave to Claude Code every server that an administrator has a say in.
	r.claudePolicies(func(source string, settings gjson.Result) {
		byLaunch := settings.Get("deniedMcpServers.[#(serverCommand),#(serverUrl)]").Array()
		if r.claudeSettings(source, settings, "") || settings.Get("allowedMcpServers").Exists() ||
			len(byLaunch) > 0 || r.keepsFromStarting(source, settings) {
			r.lose("an administrator's policy in %s governs it", source)
		}
	})

	projects := r.config.Get("projects").Map()
	if r.project != "" {
		projects = map[string]gjson.Result{r.project: claudeProject(r.config, r.project)}
	}
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		r.claudeProjectGuards(folder, projects[folder])
		if filepath.Join(folder, ".claude") == userFolder {
			continue
		}
		inProject := variables
		r.each(folder, ".claude/settings*.json", func(_ string, settings gjson.Result) {
			inProject = overlay(inProject, settings.Get("{env}"))
		})
		r.each(folder, ".claude/settings*.json", func(path string, settings gjson.Result) {
			r.off = r.off || r.project != "" && r.listedIn(settings.Get("disabledMcpjsonServers"))
			if r.claudeSettings(path, overlay(settings, inProject), folder) && r.project == "" {
				r.stay("%s guards it in that project only", path)
			}
		})
	}
}

func (r *guardReader) listedIn(list gjson.Result) bool { return slices.Contains(texts(list), r.server) }

func (r *guardReader) claudeProjectGuards(folder string, state gjson.Result) {
	switch disabled := r.listedIn(state.Get("disabledMcpServers")); {
	case r.project != "":
		r.off = r.off || disabled || r.listedIn(state.Get("disabledMcpjsonServers"))
	case disabled:
		r.stay("it is switched off for the project %s only", folder)
	}
}

// claudeProject finds a folder's own part of .claude.json.
func claudeProject(config gjson.Result, folder string) gjson.Result {
	for key, state := range config.Get("projects").ForEach {
		if filepath.Clean(key.Str) == folder || sameFile(key.Str, folder) {
			return state
		}
	}
	return gjson.Result{}
}

// permissions reads lists of rules in Claude Code's spelling, and reports whether any restricts the server.
func (r *guardReader) permissions(lists gjson.Result, decisions []hooks.Decision) (concerned bool) {
	for _, decision := range decisions {
		for _, rule := range texts(lists.Get(string(decision))) {
			if inner, isGroks := strings.CutPrefix(rule, "MCPTool"); isGroks {
				rule = "mcp__" + cmp.Or(strings.Trim(inner, "()"), "*")
			}
			rule, _, narrowed := strings.Cut(rule, "(")
			if narrowed && decision == hooks.Allow {
				continue // one that restricts some arguments widens to the tool
			}
			for _, name := range sorted([]string{plainName(r.server), r.server}) {
				prefix := "mcp__" + name + "__"
				if rule+"__" == prefix {
					rule = prefix + "*"
				}
				concerned = r.applyNames(decision, rule, prefix) || concerned
			}
		}
	}
	return concerned
}

// claudeSettings reads a settings.json, of the user or of the project in folder,
// and reports whether anything in it concerns the server.
func (r *guardReader) claudeSettings(path string, settings gjson.Result, folder string) (concerned bool) {
	decisions := permissionLists
	if folder != "" {
		decisions = decisions[:2] // what one project allows is not allowed in the others
	}
	concerned = r.permissions(settings.Get("permissions"), decisions)
	specs, skipped, err := hooks.FromClaudeCode([]byte(settings.Raw), folder)
	if err != nil {
		r.lose("the hooks in %s cannot be read: %v", path, err)
	}
	prefix := "mcp__" + plainName(r.server) + "__"
	for _, hook := range skipped {
		namesServer := strings.HasPrefix(hook.Event, "Elicitation") && r.mentioned(hook.Matcher)
		if hook.Guards && (namesServer || mayMatchTools(hook.Matcher, prefix)) {
			concerned = true
			r.lose("a %s hook in %s guards it, but %s", hook.Event, path, hook.Why)
		}
	}
	for _, spec := range specs {
		if !spec.Enabled || !mayMatchTools(spec.Matcher, prefix) {
			continue
		}
		concerned = true
		switch {
		case folder == "":
			r.hooks = append(r.hooks, spec)
		case r.project != "":
			// A project's hook must not reach the servers of other projects.
			spec.If = cmp.Or(spec.If, prefix+"*")
			spec.ID = spec.DerivedID()
			r.hooks = append(r.hooks, spec)
		case strings.Contains(spec.Matcher, "mcp"):
			r.lose("a hook in %s guards it in that project only", path)
		}
	}
	return concerned
}

// claudePlugins looks for plugins' hooks that are aimed at MCP tools. They run only inside their plugin.
func (r *guardReader) claudePlugins(userFolder string, settings gjson.Result) {
	for plugin, enabled := range settings.Get("enabledPlugins").ForEach {
		name, marketplace, _ := strings.Cut(plugin.Str, "@")
		if !enabled.Bool() {
			continue
		}
		folder := filepath.Join(userFolder, "plugins/cache", marketplace, name)
		r.each(folder, "*/hooks/hooks.json", func(path string, file gjson.Result) {
			for _, matcher := range texts(file.Get("hooks.PreToolUse.#.matcher")) {
				if strings.Contains(matcher, "mcp") && mayMatchTools(matcher, "mcp__"+plainName(r.server)+"__") {
					r.lose("a hook of the plugin %s guards it, in %s", name, path)
				}
			}
		})
	}
}

func (m *Manager) claudeFolder() string {
	return cmp.Or(m.getenv("CLAUDE_CONFIG_DIR"), filepath.Join(m.UserHome, ".claude"))
}

func claudeCodeSwitches(r *guardReader) {
	r.claudePolicies(func(source string, settings gjson.Result) { r.off = r.off || r.keepsFromStarting(source, settings) })
}

// With this file, only its own servers start.
const managedServers = "managed-mcp.json"

// keepsFromStarting reports whether an administrator's policy plainly does so.
func (r *guardReader) keepsFromStarting(source string, policy gjson.Result) bool {
	allowed := policy.Get("allowedMcpServers")
	isByName := len(allowed.Get("#.serverName").Array()) == len(allowed.Array())
	return filepath.Base(source) == managedServers || allowed.Exists() && isByName && !r.mentioned(allowed.Raw) ||
		r.listedIn(policy.Get("deniedMcpServers.#.serverName"))
}

// claudePolicies calls read with all that an administrator has set.
func (r *guardReader) claudePolicies(read func(source string, settings gjson.Result)) {
	folder := filepath.Join(r.SystemRoot, map[string]string{
		"linux":   "/etc/claude-code",
		"darwin":  "/Library/Application Support/ClaudeCode",
		"windows": filepath.Join(cmp.Or(r.getenv("ProgramFiles"), `C:\Program Files`), "ClaudeCode"),
	}[r.OS])
	r.each(folder, "managed-settings.json", read)
	r.each(folder, "managed-settings.d/*.json", read)
	r.each(r.claudeFolder(), "remote-settings.json", read)
	r.each(folder, managedServers, read)
	if r.OS == "darwin" {
		preferences := filepath.Join(r.SystemRoot, "/Library/Managed Preferences")
		r.each(preferences, "com.anthropic.claudecode.plist", read)
		r.each(filepath.Join(preferences, filepath.Base(r.UserHome)), "com.anthropic.claudecode.plist", read)
	}
	for key, text := range registryPolicies(`SOFTWARE\Policies\ClaudeCode`, "Settings") {
		if settings, err := serverlist.Read(serverlist.JSON, []byte(text)); err == nil {
			read(key, settings)
		} else {
			r.lose("%s may restrict it, and cannot be read: %v", key, err)
		}
	}
}
