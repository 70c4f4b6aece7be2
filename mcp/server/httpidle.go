package server

import (
	"slices"
	"time"
)

// Many clients never end their sessions. Of those of one client that have had no
// request or stream open for idleAfter, only the newest maxIdleHolders keep their processes.
const (
	maxIdleHolders = 4
	idleAfter      = 3 * time.Second
)

// ProcessHolder is what a Handler also is if it runs processes that it can start again.
type ProcessHolder interface {
	HoldsProcesses() bool
	StopProcesses()
}

// trim stops the processes of the idle sessions that are too many. The sessions themselves stay.
func (t *sessionTable) trim() {
	type client struct {
		owner any
		name  string
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := map[client][]*entry{}
	t.trimDue = false
	for _, e := range t.entries {
		holder, holds := e.session.handler.(ProcessHolder)
		switch {
		case !holds || !e.idle() || !holder.HoldsProcesses():
		case time.Since(e.idleSince) < idleAfter:
			t.trimDue = true
		default:
			key := client{e.owner, e.kind + e.session.clientName()}
			idle[key] = append(idle[key], e)
		}
	}
	for _, entries := range idle {
		slices.SortFunc(entries, func(a, b *entry) int { return b.idleSince.Compare(a.idleSince) })
		for _, e := range entries[min(len(entries), maxIdleHolders):] {
			e.session.handler.(ProcessHolder).StopProcesses()
		}
	}
	if t.trimDue {
		time.AfterFunc(idleAfter/3, t.trim)
	}
}

func (s *Session) clientName() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client.Name()
}
