package catalog

import (
	"slices"
	"strings"

	"toolfunnel/gateway/search"
	"toolfunnel/internal/rawjson"
)

// Shortlist is a search.Shortlist of tools.
type Shortlist struct {
	Ranked, Likely []*Tool
	Twin           string
}

// Shortlists answers the steps of one task from the tools that are allowed. inUse are ids of upstreams.
func (c *Catalog) Shortlists(queries []string, allowed func(*Tool) bool, inUse []string) (lists []Shortlist) {
	if len(queries) == 0 {
		return nil
	}
	for i, list := range c.index().Shortlists(queries, func(at int) bool { return allowed(c.Tools[at]) }, inUse) {
		exact, _ := c.Find(strings.TrimSpace(queries[i]))
		if exact != nil && !allowed(exact) {
			exact = nil
		}
		lists = append(lists, Shortlist{c.toolsAt(exact, list.Ranked), c.toolsAt(exact, list.Likely), list.Twin})
	}
	return lists
}

// Search ranks all tools, disabled ones too, against a query. An empty one keeps their order.
func (c *Catalog) Search(query string) []*Tool {
	query = strings.TrimSpace(query)
	if query == "" || query == "*" {
		return slices.Clone(c.Tools)
	}
	exact, _ := c.Find(query)
	return c.toolsAt(exact, c.index().Search(query))
}

// toolsAt returns first, unless it is nil, and then the other tools at the given places.
func (c *Catalog) toolsAt(first *Tool, places []int) (tools []*Tool) {
	if first != nil {
		tools = append(tools, first)
	}
	for _, at := range places {
		if c.Tools[at] != first {
			tools = append(tools, c.Tools[at])
		}
	}
	return tools
}

// Unmatched returns the words of a query that no tool mentions.
func (c *Catalog) Unmatched(query string) []string { return c.index().Unmatched(query) }

func (c *Catalog) buildIndex() *search.Index {
	documents := make([]search.Document, len(c.Tools))
	for i, t := range c.Tools {
		documents[i] = search.Document{
			Name: t.Names.Original, Source: t.Names.Upstream, Description: t.Description(), Schema: t.InputSchema(),
			Builtin: t.Builtin != nil,
		}
		switch {
		case t.Entry != nil:
			documents[i].Name = t.ID
			documents[i].Source = t.Category
			if !strings.EqualFold(t.ID, t.Names.Name) {
				documents[i].Description = t.Names.Name + ": " + t.Entry.Summary
			}
		case t.Name != t.Names.Default:
			documents[i].Description = t.Name + ": " + documents[i].Description
		}
	}
	sources := make([]search.Source, len(c.listings))
	for i, listing := range c.listings {
		u := c.Members[i].Config()
		sources[i] = search.Source{ID: u.ID, Description: u.Description}
		if listing != nil {
			info := rawjson.Members(listing.Server.Info)
			sources[i].Description += " " + info.Text("title") + " " + info.Text("description")
			sources[i].Instructions = listing.Server.Instructions
		}
	}
	return search.NewIndex(documents, sources...)
}
