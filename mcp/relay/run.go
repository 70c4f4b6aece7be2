package relay

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// ownIDs is where our own requests' ids start, far from any that the client counts up to.
const ownIDs = 1_900_000_000

// notFound is the exit code that a shell gives for a program that it cannot start.
const notFound = 127

var errStopped = errors.New("it was stopped")

// Run is one life of the server's process.
type Run struct {
	relay     *Relay
	transport upstream.Transport
	listsDue  func() // says that the server has announced a change of its lists
	ctx       context.Context
	end       context.CancelCauseFunc
	greeted   chan struct{} // closed once the opening is through, and server is set
	server    mcp.Server

	isUsed   atomic.Bool // the client has waited for something of it, so no answer comes from memory
	isCalled atomic.Bool // it has had more than its opening and its lists, so its answers are not remembered
	changes  atomic.Int64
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
func (r *Relay) Connect(ctx context.Context, name string, command proc.Command, listsDue func()) (*Run, error) {
	run := &Run{
		relay: r, listsDue: listsDue, greeted: make(chan struct{}),
		pending: map[string]*pending{}, asked: map[string]func(*mcp.Message){},
	}
	run.ctx, run.end = context.WithCancelCause(context.Background())
	command.Attached = true
	transport, err := upstream.Stdio(name, command)(ctx, inbox{run})
	if err != nil {
		run.end(err)
		return nil, err
	}
	r.mu.Lock()
	run.transport = transport
	r.run = run
	r.mu.Unlock()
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
	} else if code := run.Child().ExitCode(); code >= 0 {
		r.owner.Exit(code, nil)
	} else {
		r.owner.Exit(1, cause)
	}
}

// isGreeted reports whether the run can take any message. It may be nil.
func (run *Run) isGreeted() bool {
	if run == nil {
		return false
	}
	select {
	case <-run.greeted:
		return true
	default:
		return false
	}
}

// Server is what the server said of itself.
func (run *Run) Server() mcp.Server { return run.server }

// Child is the server's process.
func (run *Run) Child() upstream.Child { return run.transport.(upstream.Child) }

// AccessToken is empty, since a local server has no sign-in.
func (run *Run) AccessToken() string { return "" }

// ListChanges counts the server's list_changed notifications.
func (run *Run) ListChanges() int64 { return run.changes.Load() }

// Done is closed when the run has ended. It must still be closed.
func (run *Run) Done() <-chan struct{} { return run.ctx.Done() }

// Err is why the run ended, or nil.
func (run *Run) Err() error {
	if run.ctx.Err() == nil {
		return nil
	}
	return upstream.Explain(context.Cause(run.ctx), run.Child())
}

// Close stops the server, and fails the calls in flight.
func (run *Run) Close() {
	run.end(errStopped)
	run.transport.Close()
}

// Notify sends the server a notification.
func (run *Run) Notify(method string, params rawjson.Object) {
	run.post(&mcp.Message{Method: method, Params: params})
}

// post sends a message. If that fails the server is gone, which its next request shows.
func (run *Run) post(m *mcp.Message) { _ = run.transport.Send(run.ctx, upstream.Outgoing{Message: m}) }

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
		run.Notify("notifications/cancelled", rawjson.Of("requestId", id))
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
		return run.roundTrip(ctx, run.ownRequest(call.Method, call.Params), nil)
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
		select {
		case <-p.answered: // with its last words
		default:
			return nil, run.Err()
		}
	}
	if e != nil {
		e.response = p.response
	}
	if p.response.Error != nil {
		return nil, p.response.Error
	}
	return p.response.Result, nil
}

// List reads a whole list. One that the server refuses is empty, since its client would go on without it.
func (run *Run) List(ctx context.Context, method, field, key string, _ time.Duration) ([]rawjson.Object, error) {
	items, err := upstream.ReadList(method, field, key, func(params rawjson.Object) (rawjson.Object, error) {
		return run.roundTrip(ctx, run.ownRequest(method, params), nil)
	})
	if _, isRefused := errors.AsType[*mcp.Error](err); isRefused {
		return nil, nil
	}
	return items, err
}
