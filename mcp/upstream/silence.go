package upstream

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// silence ends a call whose server has said nothing for too long. A nil one never does.
type silence struct {
	limit time.Duration
	timer *time.Timer

	mu      sync.Mutex
	resting int // open questions: a person's time is not the server's
}

func newSilence(limit time.Duration, end context.CancelCauseFunc) *silence {
	if limit == 0 {
		return nil
	}
	expire := func() { end(fmt.Errorf("%w after %v without an answer", ErrTimeout, limit)) }
	return &silence{limit: limit, timer: time.AfterFunc(limit, expire)}
}

func (s *silence) restart() { s.adjust(0) }
func (s *silence) rest()    { s.adjust(+1) }
func (s *silence) resume()  { s.adjust(-1) }
func (s *silence) stop()    { s.rest() }

func (s *silence) adjust(change int) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resting += change
	if s.resting > 0 {
		s.timer.Stop()
	} else {
		s.timer.Reset(s.limit)
	}
}
