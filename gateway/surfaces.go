package gateway

import (
	"toolfunnel/gateway/catalog"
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
