package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// AddTool registers a local tool, and writes its script if one is given.
func (o Ops) AddTool(ctx context.Context, entry tools.Entry, script *Script) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		tx.Use(home.RegisterFile)
		switch {
		case tx.Register.Index(entry.ID) >= 0:
			return fmt.Errorf("a tool with the id %q already exists: choose another id, or remove that one first", entry.ID)
		case entry.ID == tools.WrapKey || names.Reserved(entry.ID):
			return fmt.Errorf("the id %q is reserved: choose another", entry.ID)
		}
		tx.Append(home.RegisterFile, rawjson.Marshal(entry), "tools")
		return o.checkTool(tx, &entry, script)
	}, "tool_add", "id", entry.ID)
}

// UpdateTool replaces a local tool's entry, provided that it still is as before.
func (o Ops) UpdateTool(ctx context.Context, before, after tools.Entry, script *Script) error {
	after.ID = before.ID
	event := "tool_update"
	if moved := before; after.Mode != before.Mode {
		moved.Mode = after.Mode
		if same(moved, after) {
			event = "tool_mode"
		}
	}
	return o.apply(ctx, func(tx *home.Tx) error {
		at, err := findTool(tx, before.ID)
		if err != nil {
			return err
		}
		if !same(tx.Register[at], before) {
			return fmt.Errorf("the tool %q: %w", before.ID, ErrStale)
		}
		replace(tx, home.RegisterFile, before, after, "tools", at)
		return o.checkTool(tx, &after, script)
	}, event, "id", before.ID, "mode", after.Mode)
}

func same(a, b any) bool { return rawjson.Equal(rawjson.Marshal(a), rawjson.Marshal(b)) }

func (o Ops) checkTool(tx *home.Tx, entry *tools.Entry, script *Script) error {
	if err := entry.Validate(); err != nil {
		return err
	}
	switch {
	case script != nil && entry.Invoke.Type != "script":
		return errors.New(`a script's text needs an invoke of type "script"`)
	case script != nil && entry.Builtin() != "":
		return fmt.Errorf("the file name %s stands for a built-in: choose another", entry.ScriptName())
	}
	inUse := slices.ContainsFunc(tx.Register, func(other *tools.Entry) bool {
		return strings.EqualFold(other.ScriptName(), entry.ScriptName()) ||
			strings.Contains(other.Invoke.Command, entry.ScriptName())
	})
	return writeScript(tx, entry.ScriptPath(o.Home.Dir), script, inUse)
}

func findTool(tx *home.Tx, id string) (int, error) {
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

// RemoveTool deletes a local tool's entry and dials. Its script stays.
func (o Ops) RemoveTool(ctx context.Context, id string) error {
	return o.apply(ctx, func(tx *home.Tx) error {
		at, err := findTool(tx, id)
		if err == nil {
			tx.Delete(home.RegisterFile, "tools", at)
			tx.Delete(home.ToolStateFile, id)
		}
		return err
	}, "tool_remove", "id", id)
}

// SetDials sets the dials that are not nil on each of the tools: local ids,
// surfaced names or meta-tools.
func (o Ops) SetDials(ctx context.Context, dials tools.Dials, ids ...string) error {
	changes := rawjson.Members(rawjson.Marshal(dials))
	err := o.Home.Update(ctx, func(tx *home.Tx) error {
		owners, unseen := o.stateKeys(tx.Snapshot)
		known := slices.Concat(localIDs(tx.Snapshot), names.MetaTools, slices.Sorted(maps.Keys(owners)))
		for _, id := range ids {
			mayExist := slices.ContainsFunc(unseen, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
			if id == tools.WrapKey || !mayExist && !slices.Contains(known, id) {
				return unknown("tool", id, known, "tools")
			}
			surfaced, former := namesOf(tx, id, owners[id])
			for _, change := range changes {
				tx.Set(home.ToolStateFile, change.Value, surfaced, change.Name)
			}
			for _, name := range former { // any one of them would keep the tool off
				if dials.Enabled != nil && name != surfaced && tx.Register.Index(name) < 0 {
					tx.Delete(home.ToolStateFile, name, "enabled")
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, id := range ids {
		fields := []any{"id", id}
		for _, change := range changes {
			fields = append(fields, change.Name, change.Value)
		}
		o.audit(o.Home.Snapshot(), "tool_state", fields...)
	}
	return nil
}

// stateKeys gives the upstream tools that each name could mean, and the name
// prefixes of the upstreams whose tools nobody has seen yet.
func (o Ops) stateKeys(snapshot *home.Snapshot) (owners map[string][]home.Exposure, unseen []string) {
	owners = map[string][]home.Exposure{}
	note := func(name string, tool home.Exposure) {
		if !slices.ContainsFunc(owners[name], sameTool(tool)) {
			owners[name] = append(owners[name], tool)
		}
	}
	for _, row := range snapshot.Servers.Expose { // first, so that a curated tool is known by its row
		note(row.Name(), row)
		note(names.Default(row.Upstream, row.Tool), row)
	}
	for _, u := range snapshot.Servers.Upstreams {
		originals, seen := pins.Names(o.Home, u.ID)
		if !seen {
			unseen = append(unseen, names.Prefix(u.ID))
		}
		for _, name := range originals {
			note(names.Default(u.ID, name), home.Exposure{Upstream: u.ID, Tool: name})
			note(names.Spare(u.ID, name), home.Exposure{Upstream: u.ID, Tool: name})
		}
	}
	return owners, unseen
}

// namesOf gives the name under which a tool's dials belong, and the others that it may have had.
func namesOf(tx *home.Tx, id string, owners []home.Exposure) (surfaced string, former []string) {
	if len(owners) != 1 || tx.Register.Index(id) >= 0 {
		return id, nil
	}
	tool := owners[0]
	plain := names.Default(tool.Upstream, tool.Tool)
	spare := names.Spare(tool.Upstream, tool.Tool)
	former = []string{plain, spare, tool.Name()}
	switch {
	case id == spare:
		return id, nil
	case tool.IsEnabled():
		return tool.Name(), former
	}
	return plain, former
}
