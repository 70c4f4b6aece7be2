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

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

const (
	// maxInFlight is how many requests one session may have unanswered.
	maxInFlight       = 4096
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

// Relay is a Handler that stands in for another server, whose words its client is to get unchanged. The session
// then judges no protocol version and answers nothing by itself. It still cancels requests, and puts questions.
type Relay interface {
	Handler
	// Accept takes each request in the order of arrival, and returns what will answer it. It must not block.
	// A nil response leaves the request unanswered.
	Accept(ctx context.Context, req *Request) func() (response *mcp.Message)
	// Pass gets, in order, the client's notifications and its answers to the other server's questions.
	Pass(*mcp.Message)
}

// relayQuestionIDs is where our questions' ids start, far from any that the other server counts up to.
const relayQuestionIDs = 1_900_000_000

// Session is the state of one client, whatever carries its messages.
type Session struct {
	handler     Handler
	relay       Relay // the handler, if it is one
	shared      bool
	ctx         context.Context
	cancel      context.CancelCauseFunc
	present     context.Context // ends when the client will send nothing more
	left        func()          // ends it; called under mu, since over HTTP a request may still be on its way in
	statePrefix string          // marks the requestState values that are ours
	running     sync.WaitGroup
	ending      chan struct{} // gets a signal from End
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
}

var (
	errCancelled    = errors.New("the client cancelled the request")
	errSessionEnded = errors.New("the client has disconnected")
)

// newSession starts a session, which the caller must close.
func newSession(newHandler func(*Session) Handler, shared bool) *Session {
	s := &Session{
		shared:      shared,
		statePrefix: "tf." + rand.Text()[:8] + ".",
		byID:        map[string]*Request{},
		parked:      map[string]*Request{},
		questions:   map[string]chan *mcp.Message{},
		listeners:   map[*listener]struct{}{},
		watched:     map[string]int{},
		handOver:    make(chan *Request),
		ending:      make(chan struct{}, 1),
	}
	s.present, s.left = context.WithCancel(context.Background())
	s.ctx, s.cancel = context.WithCancelCause(mcp.WithPresence(context.Background(), s.present))
	s.handler = newHandler(s)
	if relay, isRelay := s.handler.(Relay); isRelay {
		s.relay = relay
		s.questionID = relayQuestionIDs
	}
	return s
}

// Shared reports whether requests may come from clients that cannot be told
// apart, as modern ones over HTTP do. Ids then mean nothing across requests.
func (s *Session) Shared() bool { return s.shared }

// End has a session on lines finish as if its client's input had ended.
func (s *Session) End() { chans.Signal(s.ending) }

// Forward sends the client a message of the server that a Relay stands in for.
func (s *Session) Forward(m *mcp.Message) {
	s.mu.Lock()
	stream := s.stream
	s.mu.Unlock()
	if stream != nil {
		_ = stream.Send(m) // fails only if the client is gone
	}
}

// receive takes one message and returns without waiting for its answer. What
// belongs to a request goes to out, the response last; then done
// is called, and out is not used again. A cancelled request, a notification and
// a response only call done. The end of ctx cancels the request.
func (s *Session) receive(ctx context.Context, m *mcp.Message, out mcp.Sender, done func()) {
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
	case s.present.Err() != nil || s.ctx.Err() != nil:
		return errSessionEnded
	case s.inFlight >= maxInFlight:
		return mcp.Errorf(mcp.InternalError, "%d requests are already in flight: wait for some to finish", maxInFlight)
	}
	s.inFlight++
	s.running.Add(1)
	req.header, _ = ctx.Value(headerKey{}).(http.Header)
	req.ctx, req.cancel = context.WithCancelCause(s.ctx)
	s.attachLocked(ctx, req, first)
	return nil
}

// attachLocked makes e the exchange through which req is answered and cancelled.
func (s *Session) attachLocked(ctx context.Context, req *Request, e *exchange) {
	if !s.shared {
		s.byID[string(e.id)] = req
	}
	if ctx.Done() != nil {
		e.unwatch = context.AfterFunc(ctx, func() { req.cancel(errCancelled) })
	}
	req.current = e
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

// drain tells the session that its client will send nothing more, and waits
// until the requests in flight are answered or ctx ends.
func (s *Session) drain(ctx context.Context) {
	s.mu.Lock()
	s.left()
	s.mu.Unlock()
	ctx, answered := context.WithCancel(ctx)
	go func() {
		s.running.Wait()
		answered()
	}()
	<-ctx.Done()
}

// close cancels what is in flight, waits for it and closes the handler. It is called once.
func (s *Session) close() {
	s.mu.Lock()
	s.cancel(errSessionEnded)
	s.mu.Unlock()
	s.running.Wait()
	s.handler.Close()
}
