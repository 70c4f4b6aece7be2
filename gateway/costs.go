package gateway

import (
	"context"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/history"
	"toolfunnel/gateway/metatools"
	"toolfunnel/gateway/quirks"
)

// SurfaceCosts estimates, for each surface, the tokens that it adds to every turn of a client's model.
// It counts the upstreams whose tools are known, and starts none.
func (s *Session) SurfaceCosts(client quirks.Client) map[string]int {
	current := s.Catalog()
	costs := map[string]int{}
	for _, surface := range quirks.Surfaces {
		scope := *current.Scope
		scope.Surface = surface
		scope.Client = client
		c := catalog.Build(&scope, current.Members)
		costs[surface] = client.Cost(metatools.Definitions(c), metatools.Instructions(c))
	}
	return costs
}

// Overview sums up the history since a moment, against the tools that the session has now.
func (s *Session) Overview(ctx context.Context, since time.Time) (history.Overview, error) {
	costs := map[string]map[string]int{}
	offered := history.Offered{Saving: func(client, surface string) int {
		known := quirks.ByName(client)
		if costs[known.ID] == nil {
			costs[known.ID] = s.SurfaceCosts(known)
		}
		return costs[known.ID][quirks.Direct] - costs[known.ID][surface]
	}}
	for _, tool := range s.Catalog().Tools {
		if tool.Enabled && tool.Builtin == nil {
			offered.Tools = append(offered.Tools, tool.Names.Name)
		}
	}
	return history.Summarize(ctx, s.gateway.Home, since, offered)
}
