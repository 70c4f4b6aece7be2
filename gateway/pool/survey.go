package pool

import (
	"context"
	"time"

	"toolfunnel/gateway/listings"
	"toolfunnel/internal/problem"
)

const (
	// surveyTimeout is how long a list waits for an upstream that has never been listed.
	surveyTimeout = 10 * time.Second
	// One that failed is tried again in the background at most this often.
	surveyRetryInterval = time.Minute
	// A cached listing is refreshed in the background once it is this old.
	listingLifetime = 24 * time.Hour
)

// surveyStep is what a survey does about an upstream that is not running.
type surveyStep int

const (
	leave        surveyStep = iota
	renew                   // list it again, in the background and in its turn
	startAndWait            // it has never been listed
	startAndGoOn            // nor has it, but its last start failed or was slow
)

// stepFor decides by what is known of an upstream, and whether this gateway has itself seen it fail.
func stepFor(known listings.Known, failedHere bool) surveyStep {
	mayTry := known.Failure == nil || time.Since(known.FailedAt).Abs() > surveyRetryInterval
	switch {
	case known.Listing != nil && mayTry && time.Since(known.ListedAt).Abs() > listingLifetime:
		return renew
	case known.Listing != nil:
		return leave
	case known.Failure == nil:
		return startAndWait
	case mayTry || !failedHere: // it may have been mended since the last launch
		return startAndGoOn
	}
	return leave
}

// Survey gets members listed, as stepFor says.
func (p *Pool) Survey(ctx context.Context, members []*Member) {
	var waiting []*process
	var stale []*Member
	for _, m := range members {
		if running := m.running(); running != nil {
			_ = running.catchUp() // it logs a failure
			continue
		}
		switch step := m.surveyStep(); step {
		case renew:
			stale = append(stale, m)
		case startAndWait, startAndGoOn:
			if starting, err := m.start(); err == nil && step == startAndWait { // Status tells of a failure
				waiting = append(waiting, starting)
			}
		}
	}
	if len(stale) > 0 && p.renewing.CompareAndSwap(false, true) {
		go p.renew(stale)
	}
	for _, starting := range waiting {
		starting.awaitListing(ctx)
	}
}

func (m *Member) surveyStep() surveyStep {
	known := m.store.Known()
	if known.Failure != nil && m.pool.home.Account(m.Config()).SignedInSince(known.FailedAt) {
		known.Failure = nil // the user has just mended it, and expects its tools
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return stepFor(known, m.state.failure != nil)
}

// awaitListing records a start that takes too long, so that the next list does not wait for it.
func (p *process) awaitListing(ctx context.Context) {
	select {
	case <-p.started:
	case <-ctx.Done():
	case <-time.After(time.Until(p.began.Add(surveyTimeout))):
		if known := p.member.store.Known(); known.Listing == nil && known.Failure == nil {
			p.member.store.Fail(
				problem.New(problem.Failed, "the upstream %q was not ready after %v", p.member.id, surveyTimeout))
		}
	}
}

// renew takes one upstream at a time, so that it is never felt.
func (p *Pool) renew(members []*Member) {
	defer p.renewing.Store(false)
	for _, m := range members {
		<-m.Relist()
	}
}

// MayWait reports whether the upstream can be left unstarted until it is called, since all is known of it.
func (m *Member) MayWait() bool {
	m.store.Refresh()
	known := m.store.Known()
	return known.Listing != nil && known.Failure == nil && !m.Config().Eager && m.Config().ClientEntry != ""
}

// Relist starts the upstream in the background only to list it. Unless a call comes
// meanwhile, it stops again. The channel is closed when that is done.
func (m *Member) Relist() <-chan struct{} {
	done := make(chan struct{})
	p, err := m.start()
	go func() {
		defer close(done)
		if err != nil || p.wait(m.ctx) != nil {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.state.process == p && !m.state.wanted {
			m.stopLocked("idle", nil)
		}
	}()
	return done
}
