package catalog

import (
	"log/slog"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// smallBytes is the size of the upstreams' definitions, about 4,500 tokens, up to
// which sending them on every turn costs less than the turn that a search takes.
const smallBytes = 18_000

// topLevel is the tools of tools/list, other than the meta-tools.
type topLevel struct {
	tools    []*Tool
	names    []string
	named    map[string]*Tool
	forPages map[string][]*Tool // by their own names
}

func (c *Catalog) buildTopLevel() *topLevel {
	top := &topLevel{named: map[string]*Tool{}, forPages: c.toolsForPages()}
	groups := []func(*Tool) bool{
		func(t *Tool) bool { return t.Entry != nil && t.Hot },
		func(t *Tool) bool { return t.Curated },
		func(t *Tool) bool { return t.Member != nil && t.Hot },
	}
	switch {
	case !c.IsLean():
		// A profile that names no tool of ours has left the built-ins out already.
		groups = []func(*Tool) bool{func(t *Tool) bool { return t.Builtin == nil || t.Hot || c.Profile.Limits() }}
	case c.listsUpstreams():
		groups = append(groups, func(t *Tool) bool { return t.Member != nil })
	}
	if c.DrawsApps {
		groups = append(groups, func(t *Tool) bool { return t.Page() != "" || t.IsAppOnly() })
	}
	for _, belongs := range groups {
		for _, t := range c.Tools {
			if !t.Enabled || !belongs(t) || c.hides(t) && !c.DrawsApps {
				continue
			}
			name := c.listedName(t)
			if top.named[name] == nil && (c.Wrapped != "" || !names.Reserved(name)) {
				top.tools = append(top.tools, t)
				top.names = append(top.names, name)
				top.named[name] = t
			}
		}
	}
	return top
}

func (c *Catalog) listedName(t *Tool) string {
	if c.Wrapped != "" {
		return t.Names.Original
	}
	return names.Fit(t.ID, c.Client.MaxName)
}

// listsUpstreams reports whether every upstream's tools belong in tools/list, as far as they are known.
func (c *Catalog) listsUpstreams() bool {
	if !c.IsLean() || c.Surface != quirks.Auto {
		return !c.IsLean()
	}
	size := 0
	for _, t := range c.Tools {
		if t.Member != nil && t.Enabled && !t.IsAppOnly() {
			size += t.Definition.Only("name", "description", "inputSchema").Size()
		}
	}
	return size <= smallBytes
}

// TopLevel returns the tool that a client can call directly by the given name, or nil.
func (c *Catalog) TopLevel(name string) *Tool {
	top := c.topLevel()
	if t := top.named[name]; t != nil || c.Wrapped != "" {
		return t
	}
	t := c.byID[name]
	if named := c.byDisplay[name]; t == nil && len(named) == 1 {
		t = named[0]
	}
	if t != nil && top.named[c.listedName(t)] == t {
		return t
	}
	return nil
}

// ListedUpstreams are those that have a tool in tools/list.
func (c *Catalog) ListedUpstreams() []*pool.Member {
	listed := map[*pool.Member]bool{}
	for _, t := range c.topLevel().tools {
		listed[t.Member] = true
	}
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *pool.Member) bool { return !listed[m] })
}

// Definitions are the top-level tools as tools/list gives them.
func (c *Catalog) Definitions() (definitions []rawjson.Value) {
	for _, t := range c.topLevel().tools {
		if err := t.ListingProblem(); err != nil && c.Wrapped == "" {
			slog.Warn("a tool cannot be listed", "tool", t.ID, "cause", err)
			continue
		}
		definitions = append(definitions, c.Definition(t).Value())
	}
	return append(definitions, c.pageDefinitions()...)
}

// Definition is any tool as tools/list would give it to this client.
func (c *Catalog) Definition(t *Tool) rawjson.Object {
	definition := c.listed(t, c.listedName(t))
	if c.Client.StructuredOnly && c.Hooks.MayAddNotes(t.Names) { // a note is one more field of structuredContent
		definition = definition.Without("outputSchema")
	}
	if c.Wrapped != "" {
		return definition
	}
	if t.Hot || t.Curated {
		definition = mcp.WithMeta(definition, definition.Object("_meta").With(quirks.AlwaysLoad, rawjson.True))
	}
	if instructions := c.Server(t.Member).Instructions; c.Client.RepeatsInstructions && instructions != "" {
		definition = definition.With("description", rawjson.Quote(definition.Text("description")+"\n\n"+instructions))
	}
	return definition
}

// Server is what one of the catalogue's upstreams says of itself. It is empty if that is not known.
func (c *Catalog) Server(m *pool.Member) mcp.Server {
	if at := slices.Index(c.Members, m); at >= 0 && at < len(c.listings) && c.listings[at] != nil {
		return c.listings[at].Server
	}
	return mcp.Server{}
}

// NeededAtTopLevel returns the upstreams that tools/list cannot do without.
func (c *Catalog) NeededAtTopLevel() []*pool.Member {
	if c.listsUpstreams() || c.DrawsApps {
		return c.Members
	}
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *pool.Member) bool {
		id := m.Config().ID
		if slices.ContainsFunc(c.Servers.Expose, func(row home.Exposure) bool {
			return row.Upstream == id && row.IsEnabled()
		}) {
			return false
		}
		for name, dials := range c.State.Dials {
			if dials.IsHot(false) && strings.HasPrefix(name, names.Prefix(id)) {
				return false
			}
		}
		return true
	})
}
