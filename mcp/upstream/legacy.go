package upstream

import (
	"context"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// A legacy server asks for roots right after its handshake and applies them
// when it can. A client's first call comes seconds later, but ours comes at
// once, so it waits for the answer and this much more.
const (
	rootsDigestion = 50 * time.Millisecond
	rootsPatience  = 2 * time.Second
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
		done, finish := context.WithTimeout(c.ctx, rootsPatience)
		c.rootsDone = done.Done()
		go func() {
			c.answer(c.ctx, question, c.config.Ask)
			time.AfterFunc(rootsDigestion, finish)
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

// settle brings a legacy server's session state in line with the caller's before a call.
func (c *Conn) settle(ctx context.Context, caller mcp.Caller) {
	level := caller.LogLevel()
	c.mu.Lock()
	held, rootsDone := c.held, c.rootsDone
	c.held = nil
	newLevel := level != "" && level != c.logLevel
	if newLevel {
		c.logLevel = level
	}
	c.mu.Unlock()

	for _, question := range held {
		c.answer(ctx, question, caller.Ask)
		time.Sleep(rootsDigestion)
	}
	if rootsDone != nil {
		<-rootsDone
	}
	if newLevel && c.server.Capabilities.Has("logging") {
		// If it refuses, we still filter its messages ourselves.
		_, _ = c.request(ctx, "logging/setLevel", rawjson.Object{{Name: "level", Value: rawjson.Quote(level)}})
	}
}
