package upstream

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

const (
	maxInputRounds = 32
	listenMethod   = "subscriptions/listen"
	relistenDelay  = 5 * time.Second
)

func (c *Conn) callModern(ctx context.Context, call Call) (rawjson.Object, error) {
	switch call.Method {
	case "resources/subscribe", "resources/unsubscribe":
		c.listen(ctx, call.Params.Text("uri"), call.Method == "resources/subscribe")
		return rawjson.Object{}, nil
	}
	result, err := Converse(ctx, call, func(round Call) (rawjson.Object, error) {
		return c.exchange(ctx, round, c.Server().Version)
	})
	return withoutEraFields(result), err
}

// Converse sends a call to a modern server, and again with the caller's answers for as long as it asks for input.
func Converse(ctx context.Context, call Call, send func(Call) (rawjson.Object, error)) (rawjson.Object, error) {
	for range maxInputRounds {
		result, err := send(call)
		if err != nil || !mcp.NeedsInput(result) || call.RelayInput {
			return result, err
		}
		responses, err := gatherInput(ctx, call.Caller, result.Object("inputRequests"))
		if err != nil {
			return nil, err
		}
		call.Params = call.Params.With("inputResponses", responses).With("requestState", result.Get("requestState"))
	}
	return nil, fmt.Errorf("it still asked for input after %d rounds", maxInputRounds)
}

func gatherInput(ctx context.Context, caller mcp.Caller, questions rawjson.Object) (rawjson.Value, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	var responses rawjson.Object
	for _, entry := range questions {
		question := rawjson.Members(entry.Value)
		if caller == nil {
			return nil, fmt.Errorf("it asked for %s, and there is no client to answer", question.Text("method"))
		}
		answer, err := caller.Ask(ctx, question.Text("method"), question.Object("params"))
		if err != nil {
			return nil, err
		}
		responses = responses.With(entry.Name, answer.Value())
	}
	return responses.Value(), nil
}

// listening is the one subscriptions/listen request that stands in for a legacy session's notifications.
type listening struct {
	mu           sync.Mutex
	uris         []string
	stop         context.CancelFunc
	acknowledged chan struct{}
}

func (l *listening) acknowledge() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.acknowledged != nil {
		close(l.acknowledged)
		l.acknowledged = nil
	}
}

// listen adds or removes a resource, if uri names one, and replaces the open request with one for the new set.
func (c *Conn) listen(ctx context.Context, uri string, subscribe bool) {
	l := &c.listening
	var filter rawjson.Object
	for _, change := range mcp.ListChanges {
		if c.Server().Capabilities.Object(change.Capability).IsTrue("listChanged") {
			filter = filter.With(change.Filter, rawjson.True)
		}
	}
	l.mu.Lock()
	l.uris = slices.DeleteFunc(l.uris, func(other string) bool { return other == uri })
	if subscribe {
		l.uris = append(l.uris, uri)
	}
	if len(l.uris) > 0 {
		filter = filter.With("resourceSubscriptions", rawjson.Marshal(l.uris))
	}
	if l.stop != nil {
		defer l.stop() // only after the new one is open, so that no change is missed
	}
	open, stop := context.WithCancel(c.ctx)
	acknowledged := make(chan struct{})
	l.stop = stop
	l.acknowledged = acknowledged
	l.mu.Unlock()
	if filter == nil {
		return
	}

	go func() {
		call := Call{Method: listenMethod, Params: rawjson.Of("notifications", filter)}
		var reopening backoff
		for open.Err() == nil {
			opened := time.Now()
			if _, err := c.exchange(open, call, c.Server().Version); mcp.HasCode(err, mcp.MethodNotFound) {
				stop()
			}
			wait := reopening.after(time.Since(opened))
			if chans.Sleep(open, relistenDelay) == nil {
				c.waitWhileIdle(open, wait)
			}
		}
	}()
	select {
	case <-acknowledged:
	case <-open.Done():
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}
