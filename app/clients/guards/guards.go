// Package guards reads how a client restricts one of its servers. Behind the funnel the client no longer
// sees the server's tools by name, so each restriction must become a rule of ours, or the server must
// stay in its client. Permission systems are translated only for the clients that our tests drive.
package guards

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/hooks"
)

// Guards is how a client restricts one server.
type Guards struct {
	Off bool // it is switched off outside its entry
	// Allowed are patterns for the tools that the client does not ask about, where it asks about others.
	Allowed []string
	// NeverAsks says that the client runs every tool unasked, but for its rules.
	NeverAsks bool
	// Stays are the guards that we cannot rebuild, for which the client must keep its own entry.
	Stays []string

	client *catalog.Client
	server string
	rules  []toolRule   // these become rules of ours
	hooks  []hooks.Spec // Claude Code's, which run here as they are
}

// toolRule decides on the tools that match one of its patterns and none of the
// exceptions. In a pattern, * stands for any text.
type toolRule struct {
	decision   hooks.Decision
	tools, but []string
	when       string
	project    string // the only one in which it holds, if any
	// flattened patterns are over names in which all but letters, digits and - have become _.
	flattened bool
}

// Conditions of a rule, on a tool's annotations.
const (
	isNotReadOnly = "annotations.readOnlyHint != true"
	isNotHarmless = isNotReadOnly + " && (annotations.destructiveHint != false || annotations.openWorldHint != false)"
)

// AllowsAll reports whether the client has been told not to ask about any of the server's tools.
func (g *Guards) AllowsAll() bool { return slices.Contains(g.Allowed, "*") }

// Asks reports whether one of its rules puts a question.
func (g *Guards) Asks() bool {
	return slices.ContainsFunc(g.rules, func(r toolRule) bool { return r.decision == hooks.Ask })
}

// Specs spells the guards as hooks on an upstream, for their own client alone.
// If they cannot hold under the upstream's id, Stays says so afterwards.
func (g *Guards) Specs(upstream string) (specs []hooks.Spec) {
	for _, rule := range g.rules {
		specs = append(specs, rule.spec(upstream, g.client))
	}
	for _, hook := range g.hooks {
		if upstream != entry.PlainName(g.server) {
			g.stay("a hook knows it as %q, and here it is %q", g.server, upstream)
			break
		}
		hook.Client = g.client.ID
		hook.ID = strings.Replace(hook.DerivedID(), "/", "/"+upstream+"-"+hook.ShortName()+"-", 1)
		specs = append(specs, hook)
	}
	return specs
}

func (g *Guards) stay(format string, args ...any) {
	g.Stays = entry.Union(g.Stays, []string{fmt.Sprintf(format, args...)})
}

var everyTool = []string{"*"}

// allBut is a rule on every other tool of a server. Clients' lists of tools do not concern its resources and prompts.
func allBut(decision hooks.Decision, tools []string) toolRule {
	return toolRule{
		decision: decision, tools: everyTool, but: slices.Concat(tools, []string{"resources/read", "prompts/get"}),
	}
}

// restrict adds a rule on the tools as their server names them.
func (g *Guards) restrict(decision hooks.Decision, project string, tools ...string) {
	if len(tools) == 0 {
		return
	}
	// Flattening then only widens the rule, to tools that some clients would confuse with these.
	letters := strings.ReplaceAll(strings.Join(tools, ""), "*", "")
	rule := toolRule{decision: decision, tools: tools, project: project, flattened: entry.PlainName(letters) == letters}
	for i, other := range g.rules {
		isAlike := other.decision == decision && other.flattened == rule.flattened && other.project == project
		if isAlike && other.but == nil && other.when == "" {
			g.rules[i].tools = slices.Concat(other.tools, tools)
			return
		}
	}
	g.rules = append(g.rules, rule)
}

// The reasons that rules from a move give. %s is the client.
const (
	deniedReason = "This tool was switched off in %s."
	askReason    = "%s was set to ask before this tool runs."
	askedReason  = "%s asked before this tool ran."
)

// spec spells r for an upstream, by names that no alias changes.
func (r toolRule) spec(upstream string, c *catalog.Client) hooks.Spec {
	spec := hooks.Spec{
		Event: hooks.PreToolUse, Type: "rule", Names: hooks.Original, Matcher: matcherPrefix(upstream), When: r.when,
		Decision: string(r.decision), Reason: fmt.Sprintf(deniedReason, c.Name), Enabled: true,
		Client: c.ID, Project: r.project,
	}
	if r.decision == hooks.Ask {
		spec.Reason = fmt.Sprintf(askReason, c.Name)
	}
	spell := regexp.QuoteMeta
	if r.flattened {
		spec.Names = hooks.ClaudeCode
		spell = entry.PlainName
	}
	if len(r.but) > 0 {
		spec.Matcher += "(?!" + anyOf(r.but, spell) + ")"
	}
	spec.Matcher += anyOf(r.tools, spell)
	spec.ID = strings.Replace(spec.DerivedID(), "/", "/"+upstream+"-"+spec.Decision+"-", 1)
	return spec
}

func matcherPrefix(upstream string) string { return "^mcp__" + entry.PlainName(upstream) + "__" }

func anyOf(patterns []string, spell func(string) string) string {
	var alternatives []string
	for _, pattern := range entry.Union(patterns) {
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

// toolsAfter takes a pattern over whole tool names, and returns the patterns
// that the rest of a name must match if it begins with prefix.
func toolsAfter(pattern, prefix string) []string {
	rests := []string{pattern}
	if start, _, _ := strings.Cut(pattern, "*"); !strings.HasPrefix(start, prefix) && !strings.HasPrefix(prefix, start) {
		return nil // as with most, which are for other tools
	}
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
