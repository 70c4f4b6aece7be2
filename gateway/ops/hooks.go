package ops

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// ConfirmDestructive is the rule behind "ask before destructive tools".
const ConfirmDestructive = "pre-tool-use/confirm-destructive"

// HookScriptPath is the file that a hook's script is kept in.
func HookScriptPath(set *hooks.Set, spec hooks.Spec) (string, error) {
	name := strings.TrimPrefix(path.Clean(strings.ReplaceAll(cmp.Or(spec.Script, path.Base(spec.ID)), `\`, "/")),
		"scripts/")
	if !filepath.IsLocal(name) || name == "." {
		return "", problem.InField("script", `script must name a file in the scripts folder, like "scripts/guard.py"`)
	}
	return filepath.Join(set.Dir, "scripts", name), nil
}

func checkHook(tx *change, spec hooks.Spec, script *Script) error {
	if spec.Type != "" && spec.Type != "command" && !spec.IsRule() {
		return problem.InField("type", "type %q is unknown", spec.Type).WithCure(`use "command" or "rule"`)
	}
	if err := cmp.Or(checkID(spec.ID, maxHookID), checkLimit("timeout", spec.Timeout)); err != nil {
		return err
	}
	if err := hooks.New(spec).Problem(); err != nil || script == nil {
		return err
	}
	if strings.TrimSpace(script.Text) == "" {
		return problem.InField("script", "the script is empty, and so would let everything pass").
			WithCure("write what it is to do")
	}
	file, err := HookScriptPath(tx.Hooks, spec)
	if err != nil {
		return err
	}
	inUse := slices.ContainsFunc(tx.Hooks.Hooks, func(other *hooks.Hook) bool {
		uses := strings.Join(append([]string{other.Script, other.Command}, other.Args...), " ")
		return strings.Contains(strings.ToLower(uses), strings.ToLower(filepath.Base(file)))
	})
	return writeScript(tx, file, "script", script, inUse)
}

// AddHook appends a hook to the manifest, and writes its script if one is given. It returns the entry as written.
func (o Ops) AddHook(ctx context.Context, spec hooks.Spec, script *Script) (hooks.Spec, error) {
	spec.ID = cmp.Or(spec.ID, spec.DerivedID())
	return spec, o.apply(ctx, func(tx *change) error {
		return cmp.Or(addHook(tx, spec, script), checkMeaning(tx, hooks.Spec{}, spec))
	}, "hook_add", "id", spec.ID)
}

func addHook(tx *change, spec hooks.Spec, script *Script) error {
	tx.Use(home.ManifestFile)
	if tx.Hooks.Index(spec.ID) >= 0 {
		return taken("a hook", spec.ID)
	}
	clearSwitch(tx, spec.ID) // one left by an earlier hook of that id
	tx.Append(home.ManifestFile, rawjson.Marshal(spec), "hooks")
	return checkHook(tx, spec, script)
}

func findHook(tx *change, id string) (int, error) {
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

// UpdateHook replaces a hook's entry, provided that it still is as before. Another id renames it.
func (o Ops) UpdateHook(ctx context.Context, before, after hooks.Spec, script *Script) error {
	after.ID = cmp.Or(after.ID, before.ID)
	return o.apply(ctx, func(tx *change) error {
		current, err := readHook(tx, before.ID)
		switch {
		case err != nil:
			return err
		case !rawjson.Same(current.entry, before):
			return stale("the hook %q", before.ID)
		case after.ID != before.ID && tx.Hooks.Index(after.ID) >= 0:
			return taken("a hook", after.ID)
		}
		at := tx.Hooks.Index(before.ID)
		tx.Set(home.ManifestFile, after.ID, "hooks", at, "id") // a derived id would change with the entry
		current.replaceWith(tx, after)
		if after.Enabled != before.Enabled || after.ID != before.ID {
			clearSwitch(tx, before.ID)
			setSwitch(tx, at, after.ID, after.Enabled)
		}
		return cmp.Or(checkHook(tx, after, script), checkMeaning(tx, before, after))
	}, "hook_update", "id", after.ID)
}

// EnableHook switches a hook. A rule of a fresh home that an older home lacks is added to it first.
func (o Ops) EnableHook(ctx context.Context, id string, enabled bool) error {
	return o.apply(ctx, func(tx *change) error {
		at, err := findHook(tx, id)
		if spec, isSeed := home.SeedRule(id); err != nil && isSeed && enabled {
			spec.Enabled = true
			return addHook(tx, spec, nil)
		}
		if err != nil {
			return err
		}
		if fault := tx.Hooks.Hooks[at].Problem(); enabled && fault != nil {
			return fmt.Errorf("the hook %q is broken, and would deny calls: %w", id, fault)
		}
		setSwitch(tx, at, id, enabled)
		return nil
	}, "hook_state", "id", id, "action", action(enabled))
}

// setSwitch writes the state file first, since that is the one that counts.
func setSwitch(tx *change, at int, id string, enabled bool) {
	clearSwitch(tx, id)
	tx.Set(tx.HookStateFile(), enabled, id)
	tx.Set(home.ManifestFile, enabled, "hooks", at, "enabled")
}

func clearSwitch(tx *change, id string) {
	if rawjson.Members(tx.JSON(tx.HookStateFile())).Object("enabled").Has(id) {
		tx.Delete(tx.HookStateFile(), "enabled", id)
	}
	tx.Delete(tx.HookStateFile(), id)
}

// RemoveHook deletes a hook's entry and switch. Its script stays.
func (o Ops) RemoveHook(ctx context.Context, id string) error {
	return o.apply(ctx, func(tx *change) error {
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
	return o.apply(ctx, func(tx *change) error {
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
