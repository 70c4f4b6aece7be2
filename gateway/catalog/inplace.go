package catalog

import (
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/rawjson"
)

// ShowPage is a page of tools that the server in place has just sent, as its client may see it.
// A page that the policy leaves alone is returned as it is.
func (c *Catalog) ShowPage(page rawjson.Value) rawjson.Value {
	m := c.Members[0]
	if !m.Config().IsEnabled() {
		return rawjson.Array()
	}
	items := rawjson.Items(page)
	var sent pins.Offer
	for _, item := range items {
		sent.Tools = append(sent.Tools, rawjson.Members(item))
	}
	reviews, table := m.Store().Review(sent), c.Names()
	var shown []rawjson.Value
	isEdited := false
	for i, definition := range sent.Tools {
		t := c.offered(m, table, definition, reviews)
		switch {
		case t == nil || !t.Enabled:
			isEdited = true
		case c.Definition(t).Identical(definition):
			shown = append(shown, items[i])
		default:
			isEdited = true
			shown = append(shown, c.Definition(t).Value())
		}
	}
	if !isEdited {
		return page
	}
	return rawjson.Array(shown...)
}

// Edits is what the policy makes of those of the server's tools that it does not leave alone. Nil stands for hidden.
func (c *Catalog) Edits() map[string]rawjson.Object {
	edits := map[string]rawjson.Object{}
	if !c.Members[0].Config().IsEnabled() {
		edits[""] = nil
	}
	for _, t := range c.Tools {
		switch shown := c.Definition(t); {
		case !t.Enabled:
			edits[t.Names.Original] = nil
		case t.Review != nil || !shown.Identical(t.Definition):
			edits[t.Names.Original] = shown
		}
	}
	return edits
}

// UnlistedTool is a tool that the server in place has not listed. The server itself says whether it has one.
func (c *Catalog) UnlistedTool(name string) *Tool {
	m := c.Members[0]
	given := c.Names().Give(names.Tool{Upstream: m.Config().ID, Original: name})
	t := c.upstreamTool(m, given, rawjson.Of("name", name))
	t.Enabled = given.Dials(c.State).IsEnabled() && c.Profile.Has(t.Names) && !m.Config().HoldChanged
	return t
}
