package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/hooks"
)

// This file knows where clients keep guards outside a server's entry. The catalog names these functions.

// claudeLikeGuards reads the settings.json of a client that is modelled on Claude Code. Its
// hooks have that form too, but may expect other names and variables.
func claudeLikeGuards(r *guardReader) {
	r.each(r.folder, "settings.json", func(path string, settings gjson.Result) {
		r.permissions(settings.Get("permissions"), permissionLists)
		r.foreignHooks("PreToolUse", "PostToolUse", "PermissionRequest")(path, settings)
	})
}

func qwenGuards(r *guardReader) {
	claudeLikeGuards(r)
	r.permissions(r.config.Get(`{"deny":tools.exclude,"allow":tools.allowed}`), permissionLists)
	if r.config.Get("tools.approvalMode").Str == "yolo" {
		r.asks = asksNever
	}
}

func droidGuards(r *guardReader) {
	r.each(r.folder, "settings.json", r.foreignHooks("PreToolUse", "PostToolUse"))
	r.each(r.folder, "hooks.json", r.foreignHooks("PreToolUse", "PostToolUse"))
}

func grokGuards(r *guardReader) {
	r.restrict(hooks.Deny, texts(r.config.Get("disabled_mcp_tools").Get(gjson.Escape(r.server)))...)
	r.permissions(r.config.Get("permission"), permissionLists)
	namedIn("permission.rules")(r)
	if r.config.Get("disabled_mcp_tools").IsArray() {
		namedIn("disabled_mcp_tools")(r)
	}
	r.each(r.folder, "hooks/*.json", r.foreignHooks("PreToolUse", "PostToolUse"))
	// It obeys Claude Code's rules too.
	r.each(r.UserHome, ".claude/settings.json", func(_ string, settings gjson.Result) {
		r.permissions(settings.Get("permissions"), permissionLists[:2])
	})
}

func geminiSwitches(r *guardReader) {
	r.each(r.folder, "mcp-server-enablement.json", func(_ string, states gjson.Result) {
		r.off = r.off || switchedOff(states.Get(gjson.Escape(strings.ToLower(r.server))))
	})
}

func geminiGuards(r *guardReader) {
	prefix := "mcp_" + r.server + "_"
	r.each(r.folder, "settings.json", r.foreignHooks("BeforeTool", "AfterTool"))
	for _, name := range texts(r.config.Get("tools.exclude")) {
		r.applyNames(hooks.Deny, name, prefix)
	}
	for _, name := range texts(r.config.Get("tools.allowed")) {
		r.applyNames(hooks.Allow, name, prefix)
	}
	r.each(r.folder, "policies/*.toml", func(path string, policy gjson.Result) {
		for _, rule := range policy.Get("rule").Array() {
			hasConditions := len(rule.Get("[argsPattern,modes,toolAnnotations,subagent,interactive]").Array()) > 0
			// Our rule covers every call of the tool, so is wider than these.
			if r.geminiRule(rule, prefix, hasConditions) && (hasConditions || policy.Get(`rule.#(decision=="allow")`).Exists()) {
				r.stay("its rules in %s have conditions or exceptions", path)
			}
		}
	})
}

// geminiRule applies one rule of a policy, and reports whether it restricts the server.
func (r *guardReader) geminiRule(rule gjson.Result, prefix string, hasConditions bool) (concerned bool) {
	decisions := map[string]hooks.Decision{"allow": hooks.Allow, "ask_user": hooks.Ask}
	decision := cmp.Or(decisions[rule.Get("decision").Str], hooks.Deny)
	server := rule.Get("mcpName").Str
	if server != "" && server != "*" && server != r.server || decision == hooks.Allow && hasConditions {
		return false
	}
	tools := texts(rule.Get("toolName"))
	if len(tools) == 0 && !rule.Get("commandPrefix").Exists() && !rule.Get("commandRegex").Exists() {
		tools = everyTool
	}
	for _, tool := range tools {
		if server != "" {
			tool = prefix + tool
		}
		concerned = r.applyNames(decision, tool, prefix) || concerned
	}
	return concerned
}

