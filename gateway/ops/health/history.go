package health

import (
	"context"

	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
)

// checkHistory tries the file, and asks the gateways, since only a write finds a full disk.
func (c *Checker) checkHistory(r *Report, s *home.Snapshot) {
	if !s.Settings.History.Enabled {
		return
	}
	err := history.Check(context.Background(), c.Home)
	for _, client := range c.Clients() {
		if err == nil && client.History != nil {
			err = client.History
		}
	}
	r.Add(Problem, "history", "history", err)
}
