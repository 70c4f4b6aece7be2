// Package server serves MCP clients of either era. It owns ids, cancellation,
// handshakes and questions to the client, and leaves the rest to a Handler.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// MaxInFlight is how many requests one session may have unanswered.
const MaxInFlight = 4096

const (
	maxWaitingWorkers = 64
	// A worker that has answered may wait for its processor while new ones start, so a busy moment
	// leaves more of them than there were calls. All but one go after this long without work.
	spareWorkerLifetime = time.Second
)

// Handler is the application behind one session. Its methods run concurrently.
type Handler interface {
	// Describe answers a handshake or a discovery.
	Describe(ctx context.Context, req *Request) (mcp.Server, error)
	// Info is the serverInfo that modern results carry.
	Info() rawjson.Value
	// Handle answers any other request.
	Handle(ctx context.Context, req *Request) (rawjson.Object, error)
	// Notified receives the client's notifications, other than cancellations. It must not block.
	Notified(method string, params rawjson.Object)
	// ServesLegacy reports whether handshake-era requests are welcome.
	ServesLegacy() bool
	// Close is called once, when the session has ended.
	Close()
}

// Options describe a session.
type Options struct {
	// NewHandler is called once, by NewSession.
	NewHandler func(*Session) Handler
	// Shared is set when requests may come from clients that cannot be told
	// apart, as modern ones over HTTP do. Ids then mean nothing across requests.
	Shared bool
}

// Session is the state of one client, whatever carries its messages.
type Session struct {
	handler     Handler
	relay       Relay // the handler, if it is one
	shared      bool
	ctx         context.Context
	cancel      context.CancelCauseFunc
	left        func() // ends the waits for a person
	statePrefix string // marks the requestState values that are ours
	running     sync.WaitGroup
	closeOnce   sync.Once
	endOnce     sync.Once
	ending      chan struct{} // closed by End
	handOver    chan *Request // to a worker that waits
	waiting     atomic.Int32

	mu         sync.Mutex // guards the fields below
	client     mcp.Client // from the handshake
	logLevel   string
	stream     mcp.Sender // for messages that belong to no request
	inFlight   int
	byID       map[string]*Request
	parked     map[string]*Request // by requestState
	questions  map[string]chan *mcp.Message
	questionID int
	listeners  map[*listener]struct{}
	watched    map[string]int // listeners for each resource URI
	inputEnded chan struct{}
	draining   bool // over HTTP, a request may still be on its way in
}

var (
	errCancelled    = errors.New("the client cancelled the request")
	errSessionEnded = errors.New("the client has disconnected")
)

// NewSession starts a session. The caller must Close it.
func NewSession(options Options) *Session {
	s := &Session{
		shared:      options.Shared,
		statePrefix: "tf." + rand.Text()[:8] + ".",
		byID:        map[string]*Request{},
		parked:      map[string]*Request{},
		questions:   map[string]chan *mcp.Message{},
		listeners:   map[*listener]struct{}{},
		watched:     map[string]int{},
		inputEnded:  make(chan struct{}),
		handOver:    make(chan *Request),
		ending:      make(chan struct{}),
	}
	s.ctx, s.left = mcp.WithPresence(context.Background())
	s.ctx, s.cancel = context.WithCancelCause(s.ctx)
	s.handler = options.NewHandler(s)
	if relay, isRelay := s.handler.(Relay); isRelay {
		s.relay = relay
		s.questionID = relayQuestionIDs
	}
	return s
}

// Shared reports Options.Shared.
func (s *Session) Shared() bool { return s.shared }

// SetStream sets where a legacy client gets messages that belong to no request. Nil drops them.
func (s *Session) SetStream(stream mcp.Sender) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stream = stream
}

// Receive takes one message and returns without waiting for its answer. What
// belongs to a request goes to out, the response last; then done, if not nil,
// is called, and out is not used again. A cancelled request, a notification and
// a response only call done. The end of ctx cancels the request.
func (s *Session) Receive(ctx context.Context, m *mcp.Message, out mcp.Sender, done func()) {
	if done == nil {
		done = func() {}
	}
	switch {
	case m.IsRequest():
		s.accept(ctx, m, &exchange{id: m.ID, out: out, done: done})
		return
	case m.Method == "":
		if !s.answered(m) && s.relay != nil {
			s.relay.Pass(m)
		}
	case m.Method == "notifications/cancelled":
		s.mu.Lock()
		req := s.byID[string(m.Params.Get("requestId"))]
		s.mu.Unlock()
		if req != nil {
			req.cancel(errCancelled)
		}
	case s.relay != nil:
		s.relay.Pass(m)
	default:
		s.handler.Notified(m.Method, m.Params)
	}
	done()
}

