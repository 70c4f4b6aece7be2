package pool

import (
	"context"
	"fmt"
	"time"
)

const (
	// SurveyPatience is how long a list waits for an upstream that has never been listed.
	SurveyPatience = 10 * time.Second
	// One that failed is tried again in the background at most this often.
	surveyRetryInterval = time.Minute
)

// Survey gets members listed. Those with no cached listing are started and
// waited for, unless their last start failed or was slow. Day-old listings are
// refreshed in the background.
func (p *Pool) Survey(ctx context.Context, members []*Member) {
	waiting := map[*Member]*attempt{}
	var stale []*Member
	for _, m := range members {
		m.mu.Lock()
		m.loadLocked()
		known, conn := m.record, m.conn
		if known.Failure != "" && Account(p.home, m.Config()).SignedInSince(known.AttemptAt) {
			known.Failure = "" // the user has just mended it, and expects its tools
		}
		mayTry := known.Failure == "" || time.Since(known.AttemptAt).Abs() > surveyRetryInterval
		switch {
		case conn != nil:
		case known.Listing != nil:
			if mayTry && time.Since(known.ListedAt).Abs() > listingLifetime {
				stale = append(stale, m)
			}
		case known.Failure == "":
			waiting[m], _ = m.startLocked() // Status tells of a failure
		case mayTry || m.failure == nil: // it may have been mended since the last launch
			_, _ = m.startLocked()
		}
		m.mu.Unlock()
		if conn != nil {
			_ = m.catchUp(conn) // it logs a failure
		}
	}
	if len(stale) > 0 && p.refreshing.CompareAndSwap(false, true) {
		go p.refresh(stale)
	}
	for m, a := range waiting {
		if a == nil {
			continue
		}
		select {
		case <-a.done:
		case <-ctx.Done():
			return
		case <-time.After(time.Until(a.began.Add(SurveyPatience))):
			m.rememberSlow(a)
		}
	}
}

func (m *Member) rememberSlow(a *attempt) {
	m.mu.Lock()
	slow := m.attempt == a && m.record.Listing == nil
	if slow {
		m.record.Failure = fmt.Sprintf("the upstream %q was not ready after %v", m.id, SurveyPatience)
		m.record.AttemptAt = time.Now()
	}
	m.mu.Unlock()
	if slow {
		m.save()
	}
}

// refresh takes one upstream at a time, so that it is never felt.
func (p *Pool) refresh(members []*Member) {
	defer p.refreshing.Store(false)
	for _, m := range members {
		m.mu.Lock()
		a, _ := m.startLocked()
		m.mu.Unlock()
		if a == nil {
			continue
		}
		<-a.done
		m.mu.Lock()
		if !m.wanted && m.conn != nil {
			m.stopLocked("idle")
		}
		m.mu.Unlock()
	}
}

// The states of an upstream.
const (
	Stopped  = "stopped"
	Starting = "starting"
	Running  = "running"
	Failed   = "failed"
	SignIn   = "sign-in" // it waits for `toolfunnel upstreams login`
)

// Status is the live state of one member. It holds no secret.
type Status struct {
	ID     string `json:"id"`
	State  string `json:"state"`
	Error  string `json:"error,omitzero"`
	Listed bool   `json:"listed"` // its tools are known
	Tools  int    `json:"tools"`
	PID    int    `json:"pid,omitzero"`
	Stderr string `json:"stderr,omitzero"`
}

// Status reports on the member without starting it.
func (m *Member) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loadLocked()
	status := Status{ID: m.id, State: Stopped, Listed: m.record.Listing != nil}
	if status.Listed {
		status.Tools = len(m.record.Listing.Tools)
	}
	switch {
	case m.conn != nil:
		status.State = Running
		if child := m.conn.Child(); child != nil {
			status.PID = child.PID()
			status.Stderr = m.redact(child.Stderr())
		}
	case m.attempt != nil:
		status.State = Starting
		status.Error = m.record.Failure
	case NeedsSignIn(m.failure):
		status.State = SignIn
		status.Error = m.failure.Error()
	case m.failure != nil:
		status.State = Failed
		status.Error = m.failure.Error()
	case m.record.Failure != "":
		status.State = Failed
		status.Error = m.record.Failure
	}
	return status
}