// opencodeGuards also serves Kilo, which is built on it.
func opencodeGuards(r *guardReader) {
	read := func(path string, settings gjson.Result) {
		r.opencodeRules(path, settings.Get("tools"))
		r.opencodeRules(path, settings.Get("permission"))
		if len(settings.Get("permissions").Array()) > 0 {
			r.lose("permissions in %s may restrict it, which the gateway cannot take over", path)
		}
		for name, agent := range settings.Get("agent").ForEach {
			if r.mentioned(agent.Get("[permission,tools]").Raw) {
				r.lose("the agent %q in %s has rules of its own for it", name.Str, path)
			}
		}
	}
	for _, folder := range r.folders {
		for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc", "kilo.json", "kilo.jsonc"} {
			r.each(folder, name, read)
		}
	}
}

// opencodeRules reads patterns and their actions, of which the last that matches decides.
func (r *guardReader) opencodeRules(path string, section gjson.Result) {
	if section.Type == gjson.String {
		section = gjson.Parse(`{"*":` + section.Raw + "}")
	}
	prefix := plainName(r.server) + "_"
	var rules []toolRule
	for pattern, action := range section.ForEach {
		decision := hooks.Allow
		if action.Type == gjson.False || strings.Contains(action.Raw, `"deny"`) {
			decision = hooks.Deny
		} else if strings.Contains(action.Raw, `"ask"`) {
			decision = hooks.Ask
		}
		for i := range rules {
			if rules[i].decision != decision && !action.IsObject() && !strings.Contains(pattern.Str, "?") {
				rules[i].but = append(rules[i].but, toolsAfter(pattern.Str, prefix)...)
			}
		}
		if decision == hooks.Allow {
			r.applyNames(decision, pattern.Str, prefix)
		} else if tools := toolsAfter(widened([]string{pattern.Str})[0], prefix); len(tools) > 0 {
			rules = append(rules, toolRule{decision: decision, tools: tools, flattened: true})
		}
		if decision == hooks.Deny && len(toolsAfter(pattern.Str, entryName+"_")) > 0 &&
			!strings.Contains(section.Raw, entryName) {
			r.stay("%q in %s would deny the gateway's own tools", pattern.Str, path)
		}
	}
	r.rules = append(r.rules, rules...)
}

func zedGuards(r *guardReader) {
	decisions := map[string]hooks.Decision{"deny": hooks.Deny, "confirm": hooks.Ask, "allow": hooks.Allow}
	permissions := r.config.Get("agent.tool_permissions")
	var decided []string
	for name, permission := range permissions.Get("tools").ForEach {
		tool, concerned := strings.CutPrefix(name.Str, "mcp:"+r.server+":")
		if decision := decisions[permission.Get("default").Str]; concerned && decision != "" {
			r.applyNames(decision, tool, "")
			decided = append(decided, tool)
		}
	}
	switch usual := decisions[permissions.Get("default").Str]; {
	case usual == hooks.Deny:
		r.rules = append(r.rules, allBut(hooks.Deny, decided))
		r.stay("Zed denies the tools that it has no rule for, and so would deny the gateway's")
	case usual == hooks.Allow, usual == "" && r.config.Get("agent.always_allow_tool_actions").Bool():
		r.asks = asksNever
	}
	for name, profile := range r.config.Get("agent.profiles").ForEach {
		if profile.Get("context_servers").Get(gjson.Escape(r.server)).Exists() {
			r.lose("Zed's agent profile %q chooses among its tools", name.Str)
		}
	}
}

