package share

import (
	"context"
	"sync"

	"toolfunnel/internal/chans"
)

// Queue lets a limited number of calls run at once, in the order of their arrival. The zero value is ready.
// A call keeps its turn while its question is open, and its time limit starts with its turn. It gives the turn
// up when it is cancelled or times out, though the server may still be working on it.
type Queue struct {
	mu      sync.Mutex
	running int
	waiting []*waiter
}

// Each call brings its own limit, so that an edit governs the next one.
type waiter struct {
	limit    int
	admitted chan struct{}
}

// Enter waits until fewer than limit calls run. Unless it fails, the caller must leave. A limit of 0 is none.
func (q *Queue) Enter(ctx context.Context, limit int) (leave func(), err error) {
	if limit <= 0 {
		return func() {}, nil
	}
	w := &waiter{limit: limit, admitted: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, w)
	q.admitLocked()
	q.mu.Unlock()

	leave = func() { q.leave(w) }
	_ = chans.Wait(ctx, w.admitted) // a call that is cancelled as its turn comes must not run either
	if ctx.Err() != nil {
		leave()
		return nil, context.Cause(ctx)
	}
	return leave, nil
}

func (q *Queue) leave(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if chans.Poll(w.admitted) {
		q.running--
	} else {
		q.waiting = without(q.waiting, w)
	}
	q.admitLocked()
}

func (q *Queue) admitLocked() {
	for len(q.waiting) > 0 && q.running < q.waiting[0].limit {
		close(q.waiting[0].admitted)
		q.waiting = q.waiting[1:]
		q.running++
	}
}
