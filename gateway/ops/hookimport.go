package ops

import (
	"context"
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
	all := specsOf(o.Home.Snapshot())
	for _, spec := range specs {
		if at := slices.IndexFunc(all, func(other hooks.Spec) bool { return isSameImport(other, spec) }); at >= 0 {
			plan.Known = append(plan.Known, all[at])
			continue
		}
		spec.ID = freeHookID(hooks.IDPrefix(spec.Event)+"/"+spec.ShortName(), all)
		all = append(all, spec)
		plan.New = append(plan.New, spec)
	}
	return plan, err
}

// ImportHooks adds those of specs that the manifest lacks, and returns them.
func (o Ops) ImportHooks(ctx context.Context, specs []hooks.Spec) (added []hooks.Spec, err error) {
	err = o.update(ctx, func(tx *change) error {
		all := specsOf(tx.Snapshot)
		for _, spec := range specs {
			// One under another name counts only while it guards.
			isKnown := func(known hooks.Spec) bool {
				return isSameImport(known, spec) && (known.Enabled || known.ID == spec.ID)
			}
			if slices.ContainsFunc(all, isKnown) {
				continue
			}
			spec.ID = freeHookID(spec.ID, all)
			all = append(all, spec)
			if err := addHook(tx, spec, nil); err != nil {
				return err
			}
			added = append(added, spec)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, spec := range added {
		o.audit("hook_add", "id", spec.ID)
	}
	return added, nil
}

func specsOf(snapshot *home.Snapshot) (specs []hooks.Spec) {
	for _, hook := range snapshot.Hooks.Hooks {
		specs = append(specs, hook.Spec)
	}
	return specs
}

func freeHookID(wanted string, others []hooks.Spec) string {
	return FreeName(wanted, func(id string) bool {
		return slices.ContainsFunc(others, func(other hooks.Spec) bool { return other.ID == id })
	})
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
	return slices.ContainsFunc(specsOf(snapshot), func(known hooks.Spec) bool { return isSameImport(known, spec) })
}
