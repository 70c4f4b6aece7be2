package guards

import (
	"cmp"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/hooks"
)

// This file has the guards that Codex, Gemini CLI and opencode keep outside a server's entry.

// foreignHooks looks for hooks that speak the client's own protocol.
func (r *serverReader) foreignHooks(prefix string, events ...string) func(string, gjson.Result) {
	concerns := func(hook gjson.Result) bool {
		matcher := hook.Get("matcher").Str
		isOurs := hook.Get("hooks.#").Int() == 1 && hooks.IsGuard(hook.Get("hooks.0.command").Str)
		return !isOurs && (r.mentioned(matcher) || mayMatchTools(matcher, prefix))
	}
	return func(path string, settings gjson.Result) {
		for _, event := range events {
			if slices.ContainsFunc(settings.Get("hooks."+event).Array(), concerns) {
				r.stay("a %s hook in %s guards it, and cannot run in the gateway", event, path)
			}
		}
	}
}

func (r *serverReader) codexGuards() {
	r.codexAllowLists(func(source string) { r.stay("an administrator's policy in %s governs it", source) })
	for _, name := range []string{"hooks.json", "config.toml"} {
		r.each(r.folder(), name, r.foreignHooks(r.claudePrefix(), "PreToolUse", "PostToolUse", "PermissionRequest"))
	}
}

// codexAllowLists calls found with each place where an administrator lists the only servers that may start.
// Codex knows them there by their names and their commands.
func (r *serverReader) codexAllowLists(found func(source string)) {
	read := func(source string, requirements gjson.Result) {
		if requirements.Get("mcp_servers").Exists() {
			found(source)
		}
	}
	folder := "/etc/codex"
	if r.OS == "windows" {
		folder = filepath.Join(cmp.Or(r.Getenv("ProgramData"), `C:\ProgramData`), "OpenAI", "Codex")
	}
	r.each(filepath.Join(r.SystemRoot, folder), "requirements.toml", read)
	r.eachPreferences("com.openai.codex.plist", func(source string, settings gjson.Result) {
		text, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(settings.Get("requirements_toml_base64").Str))
		requirements, _ := serverlist.Read(serverlist.TOML, text) // Codex does not start with broken ones
		read(source, requirements)
	})
}

func (r *serverReader) geminiGuards() {
	prefix := "mcp_" + r.Name + "_"
	r.foreignHooks(prefix, "BeforeTool", "AfterTool")(r.Path, r.config)
	for _, name := range entry.Texts(r.config.Get("tools.exclude")) {
		r.applyNames(hooks.Deny, "", name, prefix)
	}
	for _, name := range entry.Texts(r.config.Get("tools.allowed")) {
		r.applyNames(hooks.Allow, "", name, prefix)
	}
	r.each(r.folder(), "policies/*.toml", func(path string, policy gjson.Result) {
		hasExceptions := policy.Get(`rule.#(decision=="allow")`).Exists()
		for _, rule := range policy.Get("rule").Array() {
			hasConditions := len(rule.Get("[argsPattern,modes,toolAnnotations,subagent,interactive]").Array()) > 0
			// Our rule covers every call of the tool, so is wider than these.
			if r.geminiRule(rule, prefix, hasConditions) && (hasConditions || hasExceptions) {
				r.stay("its rules in %s have conditions or exceptions", path)
			}
		}
	})
}

// geminiRule applies one rule of a policy, and reports whether it restricts the server.
func (r *serverReader) geminiRule(rule gjson.Result, prefix string, hasConditions bool) (restricts bool) {
	decisions := map[string]hooks.Decision{"allow": hooks.Allow, "ask_user": hooks.Ask}
	decision := cmp.Or(decisions[rule.Get("decision").Str], hooks.Deny)
	server := rule.Get("mcpName").Str
	if server != "" && server != "*" && server != r.Name || decision == hooks.Allow && hasConditions {
		return false
	}
	tools := entry.Texts(rule.Get("toolName"))
	if len(tools) == 0 && !rule.Get("commandPrefix").Exists() && !rule.Get("commandRegex").Exists() {
		tools = everyTool
	}
	for _, tool := range tools {
		if server != "" {
			tool = prefix + tool
		}
		restricts = r.applyNames(decision, "", tool, prefix) || restricts
	}
	return restricts
}

func (r *serverReader) opencodeGuards() {
	r.NeverAsks = true
	read := func(path string, settings gjson.Result) {
		r.opencodeRules(path, settings.Get("tools"))
		r.opencodeRules(path, settings.Get("permission"))
		if len(settings.Get("permissions").Array()) > 0 {
			r.stay("permissions in %s may restrict it, which the gateway cannot take over", path)
		}
		for name, agent := range settings.Get("agent").ForEach {
			if r.mentioned(agent.Get("[permission,tools]").Raw) {
				r.stay("the agent %q in %s has rules of its own for it", name.Str, path)
			}
		}
	}
	folders := []string{r.folder()}
	for _, path := range r.ServerFiles(r.Client) {
		folders = append(folders, filepath.Dir(path))
	}
	for _, folder := range entry.Union(folders) {
		for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
			r.each(folder, name, read)
		}
	}
}

// opencodeRules reads patterns and their actions, of which the last that matches decides.
func (r *serverReader) opencodeRules(path string, section gjson.Result) {
	if section.Type == gjson.String {
		section = gjson.Parse(`{"*":` + section.Raw + "}")
	}
	prefix := entry.PlainName(r.Name) + "_"
	var rules []toolRule
	for pattern, action := range section.ForEach {
		decision := opencodeDecision(action)
		for i := range rules {
			if rules[i].decision != decision && !action.IsObject() && !strings.Contains(pattern.Str, "?") {
				rules[i].but = append(rules[i].but, toolsAfter(pattern.Str, prefix)...)
			}
		}
		tools := toolsAfter(widened([]string{pattern.Str})[0], prefix)
		hitsGateway := len(toolsAfter(pattern.Str, entry.OurName+"_")) > 0 && !strings.Contains(section.Raw, entry.OurName)
		switch {
		case decision == hooks.Allow:
			r.applyNames(decision, "", pattern.Str, prefix)
		case decision == hooks.Ask && hitsGateway: // so it goes on asking by itself
			r.NeverAsks = false
		case hitsGateway:
			r.stay("%q in %s would deny the gateway's own tools", pattern.Str, path)
		case len(tools) > 0:
			rules = append(rules, toolRule{decision: decision, tools: tools, flattened: true})
		}
	}
	r.rules = append(r.rules, rules...)
}

func opencodeDecision(action gjson.Result) hooks.Decision {
	switch {
	case action.Type == gjson.False || strings.Contains(action.Raw, `"deny"`):
		return hooks.Deny
	case strings.Contains(action.Raw, `"ask"`):
		return hooks.Ask
	}
	return hooks.Allow
}
