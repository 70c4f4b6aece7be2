package desktop

import (
	"slices"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
)

// ShareOffer is what sharing an upstream would do now.
type ShareOffer struct {
	Copies     int    `json:"copies"`
	Spare      int    `json:"spare"` // the copies that would go; with none there is no offer
	Saved      uint64 `json:"saved"` // their resident memory, in bytes
	PerProject bool   `json:"perProject"`
}

// spareCopies are the processes that sharing would do without: all but the first for each launch.
func spareCopies(entry *home.Upstream, instances []health.Instance) (copies int, spare []int) {
	kept := map[string]bool{}
	for _, i := range instances {
		if i.PID == 0 || entry.Share {
			continue
		}
		launch := ""
		if entry.VariesByProject() {
			launch = i.Client.ProjectDir
		}
		if kept[launch] {
			spare = append(spare, i.PID)
		}
		kept[launch] = true
		copies++
	}
	return copies, spare
}

// ShareOffer looks at the copies of an upstream that are running.
func (u *Upstreams) ShareOffer(id string) (offer ShareOffer) {
	servers := u.home.Snapshot().Servers
	at := servers.Index(id)
	if at < 0 {
		return offer
	}
	entry := servers.Upstreams[at]
	copies, spare := spareCopies(entry, health.Instances(id, u.hub.Clients()))
	offer = ShareOffer{Copies: copies, Spare: len(spare), PerProject: entry.VariesByProject()}
	for _, pid := range spare {
		for _, process := range u.toolkit.processTree(pid) {
			offer.Saved += process.Memory
		}
	}
	return offer
}

// SetShare decides whether clients share one process of an upstream, and returns what follows from that.
func (u *Upstreams) SetShare(id string, share bool) ([]string, error) {
	return u.write(false, func(o ops.Ops) error {
		before, err := o.Upstream(u.ctx, id)
		if err != nil {
			return err
		}
		after := before
		after.Share = share
		return o.UpdateUpstream(u.ctx, before, after)
	})
}

// sharedWith finds the row of the process that a client shares, or returns -1.
func sharedWith(rows []Instance, i health.Instance) int {
	return slices.IndexFunc(rows, func(row Instance) bool {
		return i.Host != 0 && len(row.Processes) > 0 && row.Processes[0].PID == i.PID
	})
}
