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

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pins"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

const (
	maxBackoff = 30 * time.Second
	// A burst of list_changed notifications is answered by one listing, this much later.
	relistDelay = 50 * time.Millisecond
)

// Member is one upstream as one client has it: started on demand, and again after it has died.
type Member struct {
	pool     *Pool
	id       string
	cacheKey string
	client   mcp.Client // as the upstream is told
	ctx      context.Context
	cancel   context.CancelFunc

	config         atomic.Pointer[home.Upstream]
	hidden         atomic.Pointer[home.Redactor]
	workDir        atomic.Pointer[string]
	listed         atomic.Int64 // the connection's ListChanges when it was last listed
	relistQueued   atomic.Bool
	listing        sync.Mutex // held while listing again; guards relistFailedAt
	relistFailedAt time.Time
	saving         sync.Mutex // orders writes of the cache

	mu         sync.Mutex // guards the fields below
	loaded     bool
	record     record
	reviews    map[string]pins.Change
	reviewed   *Listing // what reviews was computed from
	reviewedAt home.Stamp
	conn       *upstream.Conn
	attempt    *attempt // the start in progress
	failure    error    // why it is not running
	failures   int      // in a row, without a call that succeeded
	retryAt    time.Time
	calls      int // in flight
	wanted     bool
	lastUsed   time.Time
	retired    bool
	watched    map[string]bool // resources to subscribe to again after a restart
}

type attempt struct {
	began  time.Time
	cancel context.CancelFunc
	done   chan struct{}
	conn   *upstream.Conn // set before done is closed
	err    error
}

// Config is the upstream's entry, with its variables unexpanded.
func (m *Member) Config() *home.Upstream { return m.config.Load() }

func (m *Member) pinsStamp() home.Stamp { return home.StampOf(pins.Path(m.pool.home, m.id)) }

// Ready starts the upstream if need be, and waits until its listing is the live one.
func (m *Member) Ready(ctx context.Context) error {
	conn, err := m.connect(ctx)
	if err != nil {
		return err
	}
	if err := m.catchUp(conn); m.Config().HoldChanged {
		return err
	}
	return nil
}

// Warm starts the upstream in the background, for a call that is likely to come.
func (m *Member) Warm() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wanted = true
	_, _ = m.startLocked() // a failure shows when the call comes
}

