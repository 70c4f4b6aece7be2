package ops

import (
	"context"
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// ToolsLike replaces each glob among ids with the names of the tools that it fits.
func (o Ops) ToolsLike(ids ...string) (expanded []string, err error) {
	snapshot := o.Home.Snapshot()
	all := listedTools(o.Home, snapshot)
	for _, id := range ids {
		if !strings.Contains(id, "*") {
			expanded = append(expanded, id)
			continue
		}
		before := len(expanded)
		for _, tool := range all {
			switch {
			case !tool.Is(id):
			case tool.Upstream == "":
				expanded = append(expanded, tool.ID)
			default:
				expanded = append(expanded, tool.Name)
			}
		}
		if len(expanded) == before {
			return nil, problem.New(problem.NotFound, "no tool fits %q", id).WithCure("see `toolfunnel tools list`")
		}
	}
	return expanded, nil
}

// listedTools are the local tools, and those that upstreams are known to have.
func listedTools(h *home.Home, snapshot *home.Snapshot) (listed []hooks.Tool) {
	for _, entry := range snapshot.Register {
		listed = append(listed, hooks.Tool{Name: entry.Name, ID: entry.ID})
	}
	for _, id := range snapshot.Servers.IDs() {
		for _, row := range rowsOf(h, snapshot, id) {
			listed = append(listed, row.Identity())
		}
	}
	return listed
}

// rowsOf is every tool that an upstream is known to have, by its curated row if it has one.
func rowsOf(h *home.Home, snapshot *home.Snapshot, id string) []home.Exposure {
	rows := slices.DeleteFunc(slices.Clone(snapshot.Servers.Expose), func(row home.Exposure) bool {
		return row.Upstream != id
	})
	listed, _ := pins.Names(h, id)
	for _, name := range listed {
		if row := (home.Exposure{Upstream: id, Tool: name}); !slices.ContainsFunc(rows, sameTool(row)) {
			rows = append(rows, row)
		}
	}
	return rows
}

// SetDials sets the dials that are not nil on each of the tools: local ids, surfaced names or
// meta-tools. A curated row lists its tool too, so taking away hot takes away the row and its alias.
func (o Ops) SetDials(ctx context.Context, dials tools.Dials, ids ...string) error {
	changes := rawjson.Members(rawjson.Marshal(dials))
	err := o.update(ctx, func(tx *change) error {
		owners, unseen := upstreamTools(o.Home, tx.Snapshot)
		known := slices.Concat(localIDs(tx.Snapshot), names.MetaTools, slices.Sorted(maps.Keys(owners)))
		var unlisted []home.Exposure
		for _, id := range ids {
			mayExist := slices.ContainsFunc(unseen, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
			if id == tools.WrapKey || !mayExist && !slices.Contains(known, id) {
				return unknown("tool", id, known, "tools")
			}
			surfaced, former := namesOf(tx, id, owners[id])
			for _, dial := range changes {
				tx.Set(home.ToolStateFile, dial.Value, surfaced, dial.Name)
			}
			for _, name := range former { // any one of them would keep the tool off
				if dials.Enabled != nil && name != surfaced && tx.Register.Index(name) < 0 {
					tx.Delete(home.ToolStateFile, name, "enabled")
				}
			}
			if dials.Hot != nil && !*dials.Hot && former != nil {
				unlisted = append(unlisted, owners[id][0])
			}
		}
		for at, row := range slices.Backward(tx.Servers.Expose) {
			if row.IsEnabled() && slices.ContainsFunc(unlisted, sameTool(row)) {
				if err := removeRow(tx, at); err != nil {
					return err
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
		for _, dial := range changes {
			fields = append(fields, dial.Name, dial.Value)
		}
		o.audit("tool_state", fields...)
	}
	return nil
}

// upstreamTools gives the upstream tools that each name could mean, and the name
// prefixes of the upstreams whose tools nobody has seen yet.
func upstreamTools(h *home.Home, snapshot *home.Snapshot) (owners map[string][]home.Exposure, unseen []string) {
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
		listed, seen := pins.Names(h, u.ID)
		if !seen {
			unseen = append(unseen, names.Prefix(u.ID))
		}
		for _, name := range listed {
			note(names.Default(u.ID, name), home.Exposure{Upstream: u.ID, Tool: name})
			note(names.Spare(u.ID, name), home.Exposure{Upstream: u.ID, Tool: name})
		}
	}
	return owners, unseen
}

// namesOf gives the name under which a tool's dials belong, and the others that it may have had.
func namesOf(tx *change, id string, owners []home.Exposure) (surfaced string, former []string) {
	if len(owners) != 1 || tx.Register.Index(id) >= 0 {
		return id, nil
	}
	tool := owners[0]
	spare := names.Spare(tool.Upstream, tool.Tool)
	if id == spare {
		return id, nil
	}
	return tool.Identity().Name, []string{names.Default(tool.Upstream, tool.Tool), spare, tool.Name()}
}

func sameTool(row home.Exposure) func(home.Exposure) bool {
	return func(other home.Exposure) bool { return other.Upstream == row.Upstream && other.Tool == row.Tool }
}

// checkExposure refuses a name that is or was another tool's, since dials and rules go by name.
func checkExposure(tx *change, rows []home.Exposure, row home.Exposure) error {
	name := row.Name()
	isOther := func(other home.Exposure) bool { return !sameTool(row)(other) }
	clashes := func(other home.Exposure) bool { return isOther(other) && other.IsEnabled() && other.Name() == name }
	isLocal := func(entry *tools.Entry) bool { return entry.ID == name || entry.Name == name }
	owners, _ := upstreamTools(tx.home, tx.Snapshot)
	isAlias := name != names.Default(row.Upstream, row.Tool)
	switch {
	case row.Tool == "":
		return problem.InField("tool", "a curated row needs a tool")
	case row.As != "" && names.Portable(row.As) != row.As:
		return problem.InField("as", "the alias %q must be at most 64 letters, digits, _ and -", row.As)
	case slices.ContainsFunc(tx.Register, isLocal), names.Reserved(name), name == tools.WrapKey,
		slices.ContainsFunc(rows, clashes), isAlias && slices.ContainsFunc(owners[name], isOther),
		isAlias && len(owners[name]) == 0 && !tx.State.Dials[name].IsEnabled():
		return problem.New(problem.Exists, "the name %q is taken", name).WithField("as").WithCure("choose another alias")
	}
	return nil
}

// Curate lists an upstream's tool at the top level, or changes its row. Its dials and profiles follow its name.
func (o Ops) Curate(ctx context.Context, row home.Exposure) error {
	return o.apply(ctx, func(tx *change) error {
		if _, err := findUpstream(tx, row.Upstream); err != nil {
			return err
		}
		if listed, seen := pins.Names(o.Home, row.Upstream); seen && !slices.Contains(listed, row.Tool) {
			return unknown("tool of "+row.Upstream+" called", row.Tool, listed, "tools")
		}
		if err := checkExposure(tx, tx.Servers.Expose, row); err != nil {
			return err
		}
		if tx.State.Wrapped != "" {
			tx.note("Clients see that only once you unwrap. Until then they get the tools of %s, under their own names.",
				tx.State.Wrapped)
		}
		old := home.Exposure{Upstream: row.Upstream, Tool: row.Tool}
		if at := slices.IndexFunc(tx.Servers.Expose, sameTool(row)); at >= 0 {
			old = tx.Servers.Expose[at]
			if row.Category == "" {
				row.Category = old.Category
			}
			replace(tx, home.ServersFile, old, row, "expose", at)
			if old.IsEnabled() && old.As == "" && row.As != "" { // so that it stays listed when the alias goes again
				tx.Set(home.ToolStateFile, true, old.Name(), "hot")
			}
		} else {
			tx.Append(home.ServersFile, rawjson.Marshal(row), "expose")
		}
		return followAlias(tx, old.Identity(), row.Identity())
	}, "mcp_expose", "id", row.Upstream, "tool", row.Tool, "as", row.Name())
}

// Uncurate removes a tool's curated row, and with it its alias. A tool whose own dial is hot stays listed.
func (o Ops) Uncurate(ctx context.Context, upstream, tool string) error {
	return o.apply(ctx, func(tx *change) error {
		tx.Use(home.ServersFile)
		at := slices.IndexFunc(tx.Servers.Expose, sameTool(home.Exposure{Upstream: upstream, Tool: tool}))
		if at < 0 {
			return problem.New(problem.NotFound, "the tool %q of %q is not curated", tool, upstream)
		}
		return removeRow(tx, at)
	}, "mcp_expose", "id", upstream, "tool", tool, "action", "remove")
}

func removeRow(tx *change, at int) error {
	row := tx.Servers.Expose[at]
	from := row.Identity()
	to := home.Exposure{Upstream: row.Upstream, Tool: row.Tool}.Identity()
	if from.Name != to.Name {
		tx.note("The alias %s goes, and the tool is %s again.", from.Name, to.Name)
	}
	tx.Delete(home.ServersFile, "expose", at)
	return followAlias(tx, from, to)
}
