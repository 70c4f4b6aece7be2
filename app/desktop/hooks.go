package desktop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/app/doctor"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// Hooks is the Hooks tab.
type Hooks struct{ *core }

// HookRow is a hook in the list.
type HookRow struct {
	Spec    hooks.Spec `json:"spec"`
	Problem string     `json:"problem"`
}

// List returns the hooks in the manifest's order.
func (h Hooks) List() []HookRow {
	set, rows := h.home.Snapshot().Hooks, []HookRow{}
	for _, hook := range set.Hooks {
		rows = append(rows, HookRow{hook.Spec, message(doctor.HookProblem(set, hook))})
	}
	return rows
}

// Events lists every event on which a hook can fire.
func (h Hooks) Events() []string { return hooks.Events }

// Enable switches a hook.
func (h Hooks) Enable(id string, on bool) error { return h.changed(h.ops.EnableHook(h.ctx, id, on)) }

// Remove deletes a hook's entry. Its script stays.
func (h Hooks) Remove(id string) error { return h.changed(h.ops.RemoveHook(h.ctx, id)) }

// HookDraft is a hook in the editor.
type HookDraft struct {
	Spec hooks.Spec `json:"spec"`
	Text *string    `json:"text"` // of its script; nil if it has none to edit
	Base string     `json:"base"` // as in ToolDraft
}

// Draft opens a hook for editing.
func (h Hooks) Draft(id string) (HookDraft, error) {
	set := h.home.Snapshot().Hooks
	at := set.Index(id)
	if at < 0 {
		return HookDraft{}, fmt.Errorf("there is no hook %q any more", id)
	}
	opened := base[hooks.Spec]{Entry: set.Hooks[at].Spec}
	if path, err := ops.HookScriptPath(set, opened.Entry); err == nil && opened.Entry.Script != "" {
		opened.Script = editable(path)
	}
	return HookDraft{Spec: opened.Entry, Text: opened.editorText(), Base: opened.String()}, nil
}

// Save adds or updates a hook. It refuses to overwrite what has changed since the draft was made.
func (h Hooks) Save(draft HookDraft) error {
	opened, err := parseBase[hooks.Spec](draft.Base)
	if err != nil {
		return err
	}
	spec := draft.Spec
	if spec.Timeout < 0 {
		return errNegativeLimit
	}
	if spec.Script != opened.Entry.Script {
		opened.Script = nil
	}
	if draft.Base != "" {
		return h.changed(h.ops.UpdateHook(h.ctx, opened.Entry, spec, opened.write(draft.Text)))
	}
	spec.ID = strings.TrimSpace(spec.ID)
	if spec.ID != "" && !strings.Contains(spec.ID, "/") {
		spec.ID = hooks.IDPrefix(spec.Event) + "/" + spec.ID
	}
	_, err = h.ops.AddHook(h.ctx, spec, opened.write(draft.Text))
	return h.changed(err)
}

// Preview is what a hook that is being typed would do.
type Preview struct {
	Problem string   `json:"problem"`
	Hits    []string `json:"hits"` // the first of the tools that it concerns
	Count   int      `json:"count"`
	Of      int      `json:"of"`
}

// Preview checks a hook, and runs nothing.
func (h Hooks) Preview(spec hooks.Spec) Preview {
	const named = 12
	hook := hooks.New(spec)
	all := h.local.Catalog().Tools
	preview := Preview{Problem: message(hook.Problem()), Hits: []string{}, Of: len(all)}
	for _, tool := range all {
		hits, err := hook.Matches(tool.Names)
		if err != nil { // a pattern that runs out of time would do so for each tool
			preview.Problem = message(err)
			break
		}
		if hits {
			preview.Count++
			if preview.Count <= named {
				preview.Hits = append(preview.Hits, visible.Text(tool.Names.Name))
			}
		}
	}
	return preview
}

// Trial is what the gate would make of a call.
type Trial struct {
	Decision string       `json:"decision"`
	Steps    []hooks.Step `json:"steps"`
	Input    string       `json:"input"` // set if a hook rewrote it
	Context  []string     `json:"context"`
}

// DryRun runs a call's PreToolUse hooks, and not the tool.
func (h Hooks) DryRun(tool, args string) (Trial, error) {
	ran, err := h.local.DryRun(h.ctx, tool, rawjson.Value(cmp.Or(strings.TrimSpace(args), "{}")), gate.DryRun{})
	trial := Trial{
		Decision: string(ran.Decision), Steps: append([]hooks.Step{}, ran.Steps...),
		Context: append([]string{}, ran.Context...),
	}
	if slices.ContainsFunc(ran.Steps, func(step hooks.Step) bool { return step.Rewrote }) {
		trial.Input = shownJSON(string(ran.Input))
	}
	return trial, err
}

// ClaudeHooks is what a Claude Code settings file has.
type ClaudeHooks struct {
	New     []hooks.Spec    `json:"new"`
	Known   int             `json:"known"` // how many are here already
	Skipped []hooks.Skipped `json:"skipped"`
}

// ReadClaudeCode reads a settings file, or with "" the user's own, and changes nothing.
func (h Hooks) ReadClaudeCode(file string) (ClaudeHooks, error) {
	specs, skipped, err := hooks.ReadClaudeCode(file)
	found := ClaudeHooks{New: []hooks.Spec{}, Skipped: append([]hooks.Skipped{}, skipped...)}
	set := h.home.Snapshot().Hooks
	for _, spec := range specs {
		if set.Index(spec.ID) >= 0 {
			found.Known++
		} else {
			found.New = append(found.New, spec)
		}
	}
	return found, err
}

// PickSettings asks for a file, and returns "" if none is chosen.
func (h Hooks) PickSettings() (string, error) {
	return h.shell.pickFile("Choose a Claude Code settings.json")
}

// Import adds the hooks that the person has been shown.
func (h Hooks) Import(specs []hooks.Spec) error {
	_, err := h.ops.ImportHooks(h.ctx, specs)
	return h.changed(err)
}
