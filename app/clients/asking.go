package clients

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/quirks"
	"toolfunnel/gateway/results"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// habit is what a client asks its user about when no rule says otherwise.
type habit int

const (
	// asksBeforeWrites is assumed where we cannot read which tools the user has approved.
	asksBeforeWrites habit = iota
	asksAlways
	asksByHints // unless a tool is read-only, or harmless and closed to the world
	asksNever
)

const isNotReadOnly = "annotations.readOnlyHint != true"

// condition is the habit as the "when" of a rule.
func (h habit) condition() string {
	switch h {
	case asksBeforeWrites:
		return isNotReadOnly
	case asksByHints:
		return isNotReadOnly + " && (annotations.destructiveHint != false || annotations.openWorldHint != false)"
	}
	return ""
}

// habitMark is in the id of each rule that goes on asking as a client did.
const habitMark = "-asks-as-"

// habitRule has the gate ask what c asked about s. Behind the gateway the client sees one tool
// for all, and the first "always allow" there would cover every one. tools are the server's, if known.
func (s *Server) habitRule(c *client, tools []string) (spec hooks.Spec, needed bool) {
	allowed := s.guards.allowed
	if s.guards.asks == asksNever || slices.Contains(allowed, "*") {
		return hooks.Spec{}, false
	}
	if c.id == "claude-code" { // its lists have flattened names
		allowed = slices.Concat(allowed, slices.DeleteFunc(slices.Clone(tools), func(tool string) bool {
			return !slices.Contains(allowed, plainName(tool))
		}))
	}
	rule := allBut(hooks.Ask, allowed)
	rule.when = s.guards.asks.condition()
	spec = rule.spec(s.ID, c.name)
	spec.ID = strings.Replace(spec.DerivedID(), "/", "/"+s.ID+habitMark+c.id+"-", 1)
	spec.Reason = c.name + " asked before this tool ran."
	spec.Description = fmt.Sprintf("Ask about the tools of %s that %s asked about.", s.ID, c.name)
	return spec, true
}

func restRuleID(c *client) string { return "pre-tool-use/ask-for-" + c.id }

// restRule has the gate ask, in place of c, about all that has not been moved out of it. With
// that, the client can stop asking about the gateway, and so about the tools that it allowed.
func restRule(c *client) hooks.Spec {
	return hooks.Spec{
		ID: restRuleID(c), Event: hooks.PreToolUse, Type: "rule", Decision: string(hooks.Ask), Enabled: true,
		When: fmt.Sprintf("client startsWith %q && !management && (upstream != '' || %s)", quirks.ByID(c.id).Name,
			isNotReadOnly),
		Reason:      c.name + " leaves the asking to ToolFunnel.",
		Description: "Ask for " + c.name + " about the tools that were not moved out of it.",
	}
}

// carryApprovals keeps the tools that the client allowed from being asked about behind the gateway's own.
func (d *departure) carryApprovals(ctx context.Context, operations ops.Ops) error {
	c := d.client
	before := restRule(c)
	at := d.snapshot.Hooks.Index(before.ID)
	if at >= 0 {
		before = d.snapshot.Hooks.Hooks[at].Spec
	}
	after := before
	allowedSome := false
	for _, s := range d.leaving() {
		allowedSome = allowedSome || len(s.guards.allowed) > 0
		if exception := fmt.Sprintf(" && upstream != %q", s.ID); !strings.Contains(after.When, exception) {
			after.When += exception
		}
	}
	// The rule must be able to tell the client, and its questions must reach someone.
	canCarry := quirks.ByID(c.id).Name != "" && c.approval.exists() && d.canBeAsked(c) && after.Enabled &&
		isOn(d.snapshot, confirmManagement)
	approves := allowedSome && canCarry && d.options.Approve == nil && !d.status(c, d.snapshot).Approved
	var err error
	switch {
	case at >= 0 && after.When != before.When:
		err = operations.UpdateHook(ctx, before, after, nil)
	case at < 0 && approves:
		_, err = operations.ImportHooks(ctx, []hooks.Spec{after})
	}
	if err == nil && approves {
		d.options.Approve = new(true)
		d.asksForRest = true
		d.result.Notes = append(d.result.Notes, fmt.Sprintf("So that the tools which it allowed still run unasked, %s now "+
			"leaves the asking to the gate, whose rule %s covers the rest.", c.name, after.ID))
	}
	return err
}

