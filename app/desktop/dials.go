package desktop

import (
	"cmp"
	"net/url"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/tools"
)

// keyOf names a tool in a way that no alias changes.
func keyOf(t *catalog.Tool) string {
	return url.QueryEscape(t.Names.Upstream) + "/" + url.QueryEscape(cmp.Or(t.Names.Original, t.ID))
}

// Rows are the tools with the given keys as they are now, less those that have gone.
func (t *Tools) Rows(keys []string) (rows []ToolRow) {
	all, byKey := t.local.Catalog(), map[string]*catalog.Tool{}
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
