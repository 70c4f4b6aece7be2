package upstream

import (
	"context"
	"fmt"
	"sync"
	"time"

	"toolfunnel/internal/timeout"
)

// silence ends a call whose server has said nothing for too long. A nil one never does.
type silence struct {
	timer *timeout.Timer

	mu     sync.Mutex
	pauses int // open questions: a person's time is not the server's
}

func newSilence(limit time.Duration, end context.CancelCauseFunc) *silence {
	if limit == 0 {
		return nil
	}
	expire := func() { end(fmt.Errorf("%w after %v without an answer", ErrTimeout, limit)) }
	return &silence{timer: timeout.AfterFunc(limit, expire)}
}

func (s *silence) restart() { s.adjust(0) }
func (s *silence) pause()   { s.adjust(+1) }
func (s *silence) resume()  { s.adjust(-1) }
func (s *silence) stop()    { s.pause() }

func (s *silence) adjust(change int) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pauses += change
	if s.pauses > 0 {
		s.timer.Stop()
	} else {
		s.timer.Restart()
	}
}