func (s *Session) accept(ctx context.Context, m *mcp.Message, first *exchange) {
	req, err := s.newRequest(m, first)
	if err == nil && s.owns(m.Params.Text("requestState")) {
		err = s.resume(ctx, req, first)
		if err == nil {
			return
		}
	}
	if err == nil {
		err = s.admit(ctx, req, first)
	}
	if err != nil {
		_ = first.out.Send(mcp.Response(m.ID, nil, err)) // a client that is gone needs no refusal
		first.done()
		return
	}
	if s.relay != nil {
		req.relayed = s.relay.Accept(req.ctx, req)
	}
	select {
	case s.handOver <- req:
	default:
		go s.work(req)
	}
}

// work serves a request, and then waits for another if few others do. A
// goroutine that has served before has grown its stack, which is a tenth of a small call.
func (s *Session) work(req *Request) {
	for {
		req.finish(s.dispatch(req))
		req.cancel(nil)
		s.mu.Lock()
		s.inFlight--
		s.mu.Unlock()
		s.running.Done()

		req = s.awaitWork()
		if req == nil {
			return
		}
	}
}

// awaitWork returns nil if the worker is no longer needed.
func (s *Session) awaitWork() *Request {
	waiting := s.waiting.Add(1)
	defer s.waiting.Add(-1)
	if waiting > maxWaitingWorkers {
		return nil
	}
	var expired <-chan time.Time
	if waiting > 1 {
		timer := time.NewTimer(spareWorkerLifetime)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case req := <-s.handOver:
		return req
	case <-expired:
	case <-s.ctx.Done():
	}
	return nil
}

func (s *Session) admit(ctx context.Context, req *Request, first *exchange) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.draining || s.ctx.Err() != nil:
		return errSessionEnded
	case s.inFlight >= MaxInFlight:
		return mcp.Errorf(mcp.InternalError, "%d requests are already in flight: wait for some to finish", MaxInFlight)
	}
	s.inFlight++
	s.running.Add(1)
	req.header, _ = ctx.Value(headerKey{}).(http.Header)
	req.ctx, req.cancel = context.WithCancelCause(s.ctx)
	s.attachLocked(ctx, req, first)
	return nil
}

// attachLocked makes l the exchange through which req is answered and cancelled.
func (s *Session) attachLocked(ctx context.Context, req *Request, l *exchange) {
	if !s.shared {
		s.byID[string(l.id)] = req
	}
	if ctx.Done() != nil {
		l.unwatch = context.AfterFunc(ctx, func() { req.cancel(errCancelled) })
	}
	req.current = l
}

// Notify sends a notification that belongs to no request, to a legacy client's
// stream and to the modern subscriptions that asked for it.
func (s *Session) Notify(method string, params rawjson.Object) {
	s.mu.Lock()
	stream := s.stream
	greeted := s.client.Version != ""
	level := s.logLevel
	var wanting []*listener
	for l := range s.listeners {
		if l.wants(method, params) {
			wanting = append(wanting, l)
		}
	}
	s.mu.Unlock()
	if stream != nil && greeted && passesLevel(method, params, level) {
		_ = stream.Send(&mcp.Message{Method: method, Params: params}) // notifications are best effort
	}
	for _, l := range wanting {
		l.send(method, params)
	}
}

// Drain tells the session that its client will send nothing more, and waits
// until the requests in flight are answered or ctx ends.
func (s *Session) Drain(ctx context.Context) {
	s.left()
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	close(s.inputEnded)
	idle := make(chan struct{})
	go func() {
		s.running.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}

// Close cancels what is in flight, waits for it and closes the handler.
func (s *Session) Close() {
	s.closeOnce.Do(func() {
		s.mu.Lock()
		s.cancel(errSessionEnded)
		s.mu.Unlock()
		s.running.Wait()
		s.handler.Close()
	})
}
