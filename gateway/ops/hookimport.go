package ops

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
)

// HookImport is what a Claude Code settings file has for this home.
type HookImport struct {
	New     []hooks.Spec    `json:"new"`
	Known   []hooks.Spec    `json:"known"` // as they are in the home already
	Skipped []hooks.Skipped `json:"skipped"`
}

// PlanHookImport reads a settings file, or with "" the user's own, and changes nothing. New is for ImportHooks.
func (o Ops) PlanHookImport(file string) (HookImport, error) {
	specs, skipped, err := hooks.ReadClaudeCode(file)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		err = problem.New(problem.NotFound, "there is no file %s", missing.Path).
			WithCure("choose the settings.json that has your hooks")
	} else if ok {
		err = fmt.Errorf("%s cannot be read: %w", missing.Path, missing.Err)
	} else if err != nil {
		err = problem.New(problem.Invalid, "these are not Claude Code's settings as it would read them (%w)", err).
			WithCure("correct that file, or choose another")
	}
	plan := HookImport{New: []hooks.Spec{}, Known: []hooks.Spec{}, Skipped: append([]hooks.Skipped{}, skipped...)}
	var all []hooks.Spec
	for _, hook := range o.Home.Snapshot().Hooks.Hooks {
		all = append(all, hook.Spec)
	}
	for _, spec := range specs {
		at := slices.IndexFunc(all, func(other hooks.Spec) bool { return isSameImport(other, spec) })
		if at >= 0 {
			plan.Known = append(plan.Known, all[at])
			continue
		}
		spec.ID = FreeName(hooks.IDPrefix(spec.Event)+"/"+spec.ShortName(), func(id string) bool {
			return slices.ContainsFunc(all, func(other hooks.Spec) bool { return other.ID == id })
		})
		all = append(all, spec)
		plan.New = append(plan.New, spec)
	}
	return plan, err
}

// isSameImport reports whether a hook of the home already does what spec would, perhaps more widely. One
// command in two projects is two hooks, as is one pattern that is both denied and asked about.
func isSameImport(known, spec hooks.Spec) bool {
	if known.Client == "" {
		spec.Client = ""
	}
	if known.Project == "" {
		spec.Project = ""
	}
	if known.If == "" {
		spec.If = ""
	}
	isAlike := known.DerivedID() == spec.DerivedID() && known.Decision == spec.Decision
	return (known.ID == spec.ID || isAlike) && known.Cwd == spec.Cwd
}

// HasHook reports whether the home has a hook, switched on or not, that does what spec would.
func HasHook(snapshot *home.Snapshot, spec hooks.Spec) bool {
	return slices.ContainsFunc(snapshot.Hooks.Hooks, func(known *hooks.Hook) bool {
		return isSameImport(known.Spec, spec)
	})
}

// FreeName is name, or else the first of name-2, name-3 and so on that is not taken.
func FreeName(name string, isTaken func(string) bool) string {
	free := name
	for n := 2; isTaken(free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}
