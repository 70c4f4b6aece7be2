package upstream

import (
	"context"
	"errors"
	"strconv"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Call is one request to the server.
type Call struct {
	Method string
	Params rawjson.Object
	// Caller gets the call's progress, log messages and questions. It may be nil.
	Caller mcp.Caller
	// Timeout bounds the server's silence: progress starts it afresh, and it
	// rests while a question is open. Zero means no limit.
	Timeout     time.Duration
	InputSchema rawjson.Value // of the tool that a tools/call names
	// ReadOnly is set if that tool is known to change nothing, so that it need not wait for other calls.
	ReadOnly bool
	// RelayInput returns a modern server's input_required as the result, for a
	// modern client to answer by itself.
	RelayInput bool
	// ClientID, on a Shared connection, is the same for the calls of one client. Zero means that nobody can tell.
	ClientID int64
	// AwaitTask makes the result that of the task, if the call starts one.
	AwaitTask bool

	declaresTasks bool // to a modern server, whatever the client can do
}

// ErrTimeout is within the error of a call whose server stayed silent for too long.
var ErrTimeout = errors.New("timed out")

// Call sends a request, once, and waits for its result. An error that the
// server sent is an *mcp.Error. Results carry no mark of the server's era.
func (c *Conn) Call(ctx context.Context, call Call) (rawjson.Object, error) {
	if call.AwaitTask {
		return c.callAndWait(ctx, call)
	}
	return c.send(ctx, call)
}

func (c *Conn) send(ctx context.Context, call Call) (rawjson.Object, error) {
	if c.Server().Modern() {
		return c.callModern(ctx, call)
	}
	if call.Caller != nil {
		c.syncSession(ctx, call.Caller)
	}
	call.Params = call.Params.Without("inputResponses", "requestState")
	result, err := c.exchange(ctx, call, c.Server().Version)
	return result.Without("resultType"), err // in this era every result is final
}

func (c *Conn) exchange(ctx context.Context, call Call, version string) (rawjson.Object, error) {
	ctx, stop := context.WithCancelCause(ctx)
	e := &exchange{caller: call.Caller, clientID: call.ClientID, events: chans.NewMailbox[*mcp.Message](), fail: stop}
	c.mu.Lock()
	c.lastID++
	number := c.lastID
	c.pending[number] = e
	crowded := len(c.pending) > 1
	works := call.Method != listenMethod // that one stays open while we are idle
	if works {
		c.activity.begin()
	}
	c.mu.Unlock()
	id := rawjson.Value(strconv.Itoa(number))

	silence := newSilence(call.Timeout, stop)
	defer func() {
		silence.stop()
		stop(nil)
		c.mu.Lock()
		delete(c.pending, number)
		if works {
			c.activity.requests--
		}
		c.mu.Unlock()
	}()

	request := &mcp.Message{ID: id, Method: call.Method, Params: c.withMeta(call, id, version)}
	err := c.transport.send(ctx, outgoing{request, version, call.InputSchema, crowded})
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	for lost := false; ; {
		for _, m := range e.events.Take() {
			switch {
			case m.Method == "":
				return m.Outcome()
			case call.Caller == nil:
			case m.IsRequest():
				silence.pause()
				go func() {
					defer silence.resume()
					c.answer(ctx, m, call.Caller.Ask)
				}()
			default:
				if m.Method == "notifications/progress" {
					silence.restart()
				}
				call.Caller.Notify(m.Method, m.Params)
			}
		}
		if lost {
			return nil, c.Err()
		}
		select {
		case <-e.events.Ready:
		case <-c.ctx.Done():
			lost = true // but its last words may be the answer
		case <-ctx.Done():
			return nil, c.withdraw(call, number, context.Cause(ctx))
		}
	}
}

// withdraw tells the server that nobody waits for a request any more, and returns the call's error.
func (c *Conn) withdraw(call Call, id int, cause error) error {
	if failure, ok := errors.AsType[undelivered](cause); ok {
		return failure.error
	}
	if call.ClientID != 0 && call.Caller != nil {
		c.abandon(id, call.ClientID)
	}
	if call.Method != "initialize" && call.Method != "server/discover" {
		go c.post(mcp.Cancellation(rawjson.Marshal(id)))
	}
	if errors.Is(cause, ErrTimeout) {
		return c.child.Explain(cause)
	}
	return cause
}

var eraKeys = []string{
	spec.MetaKeyProtocolVersion, spec.MetaKeyClientInfo, spec.MetaKeyClientCapabilities,
	spec.MetaKeyLogLevel, spec.MetaKeyServerInfo, spec.MetaKeySubscriptionID,
}

// withMeta replaces what the client's _meta says of its own era with what this server's needs.
func (c *Conn) withMeta(call Call, id rawjson.Value, version string) rawjson.Object {
	meta := call.Params.Object("_meta").Without(eraKeys...)
	if meta.Has("progressToken") {
		meta = meta.With("progressToken", id) // the client's own may not be unique here
	}
	if mcp.IsModern(version) {
		meta = append(meta,
			rawjson.Member{Name: spec.MetaKeyProtocolVersion, Value: rawjson.Quote(version)},
			rawjson.Member{Name: spec.MetaKeyClientInfo, Value: c.config.Client.Info},
			rawjson.Member{Name: spec.MetaKeyClientCapabilities, Value: c.capabilities(call)},
			rawjson.Member{Name: spec.MetaKeyLogLevel, Value: wantedLogLevel(call.Caller)})
	}
	return mcp.WithMeta(call.Params, meta)
}

func (c *Conn) capabilities(call Call) rawjson.Value {
	capabilities := c.config.Client.Capabilities
	if call.Caller != nil && (call.Caller.Client().Modern() || call.ClientID != 0) {
		capabilities = call.Caller.Client().Capabilities
	}
	if call.declaresTasks {
		return withTasks(capabilities)
	}
	return capabilities
}

func wantedLogLevel(caller mcp.Caller) rawjson.Value {
	switch {
	case caller == nil:
		return nil
	case caller.LogLevel() != "":
		return rawjson.Quote(caller.LogLevel())
	case caller.Client().Modern():
		return nil
	}
	return rawjson.Value(`"info"`) // a legacy client gets log messages without asking
}

func withoutEraFields(object rawjson.Object) rawjson.Object {
	if object.Has("_meta") {
		object = mcp.WithMeta(object, object.Object("_meta").Without(eraKeys...))
	}
	if string(object.Get("resultType")) == `"complete"` {
		object = object.Without("resultType")
	}
	return object
}
