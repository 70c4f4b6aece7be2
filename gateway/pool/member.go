package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/gateway/share"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// Member is one upstream as one client has it: started on demand, and again after it has died.
type Member struct {
	pool     *Pool
	id       string
	cacheKey string
	client   mcp.Client // as the upstream is told
	config   atomic.Pointer[home.Upstream]
	store    *listings.Store
	queue    share.Queue
	ctx      context.Context // ends with the member
	cancel   context.CancelFunc

	mu    sync.Mutex // guards state
	state state
}

// state is all that changes in a member's life.
type state struct {
	process *process // nil while it is stopped
	launch  *Launch  // of the last process that got as far
	failure error    // why it is stopped
	backoff backoff

	lastEnded        <-chan struct{} // of the latest process
	stoppedElsewhere time.Time       // when it was, being shared, last stopped through another client

	calls         int  // in flight
	wanted        bool // a call has come, or is likely to
	lastUsed      time.Time
	subscriptions map[string]bool // resources to subscribe to again after a restart
	retired       bool
}

// Config is the upstream's entry, with its variables unexpanded.
func (m *Member) Config() *home.Upstream { return m.config.Load() }

// Listing is the latest known listing as of the pool's last Refresh, or nil.
func (m *Member) Listing() *listings.Listing { return m.store.Known().Listing }

// Store is what is known of the upstream, as this member launches it.
func (m *Member) Store() *listings.Store { return m.store }

// Launch says how the upstream was last started, or is nil.
func (m *Member) Launch() *Launch {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.launch
}

// Ready starts the upstream if need be, and waits until its listing is the live one.
// A server that only its clients start is as ready as it can be once one of them has listed it.
func (m *Member) Ready(ctx context.Context) error {
	if m.Config().IsInPlace() && m.Listing() != nil {
		return nil
	}
	p, err := m.use(ctx)
	if err != nil {
		return err
	}
	if err := p.catchUp(); m.Config().HoldChanged {
		return err
	}
	return nil
}

// Warm starts the upstream in the background, for a call that is likely to come.
func (m *Member) Warm() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.wanted = true
	_, _ = m.startLocked() // a failure shows when the call comes
}

// use returns a process that has started, for a call.
func (m *Member) use(ctx context.Context) (*process, error) {
	m.mu.Lock()
	m.state.wanted = true
	m.state.lastUsed = time.Now()
	p, err := m.startLocked()
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return p, p.wait(ctx)
}

func (m *Member) start() (*process, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.startLocked()
}

// startLocked returns the process that runs or is starting, which may be a new one.
func (m *Member) startLocked() (*process, error) {
	if p := m.state.process; p.isRunning() && p.conn.Err() != nil {
		m.lostLocked(p)
	}
	if m.state.process != nil {
		return m.state.process, nil
	}
	if m.Config().IsInPlace() {
		return nil, fmt.Errorf("%s cannot be started from here: it runs in place, so call it from one of its clients", m.id)
	}
	if m.state.retired {
		return nil, fmt.Errorf("the upstream %q has just been changed or switched off: call again", m.id)
	}
	if wait := m.state.backoff.wait(); wait > 0 {
		return nil, fmt.Errorf("%w\nIt keeps failing, so it is not tried again for %v",
			m.state.failure, wait.Truncate(time.Second)+time.Second)
	}
	p := newProcess(m)
	m.state.process = p
	m.state.lastEnded = p.ended
	m.pool.work.Go(p.run)
	return p, nil
}

// lostLocked notes that a running process has ended by itself.
func (m *Member) lostLocked(p *process) {
	if m.state.process != p {
		return
	}
	if errors.Is(p.conn.Err(), share.ErrStopped) {
		m.stopLocked("stopped", nil)
		m.state.stoppedElsewhere = time.Now()
		return
	}
	failure := p.launch.conceal(fmt.Errorf("the upstream %q stopped: %w", m.id, p.conn.Err()))
	if failure.Code == problem.Failed {
		failure.Code = Crashed
	}
	m.state.process = nil
	m.state.failure = failure
	m.state.backoff.failed()
	m.audit("disconnect", "reason", "died")
}

func (m *Member) audit(event string, fields ...any) {
	audit.Write(m.pool.home.Snapshot(), "mcp", append([]any{"event", event, "upstream", m.id}, fields...)...)
}

// Call sends one request, starting the upstream if need be. It is never sent twice.
func (m *Member) Call(ctx context.Context, call upstream.Call) (rawjson.Object, error) {
	m.mu.Lock()
	m.state.calls++
	m.mu.Unlock()

	began := time.Now()
	result, err := m.send(ctx, call)
	result, err = m.explainFailure(began, result, err)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.calls--
	m.state.lastUsed = time.Now()
	if err == nil {
		m.state.backoff = backoff{}
		switch call.Method {
		case "resources/subscribe":
			m.state.subscriptions[call.Params.Text("uri")] = true
		case "resources/unsubscribe":
			delete(m.state.subscriptions, call.Params.Text("uri"))
		}
	}
	if m.state.retired && m.state.calls == 0 {
		m.cancel()
	}
	return result, err
}

