package clients

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/hooks"
)

// guards is how a client restricts one server. Behind the gateway the client
// sees only our meta-tools, so each restriction must be rebuilt in our gate.
type guards struct {
	off   bool         // switched off outside its entry
	rules []toolRule   // these become rules of ours
	hooks []hooks.Spec // Claude Code's, which run here as they are

	asks    habit    // the client's, or what its settings make of it
	allowed []string // patterns for the tools that it does not ask about

	lost    []string // guards that we cannot rebuild; the server arrives switched off
	stays   []string // reasons for which the client must keep its own entry
	unknown []string // what we do not understand; a person may have it moved anyway
}

// toolRule decides on the tools that match one of its patterns and none of the
// exceptions. In a pattern, * stands for any text.
type toolRule struct {
	decision   hooks.Decision
	tools, but []string
	when       string
	// flattened patterns are over names in which all but letters, digits and - have become _.
	flattened bool
}

var everyTool = []string{"*"}

// allBut is a rule on every other tool of a server. Clients' lists of tools do not concern its resources and prompts.
func allBut(decision hooks.Decision, tools []string) toolRule {
	return toolRule{
		decision: decision, tools: everyTool, but: slices.Concat(tools, []string{"resources/read", "prompts/get"}),
	}
}

// restrict adds a rule on the tools as their server names them.
func (g *guards) restrict(decision hooks.Decision, tools ...string) {
	if len(tools) == 0 {
		return
	}
	// Flattening then only widens the rule, to tools that some clients would confuse with these.
	isPlain := strings.ReplaceAll(strings.Join(tools, ""), "*", "")
	rule := toolRule{decision: decision, tools: tools, flattened: plainName(isPlain) == isPlain}
	for i, other := range g.rules {
		if other.decision == decision && other.flattened == rule.flattened && other.but == nil && other.when == "" {
			g.rules[i].tools = slices.Concat(other.tools, tools)
			return
		}
	}
	g.rules = append(g.rules, rule)
}

// spec spells r for an upstream, by names that no alias changes.
func (r toolRule) spec(upstream, clientName string) hooks.Spec {
	spec := hooks.Spec{
		Event: hooks.PreToolUse, Type: "rule", Names: hooks.Original, Matcher: matcherPrefix(upstream), When: r.when,
		Decision: string(r.decision), Reason: "This tool was switched off in " + clientName + ".", Enabled: true,
	}
	if r.decision == hooks.Ask {
		spec.Reason = clientName + " was set to ask before this tool runs."
	}
	spell := regexp.QuoteMeta
	if r.flattened {
		spec.Names = hooks.ClaudeCode
		spell = plainName
	}
	if len(r.but) > 0 {
		spec.Matcher += "(?!" + anyOf(r.but, spell) + ")"
	}
	spec.Matcher += anyOf(r.tools, spell)
	spec.ID = strings.Replace(spec.DerivedID(), "/", "/"+upstream+"-"+spec.Decision+"-", 1)
	return spec
}

func matcherPrefix(upstream string) string { return "^mcp__" + plainName(upstream) + "__" }

func anyOf(patterns []string, spell func(string) string) string {
	var alternatives []string
	for _, pattern := range sorted(patterns) {
		parts := strings.Split(pattern, "*")
		for i := range parts {
			parts[i] = spell(parts[i])
		}
		alternatives = append(alternatives, strings.Join(parts, ".*"))
	}
	return "(?:" + strings.Join(alternatives, "|") + ")$"
}

// widened turns the wildcards that only some clients have into *, for a pattern that restricts.
// In one that allows, they stay text, and so allow nothing.
func widened(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		if strings.ContainsAny(pattern, "?[") {
			patterns[i] = regexp.MustCompile(`\?|\[[^\]]*\]`).ReplaceAllString(pattern, "*")
		}
	}
	return patterns
}

// plainName is a name as clients put it into the name of a tool.
func plainName(name string) string {
	return strings.Map(func(char rune) rune {
		if char == '-' || '0' <= char && char <= '9' || 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' {
			return char
		}
		return '_'
	}, name)
}

// toolsAfter takes a pattern over whole tool names, and returns the patterns
// that the rest of a name must match if it begins with prefix.
func toolsAfter(pattern, prefix string) []string {
	rests := []string{pattern}
	for i := range len(prefix) {
		var next []string
		for _, rest := range rests {
			literal := strings.TrimLeft(rest, "*")
			if literal != rest {
				next = append(next, rest)
			}
			if literal != "" && literal[0] == prefix[i] {
				next = append(next, literal[1:])
			}
		}
		rests = slices.Compact(slices.Sorted(slices.Values(next)))
	}
	return slices.DeleteFunc(rests, func(rest string) bool { return rest == "" })
}

// readEntry collects the guards that stand in a server's own entry.
func (g *guards) readEntry(entry gjson.Result) {
	// Gemini CLI allows a signature after a name.
	names := func(list gjson.Result) []string {
		tools := texts(list)
		for i := range tools {
			tools[i], _, _ = strings.Cut(tools[i], "(")
		}
		return tools
	}
	for _, key := range denyKeys {
		g.restrict(hooks.Deny, widened(names(first(entry, key)))...)
	}
	for _, key := range onlyKeys {
		list := first(entry, key)
		only := names(list)
		isUnused := list.Type == gjson.Null || list.IsObject() || key == "available_tools" && len(only) == 0
		if !isUnused && !slices.Contains(only, "*") {
			g.rules = append(g.rules, allBut(hooks.Deny, only))
		}
	}
	for _, key := range approveKeys {
		g.allowed = append(g.allowed, texts(entry.Get(key))...)
	}
	switch trust := entry.Get("trust"); {
	case trust.Type == gjson.True:
		g.allowed = append(g.allowed, "*")
	case trust.Str == "untrusted":
		g.rules = append(g.rules, toolRule{decision: hooks.Ask, tools: everyTool, when: isNotReadOnly})
	}
	g.readApproveTools(entry.Get("approveTools"))
	g.readApprovalModes(entry)
}

// readApproveTools reads Pi's list of the tools that need approval, or true for all.
func (g *guards) readApproveTools(tools gjson.Result) {
	if tools.Type == gjson.True {
		g.rules = append(g.rules, allBut(hooks.Ask, nil))
	} else if tools.Type != gjson.False {
		g.restrict(hooks.Ask, widened(texts(tools))...)
	}
}

// readApprovalModes reads Codex's mode for each tool, and its mode for the rest.
func (g *guards) readApprovalModes(entry gjson.Result) {
	apply := func(mode gjson.Result, rule toolRule) {
		switch mode.Str {
		case "":
			return
		case "approve":
			g.allowed = append(g.allowed, rule.tools...)
			return
		case "auto":
			if !slices.Contains(g.allowed, "*") {
				return // which is its habit
			}
			rule.when = asksByHints.condition()
		case "writes":
			rule.when = isNotReadOnly
		}
		g.rules = append(g.rules, rule)
	}
	var own []string
	for tool, settings := range entry.Get("tools").ForEach {
		if settings.Get("approval_mode").Str != "" {
			own = append(own, tool.Str)
		}
	}
	apply(entry.Get("default_tools_approval_mode"), allBut(hooks.Ask, own))
	for _, tool := range own {
		apply(entry.Get("tools").Get(gjson.Escape(tool)+".approval_mode"),
			toolRule{decision: hooks.Ask, tools: []string{tool}})
	}
}
