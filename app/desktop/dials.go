package desktop

import (
	"cmp"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/tools"
)

// ToolKey names a tool in a way that no alias changes.
type ToolKey struct {
	Upstream string `json:"upstream"` // empty for a local tool
	Name     string `json:"name"`
}

func keyOf(t *catalog.Tool) ToolKey { return ToolKey{t.Names.Upstream, cmp.Or(t.Names.Original, t.ID)} }

// Keys are for finding tools again with Rows, after a change.
func (t *Tools) Keys(ids []string) []ToolKey {
	all := t.local.Catalog()
	var keys []ToolKey
	for _, id := range ids {
		if tool, err := all.Find(id); err == nil {
			keys = append(keys, keyOf(tool))
		}
	}
	return keys
}

// Rows are some tools as they are now, less those that have gone.
func (t *Tools) Rows(keys []ToolKey) []ToolRow {
	all := t.local.Catalog()
	var rows []ToolRow
	byKey := map[ToolKey]*catalog.Tool{}
	for _, tool := range all.Tools {
		byKey[keyOf(tool)] = tool
	}
	for _, key := range keys {
		if tool := byKey[key]; tool != nil {
			rows = append(rows, toolRow(all, tool))
		}
	}
	return rows
}

// SetDials sets the dials that are given on each of the tools.
func (t *Tools) SetDials(dials tools.Dials, ids []string, dryRun bool) ([]string, error) {
	return t.write(dryRun, func(o ops.Ops) error { return o.SetDials(t.ctx, dials, ids...) })
}

// SetAlias lists an upstream's tool under a name of the person's own, or with "" takes that name away.
func (t *Tools) SetAlias(upstream, tool, alias string) ([]string, error) {
	return t.write(false, func(o ops.Ops) error {
		if alias == "" {
			return o.Uncurate(t.ctx, upstream, tool)
		}
		return o.Curate(t.ctx, home.Exposure{Upstream: upstream, Tool: tool, As: alias})
	})
}

// SetReference makes a local tool one that only hands the model its instructions, or one that runs.
func (t *Tools) SetReference(id string, reference bool) error {
	before, err := t.ops.Tool(t.ctx, id)
	if err != nil {
		return err
	}
	after := before
	after.Mode = tools.Gateway
	if reference {
		after.Mode = tools.Reference
	}
	return t.changed(t.ops.UpdateTool(t.ctx, before, after, nil))
}

// Remove deletes a local tool's entry. Its script stays.
func (t *Tools) Remove(id string, dryRun bool) ([]string, error) {
	return t.write(dryRun, func(o ops.Ops) error { return o.RemoveTool(t.ctx, id) })
}

// RestoreBuiltins brings back those that were removed, and returns their ids.
func (t *Tools) RestoreBuiltins() ([]string, error) {
	restored, err := t.ops.RestoreBuiltins(t.ctx)
	return restored, t.changed(err)
}