func (m *Member) send(ctx context.Context, call upstream.Call) (rawjson.Object, error) {
	p, err := m.use(ctx)
	if err != nil {
		return nil, err
	}
	leave, err := p.takeTurn(ctx, call.Method)
	if err != nil {
		return nil, err
	}
	defer leave()
	if cause := p.conn.Err(); cause != nil {
		return nil, p.launch.conceal(fmt.Errorf("the call did not reach the upstream %q: %w", m.id, cause))
	}
	setting := "requestTimeoutMs"
	call.Timeout = timeLimit(m.Config(), m.Config().RequestTimeoutMs, defaultRequestTimeout)
	if mcp.TakesInput(call.Method) || call.Method == "tasks/result" {
		setting = "timeoutMs"
		call.Timeout = timeLimit(m.Config(), m.Config().CallTimeoutMs(m.pool.options.ClientID), defaultCallTimeout)
	}
	result, err := p.conn.Call(ctx, call)
	chans.Signal(p.uses)
	if own, isOwn := p.conn.(*upstream.Conn); isOwn && own.AccessToken() != "" {
		m.pool.home.NoteTokens(own.AccessToken())
	}
	if answer, answered := errors.AsType[*mcp.Error](err); answered {
		// The server's own error keeps its code and data, and loses only the user's tokens.
		return nil, p.launch.known.HideInError(&mcp.Error{Code: answer.Code, Message: err.Error(), Data: answer.Data})
	}
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil || NeedsSignIn(err):
	case errors.Is(err, upstream.ErrTimeout):
		err = fmt.Errorf("the call to the upstream %q %w", m.id, err)
		err = problem.Of(err).WithCure("raise its %s if it needs longer", setting)
	case errors.Is(err, upstream.ErrRefused):
		err = fmt.Errorf("the call did not reach the upstream %q: %w", m.id, err)
	default:
		err = fmt.Errorf("the upstream %q failed during the call, which may have run and is not repeated: %w", m.id, err)
	}
	return nil, p.launch.conceal(err)
}

// running returns the process if it has started, or nil.
func (m *Member) running() *process {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.state.process; p.isRunning() {
		return p
	}
	return nil
}

// Running reports whether a call would find the upstream started.
func (m *Member) Running() bool { return m.running() != nil }

// Notify passes a notification of the client's on, if the upstream is running.
func (m *Member) Notify(method string, params rawjson.Object) {
	if p := m.running(); p != nil {
		p.conn.Notify(method, params)
	}
}

// orderSpread is how long one order to stop may take to reach every gateway.
const orderSpread = 5 * time.Second

// Stop ends the upstream's process, for all who share it, and forgets its failures. Its next
// use starts it again. It reports whether the upstream had been started, or had failed to.
func (m *Member) Stop() (wasStarted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	wasStarted = m.state.process != nil || m.state.failure != nil || m.store.Known().Failure != nil ||
		time.Since(m.state.stoppedElsewhere) < orderSpread
	m.state.stoppedElsewhere = time.Time{}
	m.stopLocked("stopped", share.ErrStopped)
	return wasStarted
}

// Release is Stop for this client alone.
func (m *Member) Release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopLocked("stopped", nil)
}

func (m *Member) stopLocked(reason string, cause error) {
	if p := m.state.process; p != nil {
		if p.isRunning() {
			m.audit("disconnect", "reason", reason)
		}
		p.stop(cause)
	}
	m.state.process = nil
	m.state.wanted = false
	m.state.failure = nil
	m.state.backoff = backoff{}
}

// An upstream that was started only to be listed stops again after this long.
const unwantedLifetime = 20 * time.Second

// stopIfIdle takes the limit of the whole home, which the upstream's own beats. Zero is none.
func (m *Member) stopIfIdle(seconds float64) {
	if own := m.Config().IdleStopSeconds; own != nil {
		seconds = *own
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.state.process.isRunning() || m.state.calls > 0 || len(m.state.subscriptions) > 0 {
		return
	}
	idle := time.Since(m.state.lastUsed)
	if seconds > 0 && idle.Seconds() > seconds || !m.state.wanted && idle > unwantedLifetime {
		m.stopLocked("idle", nil)
	}
}

// retire ends the member once its calls in flight are done.
func (m *Member) retire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.retired = true
	if m.state.process.isRunning() {
		m.audit("disconnect", "reason", "stale")
	}
	if m.state.calls == 0 {
		m.cancel()
	}
}
