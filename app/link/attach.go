package link

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/socket"
	"toolfunnel/mcp"
)

const (
	// dialInterval is how often a gateway looks for an app that has started since.
	dialInterval = time.Second
	// reportInterval gathers a burst of calls into one write.
	reportInterval = 100 * time.Millisecond
	// maxWaitingCalls bounds what is kept for an app that is not reading. Later calls go unreported.
	maxWaitingCalls = 2000
	// exitTimeout is how long a gateway's exit waits for its last report.
	exitTimeout = 200 * time.Millisecond
)

// attachment is a gateway's end of the link. A call only ever appends to it; one goroutine does the rest.
type attachment struct {
	gateway *gateway.Gateway
	wake    chan struct{}
	closing chan struct{}

	mu             sync.Mutex // guards the fields below
	noApp          bool
	calls          []gate.Record
	clientsChanged bool
}

// Attach makes g report to its home's app and ask there, whenever one runs, and record the hooks
// that fail. It must come before g's first session. Detach sends what is still unreported.
func Attach(g *gateway.Gateway) (detach func()) { return newAttachment(g).start() }

func newAttachment(g *gateway.Gateway) *attachment {
	return &attachment{gateway: g, wake: make(chan struct{}, 1), closing: make(chan struct{})}
}

func (a *attachment) start() (detach func()) {
	g := a.gateway
	g.Approver = approver{g.Home.Dir}
	stopObserving := g.Observe(gateway.Observer{Called: a.called, Changed: a.changed})
	stopRecording := g.Observe(gateway.Observer{Called: (&health.Recorder{Home: g.Home}).Called})
	done := make(chan struct{})
	go func() {
		defer close(done)
		a.keepConnected()
	}()
	return func() {
		stopObserving()
		stopRecording()
		close(a.closing)
		chans.PollFor(done, exitTimeout)
	}
}

func (a *attachment) called(event gate.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.noApp && len(a.calls) < maxWaitingCalls {
		a.calls = append(a.calls, event)
		if len(a.calls) == 1 {
			chans.Signal(a.wake)
		}
	}
}

func (a *attachment) changed() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clientsChanged = true
	chans.Signal(a.wake)
}

func (a *attachment) keepConnected() {
	for {
		conn, err := dial(a.gateway.Home.Dir, socket.App)
		a.mu.Lock()
		a.noApp = err != nil
		if a.noApp {
			a.calls = nil
		}
		a.mu.Unlock()
		if err == nil {
			a.reportTo(conn)
		}
		if chans.PollFor(a.closing, dialInterval) {
			return
		}
	}
}

// reportTo returns when the app has gone, or the gateway is closing.
func (a *attachment) reportTo(conn net.Conn) {
	defer conn.Close()
	if send(conn, greeting{Reports: true}) != nil {
		return
	}
	gone := hungUp(conn)
	for a.changed(); ; {
		select {
		case <-gone:
			return
		case <-a.closing:
			last := a.takeReport()
			last.Last = true
			if send(conn, last) == nil {
				<-gone
			}
			return
		case <-a.wake:
		}
		if send(conn, a.takeReport()) != nil {
			return
		}
		chans.PollFor(a.closing, reportInterval)
	}
}

func (a *attachment) takeReport() (r report) {
	a.mu.Lock()
	clientsChanged := a.clientsChanged
	r.Calls = a.calls
	a.calls = nil
	a.clientsChanged = false
	a.mu.Unlock()
	if clientsChanged {
		r.Clients = a.gateway.Clients()
	}
	return r
}

// approver asks in the app of a home.
type approver struct{ home string }

var errAppClosed = errors.New("the ToolFunnel app, or `toolfunnel approvals`, was closed before anyone answered")

func (a approver) Approve(ctx context.Context, approval gate.Approval, launch bool) (gate.Answer, error) {
	ctx, stop := mcp.WhilePresent(ctx) // a prompt must not outlast its client
	defer stop()
	conn, err := dial(a.home, socket.App)
	if err != nil {
		conn, err = dial(a.home, terminal)
	}
	if err != nil && launch {
		conn, err = start(ctx, a.home)
		if err != nil {
			slog.Info("cannot ask in the app", "cause", err)
		}
	}
	if err != nil {
		return gate.Deny, gate.ErrNoApp
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var v verdict
	if send(conn, greeting{Approval: &approval}) != nil || receive(bufio.NewReader(conn), &v) != nil {
		return gate.Deny, cmp.Or(context.Cause(ctx), errAppClosed)
	}
	return v.Answer, nil
}