func isOn(snapshot *home.Snapshot, hook string) bool {
	at := snapshot.Hooks.Index(hook)
	return at >= 0 && snapshot.Hooks.Hooks[at].Enabled
}

// canBeAsked reports whether the gate's questions reach someone who works in c.
func (m *Manager) canBeAsked(c *client) bool {
	app := "toolfunnel-desktop" + filepath.Ext(m.Executable)
	return c.hasForms || exists(filepath.Join(filepath.Dir(paths.Real(m.Executable)), app))
}

// approval is how a client is told not to ask about the gateway's tools.
type approval struct {
	field string // of our entry
	value any
	// settings, in place of the field, is a file whose permissions.allow must name us.
	settings install
}

// metaTools is what a client that approves by name must approve.
var metaTools = []string{
	names.ListTool, names.InstructionsTool, names.HowtoTool, results.ToolName, names.RunTool, names.CodeTool,
}

var approvingRule = item{Path: []string{"permissions", "allow"}, Value: "mcp__" + entryName}

func (a approval) exists() bool { return a.field != "" || a.settings != nil }

func (m *Manager) isApproved(c *client, entry gjson.Result) bool {
	if c.approval.settings != nil {
		file, err := readConfig(c, m.locate(c.approval.settings)[0].file)
		return err == nil && approvingRule.indexIn(file.File) >= 0
	}
	value := entry.Get(c.approval.field)
	if value.IsArray() {
		return slices.Contains(texts(value), names.RunTool)
	}
	return c.approval.field != "" && serverlist.SameValue(value.Raw, string(rawjson.Marshal(c.approval.value)))
}

const (
	confirmManagement  = "pre-tool-use/confirm-management"
	confirmDestructive = "pre-tool-use/confirm-destructive"
)

// unasked says why the gate would let a write through without a question, or returns nil. planned
// are the upstreams whose rules a dry run has not written.
func unasked(c *client, snapshot *home.Snapshot, l launch, planned []string) *problem.Error {
	refusal := func(what, rule string) *problem.Error {
		return problem.New(Unasked, "the gate does not ask before %s", what).
			WithCure("run `toolfunnel hooks enable %s`", rule)
	}
	if !isOn(snapshot, confirmManagement) {
		return refusal("a model changes ToolFunnel", confirmManagement)
	}
	if isOn(snapshot, confirmDestructive) || isOn(snapshot, restRuleID(c)) {
		return nil
	}
	upstreams := reachable(snapshot, l)
	if len(upstreams)+len(planned) == 0 {
		return refusal("writes", confirmDestructive)
	}
	for _, u := range upstreams {
		asksAsClient := func(h *hooks.Hook) bool {
			return h.Enabled && strings.Contains(h.ID, habitMark) && strings.HasPrefix(h.Matcher, matcherPrefix(u.ID))
		}
		if !slices.Contains(planned, u.ID) && !slices.ContainsFunc(snapshot.Hooks.Hooks, asksAsClient) {
			return refusal("the writes of "+u.ID, confirmDestructive)
		}
	}
	return nil
}

// whyNotApprove says why c should go on asking about the gateway's tools, or returns nil.
func (m *Manager) whyNotApprove(c *client, snapshot *home.Snapshot, l launch, planned []string) *problem.Error {
	switch {
	case !c.approval.exists():
		return problem.New(problem.Invalid, "ToolFunnel cannot approve itself in %s", c.name).
			WithCure("choose \"always allow\" there when it asks")
	case !m.canBeAsked(c):
		return problem.New(problem.Invalid, "%s cannot show the gate's questions", c.name).WithCure("install the desktop app")
	}
	return unasked(c, snapshot, l, planned)
}
