package ops

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
)

// Dials, hooks and profiles refer to tools by name. This file keeps them true when a name changes or goes.

// followRename makes whatever applied to an upstream's tool apply under its new names.
func followRename(tx *change, from, to hooks.Tool) {
	if from == to {
		return
	}
	moveDials(tx, from.Name, to.Name)
	followInHooks(tx, from, to)
	editProfiles(tx, "follows", func(name string, profile *home.Profile) {
		whole := !profile.Limits() || slices.Contains(profile.Upstreams, to.Upstream)
		had := inProfile(profile.Tools, from.Name)
		profile.Tools = replaced(profile.Tools, from.Name, to.Name)
		switch has := inProfile(profile.Tools, to.Name); {
		case had && !has:
			profile.Tools = append(profile.Tools, to.Name)
		case has && !had && !whole:
			tx.note("The profile %s gains the tool, since it takes in the name %s.", name, to.Name)
		}
	})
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

func inProfile(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched || pattern == name
	})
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

func followInHooks(tx *change, from, to hooks.Tool) {
	editHooks(tx, "follows", func(spec *hooks.Spec) {
		concerned := concerns(*spec, from)
		spec.When = renameInCondition(spec.When, from.Name, to.Name)
		if from.Name != to.Default && from.Name != to.ID { // else the old name still leads to the tool
			spec.Except = replaced(spec.Except, from.Name, to.Name)
			spec.Matcher = renameInMatcher(spec.Matcher, from.Name, to.Name)
		}
		if concerned && !concerns(*spec, to) {
			spec.Matcher += "|" + regexp.QuoteMeta(nameFor(*spec, to))
		}
	})
}

func nameFor(spec hooks.Spec, tool hooks.Tool) string {
	if spec.UsesClaudeNames() {
		return tool.ClaudeName()
	}
	return tool.Name
}

// concerns reports whether a hook's matcher hits a tool, whatever its exceptions.
func concerns(spec hooks.Spec, tool hooks.Tool) bool {
	spec.Except = nil
	spec.If = ""
	matched, _ := hooks.New(spec).Matches(tool)
	return matched && !hooks.IsLifecycle(spec.Event)
}

// renameInMatcher replaces a name that stands alone between | or commas.
func renameInMatcher(matcher, from, to string) string {
	alone := regexp.MustCompile(`((?:^|[|,])\s*)` + regexp.QuoteMeta(from) + `(\s*(?:$|[|,]))`)
	if strings.ContainsAny(matcher, `(\[`) { // a | may then be within a group
		return matcher
	}
	return alone.ReplaceAllString(matcher, "${1}"+literal(regexp.QuoteMeta(to))+"${2}")
}

func literal(replacement string) string { return strings.ReplaceAll(replacement, "$", "$$") }

// renameInCondition replaces a quoted name where a rule compares it with the tool's, or looks back for it.
func renameInCondition(when, from, to string) string {
	return replaceOperand(when, `\btool_name`, from, to, `\bcall(?:ed|s)\(\s*`)
}

// replaceOperand replaces the string from where it is compared with variable, or follows one of the prefixes.
func replaceOperand(when, variable, from, to string, prefixes ...string) string {
	const quote = "[\"'`]"
	name := regexp.QuoteMeta(from)
	prefixes = append(prefixes, variable+`\s*[=!]=\s*`, variable+`\s+(?:not\s+)?in\s*\[[^\]]*?`)
	for _, pattern := range []string{
		`((?:` + strings.Join(prefixes, "|") + `)` + quote + `)` + name + `(` + quote + `)`,
		`(` + quote + `)` + name + `(` + quote + `\s*[=!]=\s*` + variable + `\b)`,
	} {
		when = regexp.MustCompile(pattern).ReplaceAllString(when, "${1}"+literal(to)+"${2}")
	}
	return when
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
		if !same(before, after) {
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
		if !same(before, after) {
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
