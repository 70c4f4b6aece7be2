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

// askingMark is in the id of each rule that asks as a client did.
const askingMark = "-asks-as-"

// AskingRule has the gate ask what the client asked about, for a client that no longer asks
// about the gateway's tools. tools are the server's, if they are known.
func (g *Guards) AskingRule(upstream string, tools []string) (spec hooks.Spec, needed bool) {
	if g.NeverAsks || g.AllowsAll() {
		return hooks.Spec{}, false
	}
	c, allowed := g.client, g.Allowed
	if c.ID == "claude-code" { // its lists have flattened names
		allowed = slices.Concat(allowed, slices.DeleteFunc(slices.Clone(tools), func(tool string) bool {
			return !slices.Contains(allowed, entry.PlainName(tool))
		}))
	}
	rule := allBut(hooks.Ask, allowed)
	if c.AsksByHints {
		rule.when = isNotHarmless
	}
	spec = rule.spec(upstream, c)
	spec.ID = strings.Replace(spec.DerivedID(), "/", "/"+upstream+askingMark+c.ID+"-", 1)
	spec.Reason = fmt.Sprintf(askedReason, c.Name)
	spec.Description = fmt.Sprintf("Ask about the tools of %s that %s asked about.", upstream, c.Name)
	return spec, true
}

// AsksAsClient reports whether spec is an AskingRule.
func AsksAsClient(spec hooks.Spec) bool { return strings.Contains(spec.ID, askingMark) }

// IsOn reports whether spec is a rule that was made for the upstream.
func IsOn(spec hooks.Spec, upstream string) bool {
	return strings.HasPrefix(spec.Matcher, matcherPrefix(upstream))
}

// NotInPlace ends a condition that spares the servers about which their client still asks by itself.
const NotInPlace = " && !in_place"

// RestRule has the gate ask, in place of c, about all that has not been moved out of it. With
// that, the client can stop asking about the gateway, and so about the tools that it allowed.
func RestRule(c *catalog.Client) hooks.Spec {
	return hooks.Spec{
		ID: "pre-tool-use/ask-for-" + c.ID, Event: hooks.PreToolUse, Type: "rule", Decision: string(hooks.Ask),
		Enabled: true, Client: c.ID,
		When:        "!management && (upstream != '' || " + isNotReadOnly + ")" + NotInPlace,
		Reason:      c.Name + " leaves the asking to ToolFunnel.",
		Description: "Ask for " + c.Name + " about the tools that were not moved out of it.",
	}
}

// IsForEveryone recognises a rule that a move made of the guards of c, and that names no client.
func IsForEveryone(spec hooks.Spec, c *catalog.Client) bool {
	isReason := func(reason string) bool { return spec.Reason == fmt.Sprintf(reason, c.Name) }
	return spec.Client == "" && spec.Type == "rule" && strings.HasPrefix(spec.Matcher, "^mcp__") &&
		slices.ContainsFunc([]string{deniedReason, askReason, askedReason}, isReason) &&
		regexp.MustCompile(`-(deny|ask|asks-as-[\w-]+)-[0-9a-f]{8}(-\d+)?$`).MatchString(spec.ID)
}
