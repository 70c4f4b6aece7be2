package history

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
)

const (
	// Calls wait at most this long, or until there are this many bytes of them, to be written together.
	// Each write opens the file and syncs it, and a gateway that is killed loses those that wait.
	flushDelay = 400 * time.Millisecond
	flushBytes = 4 << 20
	// While the file cannot be written, it is tried this often, and the oldest calls past this size are dropped.
	retryDelay     = 5 * time.Second
	maxQueuedBytes = 32 << 20
	// What a call takes in memory beside its arguments.
	callBytes = 512
)

// Writer records the calls of one gateway without delaying them. Set Home before the first.
type Writer struct {
	Home *home.Home
	// Changed, if set, is called when Problem would give another answer.
	Changed func()

	flushing sync.Mutex // held while the database is written

	mu      sync.Mutex // guards the fields below
	queue   []*Call
	bytes   int
	timer   *time.Timer // for the next Flush
	failure error
	dropped int
}

// Add takes a call whose secrets are still in it, and which is not used again.
func (w *Writer) Add(call *Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasSmall := w.bytes < flushBytes
	w.queue = append(w.queue, call)
	w.bytes += sizeOf(call)
	for w.bytes > maxQueuedBytes && len(w.queue) > 1 && w.failure != nil {
		w.bytes -= sizeOf(w.queue[0])
		w.queue[0] = nil
		w.queue = w.queue[1:]
		w.dropped++
	}
	switch {
	case w.timer == nil:
		w.timer = time.AfterFunc(flushDelay, w.Flush)
	case w.failure != nil: // the next try has its time
	case len(w.queue) == 1:
		w.timer.Reset(flushDelay)
	case wasSmall && w.bytes >= flushBytes:
		w.timer.Reset(0)
	}
}

func sizeOf(call *Call) int { return callBytes + len(call.Arguments) }

// Flush writes the calls that wait. If that fails, they wait for the next try.
// A damaged file is never replaced, since the user may want to recover it.
func (w *Writer) Flush() {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	calls := w.take()
	if len(calls) == 0 {
		return
	}
	snapshot := w.Home.Snapshot()
	concealAll(calls, w.Home.KnownSecrets(snapshot))
	err := use(context.Background(), w.Home, true, func(db *database) {
		cleared := clearedUpTo(w.Home)
		calls = slices.DeleteFunc(calls, func(call *Call) bool { return call.ID <= cleared })
		db.insert(calls, snapshot.Settings.History)
	})
	if w.noteResult(calls, err) && w.Changed != nil {
		w.Changed()
	}
}

func (w *Writer) take() []*Call {
	w.mu.Lock()
	defer w.mu.Unlock()
	calls := w.queue
	w.queue = nil
	w.bytes = 0
	return calls
}

// noteResult notes how writing calls went, and reports whether that is news.
func (w *Writer) noteResult(calls []*Call, err error) (isNews bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	isNews = (err == nil) != (w.failure == nil)
	w.failure = err
	if err == nil {
		if isNews { // for the calls that came during this try
			w.timer.Reset(flushDelay)
		}
		w.dropped = 0
		return isNews
	}
	if isNews {
		slog.Warn("the history cannot be written; calls go on", "cause", err)
	}
	w.queue = append(calls, w.queue...)
	for _, call := range calls {
		w.bytes += sizeOf(call)
	}
	w.timer.Reset(retryDelay)
	return isNews
}

// Problem says why calls are not being recorded, or is nil.
func (w *Writer) Problem() *problem.Error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil && w.dropped > 0 {
		return problem.Of(errors.Join(w.failure, errors.New("meanwhile the oldest calls that wait are being dropped")))
	}
	return problem.Of(w.failure)
}
