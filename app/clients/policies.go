package clients

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/hooks"
)

// This file knows where each client keeps guards outside a server's entry. The
// catalog names these functions.

func claudeCodeGuards(r *guardReader) {
	settingsFolder := cmp.Or(r.getenv("CLAUDE_CONFIG_DIR"), filepath.Join(r.UserHome, ".claude"))
	managedFolder := map[string]string{
		"linux": "/etc/claude-code", "darwin": "/Library/Application Support/ClaudeCode",
		"windows": `C:\Program Files\ClaudeCode`,
	}[r.OS]
	r.each(settingsFolder, "settings.json", func(path string, settings gjson.Result) {
		r.claudeSettings(path, settings, "")
	})
	r.each(managedFolder, "managed-settings.json", func(path string, settings gjson.Result) {
		if r.claudeSettings(path, settings, "") || settings.Get("allowedMcpServers").Exists() ||
			r.mentioned(settings.Get("deniedMcpServers").Raw) {
			r.lose("an administrator's policy in %s governs it", path)
		}
	})

	projects := r.config.Get("projects").Map()
	if r.project != "" {
		projects = map[string]gjson.Result{r.project: claudeProject(r.config, r.project)}
	}
	for folder, state := range projects {
		disabled := func(settings gjson.Result, key string) bool {
			return slices.Contains(texts(settings.Get(key)), r.server)
		}
		if r.project != "" {
			r.off = r.off || disabled(state, "disabledMcpServers") || disabled(state, "disabledMcpjsonServers")
		} else if disabled(state, "disabledMcpServers") {
			r.stay("it is switched off for the project %s only", folder)
		}
		if filepath.Join(folder, ".claude") == settingsFolder {
			continue
		}
		r.each(folder, ".claude/settings*.json", func(path string, settings gjson.Result) {
			r.off = r.off || r.project != "" && disabled(settings, "disabledMcpjsonServers")
			if r.claudeSettings(path, settings, folder) && r.project == "" {
				r.stay("%s guards it in that project only", path)
			}
		})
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

// claudeSettings reads a settings.json, of the user or of the project in folder,
// and reports whether anything in it concerns the server.
func (r *guardReader) claudeSettings(path string, settings gjson.Result, folder string) (concerned bool) {
	prefix := "mcp__" + plainName(r.server) + "__"
	for _, decision := range []hooks.Decision{hooks.Deny, hooks.Ask} {
		for _, rule := range texts(settings.Get("permissions." + string(decision))) {
			rule, _, _ = strings.Cut(rule, "(") // a rule about some arguments widens to the tool
			if rule+"__" == prefix {
				rule = prefix + "*"
			}
			concerned = r.restrictNames(decision, rule, prefix) || concerned
		}
	}
	specs, skipped, err := hooks.FromClaudeCode([]byte(settings.Raw), folder)
	if err != nil {
		r.lose("the hooks in %s cannot be read: %v", path, err)
	}
	mayMatch := func(matcher string) bool { return !strings.Contains(matcher, "mcp") || r.mayMatch(matcher) }
	for _, hook := range skipped {
		if hook.Guards && mayMatch(hook.Matcher) {
			concerned = true
			r.lose("a %s hook in %s guards it, but %s", hook.Event, path, hook.Why)
		}
	}
	for _, spec := range specs {
		if !spec.Enabled || !mayMatch(spec.Matcher) {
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

func geminiGuards(r *guardReader) {
	named := func(key string) bool {
		return slices.ContainsFunc(texts(r.config.Get(key)), func(name string) bool {
			return strings.EqualFold(name, r.server)
		})
	}
	r.off = r.off || named("mcp.excluded") || len(r.config.Get("mcp.allowed").Array()) > 0 && !named("mcp.allowed")
	if allowed := texts(r.config.Get("mcp.allowed")); len(allowed) > 0 && !slices.Contains(allowed, entryName) {
		r.stay("mcp.allowed does not name %s", entryName)
	}
	r.each(r.folder, "mcp-server-enablement.json", func(_ string, states gjson.Result) {
		r.off = r.off || switchedOff(states.Get(gjson.Escape(strings.ToLower(r.server))))
	})
	prefix := "mcp_" + r.server + "_"
	r.each(r.folder, "settings.json", r.foreignHooks("BeforeTool", "AfterTool"))
	for _, name := range texts(r.config.Get("tools.exclude")) {
		r.restrictNames(hooks.Deny, name, prefix)
	}
	r.each(r.folder, "policies/*.toml", func(path string, policy gjson.Result) {
		for _, rule := range policy.Get("rule").Array() {
			decision := map[string]hooks.Decision{"deny": hooks.Deny, "ask_user": hooks.Ask}[rule.Get("decision").Str]
			tools := texts(rule.Get("toolName"))
			server := rule.Get("mcpName").Str
			if decision == "" || server != "" && server != "*" && server != r.server {
				continue
			}
			if len(tools) == 0 {
				tools = []string{"*"}
			}
			concerned := server != ""
			for _, tool := range tools {
				if server != "" {
					tool = prefix + tool
				}
				concerned = r.restrictNames(decision, tool, prefix) || concerned
			}
			// Our rule covers every call of the tool, so is wider than these.
			if concerned && (rule.Get("argsPattern").Exists() || rule.Get("modes").Exists() ||
				rule.Get("toolAnnotations").Exists() || policy.Get(`rule.#(decision=="allow")`).Exists()) {
				r.stay("its rules in %s have conditions or exceptions", path)
			}
		}
	})
}

func opencodeGuards(r *guardReader) {
	prefix := plainName(r.server) + "_"
	read := func(path string, settings gjson.Result) {
		restricted := false
		for _, section := range []string{"tools", "permission"} {
			for pattern, action := range settings.Get(section).ForEach {
				switch {
				case action.Type == gjson.False || strings.Contains(action.Raw, `"deny"`):
					restricted = r.restrictNames(hooks.Deny, pattern.Str, prefix) || restricted
				case strings.Contains(action.Raw, `"ask"`):
					restricted = r.restrictNames(hooks.Ask, pattern.Str, prefix) || restricted
				case restricted && len(toolsAfter(pattern.Str, prefix)) > 0:
					r.stay("its rules in %s have exceptions", path)
				}
			}
		}
		for name, agent := range settings.Get("agent").ForEach {
			if r.mentioned(agent.Get("[permission,tools]").Raw) {
				r.lose("the agent %q in %s has rules of its own for it", name.Str, path)
			}
		}
	}
	r.each(r.folder, "opencode.json", read)
	r.each(r.folder, "opencode.jsonc", read)
}

func zedGuards(r *guardReader) {
	for name, permission := range r.config.Get("agent.tool_permissions.tools").ForEach {
		tool, concerned := strings.CutPrefix(name.Str, "mcp:"+r.server+":")
		decision := map[string]hooks.Decision{"deny": hooks.Deny, "confirm": hooks.Ask}[permission.Get("default").Str]
		if concerned && decision != "" {
			r.restrict(decision, tool)
		}
	}
	for name, profile := range r.config.Get("agent.profiles").ForEach {
		if profile.Get("context_servers").Get(gjson.Escape(r.server)).Exists() {
			r.lose("Zed's agent profile %q chooses among its tools", name.Str)
		}
	}
}

func gooseGuards(r *guardReader) {
	r.each(r.folder, "permission.yaml", func(_ string, permissions gjson.Result) {
		for _, name := range texts(permissions.Get("user.never_allow")) {
			r.restrictNames(hooks.Deny, name, r.server+"__")
		}
		for _, name := range texts(permissions.Get("user.ask_before")) {
			r.restrictNames(hooks.Ask, name, r.server+"__")
		}
	})
}

func copilotGuards(r *guardReader) {
	r.each(r.folder, "settings.json", func(_ string, settings gjson.Result) {
		r.off = r.off || slices.Contains(texts(settings.Get("disabledMcpServers")), r.server)
	})
	r.each(r.folder, "hooks/*.json", r.foreignHooks("preToolUse", "postToolUse"))
}

func codexGuards(r *guardReader) {
	r.each(r.folder, "hooks.json", r.foreignHooks("PreToolUse", "PostToolUse"))
	r.each(r.folder, "config.toml", r.foreignHooks("PreToolUse", "PostToolUse"))
}

func cursorGuards(r *guardReader) {
	r.each(r.folder, "hooks.json", r.foreignHooks("beforeMCPExecution", "preToolUse"))
	r.each(r.folder, "cli-config.json", r.foreignRules("permissions.deny"))
}

func windsurfGuards(r *guardReader) {
	r.each(r.folder, "hooks.json", r.foreignHooks("pre_mcp_tool_use"))
}

func vscodeGuards(r *guardReader) {
	r.each(r.folder, "settings.json", r.foreignRules(`chat\.tools\.eligibleForAutoApproval`))
}

func continueGuards(r *guardReader) {
	r.each(r.folder, "permissions.yaml", r.foreignRules("exclude", "ask"))
}
