// Package timeout has time limits that survive a suspension of our process. An
// ordinary timer fires the moment that we wake, before the answer that came
// meanwhile has been read, and so reports a finished call as timed out.
package timeout

import (
	"context"
	"sync"
	"time"
)

const (
	// A timer that fires this much too late was held up, and so were the readers.
	lateness = 50 * time.Millisecond
	// maxGrace bounds the time that is then added. It is added again only after a longer hold-up.
	maxGrace = 5 * time.Second
)

// Timer calls a function when its limit has passed.
type Timer struct {
	limit  time.Duration
	expire func()

	mu       sync.Mutex // guards the fields below
	timer    *time.Timer
	due      time.Time // zero while stopped
	extended bool
}

// AfterFunc is time.AfterFunc for a limit on someone else's work.
func AfterFunc(limit time.Duration, expire func()) *Timer {
	t := &Timer{limit: limit, expire: expire, due: time.Now().Add(limit)}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(limit, t.fire)
	return t
}

// Context is context.WithTimeoutCause on a Timer.
func Context(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := AfterFunc(limit, func() { cancel(cause) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// Restart gives the whole limit afresh, also after Stop.
func (t *Timer) Restart() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.extended = false
	t.setLocked(t.limit)
}

// Stop keeps the function from being called.
func (t *Timer) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = time.Time{}
	t.timer.Stop()
}

func (t *Timer) setLocked(wait time.Duration) {
	t.due = time.Now().Add(wait)
	t.timer.Reset(wait)
}

func (t *Timer) fire() {
	if t.expired() {
		t.expire()
	}
}

func (t *Timer) expired() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	late := time.Since(t.due)
	switch {
	case t.due.IsZero() || late < 0: // stopped or restarted as it fired
		return false
	case late > maxGrace || late > lateness && !t.extended:
		t.extended = true
		t.setLocked(min(t.limit, maxGrace))
		return false
	}
	return true
}
