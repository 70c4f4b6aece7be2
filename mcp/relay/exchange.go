package relay

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// orderLimit is how long a message waits for an earlier one that is held up, as by a hook or a person.
const orderLimit = 100 * time.Millisecond

// Exchange is one request of the client's, on its way to the server and back.
type Exchange struct {
	relay    *Relay
	request  *mcp.Message
	question string
	step     *step        // if it is part of the opening
	recalled *mcp.Message // its answer, if the server need not be asked
	response *mcp.Message // the last that the server has given it

	earlier  <-chan struct{} // closed once the request before it has been sent
	markSent func()
	hasRound bool // the server has had its id
}

// Accept takes the client's requests, in their order. Ctx ends once the request is answered.
func (r *Relay) Accept(ctx context.Context, request *mcp.Message, client mcp.Client) *Exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteClientLocked(request, client)
	e := &Exchange{relay: r, request: request, question: r.questionLocked(request.Method, request.Params)}
	e.recalled = r.recallLocked(request, e.question)
	switch {
	case isOpening(request.Method):
		e.step = &step{
			request: request, question: e.question, replies: make(chan *mcp.Message, 2), finished: ctx.Done(),
			isAnswered: e.recalled != nil,
		}
		r.addStepLocked(e.step)
	case request.Method == "ping" && !r.liveLocked().isGreeted():
		e.recalled = r.pongLocked()
		return e
	}
	if !r.isOpen && request.Method != initialize && request.Method != discover {
		r.isOpen = true
		r.notifyLocked()
	}
	if e.step == nil && e.recalled == nil {
		sent := make(chan struct{})
		e.markSent = sync.OnceFunc(func() { close(sent) })
		e.earlier = r.lastSent
		r.lastSent = sent
	}
	return e
}

// pongLocked answers a ping for a server that does not run, in the envelope of its handshake if that is remembered.
func (r *Relay) pongLocked() *mcp.Message {
	for _, s := range r.opening {
		if s.request.Method != initialize {
			continue
		}
		if greeting, unreadable := mcp.ParseFromServer(r.owner.Recall(s.question)); unreadable == nil {
			return greeting.WithResult(rawjson.Object{})
		}
	}
	return mcp.Response(nil, rawjson.Object{}, nil)
}

// IsOpening reports whether the request is for Open.
func (e *Exchange) IsOpening() bool { return e.step != nil }

// IsRecalled reports whether Recall has the answer without the server.
func (e *Exchange) IsRecalled() bool { return e.recalled != nil }

// Recall returns the remembered answer.
func (e *Exchange) Recall() (rawjson.Object, error) {
	e.response = e.recalled
	return e.recalled.Outcome()
}

type exchangeKey struct{}

// Within returns the context in which Run.Call sends this request. Call done once it is answered.
func (e *Exchange) Within(ctx context.Context) (_ context.Context, done func()) {
	if e.IsRecalled() {
		return ctx, func() {}
	}
	return context.WithValue(ctx, exchangeKey{}, e), e.markSent
}

// awaitTurn keeps the client's requests in their order, though each is judged apart.
func (e *Exchange) awaitTurn() {
	if e.earlier != nil {
		chans.PollFor(e.earlier, orderLimit)
	}
}

// Reply is the response for the client: the server's own bytes, unless result or err differs from what it gave.
func (e *Exchange) Reply(result rawjson.Object, err error) *mcp.Message {
	answer, isAnswer := errors.AsType[*mcp.Error](err)
	switch own := e.response; {
	case own == nil:
	case own.Error == nil && err == nil && own.Result.Identical(result):
		return own
	case own.Error != nil && isAnswer && sameError(own.Error, answer):
		return own
	}
	if err == nil && e.request.Params.Object("_meta").Has(spec.MetaKeyProtocolVersion) && !result.Has("resultType") {
		result = result.With("resultType", rawjson.Quote("complete"))
	}
	return mcp.Response(e.request.ID, result, err)
}

func sameError(a, b *mcp.Error) bool {
	return a.Code == b.Code && a.Message == b.Message && bytes.Equal(a.Data, b.Data)
}
