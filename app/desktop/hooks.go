package desktop

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients"
	"toolfunnel/app/link"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/mcp"
)

// Hooks is the Hooks tab.
type Hooks struct{ *core }

// List returns the hooks in the manifest's order.
func (h Hooks) List() (specs []hooks.Spec) {
	for _, hook := range h.home.Snapshot().Hooks.Hooks {
		spec := hook.Spec
		if hook.Problem() != nil {
			if whole, err := h.ops.Hook(h.ctx, hook.ID); err == nil {
				spec = whole
			}
		}
		specs = append(specs, spec)
	}
	return specs
}

// ReadyMade returns the rules of a fresh home that this one lacks. Enable adds one.
func (h Hooks) ReadyMade() []hooks.Spec { return ops.MissingRules(h.home.Snapshot()) }

// ClientIDs lists the clients that a hook can be for.
func (h Hooks) ClientIDs() []string { return clients.IDs() }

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
	// Loaded is what ReadScript gave for the file that the person has named, if Text was made from that.
	Loaded *string `json:"loaded"`
	Base   string  `json:"base"` // as in ToolDraft
}

// Draft opens a hook for editing.
func (h Hooks) Draft(id string) (HookDraft, error) {
	spec, err := h.ops.Hook(h.ctx, id)
	opened := base[hooks.Spec]{Entry: spec}
	if path, err := ops.HookScriptPath(h.home.Snapshot().Hooks, spec); err == nil && spec.Script != "" {
		opened.Script = editable(path)
	}
	return HookDraft{Spec: spec, Text: opened.editorText(), Loaded: opened.Script, Base: opened.String()}, err
}

// ReadScript returns the text of a file in the hooks' scripts folder, or nil if there is none to edit.
func (h Hooks) ReadScript(name string) *string {
	path, _ := ops.HookScriptPath(h.home.Snapshot().Hooks, hooks.Spec{Script: name}) // Save refuses a wrong one
	if text, err := readScript(path); err == nil {
		return &text
	}
	return nil
}

// FreeScript proposes a file for a new hook.
func (h Hooks) FreeScript(stem, extension string) string {
	file := func(stem string) string { return "scripts/" + stem + "." + extension }
	return file(ops.FreeName(stem, func(stem string) bool {
		_, err := os.Lstat(filepath.Join(h.home.Snapshot().Hooks.Dir, file(stem)))
		return err == nil
	}))
}

// SavedHook is a hook as it is on disk after a save.
type SavedHook struct {
	ID      string   `json:"id"`
	Enabled bool     `json:"enabled"`
	Notes   []string `json:"notes"`
}

// Save adds or updates a hook. It refuses to overwrite what has changed since the draft was made.
func (h Hooks) Save(draft HookDraft) (SavedHook, error) {
	opened, err := parseBase[hooks.Spec](draft.Base)
	if err != nil {
		return SavedHook{}, err
	}
	spec := draft.Spec
	if spec.Script != opened.Entry.Script {
		opened.Script = draft.Loaded
	}
	spec.ID = cmp.Or(strings.TrimSpace(spec.ID), opened.Entry.ID, spec.DerivedID())
	if spec.ID != opened.Entry.ID && !strings.Contains(spec.ID, "/") {
		spec.ID = hooks.IDPrefix(spec.Event) + "/" + spec.ID
	}
	notes, err := h.write(false, func(o ops.Ops) error {
		if draft.Base != "" {
			return o.UpdateHook(h.ctx, opened.Entry, spec, opened.write(draft.Text))
		}
		_, err := o.AddHook(h.ctx, spec, opened.write(draft.Text))
		return err
	})
	if err != nil {
		return SavedHook{}, err
	}
	spec, err = h.ops.Hook(h.ctx, spec.ID)
	return SavedHook{spec.ID, spec.Enabled, append(notes, h.faultsOf(spec.ID)...)}, err
}

// faultsOf has a sentence for each fault of a hook that has just been written.
func (h Hooks) faultsOf(id string) (sentences []string) {
	all := h.local.Catalog()
	if at := all.Hooks.Index(id); at >= 0 {
		for _, finding := range h.health.Hook(all, all.Hooks.Hooks[at]).Faults() {
			sentences = append(sentences, id+": "+finding.Detail)
		}
	}
	return sentences
}

// Preview is what a hook that is being typed would do.
type Preview struct {
	Problem *problem.Error   `json:"problem"`
	Advice  []*problem.Error `json:"advice"`
	Hits    []string         `json:"hits"` // the first of the tools that it concerns
	Count   int              `json:"count"`
	Of      int              `json:"of"`
	// OnFailure is what happens if the hook breaks and names nothing itself.
	OnFailure string `json:"onFailure"`
}

