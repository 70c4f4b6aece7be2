package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// This file has a client stop asking about the gateway's tools, where the gate asks in its place.

const (
	confirmManagement  = "pre-tool-use/confirm-management"
	confirmDestructive = "pre-tool-use/confirm-destructive"
)

var approvingRule = edit.Item{Path: []string{"permissions", "allow"}, Value: "mcp__" + entry.OurName}

func (m *Manager) claudeSettings() string { return filepath.Join(m.ClaudeFolder(), "settings.json") }

// isApproved reports whether c, with this entry of ours, does not ask about the gateway's tools.
func (m *Manager) isApproved(c *catalog.Client, ours gjson.Result) bool {
	a := c.Approval
	if a.InSettings {
		file, err := edit.Read(c, m.claudeSettings())
		return err == nil && approvingRule.IsIn(file.File)
	}
	value := ours.Get(a.Field)
	if value.IsArray() {
		return slices.Contains(entry.Texts(value), names.RunTool)
	}
	return a.Field != "" && serverlist.SameValue(value.Raw, string(rawjson.Marshal(a.Value)))
}

// wasApproved is isApproved for the client as it is on disk.
func (r *registration) wasApproved() bool {
	files, _ := r.readFiles(r.holder)
	return slices.ContainsFunc(files, func(file *edit.File) bool {
		return r.isApproved(r.holder, file.Get(entry.OurName))
	})
}

// canBeAsked reports whether the gate's questions reach someone who works in c.
func (m *Manager) canBeAsked(c *catalog.Client) bool {
	app := "toolfunnel-desktop" + filepath.Ext(m.Executable)
	return c.HasForms || paths.Exists(filepath.Join(filepath.Dir(paths.Real(m.Executable)), app))
}

func isOn(snapshot *home.Snapshot, hook string) bool {
	at := snapshot.Hooks.Index(hook)
	return at >= 0 && snapshot.Hooks.Hooks[at].Enabled
}

// unasked says why the gate would let a write through without a question, or returns nil. planned
// are the upstreams whose rules a dry run has not written.
func (m *Manager) unasked(c *catalog.Client, snapshot *home.Snapshot, l entry.Launch, planned []string) *problem.Error {
	refusal := func(what, rule string) *problem.Error {
		return problem.New(Unasked, "the gate does not ask before %s", what).WithAction(problem.EnableHook, rule)
	}
	if !isOn(snapshot, confirmManagement) {
		return refusal("a model changes ToolFunnel", confirmManagement)
	}
	if isOn(snapshot, confirmDestructive) || isOn(snapshot, guards.RestRule(c).ID) {
		return nil
	}
	upstreams := reachable(snapshot, l)
	if len(upstreams)+len(planned) == 0 {
		return refusal("writes", confirmDestructive)
	}
	hasOwn := m.HasOwn(c.ID, "")
	for _, u := range upstreams {
		asksAsClient := func(h *hooks.Hook) bool { return h.Enabled && asksAs(c, h, u.ID) }
		if !slices.Contains(planned, u.ID) && !slices.ContainsFunc(snapshot.Hooks.Hooks, asksAsClient) && !hasOwn(u) {
			return refusal("the writes of "+u.ID, confirmDestructive)
		}
	}
	return nil
}

// whyNotApprove says why c should go on asking about the gateway's tools, or returns nil.
func (m *Manager) whyNotApprove(
	c *catalog.Client, snapshot *home.Snapshot, l entry.Launch, planned []string,
) *problem.Error {
	switch {
	case !c.Approval.Exists():
		return problem.New(problem.Invalid, "ToolFunnel cannot approve itself in %s", c.Name).
			WithCure("choose \"always allow\" there when it asks")
	case !m.canBeAsked(c):
		return problem.New(problem.Invalid, "%s cannot show the gate's questions", c.Name).WithCure("install the desktop app")
	}
	return m.unasked(c, snapshot, l, planned)
}

func (r *registration) refusal() *problem.Error {
	if r.asksForRest {
		return nil
	}
	return r.whyNotApprove(r.client, r.snapshot, r.launch(), r.asked)
}

func (r *registration) approveIn(d *draft) {
	for _, tool := range r.approvedTools {
		d.set("approve", "tools", tool, "approval_mode")
	}
	switch a := r.client.Approval; {
	case r.options.Approve == nil || a.Field == "":
	case !*r.options.Approve:
		d.err = cmp.Or(d.err, d.doc.Delete(a.Field))
	case r.refusal() == nil:
		d.set(a.Value, a.Field)
	}
}

// finish settles the approval, which Claude Code keeps in another file, or offers it.
func (r *registration) finish(ctx context.Context, result *Result) {
	c := r.client
	if result.Error != "" {
		return
	}
	refusal := r.refusal()
	switch approve := r.options.Approve; {
	case approve == nil:
		result.Approvable = refusal == nil && !r.wasApproved()
	case *approve && refusal != nil:
		result.fail(fmt.Errorf("it is connected, but goes on asking, since %w", refusal))
	case c.Approval.InSettings:
		r.rewrite(ctx, c, r.claudeSettings(), r.options.DryRun, result, func(file *edit.File) error {
			if *approve {
				return file.Add(approvingRule)
			}
			defer file.RemoveIfEmpty()
			return file.Drop(approvingRule)
		})
	}
	if operations, err := r.operations(r.options.DryRun); err == nil && result.Error == "" {
		result.fail(removeGuards(ctx, operations, r.outdated))
	}
}

// handOverAsking has the gate ask about the client's moved servers while the client does not.
func (r *registration) handOverAsking(ctx context.Context) error {
	if r.options.Approve == nil || !r.client.Approval.Exists() || !r.canBeAsked(r.client) {
		return nil
	}
	operations, err := r.operations(r.options.DryRun)
	book, ledgerErr := r.Ledger()
	if err := cmp.Or(err, ledgerErr); err != nil {
		return err
	}
	files, _ := r.readFiles(r.client) // the edit names a broken one
	reader := r.guardsReader(r.client, files...)
	var missing []hooks.Spec
	for _, s := range movedServers(r.client, files, book) {
		tools, _ := pins.Names(operations.Home, s.id)
		rule, isNeeded := reader.Read(s.Server).AskingRule(s.id, tools)
		at := slices.IndexFunc(r.snapshot.Hooks.Hooks, func(h *hooks.Hook) bool { return asksAs(r.client, h, s.id) })
		switch {
		case at >= 0 && !*r.options.Approve && r.snapshot.Hooks.Hooks[at].Client != "":
			r.outdated = append(r.outdated, r.snapshot.Hooks.Hooks[at].ID)
		case at < 0 && isNeeded:
			missing = append(missing, rule)
			fallthrough
		case at < 0:
			r.asked = append(r.asked, s.id)
		}
	}
	if !*r.options.Approve || r.refusal() != nil || len(missing) == 0 {
		return nil
	}
	added, err := operations.ImportHooks(ctx, missing)
	for _, rule := range added {
		err = errors.Join(err, r.recordGuard(ctx, operations, r.client, rule))
	}
	return err
}

// asksAs reports whether a hook asks about an upstream what c asked about it.
func asksAs(c *catalog.Client, h *hooks.Hook, upstream string) bool {
	return guards.AsksAsClient(h.Spec) && guards.IsOn(h.Spec, upstream) && cmp.Or(h.Client, c.ID) == c.ID
}