func gooseGuards(r *guardReader) {
	switch cmp.Or(r.getenv("GOOSE_MODE"), r.config.Get("GOOSE_MODE").Str, "auto") {
	case "auto":
	case "smart_approve":
		r.asks = asksBeforeWrites
	default:
		r.asks = asksAlways
	}
	lists := map[hooks.Decision]string{hooks.Deny: "never_allow", hooks.Ask: "ask_before", hooks.Allow: "always_allow"}
	r.each(r.folder, "permission.yaml", func(_ string, permissions gjson.Result) {
		for _, decision := range permissionLists {
			for _, name := range texts(permissions.Get("user." + lists[decision])) {
				r.applyNames(decision, name, r.server+"__")
				r.applyNames(decision, name, strings.ToLower(plainName(r.server))+"__")
			}
		}
	})
}

func copilotSwitches(r *guardReader) {
	r.each(r.folder, "settings.json", func(_ string, settings gjson.Result) {
		r.off = r.off || r.listedIn(settings.Get("disabledMcpServers"))
	})
}

func copilotGuards(r *guardReader) {
	r.each(r.folder, "hooks/*.json", r.foreignHooks("preToolUse", "postToolUse", "permissionRequest"))
}

func codexGuards(r *guardReader) {
	for _, name := range []string{"hooks.json", "config.toml"} {
		r.each(r.folder, name, r.foreignHooks("PreToolUse", "PostToolUse", "PermissionRequest"))
	}
}

func cursorGuards(r *guardReader) {
	r.each(r.folder, "hooks.json", r.foreignHooks("beforeMCPExecution", "preToolUse"))
	r.each(r.folder, "cli-config.json", r.foreignRules("permissions.deny"))
}

func windsurfGuards(r *guardReader) {
	r.each(r.folder, "hooks.json", r.foreignHooks("pre_mcp_tool_use"))
	r.each(r.folder, "config.json", func(path string, settings gjson.Result) { // Devin's
		r.permissions(settings.Get("permissions"), permissionLists)
		r.foreignHooks("PreToolUse", "PostToolUse", "PermissionRequest")(path, settings)
		r.asks = asksAlways
	})
}

func vscodeGuards(r *guardReader) {
	r.each(r.folder, "settings.json", r.foreignRules(`chat\.tools\.eligibleForAutoApproval`))
}

func continueGuards(r *guardReader) {
	r.each(r.folder, "permissions.yaml", r.foreignRules("exclude", "ask"))
}

func kimiGuards(r *guardReader) {
	r.each(r.folder, "config.toml", r.foreignRules(`permission.rules.#(decision!="allow")#`, "hooks"))
}

func vibeGuards(r *guardReader) {
	for _, name := range texts(r.config.Get("disabled_tools")) {
		r.applyNames(hooks.Deny, name, r.server+"_")
	}
	if len(r.config.Get("enabled_tools").Array()) > 0 || strings.Contains(r.config.Get("disabled_tools").Raw, `"re:`) {
		r.lose("the lists of tools in %s restrict it, which the gateway cannot take over", r.path)
	}
	decisions := map[string]hooks.Decision{"never": hooks.Deny, "ask": hooks.Ask, "always": hooks.Allow}
	for name, tool := range r.config.Get("tools").ForEach {
		if decision := decisions[tool.Get("permission").Str]; decision != "" {
			r.applyNames(decision, name.Str, r.server+"_")
		}
	}
}

func hermesGuards(r *guardReader) {
	namedIn("hooks")(r)
	data, _ := os.ReadFile(filepath.Join(r.folder, ".env"))
	for line := range strings.Lines(string(data)) {
		name, _, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		name = strings.TrimSpace(name)
		if found && strings.Contains(r.entry.Raw, name+"}") && r.getenv(name) == "" {
			r.stay("the value of %s is in the .env of Hermes", name)
		}
	}
}

func piGuards(r *guardReader) { r.readApproveTools(r.config.Get("settings.approveTools")) }

func rovoSwitches(r *guardReader) {
	r.each(r.UserHome, ".rovodev/config.yml", func(_ string, settings gjson.Result) {
		r.off = r.off || r.listedIn(settings.Get("mcp.disabledMcpServers"))
	})
}

func rovoGuards(r *guardReader) {
	r.each(r.UserHome, ".rovodev/config.yml", r.foreignRules("toolPermissions"))
}