// Preview checks a hook, and runs nothing.
func (h Hooks) Preview(spec hooks.Spec) Preview {
	const named = 12
	hook := hooks.New(spec)
	known := h.local.Catalog()
	all := slices.Clip(known.Tools)
	if spec.ClientTools {
		for _, name := range slices.Sorted(maps.Keys(gate.ClientArguments)) {
			all = append(all, gate.ClientTool(name))
		}
	}
	preview := Preview{Problem: problem.Of(hook.Problem()), Of: len(all), OnFailure: "block"}
	if spec.Event != hooks.PreToolUse && spec.UsesClaudeNames() {
		preview.OnFailure = "allow"
	}
	for _, advice := range hook.Advice(h.health.Known(known)) {
		if advice.Code == hooks.Mistaken {
			preview.Problem = problem.Of(advice)
		} else {
			preview.Advice = append(preview.Advice, problem.Of(advice))
		}
	}
	for _, tool := range all {
		hits, err := hook.Matches(tool.Names)
		if err != nil { // a pattern that runs out of time would do so for each tool
			preview.Problem = problem.Of(err)
			break
		}
		if hits {
			preview.Count++
			if preview.Count <= named {
				preview.Hits = append(preview.Hits, tool.Names.Name)
			}
		}
	}
	return preview
}

// SampleCall is a call to try the hooks on.
type SampleCall struct {
	Tool   string `json:"tool"`
	Args   string `json:"args"`
	Client string `json:"client"`
	Folder string `json:"folder"` // the client's project; if empty, where it works now
	Result string `json:"result"` // for the hooks after the call; empty leaves them out
}

// Judgement is what the gate would make of a call.
type Judgement struct {
	Decision string       `json:"decision"`
	Folder   string       `json:"folder"` // in which it was judged, unless that is the app's own
	Steps    []hooks.Step `json:"steps"`
	Input    string       `json:"input"`  // set if a hook rewrote it
	Result   *string      `json:"result"` // what is left of the sample
	Context  []string     `json:"context"`
}

// DryRun takes a call through the gate, as a job, and runs no tool.
func (h Hooks) DryRun(job string, call SampleCall) (Judgement, error) {
	args, err := parseArguments(call.Args)
	if err != nil {
		return Judgement{}, err
	}
	connected := link.Newest(h.hub.Clients(), strings.TrimSpace(call.Client))
	folder := cmp.Or(strings.TrimSpace(call.Folder), connected.ProjectDir)
	session, release, err := h.sessionIn(folder)
	if err != nil {
		return Judgement{}, err
	}
	defer release()
	ctx, end := h.begin(job)
	defer end()
	options := gate.DryRun{Client: cmp.Or(connected.Name, strings.TrimSpace(call.Client)), Profile: connected.Profile}
	options.Guarded = h.manager.GuardFiles(options.Client, args)
	if call.Result != "" {
		options.Result = mcp.TextResult(call.Result, false)
	}
	ran, err := session.DryRun(ctx, strings.TrimSpace(call.Tool), args, options)
	switch _, unknown := h.local.Catalog().Find(strings.TrimSpace(call.Tool)); {
	case ctx.Err() != nil:
		return Judgement{}, problem.New(problem.Failed, "you stopped it before the hooks had answered")
	case err != nil && unknown != nil && h.home.Snapshot().PolicyUnknown() == nil:
		return Judgement{}, problem.InField("tool", "no tool has that name")
	case err != nil:
		return Judgement{}, err
	}
	judged := Judgement{Decision: string(ran.Decision), Folder: folder, Steps: ran.Steps, Context: ran.Context}
	if slices.ContainsFunc(ran.Steps, func(step hooks.Step) bool { return step.Rewrote && !step.After }) {
		judged.Input = shownJSON(string(ran.Input))
	}
	if options.Result != nil && ran.Result != nil {
		judged.Result = new(shownJSON(mcp.ResultText(ran.Result)))
	}
	return judged, nil
}

// ReadClaudeCode reads a settings file, or with "" the user's own, and changes nothing.
func (h Hooks) ReadClaudeCode(file string) (ops.HookImport, error) { return h.ops.PlanHookImport(file) }

// ImportedHooks is what an import has added.
type ImportedHooks struct {
	Added int      `json:"added"`
	Notes []string `json:"notes"`
}

// Import adds the hooks that the person has been shown.
func (h Hooks) Import(specs []hooks.Spec) (ImportedHooks, error) {
	added, err := h.ops.ImportHooks(h.ctx, specs)
	imported := ImportedHooks{Added: len(added)}
	for _, spec := range added {
		imported.Notes = append(imported.Notes, h.faultsOf(spec.ID)...)
	}
	return imported, h.changed(err)
}
