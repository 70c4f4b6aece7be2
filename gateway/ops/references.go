package ops

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// Dials, hooks and profiles refer to tools by name. When a name changes or goes, the lists of names follow.
// A hook's matcher and condition are the user's own words, so a change that they would miss is refused.

// followAlias makes whatever applied to an upstream's tool apply under its new alias, or without one.
func followAlias(tx *change, from, to hooks.Tool) error {
	if from == to {
		return nil
	}
	moveDials(tx, from.Name, to.Name)
	editProfiles(tx, "follows", func(name string, profile *home.Profile) {
		had := profile.Has(from)
		if !to.Is(from.Name) {
			profile.Tools = replaced(profile.Tools, from.Name, to.Name)
		}
		switch has := profile.Has(to); {
		case had && !has:
			profile.Tools = append(profile.Tools, to.Name)
		case has && !had:
			tx.note("The profile %s gains the tool, since it takes in the name %s.", name, to.Name)
		}
	})
	return followInHooks(tx, from, to)
}

func followInHooks(tx *change, from, to hooks.Tool) error {
	editHooks(tx, "follows", func(spec *hooks.Spec) {
		if from.Name != "" && !to.Is(from.Name) {
			spec.Except = replaced(spec.Except, from.Name, to.OwnName())
		}
	})
	return checkRename(tx, from.Name, to.Name, func(h *hooks.Hook) bool { return h.WouldLose(from, to) })
}

// checkRename refuses a new name if some hook goes by the old one.
func checkRename(tx *change, from, to string, wouldLose func(*hooks.Hook) bool) error {
	var ids []string
	for _, hook := range tx.Hooks.Hooks {
		if wouldLose(hook) {
			ids = append(ids, hook.ID)
		}
	}
	if ids == nil {
		return nil
	}
	return problem.New(problem.Invalid, "%s is named by the hook %s, which would no longer apply", from,
		strings.Join(ids, " and the hook ")).WithCure("first make the hook name %s too, or remove it", to)
}

func moveDials(tx *change, from, to string) {
	if from == to {
		return
	}
	if dials := rawjson.Members(tx.JSON(home.ToolStateFile)).Get(from); dials != nil {
		tx.Set(home.ToolStateFile, rawjson.Compact(dials), to)
		tx.Delete(home.ToolStateFile, from)
	}
}

func replaced(list []string, from, to string) []string {
	list = slices.Clone(list)
	for i := range list {
		if list[i] == from {
			list[i] = to
		}
	}
	return list
}

// concerns reports whether a hook's matcher hits a tool, whatever its exceptions.
func concerns(spec hooks.Spec, tool hooks.Tool) bool {
	spec.Except = nil
	spec.If = ""
	matched, _ := hooks.New(spec).Matches(tool)
	return matched && !hooks.IsLifecycle(spec.Event)
}

// editHooks passes each hook, with the edits so far, through edit. Verb says what happens to one that changes.
func editHooks(tx *change, verb string, edit func(*hooks.Spec)) {
	for at, raw := range rawjson.Items(rawjson.Members(tx.JSON(home.ManifestFile)).Get("hooks")) {
		var before hooks.Spec
		if rawjson.Unmarshal(raw, &before) != nil || at >= len(tx.Hooks.Hooks) {
			continue // a broken hook denies what it might guard
		}
		after := before
		after.Except = slices.Clone(before.Except)
		edit(&after)
		if !rawjson.Same(before, after) {
			after.ID = tx.Hooks.Hooks[at].ID // a derived id would change with the entry
			replace(tx, home.ManifestFile, before, after, "hooks", at)
			tx.note("The hook %s %s.", after.ID, verb)
		}
	}
}

// editProfiles is editHooks for profiles.
func editProfiles(tx *change, verb string, edit func(name string, profile *home.Profile)) {
	for _, name := range slices.Sorted(maps.Keys(tx.Settings.Profiles)) {
		var before home.Profile
		raw := rawjson.Members(tx.JSON(home.SettingsFile)).Object("profiles").Get(name)
		if rawjson.Unmarshal(raw, &before) != nil {
			continue
		}
		after := before
		after.Tools = slices.Clone(before.Tools)
		after.Upstreams = slices.Clone(before.Upstreams)
		edit(name, &after)
		if !rawjson.Same(before, after) {
			replace(tx, home.SettingsFile, before, after, "profiles", name)
			tx.note("The profile %s %s.", name, verb)
		}
	}
}

// forget takes away what removed tools were granted, so that others of their names do not inherit it.
// What guards them stays.
func forget(tx *change, removed []hooks.Tool) {
	var gone []string
	for _, tool := range removed {
		gone = append(gone, tool.Name, cmp.Or(tool.Default, tool.ID), tool.ClaudeName())
	}
	isGone := func(name string) bool { return slices.Contains(gone, name) }
	editProfiles(tx, "loses it", func(_ string, profile *home.Profile) {
		profile.Tools = slices.DeleteFunc(profile.Tools, isGone)
	})
	editHooks(tx, "loses its exception for it", func(spec *hooks.Spec) {
		spec.Except = slices.DeleteFunc(spec.Except, isGone)
	})
	stranger := hooks.Tool{Name: "\x01", ID: "\x01"}
	for _, hook := range tx.Hooks.Hooks {
		guards := func(tool hooks.Tool) bool { return concerns(hook.Spec, tool) }
		if slices.ContainsFunc(removed, guards) && !guards(stranger) {
			tx.note("The hook %s guards it by name, and stays.", hook.ID)
		}
	}
}
