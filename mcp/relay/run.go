package relay

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// ownIDs is where our own requests' ids start, far from any that the client counts up to.
const ownIDs = 1_900_000_000

// notFound is the exit code that a shell gives for a program that it cannot start.
const notFound = 127

// Run is one life of the server's process.
type Run struct {
	relay       *Relay
	child       *upstream.Child
	listChanged func() // as in upstream.Config
	ctx         context.Context
	end         context.CancelCauseFunc
	greeted     chan struct{} // closed once the opening is through, and server is set
	server      mcp.Server

	isUsed   atomic.Bool // the client has waited for something of it, so no answer comes from memory
	isCalled atomic.Bool // it has had more than its opening and its lists, so its answers are not remembered
	lastID   atomic.Int64

	mu           sync.Mutex // guards the fields below
	pending      map[string]*pending
	asked        map[string]func(*mcp.Message) // its open questions to the client, by id
	rootsApplied <-chan struct{}
	lastAnswered <-chan struct{} // closed once the client has been sent the latest response
}

// pending is a request that the server has yet to answer.
type pending struct {
	request  *mcp.Message
	question string
	step     *step
	finished <-chan struct{} // closed once the client has been sent its response; nil for a request of ours

	answered chan struct{} // closed once response is set
	response *mcp.Message
}

// Connect starts the server, and returns once it has heard the client's opening.
func (r *Relay) Connect(ctx context.Context, config upstream.Config) (*Run, error) {
	config.Command.Attached = true
	child, err := upstream.StartChild(config.Name, config.Command)
	if err != nil {
		return nil, err
	}
	run := &Run{
		relay: r, child: child, listChanged: config.ListChanged, greeted: make(chan struct{}),
		pending: map[string]*pending{}, asked: map[string]func(*mcp.Message){},
	}
	run.ctx, run.end = context.WithCancelCause(context.Background())
	r.mu.Lock()
	r.run = run
	r.mu.Unlock()
	go func() { run.lost(child.Receive(child.Stdout, run.deliver)) }()
	go run.follow()
	select {
	case <-run.greeted:
		return run, nil
	case <-run.ctx.Done():
		err = run.Err()
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	run.Close()
	return nil, err
}

// exit ends the relay as the server has ended. A server that has spoken for itself needs no word of ours.
func (r *Relay) exit(cause error) {
	r.mu.Lock()
	run := r.run
	r.mu.Unlock()
	if run == nil {
		r.owner.Exit(notFound, cause)
	} else if code := run.child.ExitCode(); code >= 0 {
		r.owner.Exit(code, nil)
	} else {
		r.owner.Exit(1, cause)
	}
}

// isGreeted reports whether the run can take any message. It may be nil.
func (run *Run) isGreeted() bool { return run != nil && chans.Poll(run.greeted) }

// Server is what the server said of itself.
func (run *Run) Server() mcp.Server { return run.server }

// Child is the server's process.
func (run *Run) Child() *upstream.Child { return run.child }

// Done is closed when the run has ended. It must still be closed.
func (run *Run) Done() <-chan struct{} { return run.ctx.Done() }

// Err is why the run ended, or nil.
func (run *Run) Err() error { return run.child.Explain(context.Cause(run.ctx)) }

// Close stops the server, and fails the calls in flight.
func (run *Run) Close() {
	run.end(upstream.ErrClosed)
	run.child.Close()
}

// Notify sends the server a notification.
func (run *Run) Notify(method string, params rawjson.Object) {
	run.post(&mcp.Message{Method: method, Params: params})
}

// post sends a message. If that fails the server is gone, which its next request shows.
func (run *Run) post(m *mcp.Message) { _ = run.child.Send(run.ctx, m) }

// idKey is the same for an id that a server sends back as a string.
func idKey(id rawjson.Value) string { return strings.Trim(string(id), `"`) }

func (run *Run) ownID() rawjson.Value { return strconv.AppendInt(nil, ownIDs+run.lastID.Add(1), 10) }

// send keeps the client's id where that is free, since the server may mention it.
func (run *Run) send(p *pending) {
	p.answered = make(chan struct{})
	run.mu.Lock()
	if run.pending[idKey(p.request.ID)] != nil {
		p.request = p.request.WithID(run.ownID())
	}
	run.pending[idKey(p.request.ID)] = p
	run.mu.Unlock()
	run.post(p.request)
}

// cancel withdraws a request, if the server has it. Its late answer is then dropped.
func (run *Run) cancel(id rawjson.Value) {
	run.mu.Lock()
	_, isPending := run.pending[idKey(id)]
	delete(run.pending, idKey(id))
	run.mu.Unlock()
	if isPending {
		run.post(mcp.Cancellation(id))
	}
}

func (r *Relay) metaOfEra() rawjson.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.eraMeta
}

// ownRequest is a request of ours, as the client would put it.
func (run *Run) ownRequest(method string, params rawjson.Object) *pending {
	r := run.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	request := &mcp.Message{ID: run.ownID(), Method: method, Params: mcp.WithMeta(params, r.eraMeta)}
	return &pending{request: request, question: r.questionLocked(method, params)}
}

// Call sends the request of the Exchange in ctx, or else one of our own. The server's progress, log messages and
// requests go straight to the client. Only the client limits its time.
func (run *Run) Call(ctx context.Context, call upstream.Call) (rawjson.Object, error) {
	e, _ := ctx.Value(exchangeKey{}).(*Exchange)
	if e == nil {
		result, err := run.roundTrip(ctx, run.ownRequest(call.Method, call.Params), nil)
		if _, isRefused := errors.AsType[*mcp.Error](err); isRefused && Lists[call.Method] != "" {
			return rawjson.Object{}, nil // an empty list, since the client would go on without it
		}
		return result, err
	}
	run.isUsed.Store(true)
	if e.question == "" && call.Method != "ping" {
		run.awaitRoots()
		run.isCalled.Store(true)
	}
	e.awaitTurn()
	call.RelayInput = call.RelayInput || !call.Caller.Client().Modern()
	return upstream.Converse(ctx, call, func(round upstream.Call) (rawjson.Object, error) {
		request := &mcp.Message{ID: e.request.ID, Method: round.Method, Params: round.Params}
		if e.hasRound {
			request.ID = run.ownID()
		}
		e.hasRound = true
		return run.roundTrip(ctx, &pending{request: request, question: e.question, finished: ctx.Done()}, e)
	})
}

// roundTrip's exchange is nil for a request of our own.
func (run *Run) roundTrip(ctx context.Context, p *pending, e *Exchange) (rawjson.Object, error) {
	run.send(p)
	if e != nil {
		e.markSent()
	}
	select {
	case <-p.answered:
	case <-ctx.Done():
		run.cancel(p.request.ID)
		return nil, context.Cause(ctx)
	case <-run.ctx.Done():
		if !chans.Poll(p.answered) { // its last words may be the answer
			return nil, run.Err()
		}
	}
	if e != nil {
		e.response = p.response
	}
	return p.response.Outcome()
}
