package clients

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/edit"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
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

func (c client) claudeSettings() string { return filepath.Join(c.ClaudeFolder(), "settings.json") }

// approves reports whether c, with this entry of ours, does not ask about the gateway's tools.
func (c client) approves(ours gjson.Result) bool {
	a := c.Approval
	if a.InSettings {
		file, err := edit.Read(c.Client, c.claudeSettings())
		return err == nil && approvingRule.IsIn(file.File)
	}
	value := ours.Get(a.Field)
	if value.IsArray() {
		return slices.Contains(entry.Texts(value), names.RunTool)
	}
	return a.Field != "" && rawjson.Equal(rawjson.Value(value.Raw), rawjson.Marshal(a.Value))
}

// hasApproved is approves for the client as it is on disk.
func (c client) hasApproved() bool {
	holder := c.holder()
	return slices.ContainsFunc(holder.files(), func(f *edit.File) bool { return holder.approves(f.Get(entry.OurName)) })
}

// canBeAsked reports whether the gate's questions reach someone who works in c.
func (c client) canBeAsked() bool {
	app := "toolfunnel-desktop" + filepath.Ext(c.Executable)
	return c.HasForms || paths.Exists(filepath.Join(filepath.Dir(paths.Real(c.Executable)), app))
}

// findHook returns the hook with that id, or nil.
func findHook(snapshot *home.Snapshot, id string) *hooks.Hook {
	if at := snapshot.Hooks.Index(id); at >= 0 {
		return snapshot.Hooks.Hooks[at]
	}
	return nil
}

func isOn(snapshot *home.Snapshot, id string) bool {
	hook := findHook(snapshot, id)
	return hook != nil && hook.Enabled
}

func isSwitchedOff(snapshot *home.Snapshot, id string) bool {
	return findHook(snapshot, id) != nil && !isOn(snapshot, id)
}

// askingHooks are those that ask about an upstream what c asked about it.
func (c client) askingHooks(snapshot *home.Snapshot, upstream string) []*hooks.Hook {
	return only(snapshot.Hooks.Hooks, func(h *hooks.Hook) bool {
		return guards.AsksAsClient(h.Spec) && guards.IsOn(h.Spec, upstream) && cmp.Or(h.Client, c.ID) == c.ID
	})
}

// unasked says why the gate would let a write through without a question, or returns nil. planned
// are the upstreams whose rules a dry run has not written.
func (c client) unasked(snapshot *home.Snapshot, l entry.Launch, planned []string) *problem.Error {
	refusal := func(what, rule string) *problem.Error {
		return problem.New(Unasked, "the gate does not ask before %s", what).WithAction(problem.EnableHook, rule)
	}
	upstreams := reachable(snapshot, l)
	switch {
	case !isOn(snapshot, confirmManagement):
		return refusal("a model changes ToolFunnel", confirmManagement)
	case isOn(snapshot, confirmDestructive) || isOn(snapshot, guards.RestRule(c.Client).ID):
		return nil
	case len(upstreams)+len(planned) == 0:
		return refusal("writes", confirmDestructive)
	}
	hasOwn := c.HasOwn(c.ID, "")
	for _, u := range upstreams {
		isAsked := slices.ContainsFunc(c.askingHooks(snapshot, u.ID), func(h *hooks.Hook) bool { return h.Enabled })
		if !isAsked && !slices.Contains(planned, u.ID) && !hasOwn(u) {
			return refusal("the writes of "+u.ID, confirmDestructive)
		}
	}
	return nil
}

// whyNotApprove says why c should go on asking about the gateway's tools, or returns nil.
func (c client) whyNotApprove(snapshot *home.Snapshot, l entry.Launch, planned []string) *problem.Error {
	switch {
	case !c.Approval.Exists():
		return problem.New(problem.Invalid, "ToolFunnel cannot approve itself in %s", c.Name).
			WithCure("choose \"always allow\" there when it asks")
	case !c.canBeAsked():
		return problem.New(problem.Invalid, "%s cannot show the gate's questions", c.Name).WithCure("install the desktop app")
	}
	return c.unasked(snapshot, l, planned)
}

func (r *registration) refusal() *problem.Error {
	if r.asksForRest {
		return nil
	}
	return r.whyNotApprove(r.snapshot(), r.launch(), r.asked)
}

func (r *registration) approveIn(d *draft) {
	for _, tool := range r.approvedTools {
		d.set("approve", "tools", tool, "approval_mode")
	}
	switch a := r.Approval; {
	case r.approve == nil || a.Field == "":
	case !*r.approve:
		d.err = cmp.Or(d.err, d.doc.Delete(a.Field))
	case r.refusal() == nil:
		d.set(a.Value, a.Field)
	}
}

// settleApproval writes the approval that Claude Code keeps in another file, or offers one.
func (r *registration) settleApproval() {
	if r.hasFailed() {
		return
	}
	switch refusal := r.refusal(); {
	case r.approve == nil:
		r.result.Approvable = refusal == nil && !r.hasApproved()
	case *r.approve && refusal != nil:
		r.fail(fmt.Errorf("it is connected, but goes on asking, since %w", refusal))
	case r.Approval.InSettings:
		r.rewrite(r.client, r.claudeSettings(), func(file *edit.File) error {
			if *r.approve {
				return file.Add(approvingRule)
			}
			return file.Drop(approvingRule)
		})
	}
	if !r.hasFailed() {
		r.removeHooks(r.outdated)
	}
}

// handOverAsking has the gate ask about the client's moved servers while the client does not.
func (r *registration) handOverAsking() error {
	if r.approve == nil || !r.Approval.Exists() || !r.canBeAsked() {
		return nil
	}
	files := r.files()
	reader := r.guardsReader(files...)
	var missing []hooks.Spec
	for _, s := range r.movedServers(files) {
		if asking := r.askingHooks(r.snapshot(), s.id); len(asking) > 0 {
			if !*r.approve && asking[0].Client != "" {
				r.outdated = append(r.outdated, asking[0].ID)
			}
			continue
		}
		r.asked = append(r.asked, s.id)
		tools, _ := pins.Names(r.ops.Home, s.id)
		if rule, isNeeded := reader.Read(s.Server).AskingRule(s.id, tools); isNeeded {
			missing = append(missing, rule)
		}
	}
	if !*r.approve || r.refusal() != nil || len(missing) == 0 {
		return nil
	}
	added, err := r.ops.ImportHooks(r.ctx, missing)
	for _, rule := range added {
		err = errors.Join(err, r.recordGuard(r.client, rule))
	}
	return err
}
