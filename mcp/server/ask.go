package server

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// A modern client that does not come back with an answer within this time loses its call.
const retryLimit = 5 * time.Minute

const answerKey = "answer"

// Ask puts an elicitation, sampling or roots request to the client and waits for the answer.
func (r *Request) Ask(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	if err := r.client.CanAnswer(method); err != nil {
		return nil, err
	}
	if r.client.Modern() {
		return r.park(ctx, method, params)
	}
	return r.session.question(ctx, r.send, method, params)
}

// Ask puts a request to a legacy client outside any call.
func (s *Session) Ask(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	s.mu.Lock()
	stream, client := s.stream, s.client
	s.mu.Unlock()
	if stream == nil || client.Version == "" {
		return nil, mcp.ErrNoStream
	}
	if err := client.CanAnswer(method); err != nil {
		return nil, err
	}
	return s.question(ctx, stream.Send, method, params)
}

// question is the legacy way to ask: a request of our own.
func (s *Session) question(
	ctx context.Context, send func(*mcp.Message) error, method string, params rawjson.Object,
) (rawjson.Object, error) {
	answer := make(chan *mcp.Message, 1)
	s.mu.Lock()
	s.questionID++
	id := strconv.Itoa(s.questionID)
	s.questions[id] = answer
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		delete(s.questions, id)
		s.mu.Unlock()
	}()
	if err := send(&mcp.Message{ID: rawjson.Value(id), Method: method, Params: params}); err != nil {
		return nil, err
	}
	select {
	case m := <-answer:
		return m.Outcome()
	case <-s.present.Done():
		return nil, errSessionEnded
	case <-ctx.Done():
		_ = send(mcp.Cancellation(rawjson.Value(id))) // best effort
		return nil, context.Cause(ctx)
	}
}

// answered reports whether m answers a question of ours.
func (s *Session) answered(m *mcp.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := s.questions[string(m.ID)]
	if answer != nil {
		delete(s.questions, string(m.ID))
		answer <- m
	}
	return answer != nil
}

// park is the modern way to ask: answer input_required, and keep the call
// waiting here until the client repeats it. The state is only a random handle
// on this goroutine, so it cannot be forged, used twice or moved to another call.
func (r *Request) park(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	if !mcp.TakesInput(r.Method) {
		return nil, mcp.Errorf(mcp.InternalError, "the client cannot be asked during %s", r.Method)
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	if _, err := r.awaitRetry(ctx); err != nil { // of a question that its asker gave up on
		return nil, err
	}
	s := r.session
	state := s.statePrefix + rand.Text()
	questions := rawjson.Of(answerKey, rawjson.Of("method", method, "params", params))
	result := rawjson.Of("resultType", "input_required", "inputRequests", questions, "requestState", state)
	r.retry = make(chan rawjson.Object, 1)
	r.respond(result, nil, func() { s.parked[state] = r })

	expiry := time.AfterFunc(retryLimit, func() {
		if s.unpark(state) {
			r.cancel(errors.New("the client did not answer"))
		}
	})
	context.AfterFunc(r.ctx, func() {
		expiry.Stop()
		s.unpark(state)
	})
	responses, err := r.awaitRetry(ctx)
	if err != nil {
		return nil, err
	}
	if answer := responses.Object(answerKey); answer != nil {
		return answer, nil
	}
	return nil, mcp.Errorf(mcp.InvalidParams, "the retry has no inputResponses.%s", answerKey)
}

// awaitRetry returns at once unless the request is parked. The caller holds r.turn.
func (r *Request) awaitRetry(ctx context.Context) (rawjson.Object, error) {
	if r.retry == nil {
		return nil, nil
	}
	select {
	case responses := <-r.retry:
		r.retry = nil
		return responses, nil
	case <-r.session.present.Done():
		return nil, errSessionEnded
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *Session) owns(state string) bool { return strings.HasPrefix(state, s.statePrefix) }

func (s *Session) unpark(state string) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, found = s.parked[state]
	delete(s.parked, state)
	return found
}

// resume hands a retry to the parked request that it continues.
func (s *Session) resume(ctx context.Context, retry *Request, next *exchange) error {
	state := retry.Params.Text("requestState")
	s.mu.Lock()
	defer s.mu.Unlock()
	req := s.parked[state]
	if req == nil || req.ctx.Err() != nil {
		return mcp.Errorf(mcp.InvalidParams,
			"this requestState has expired or was already used: make the call again without it")
	}
	if !sameCall(req, retry) {
		return mcp.Errorf(mcp.InvalidParams,
			"this requestState belongs to another call: repeat that call unchanged, or make this one without it")
	}
	delete(s.parked, state)
	s.attachLocked(ctx, req, next)
	req.retry <- retry.Params.Object("inputResponses")
	return nil
}

// sameCall compares values and not bytes, since a client encodes its retry afresh.
func sameCall(a, b *Request) bool {
	subject := func(r *Request) rawjson.Value { return r.Params.Only("name", "uri", "arguments").Value() }
	return a.Method == b.Method && rawjson.Equal(subject(a), subject(b))
}
