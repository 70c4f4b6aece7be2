package ops

import (
	"context"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// AddTool registers a local tool, and writes its script if one is given.
func (o Ops) AddTool(ctx context.Context, entry tools.Entry, script *Script) error {
	return o.apply(ctx, func(tx *change) error {
		tx.Use(home.RegisterFile)
		switch {
		case tx.Register.Index(entry.ID) >= 0:
			return taken("a tool", entry.ID)
		case entry.ID == tools.WrapKey || names.Reserved(entry.ID):
			return problem.InField("id", "the id %q is reserved", entry.ID).WithCure("choose another")
		}
		tx.Append(home.RegisterFile, rawjson.Marshal(entry), "tools")
		return writeTool(tx, &tools.Entry{}, &entry, script)
	}, "tool_add", "id", entry.ID)
}

// UpdateTool replaces a local tool's entry, provided that it still is as before.
// What the script's header now says differently is carried into the entry.
func (o Ops) UpdateTool(ctx context.Context, before, after tools.Entry, script *Script) error {
	after.ID = before.ID
	event := "tool_update"
	if moved := before; after.Mode != before.Mode {
		moved.Mode = after.Mode
		if rawjson.Same(moved, after) {
			event = "tool_mode"
		}
	}
	return o.apply(ctx, func(tx *change) error {
		current, err := readTool(tx, before.ID)
		if err != nil {
			return err
		}
		if !rawjson.Same(current.entry, before) {
			return stale("the tool %q", before.ID)
		}
		if event == "tool_update" {
			if err := followHeader(tx, &before, &after, script); err != nil {
				return err
			}
		}
		current.replaceWith(tx, after)
		from, to := hooks.Tool{Name: before.Name, ID: before.ID}, hooks.Tool{Name: after.Name, ID: after.ID}
		if err := followInHooks(tx, from, to); err != nil {
			return problem.Of(err).WithField("name")
		}
		return writeTool(tx, &before, &after, script)
	}, event, "id", before.ID, "mode", after.Mode)
}

func writeTool(tx *change, before, after *tools.Entry, script *Script) error {
	if err := checkEntry(before, after, script); err != nil {
		return err
	}
	owners, _ := upstreamTools(tx.home, tx.Snapshot)
	for _, name := range [][3]string{{"id", before.ID, after.ID}, {"name", before.Name, after.Name}} {
		if field, was, now := name[0], name[1], name[2]; now != was && len(owners[now]) > 0 {
			return problem.New(problem.Exists, "the name %q is taken by a tool of %s", now, owners[now][0].Upstream).
				WithField(field).WithCure("choose another")
		}
	}
	inUse := slices.ContainsFunc(tx.Register, func(other *tools.Entry) bool {
		return strings.EqualFold(other.ScriptName(), after.ScriptName()) ||
			strings.Contains(other.Invoke.Command, after.ScriptName())
	})
	return writeScript(tx, after.ScriptPath(tx.Dir), "invoke.path", script, inUse)
}

func findTool(tx *change, id string) (int, error) {
	tx.Use(home.RegisterFile)
	if at := tx.Register.Index(id); at >= 0 {
		return at, nil
	}
	return -1, unknown("local tool", id, localIDs(tx.Snapshot), "tools")
}

func localIDs(snapshot *home.Snapshot) (ids []string) {
	for _, entry := range snapshot.Register {
		ids = append(ids, entry.ID)
	}
	return ids
}

// RemoveTool deletes a local tool's entry and dials, and its name from profiles and exceptions. Its script stays.
func (o Ops) RemoveTool(ctx context.Context, id string) error {
	return o.apply(ctx, func(tx *change) error {
		at, err := findTool(tx, id)
		if err != nil {
			return err
		}
		tx.Delete(home.RegisterFile, "tools", at)
		tx.Delete(home.ToolStateFile, id)
		forget(tx, []hooks.Tool{{Name: tx.Register[at].Name, ID: id}})
		return nil
	}, "tool_remove", "id", id)
}

// MissingBuiltins are the entries of a fresh home's built-in tools that this home lacks.
func MissingBuiltins(snapshot *home.Snapshot) (missing []tools.Entry) {
	for _, entry := range home.SeedTools() {
		has := func(other *tools.Entry) bool { return other.ID == entry.ID || other.Builtin() == entry.Builtin() }
		if !slices.ContainsFunc(snapshot.Register, has) {
			missing = append(missing, *entry)
		}
	}
	return missing
}

// RestoreBuiltins adds built-in tools that were removed: those with the given ids, or with none all.
func (o Ops) RestoreBuiltins(ctx context.Context, ids ...string) (restored []string, err error) {
	err = o.update(ctx, func(tx *change) error {
		tx.Use(home.RegisterFile)
		for _, entry := range MissingBuiltins(tx.Snapshot) {
			if len(ids) == 0 || slices.Contains(ids, entry.ID) {
				tx.Append(home.RegisterFile, rawjson.Marshal(entry), "tools")
				restored = append(restored, entry.ID)
			}
		}
		for _, id := range ids {
			if !slices.Contains(restored, id) {
				return problem.New(problem.NotFound, "%q is not a built-in that has been removed", id)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, id := range restored {
		o.audit("tool_add", "id", id)
	}
	return restored, nil
}
