package desktop

import (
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
	// FixesFolder is set if the copies run in different projects, so that sharing them takes one folder for all.
	FixesFolder bool `json:"fixesFolder"`
}

// offerOf also returns the processes that sharing would do without: all but the first for each launch.
func offerOf(entry *home.Upstream, instances []health.Instance) (offer ShareOffer, spare []int) {
	fixed := ops.InOneFolder(*entry)
	offer.PerProject = fixed.VariesByProject()
	counted, kept := map[int]bool{0: true}, map[string]string{}
	for _, i := range instances {
		if counted[i.PID] {
			continue
		}
		counted[i.PID] = true
		launch := ""
		if offer.PerProject {
			launch = i.Client.ProjectDir
		}
		first, isSpare := kept[launch]
		if !isSpare {
			kept[launch] = i.Client.ProjectDir
		} else if isElsewhere := first != i.Client.ProjectDir && entry.VariesByProject(); isElsewhere || !entry.Share {
			offer.FixesFolder = offer.FixesFolder || isElsewhere
			spare = append(spare, i.PID)
		}
		offer.Copies++
	}
	offer.Spare = len(spare)
	return offer, spare
}

// ShareOffer looks at the copies of an upstream that are running.
func (u *Upstreams) ShareOffer(id string) (offer ShareOffer) {
	servers := u.home.Snapshot().Servers
	at := servers.Index(id)
	if at < 0 {
		return offer
	}
	offer, spare := offerOf(servers.Upstreams[at], health.Instances(id, u.hub.Clients()))
	for _, pid := range spare {
		for _, process := range u.toolkit.processTree(pid) {
			offer.Saved += process.Memory
		}
	}
	return offer
}

// SetShare decides whether clients share one process of an upstream, and returns what follows from that.
func (u *Upstreams) SetShare(id string, share, inOneFolder bool) ([]string, error) {
	return u.edit(id, func(entry *home.Upstream) {
		if inOneFolder {
			*entry = ops.InOneFolder(*entry)
		}
		entry.Share = share
	})
}
