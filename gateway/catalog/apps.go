package catalog

import (
	"cmp"
	"slices"

	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// The keys of a tool's _meta that MCP Apps uses. The second is the earlier form of ui.resourceUri.
const (
	uiKey      = "ui"
	oldPageKey = "ui/resourceUri"
)

// Page is the address, at its upstream, of the page that shows the tool's result. It may be "".
func (t *Tool) Page() string {
	meta := t.Definition.Object("_meta")
	return cmp.Or(meta.Object(uiKey).Text("resourceUri"), meta.Text(oldPageKey))
}

// isVisibleTo takes "model" or "app".
func (t *Tool) isVisibleTo(caller string) bool {
	visibility := t.Definition.Object("_meta").Object(uiKey).Get("visibility")
	return visibility.Kind() != '[' ||
		slices.ContainsFunc(rawjson.Items(visibility), func(item rawjson.Value) bool { return rawjson.Text(item) == caller })
}

// IsAppOnly reports whether the tool is meant for a page, and not for a model.
func (t *Tool) IsAppOnly() bool { return !t.isVisibleTo("model") }

// hides reports whether the tool is kept from the meta-tools.
func (c *Catalog) hides(t *Tool) bool { return t.IsAppOnly() && !c.ForPerson && c.Wrapped == "" }

// PageTools are the tools that a page may mean by a name: those of that own name, in the upstreams that have pages.
func (c *Catalog) PageTools(name string) []*Tool {
	if !c.DrawsApps || c.TopLevel(name) != nil {
		return nil
	}
	return c.topLevel().forPages[name]
}

// IsPageOf reports whether one of the client's tools of an upstream has a page at that address of its own.
func (c *Catalog) IsPageOf(upstream, uri string) bool {
	return uri != "" && slices.ContainsFunc(c.Tools, func(t *Tool) bool {
		return t.Enabled && t.Names.Upstream == upstream && t.Page() == uri
	})
}

func (c *Catalog) toolsForPages() map[string][]*Tool {
	if !c.DrawsApps || c.Wrapped != "" {
		return nil
	}
	hasPages := map[*pool.Member]bool{}
	for _, t := range c.Tools {
		hasPages[t.Member] = hasPages[t.Member] || t.Page() != "" || t.IsAppOnly()
	}
	byName := map[string][]*Tool{}
	for _, t := range c.Tools {
		if t.Enabled && hasPages[t.Member] && t.isVisibleTo("app") && !names.Reserved(t.Names.Original) {
			byName[t.Names.Original] = append(byName[t.Names.Original], t)
		}
	}
	return byName
}

// pageDefinitions list those tools under their own names, for pages alone, since a host
// may let a page call only what is listed. It shows its model none of them.
func (c *Catalog) pageDefinitions() (definitions []rawjson.Value) {
	for _, t := range c.Tools {
		if meant := c.PageTools(t.Names.Original); len(meant) > 0 && meant[0] == t && t.ListingProblem() == nil {
			definition := c.listed(t, t.Names.Original)
			meta := definition.Object("_meta").Without(oldPageKey).With(uiKey, rawjson.Value(`{"visibility":["app"]}`))
			definitions = append(definitions, mcp.WithMeta(definition, meta).Value())
		}
	}
	return definitions
}

// withClientsPage gives a tool's page the address by which the client reaches it.
func (c *Catalog) withClientsPage(t *Tool, definition rawjson.Object) rawjson.Object {
	if t.Page() == "" {
		return definition
	}
	uri := rawjson.Quote(c.Extras().ClientURI(t.Member, t.Page()))
	meta := definition.Object("_meta")
	if meta.Has(oldPageKey) {
		meta = meta.With(oldPageKey, uri)
	}
	return mcp.WithMeta(definition, meta.With(uiKey, meta.Object(uiKey).With("resourceUri", uri).Value()))
}
