package pool

import "time"

const (
	freeFailures = 2
	maxBackoff   = 30 * time.Second
)

// backoff spaces out the starts of an upstream that keeps failing. The zero value allows one at once.
type backoff struct {
	failures int // in a row, without a call that succeeded
	retryAt  time.Time
}

// failed lets the first two failures be followed by a start at once. Later ones wait 1, 2, 4… seconds.
func (b *backoff) failed() {
	b.failures++
	if b.failures > freeFailures {
		doublings := min(b.failures-freeFailures-1, 5)
		b.retryAt = time.Now().Add(min(time.Second<<doublings, maxBackoff))
	}
}

func (b *backoff) wait() time.Duration { return max(time.Until(b.retryAt), 0) }
