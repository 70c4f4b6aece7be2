package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/share"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/timeout"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// process is one run of an upstream, or one connection to a remote one, from its start to its end.
type process struct {
	member  *Member
	began   time.Time
	ctx     context.Context
	stop    context.CancelCauseFunc
	after   <-chan struct{} // the end of the member's process before it; may be nil
	ended   chan struct{}
	changes chan struct{} // gets a signal when the upstream says that a list has changed
	uses    chan struct{} // gets one when a call has ended
	isStale atomic.Bool   // the upstream has announced a change since it was last listed

	listing      sync.Mutex // held while listing again; guards listFailedAt
	listFailedAt time.Time

	started  chan struct{} // closed when the fields below are final
	launch   *Launch
	conn     connection
	unshared *problem.Error // why it is the client's own, though it is to be shared
	err      error          // why it did not start
}

func newProcess(m *Member) *process {
	p := &process{
		member: m, began: time.Now(), after: m.state.lastEnded, ended: make(chan struct{}),
		changes: make(chan struct{}, 1), uses: make(chan struct{}, 1), started: make(chan struct{}),
	}
	p.ctx, p.stop = context.WithCancelCause(m.ctx)
	return p
}

// isRunning reports whether the start has succeeded. The process may be nil.
func (p *process) isRunning() bool { return p != nil && chans.Poll(p.started) && p.err == nil }

// wait returns when the start has succeeded or failed.
func (p *process) wait(ctx context.Context) error {
	if err := chans.Wait(ctx, p.started); err != nil {
		return err
	}
	return p.err
}

// run is the whole life of the process.
func (p *process) run() {
	m := p.member
	defer m.pool.options.Events.StateChanged()
	defer close(p.ended)
	defer p.stop(nil)
	m.pool.options.Events.StateChanged()
	if err := p.start(); err != nil {
		p.failedToStart(err)
		return
	}
	defer p.close()
	m.audit("connect", "command", m.Config().Command, "tools", len(m.Listing().Tools))

	m.mu.Lock()
	m.state.failure = nil
	m.state.launch = p.launch
	m.state.lastUsed = time.Now()
	subscriptions := maps.Clone(m.state.subscriptions)
	close(p.started)
	m.mu.Unlock()
	m.pool.options.Events.StateChanged()

	for uri := range subscriptions { // one that fails is gone from the server
		call := upstream.Call{Method: "resources/subscribe", Params: rawjson.Of("uri", uri), Timeout: defaultRequestTimeout}
		_, _ = p.conn.Call(p.ctx, call)
	}
	go paced(p.ctx, p.changes, p.uses, func() { _ = p.catchUp() }) // it logs a failure
	_ = chans.Wait(p.ctx, p.conn.Done())

	m.mu.Lock()
	defer m.mu.Unlock()
	if p.ctx.Err() == nil {
		m.lostLocked(p)
	} else if m.state.process == p {
		m.state.process = nil
	}
}

// start connects to the upstream, and lists what it offers.
func (p *process) start() (err error) {
	m := p.member
	m.store.Refresh()
	p.launch, err = m.prepare(p.ctx)
	if err != nil {
		return setupError{err}
	}
	limit := p.launch.startLimit()
	late := problem.New(problem.Failed, "it was not ready after %v", limit).WithField("startTimeoutMs").
		WithCure("raise its startTimeoutMs if it needs longer")
	ctx, cancel := timeout.Context(p.ctx, limit, late)
	defer cancel()
	p.conn, err = p.connect(ctx)
	if err != nil {
		return err
	}
	err = p.list(ctx, limit) // many servers do their loading only now
	if err != nil {
		err = fmt.Errorf("listing its tools: %w", err)
	} else {
		err = p.ctx.Err()
	}
	if err != nil {
		p.close()
	}
	return err
}

func (p *process) failedToStart(cause error) {
	m := p.member
	err := fmt.Errorf("the upstream %q could not start: %w", m.id, cause)
	if refused := m.refusedSince(p.began); refused != "" {
		err = fmt.Errorf("%w\n%s", err, strings.TrimSuffix(refused, "."))
	}
	if _, answered := errors.AsType[*mcp.Error](err); answered {
		// The server's own error answered a handshake, and must not pass for the answer to a call.
		err = errors.New(err.Error())
	}
	failure := p.launch.conceal(err)
	wasStopped := p.ctx.Err() != nil || errors.Is(cause, share.ErrStopped) || errors.Is(cause, home.ErrUpgraded)
	if wasStopped {
		failure = problem.New(problem.Failed, "the upstream %q was stopped while it started", m.id).WithCure("call again")
	} else {
		m.store.Fail(failure)
		summary, _, _ := strings.Cut(failure.Message, "\n") // stderr may hold output, which the log must not
		m.audit("connect_failed", "error", summary)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state.process == p {
		m.state.process = nil
		if !wasStopped {
			m.state.failure = failure
		} else if p.ctx.Err() == nil {
			m.state.stoppedElsewhere = time.Now()
		}
		if !wasStopped && !isSetup(cause) {
			m.state.backoff.failed()
		}
	}
	p.err = failure
	close(p.started)
}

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
