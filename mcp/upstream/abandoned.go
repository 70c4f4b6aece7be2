package upstream

import (
	"slices"
	"time"
)

// A server may work on at a call that was cancelled, and need not say when it has stopped. What it
// asks meanwhile could be about that call, and so must not go to another client.
const abandonedFor = 10 * time.Second

// abandoned is a call that its client has cancelled, or that has timed out.
type abandoned struct {
	id       int
	clientID int64
	at       time.Time
}

func (a abandoned) isOver() bool { return time.Since(a.at) > abandonedFor }

func (c *Conn) abandon(id int, e *exchange) {
	if e.clientID == 0 || e.caller == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandoned = append(slices.DeleteFunc(c.abandoned, abandoned.isOver), abandoned{id, e.clientID, time.Now()})
}

func (c *Conn) othersMayAskLocked(clientID int64) bool {
	c.abandoned = slices.DeleteFunc(c.abandoned, abandoned.isOver)
	return slices.ContainsFunc(c.abandoned, func(a abandoned) bool { return a.clientID != clientID })
}
