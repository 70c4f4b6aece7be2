package desktop

import (
	"slices"
	"strings"

	"toolfunnel/app/clients"
	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/metatools"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/rawjson"
)

// Cost is an estimate of the tokens that one client sends its model on every turn.
type Cost struct {
	Client  string `json:"client"` // empty for any client that sends every schema
	Tokens  int    `json:"tokens"`
	Surface string `json:"surface"`
	Direct  int    `json:"direct"` // if the same tools and servers were attached to it directly
}

// Costs has one for each connected client, since some defer tools by themselves. With none it has the general one.
func (t *Tools) Costs() (costs []Cost) {
	for _, client := range *t.known.Load() {
		if isConnected(client) {
			costs = append(costs, t.costFor(client))
		}
	}
	if costs == nil {
		return []Cost{t.costFor(clients.Status{})}
	}
	return costs
}

func (t *Tools) costFor(client clients.Status) Cost {
	all, kind := t.local.Catalog(), quirks.ByID(client.ID)
	scope := catalog.NewScope(all.Snapshot, catalog.Request{
		ClientID: client.ID, Profile: client.Profile, Surface: client.Surface, Wrap: all.State.Wrapped, Everything: true,
	})
	served := catalog.Build(scope, slices.DeleteFunc(slices.Clone(all.Members), func(m *pool.Member) bool {
		return m.Config().IsInPlace() || !slices.Contains(scope.Upstreams, m.Config())
	}))
	var definitions []rawjson.Value
	for _, tool := range served.Tools {
		if tool.Enabled && tool.Builtin == nil {
			definitions = append(definitions, served.Definition(tool).Without("_meta").Value())
		}
	}
	var instructions strings.Builder
	for _, m := range served.Members {
		if listing := m.Listing(); listing != nil {
			instructions.WriteString(listing.Server.Instructions)
		}
	}
	return Cost{
		Client: client.Name, Tokens: kind.Cost(metatools.Definitions(served), metatools.Instructions(served)),
		Surface: served.Surface, Direct: kind.Cost(definitions, instructions.String()),
	}
}
