package upstream

import (
	"cmp"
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

// answer relays one of a legacy server's own requests.
func (c *Conn) answer(ctx context.Context, question *mcp.Message, ask mcp.AskFunc) {
	result, err := ask(ctx, question.Method, question.Params)
	c.post(mcp.Response(question.ID, result, err))
}

// expectRootsLocked has new calls wait until applied is called, or for RootsLimit.
func (c *Conn) expectRootsLocked() (applied func()) {
	waiting, applied := context.WithTimeout(c.ctx, RootsLimit)
	c.rootsApplied = waiting.Done()
	return applied
}

// answerRoots holds the question for the next call if the client cannot be asked now. A modern one never
// can outside a call, and neither can an HTTP one while its handshake starts a wrapped server.
func (c *Conn) answerRoots(ctx context.Context, question *mcp.Message, ask mcp.AskFunc, applied func()) {
	defer applied()
	result, err := ask(ctx, question.Method, question.Params)
	c.mu.Lock()
	hold := errors.Is(err, mcp.ErrNoStream) && c.heldRoots == nil
	if hold {
		c.heldRoots = question
	}
	c.mu.Unlock()
	if !hold {
		c.post(mcp.Response(question.ID, result, err))
		time.Sleep(RootsDelay)
	}
}

// syncSession brings a legacy server's roots and log level in line with the caller's before a call.
func (c *Conn) syncSession(ctx context.Context, caller mcp.Caller) {
	c.mu.Lock()
	if applied := c.rootsApplied; applied != nil {
		c.mu.Unlock()
		<-applied
		c.mu.Lock()
	}
	if question := c.heldRoots; question != nil {
		c.heldRoots = nil
		applied := c.expectRootsLocked()
		c.mu.Unlock()
		c.answerRoots(ctx, question, caller.Ask, applied)
		c.mu.Lock()
	}
	level := caller.LogLevel()
	isNewLevel := level != "" && level != c.logLevel
	c.logLevel = cmp.Or(level, c.logLevel)
	c.mu.Unlock()

	if isNewLevel && c.Server().Capabilities.Has("logging") {
		call := Call{Method: "logging/setLevel", Params: rawjson.Of("level", level), Timeout: c.config.RequestTimeout}
		_, _ = c.send(ctx, call) // if it refuses, we still filter its messages ourselves
	}
}
