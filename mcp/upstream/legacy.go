package upstream

import (
	"context"
	"errors"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// A legacy server asks for roots right after its handshake and applies them
// when it can. A client's first call comes seconds later, but ours comes at
// once, so it waits for the answer and this much more.
const (
	RootsDelay = 50 * time.Millisecond
	RootsLimit = 2 * time.Second
)

type askFunc = func(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error)

// answer relays one of a legacy server's own requests.
func (c *Conn) answer(ctx context.Context, question *mcp.Message, ask askFunc) {
	result, err := ask(ctx, question.Method, question.Params)
	c.post(mcp.Response(question.ID, result, err))
}

func (c *Conn) answerOutsideCall(question *mcp.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case question.Method == "ping":
		go c.post(mcp.Response(question.ID, nil, nil))
	case c.config.Ask != nil && question.Method == "roots/list":
		done, finish := context.WithTimeout(c.ctx, RootsLimit)
		c.rootsDone = done.Done()
		go func() {
			c.answerRoots(question)
			time.AfterFunc(RootsDelay, finish)
		}()
	case c.config.Ask != nil:
		go c.answer(c.ctx, question, c.config.Ask)
	case question.Method == "roots/list" && len(c.held) == 0 && !c.config.Shared:
		c.held = append(c.held, question)
	default:
		go c.post(mcp.Response(question.ID, nil, mcp.Errorf(mcp.InternalError,
			"%s cannot be tied to exactly one call, so there is no client to put it to", question.Method)))
	}
}

// answerRoots keeps the question for the next call if the client has no stream
// open, as an HTTP one has not while its handshake starts a wrapped server.
func (c *Conn) answerRoots(question *mcp.Message) {
	result, err := c.config.Ask(c.ctx, question.Method, question.Params)
	c.mu.Lock()
	hold := errors.Is(err, mcp.ErrNoStream) && len(c.held) == 0 && !c.config.Shared
	if hold {
		c.held = append(c.held, question)
	}
	c.mu.Unlock()
	if !hold {
		c.post(mcp.Response(question.ID, result, err))
	}
}

// syncSession brings a legacy server's session state in line with the caller's before a call.
func (c *Conn) syncSession(ctx context.Context, caller mcp.Caller) {
	level := caller.LogLevel()
	c.mu.Lock()
	if rootsDone := c.rootsDone; rootsDone != nil {
		c.mu.Unlock()
		<-rootsDone
		c.mu.Lock()
	}
	held := c.held
	c.held = nil
	newLevel := level != "" && level != c.logLevel
	if newLevel {
		c.logLevel = level
	}
	c.mu.Unlock()

	for _, question := range held {
		c.answer(ctx, question, caller.Ask)
		time.Sleep(RootsDelay)
	}
	if newLevel && c.server.Capabilities.Has("logging") {
		// If it refuses, we still filter its messages ourselves.
		_, _ = c.request(ctx, "logging/setLevel", rawjson.Object{{Name: "level", Value: rawjson.Quote(level)}})
	}
}
