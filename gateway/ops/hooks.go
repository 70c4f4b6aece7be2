package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
)

// ConfirmDestructive is the rule behind "ask before destructive tools".
const ConfirmDestructive = "pre-tool-use/confirm-destructive"

// HookScriptPath is the file that a hook's script is kept in.
func HookScriptPath(set *hooks.Set, spec hooks.Spec) (string, error) {
	name := strings.TrimPrefix(path.Clean(strings.ReplaceAll(cmp.Or(spec.Script, path.Base(spec.ID)), `\`, "/")),
		"scripts/")
	if !filepath.IsLocal(name) || name == "." {
		return "", errors.New(`script must name a file in the scripts folder, like "scripts/guard.py"`)
	}
	return filepath.Join(set.Dir, "scripts", name), nil
}

func checkHook(tx *home.Tx, spec hooks.Spec, script *Script) error {
	if spec.Type != "" && spec.Type != "command" && !spec.IsRule() {
		return fmt.Errorf(`type %q is unknown: use "command" or "rule"`, spec.Type)
	}
	if err := hooks.New(spec).Problem(); err != nil || script == nil {
		return err
	}
	file, err := HookScriptPath(tx.Hooks, spec)
	if err != nil {
		return err
	}
	inUse := slices.ContainsFunc(tx.Hooks.Hooks, func(other *hooks.Hook) bool {
		uses := strings.Join(append([]string{other.Script, other.Command}, other.Args...), " ")
		return strings.Contains(strings.ToLower(uses), strings.ToLower(filepath.Base(file)))
	})
	return writeScript(tx, file, script, inUse)
}

// AddHook appends a hook to the manifest, and writes its script if one is given. It returns the entry as written.
func (o Ops) AddHook(ctx context.Context, spec hooks.Spec, script *Script) (hooks.Spec, error) {
	spec.ID = cmp.Or(spec.ID, spec.DerivedID())
	return spec, o.apply(ctx, func(tx *home.Tx) error { return addHook(tx, spec, script) }, "hook_add", "id", spec.ID)
}

func addHook(tx *home.Tx, spec hooks.Spec, script *Script) error {
	tx.Use(home.ManifestFile)
	if tx.Hooks.Index(spec.ID) >= 0 {
		return fmt.Errorf("a hook with the id %q already exists: choose another id, or remove that one first", spec.ID)
	}
	clearSwitch(tx, spec.ID) // one left by an earlier hook of that id
	tx.Append(home.ManifestFile, rawjson.Marshal(spec), "hooks")
	return checkHook(tx, spec, script)
}

// ImportHooks adds those of specs that the manifest lacks, and returns them.
func (o Ops) ImportHooks(ctx context.Context, specs []hooks.Spec) (added []hooks.Spec, err error) {
	err = o.Home.Update(ctx, func(tx *home.Tx) error {
		for _, spec := range specs {
			if tx.Hooks.Index(spec.ID) >= 0 || slices.ContainsFunc(added, func(other hooks.Spec) bool {
				return other.ID == spec.ID
			}) {
				continue
			}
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
		o.audit(o.Home.Snapshot(), "hook_add", "id", spec.ID)
	}
	return added, nil
}

func findHook(tx *home.Tx, id string) (int, error) {
	tx.Use(home.ManifestFile, tx.HookStateFile())
	if at := tx.Hooks.Index(id); at >= 0 {
		return at, nil
	}
	var ids []string
	for _, h := range tx.Hooks.Hooks {
		ids = append(ids, h.ID)
	}
	return -1, unknown("hook", id, ids, "hooks")
}

// UpdateHook replaces a hook's entry, provided that it still is as before.
func (o Ops) UpdateHook(ctx context.Context, before, after hooks.Spec, script *Script) error {
	after.ID = before.ID
	return o.apply(ctx, func(tx *home.Tx) error {
		at, err := findHook(tx, before.ID)
		if err != nil {
			return err
		}
		if !same(tx.Hooks.Hooks[at].Spec, before) {
			return fmt.Errorf("the hook %q: %w", before.ID, ErrStale)
		}
		tx.Set(home.ManifestFile, before.ID, "hooks", at, "id") // a derived id would change with the entry
		replace(tx, home.ManifestFile, before, after, "hooks", at)
		if after.Enabled != before.Enabled {
			setSwitch(tx, at, after.ID, after.Enabled)
		}
		return checkHook(tx, after, script)
	}, "hook_update", "id", before.ID)
}

// EnableHook switches a hook. A rule of a fresh home that an older home lacks is added to it first.
func (o Ops) EnableHook(ctx context.Context, id string, enabled bool) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		at, err := findHook(tx, id)
		if spec, isSeed := home.SeedRule(id); err != nil && isSeed && enabled {
			spec.Enabled = true
			return addHook(tx, spec, nil)
		}
		if err != nil {
			return err
		}
		if problem := tx.Hooks.Hooks[at].Problem(); enabled && problem != nil {
			return fmt.Errorf("the hook %q is broken, and would deny calls: %w", id, problem)
		}
		setSwitch(tx, at, id, enabled)
		return nil
	}, "hook_state", "id", id, "action", action(enabled))
}

// setSwitch writes the state file first, since that is the one that counts.
func setSwitch(tx *home.Tx, at int, id string, enabled bool) {
	clearSwitch(tx, id)
	tx.Set(tx.HookStateFile(), enabled, id)
	tx.Set(home.ManifestFile, enabled, "hooks", at, "enabled")
}

func clearSwitch(tx *home.Tx, id string) {
	if rawjson.Members(tx.JSON(tx.HookStateFile())).Object("enabled").Has(id) {
		tx.Delete(tx.HookStateFile(), "enabled", id)
	}
	tx.Delete(tx.HookStateFile(), id)
}

// RemoveHook deletes a hook's entry and switch. Its script stays.
func (o Ops) RemoveHook(ctx context.Context, id string) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		at, err := findHook(tx, id)
		if err == nil {
			tx.Delete(home.ManifestFile, "hooks", at)
			clearSwitch(tx, id)
		}
		return err
	}, "hook_state", "id", id, "action", "remove")
}

// Except makes each of the named rules skip a tool from now on.
func (o Ops) Except(ctx context.Context, tool string, rules ...string) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		for _, id := range rules {
			at, err := findHook(tx, id)
			if err != nil {
				return err
			}
			if !slices.Contains(tx.Hooks.Hooks[at].Except, tool) {
				tx.Append(home.ManifestFile, tool, "hooks", at, "except")
			}
		}
		return nil
	}, "hook_except", "id", strings.Join(rules, ","), "tool", tool)
}