func (m *Member) connect(ctx context.Context) (*upstream.Conn, error) {
	m.mu.Lock()
	m.wanted = true
	m.lastUsed = time.Now()
	a, err := m.startLocked()
	conn := m.conn
	m.mu.Unlock()
	if a == nil {
		return conn, err
	}
	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// startLocked returns the start to wait for, or neither that nor an error if the upstream is running.
func (m *Member) startLocked() (*attempt, error) {
	if m.conn != nil && m.conn.Err() != nil {
		m.lostLocked(m.conn)
	}
	switch wait := time.Until(m.retryAt); {
	case m.conn != nil || m.attempt != nil:
		return m.attempt, nil
	case m.retired:
		return nil, fmt.Errorf("the upstream %q has just been changed or switched off: call again", m.id)
	case wait > 0:
		return nil, fmt.Errorf("%w\nIt keeps failing, so it is not tried again for %v", m.failure,
			wait.Truncate(time.Second)+time.Second)
	}
	m.loadLocked()
	ctx, cancel := context.WithCancel(m.ctx)
	a := &attempt{began: time.Now(), cancel: cancel, done: make(chan struct{})}
	m.attempt = a
	m.pool.work.Go(func() { m.run(ctx, a) })
	return a, nil
}

// run is the life of one connection.
func (m *Member) run(ctx context.Context, a *attempt) {
	defer a.cancel()
	m.pool.events.StateChanged()
	conn, err := m.launch(ctx)
	if err == nil && ctx.Err() != nil {
		conn.Close()
		err = ctx.Err()
	}
	if err != nil {
		m.failedToStart(ctx, a, err)
		return
	}
	m.mu.Lock()
	a.conn = conn
	m.conn = conn
	m.attempt = nil
	m.failure = nil
	m.lastUsed = time.Now()
	watched := maps.Clone(m.watched)
	count := len(m.record.Listing.Tools)
	m.mu.Unlock()
	m.audit("connect", "command", m.Config().Command, "tools", count)
	close(a.done)
	m.pool.events.StateChanged()
	for uri := range watched { // one that fails is gone from the server
		_, _ = conn.Call(ctx, upstream.Call{
			Method: "resources/subscribe", Params: rawjson.Of("uri", uri), Timeout: defaultRequestTimeout,
		})
	}
	_ = m.catchUp(conn) // it logs a failure

	select {
	case <-conn.Done():
	case <-ctx.Done():
	}
	m.mu.Lock()
	if ctx.Err() == nil {
		m.lostLocked(conn)
	} else if m.conn == conn {
		m.conn = nil
	}
	m.mu.Unlock()
	conn.Close()
	m.pool.events.StateChanged()
}

func (m *Member) failedToStart(ctx context.Context, a *attempt, cause error) {
	// The text alone is kept of the server's own error, which answered a handshake and not the client's call.
	a.err = m.conceal(fmt.Errorf("the upstream %q could not start: %w", m.id, cause))
	if _, wire := errors.AsType[*mcp.Error](a.err); wire {
		a.err = errors.New(a.err.Error())
	}
	stopped := ctx.Err() != nil
	m.mu.Lock()
	m.attempt = nil
	if !stopped {
		m.failure = a.err
		m.record.Failure = a.err.Error()
		m.record.AttemptAt = time.Now()
		if !isSetup(cause) {
			m.backOffLocked()
		}
	}
	m.mu.Unlock()
	if !stopped {
		m.save()
		m.audit("connect_failed", "error", firstLine(a.err.Error())) // stderr may hold output
	}
	close(a.done)
	m.pool.events.StateChanged()
}

func (m *Member) lostLocked(conn *upstream.Conn) {
	if m.conn != conn {
		return
	}
	m.conn = nil
	m.failure = m.conceal(fmt.Errorf("the upstream %q stopped: %w", m.id, conn.Err()))
	m.backOffLocked()
	m.audit("disconnect", "reason", "died")
}

// backOffLocked lets the first two failures be followed by a start at once. Later ones wait 1, 2, 4… seconds.
func (m *Member) backOffLocked() {
	m.failures++
	if m.failures > 2 {
		m.retryAt = time.Now().Add(min(time.Second<<min(m.failures-3, 5), maxBackoff))
	}
}

func (m *Member) audit(event string, fields ...any) {
	audit.Write(m.pool.home.Snapshot(), "mcp", append([]any{"event", event, "upstream", m.id}, fields...)...)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSuffix(line, ". Its last stderr:")
}

// Call sends one request, starting the upstream if need be. It is never sent twice.
func (m *Member) Call(ctx context.Context, call upstream.Call) (rawjson.Object, error) {
	m.mu.Lock()
	m.calls++
	m.mu.Unlock()
	result, err := m.call(ctx, call)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls--
	m.lastUsed = time.Now()
	if err == nil {
		m.failures = 0
		switch call.Method {
		case "resources/subscribe":
			m.watched[call.Params.Text("uri")] = true
		case "resources/unsubscribe":
			delete(m.watched, call.Params.Text("uri"))
		}
	}
	if m.retired && m.calls == 0 {
		m.cancel()
	}
	return result, err
}

func (m *Member) call(ctx context.Context, call upstream.Call) (rawjson.Object, error) {
	conn, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	setting := "requestTimeoutMs"
	call.Timeout = milliseconds(m.Config().RequestTimeoutMs, defaultRequestTimeout)
	if mcp.TakesInput(call.Method) || call.Method == "tasks/result" {
		setting = "timeoutMs"
		call.Timeout = milliseconds(m.Config().TimeoutMs, defaultCallTimeout)
	}
	result, err := conn.Call(ctx, call)
	_, answered := errors.AsType[*mcp.Error](err)
	switch {
	case err == nil:
		return result, nil
	case answered || ctx.Err() != nil || NeedsSignIn(err):
	case errors.Is(err, upstream.ErrTimeout):
		err = fmt.Errorf("the call to the upstream %q, whose limit is its %s, %w", m.id, setting, err)
	case errors.Is(err, upstream.ErrRefused):
		err = fmt.Errorf("the call did not reach the upstream %q: %w", m.id, err)
	default:
		err = fmt.Errorf("the upstream %q failed during the call, which may have run and is not repeated: %w", m.id, err)
	}
	return nil, m.conceal(err)
}

func (m *Member) running() *upstream.Conn {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conn
}

// Running reports whether a call would find the upstream started.
func (m *Member) Running() bool { return m.running() != nil }

// Notify passes a notification of the client's on, if the upstream is running.
func (m *Member) Notify(method string, params rawjson.Object) {
	if conn := m.running(); conn != nil {
		conn.Notify(method, params)
	}
}

func (m *Member) notified(method string, params rawjson.Object) {
	if !strings.HasSuffix(method, "/list_changed") {
		m.pool.events.Notified(m.id, method, params)
	} else if m.relistQueued.CompareAndSwap(false, true) {
		time.AfterFunc(relistDelay, func() {
			m.relistQueued.Store(false)
			if conn := m.running(); conn != nil {
				_ = m.catchUp(conn) // it logs a failure
			}
		})
	}
}

// Stop ends the upstream's process and forgets its failures. Its next use starts it again.
func (m *Member) Stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopLocked("stopped")
}

func (m *Member) stopLocked(reason string) {
	if m.attempt != nil {
		m.attempt.cancel()
	}
	if conn := m.conn; conn != nil {
		m.audit("disconnect", "reason", reason)
		go conn.Close() // run waits for it too
	}
	m.conn = nil
	m.wanted = false
	m.failure = nil
	m.failures = 0
	m.retryAt = time.Time{}
}

// retire ends the member once its calls in flight are done.
func (m *Member) retire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.retired = true
	if m.conn != nil {
		m.audit("disconnect", "reason", "stale")
	}
	if m.calls == 0 {
		m.cancel()
	}
}
