package ops

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/tools"
)

// RenameUpstream gives an upstream another id, and so its tools other names. Its curated rows, dials, pins,
// sign-in and wrap follow, as do exceptions and profiles. Clients' entries are the caller's to change.
func (o Ops) RenameUpstream(ctx context.Context, from, to string) error {
	err := o.apply(ctx, func(tx *change) error {
		at, err := findUpstream(tx, from)
		switch {
		case err != nil:
			return err
		case strings.TrimSpace(to) == "":
			return problem.InField("id", "id is missing")
		case tx.Servers.Index(to) >= 0:
			return taken("an upstream", to)
		}
		if err := cmp.Or(checkID(to, maxID), checkNewNames(tx, from, to), copyPins(tx, from, to)); err != nil {
			return err
		}
		tx.Set(home.ServersFile, to, "upstreams", at, "id")
		for i, row := range tx.Servers.Expose {
			if row.Upstream == from {
				tx.Set(home.ServersFile, to, "expose", i, "upstream")
			}
		}
		if tx.State.Wrapped == from {
			tx.Set(home.ToolStateFile, to, tools.WrapKey)
		}
		return followUpstream(tx, from, to)
	}, "mcp_rename", "id", from, "to", to)
	if err != nil || o.DryRun {
		return err
	}
	_ = os.Remove(pins.Path(o.Home, from)) // they have been copied
	if err := os.Rename(o.Home.DataDir(from), o.Home.DataDir(to)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		o.note("Its own files could not follow, and stay in %s: %v", o.Home.DataDir(from), err)
	}
	if err := o.accountOf(from).Rename(to); err != nil {
		o.note("Its sign-in could not follow (%v): run `toolfunnel upstreams login %s`.", err, to)
	}
	return nil
}

func checkNewNames(tx *change, from, to string) error {
	owners, _ := upstreamTools(tx.home, tx.Snapshot)
	for _, row := range rowsOf(tx.home, tx.Snapshot, from) {
		name := names.Default(to, row.Tool)
		isOther := func(other home.Exposure) bool { return !sameTool(row)(other) }
		if tx.Register.Index(name) >= 0 || slices.ContainsFunc(owners[name], isOther) {
			return problem.New(problem.Exists, "its tool %s would take the name %s from another", row.Tool, name).
				WithField("id").WithCure("choose another id")
		}
	}
	return nil
}

// copyPins keeps a rename from being a way to have changed tools trusted as new.
func copyPins(tx *change, from, to string) error {
	data, err := os.ReadFile(pins.Path(tx.home, from))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	tx.WriteFile(pins.Path(tx.home, to), data)
	return err
}

func followUpstream(tx *change, from, to string) error {
	rename := prefixRenamer(tx, from, to)
	for _, name := range slices.Sorted(maps.Keys(tx.State.Dials)) {
		moveDials(tx, name, rename(name))
	}
	rows := rowsOf(tx.home, tx.Snapshot, from)
	renamed := func(row home.Exposure) hooks.Tool {
		row.Upstream = to
		return row.Identity()
	}
	for _, row := range rows {
		moveDials(tx, rename(names.Spare(from, row.Tool)), renamed(row).Name) // its new name clashes with none
	}
	editHooks(tx, "follows", func(spec *hooks.Spec) { spec.Except = mapped(spec.Except, rename) })
	editProfiles(tx, "follows", func(_ string, profile *home.Profile) {
		old := *profile
		profile.Upstreams = replaced(profile.Upstreams, from, to)
		profile.Tools = mapped(profile.Tools, rename)
		for _, row := range rows {
			if old.Has(row.Identity()) && !profile.Has(renamed(row)) {
				profile.Tools = append(profile.Tools, renamed(row).Name)
			}
		}
	})
	return checkRename(tx, from, to, func(h *hooks.Hook) bool {
		// It may name a tool that the upstream has not listed, or not yet.
		candidates := append(slices.Clip(rows), home.Exposure{Upstream: from, Tool: "resources/read"})
		for _, word := range regexp.MustCompile(`[\w-]+`).FindAllString(h.Matcher+" "+h.When+" "+h.If, -1) {
			if rename(word) != word {
				_, tool, _ := strings.Cut(strings.TrimPrefix(word, "mcp__"), from+"_")
				candidates = append(candidates, home.Exposure{Upstream: from, Tool: strings.TrimPrefix(tool, "_")})
			}
		}
		return slices.ContainsFunc(candidates, func(row home.Exposure) bool {
			return h.WouldLose(row.Identity(), renamed(row))
		})
	})
}

func mapped(list []string, rename func(string) string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = rename(list[i])
	}
	return list
}

// prefixRenamer gives the new form of a name or pattern that starts with an upstream's id. Others stay.
func prefixRenamer(tx *change, from, to string) func(string) string {
	prefix := names.Prefix(from)
	claudePrefix := func(id string) string {
		return strings.TrimSuffix(hooks.Tool{Upstream: id}.ClaudeName(), "__")
	}
	return func(name string) string {
		isOthers := func(u *home.Upstream) bool {
			return len(u.ID) > len(from) && strings.HasPrefix(name, names.Prefix(u.ID))
		}
		isAlias := func(row home.Exposure) bool { return row.As == name }
		switch {
		case tx.Register.Index(name) >= 0:
		case slices.ContainsFunc(tx.Servers.Upstreams, isOthers) || slices.ContainsFunc(tx.Servers.Expose, isAlias):
		case strings.HasPrefix(name+"__", claudePrefix(from)+"__"):
			return claudePrefix(to) + strings.TrimPrefix(name, claudePrefix(from))
		case strings.HasPrefix(name, prefix):
			return names.Default(to, strings.TrimPrefix(name, prefix))
		}
		return name
	}
}
