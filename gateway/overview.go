package gateway

import (
	"context"
	"time"

	"toolfunnel/gateway/history"
	"toolfunnel/gateway/quirks"
)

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
