package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/timeout"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

const (
	// hostTimeout is how long a host may take to start, or to show that it is alive.
	hostTimeout = 10 * time.Second
	// statusTimeout is how long a report waits for the host's word on a server.
	statusTimeout = 300 * time.Millisecond
)

// ErrNoHost is within the error of a Join that has reached no host, and so has started nothing.
var ErrNoHost = errors.New("no host could be started")

var errSilentHost = fmt.Errorf("the host of the shared upstreams did not answer for %v", hostTimeout)

// Config describes one client's use of a shared upstream.
type Config struct {
	// Config is as for a server of the client's own. Its Client has what this client can do.
	upstream.Config
	Home string
	// Key is the same for all who may use one process.
	Key      string
	Tokens   []string // that the command is handed, beside those in our environment
	Suspects []string // further values that its failures must not quote
	// Inherited is told, before any result, the tokens that the server has from whoever started it.
	Inherited func(tokens ...string)
	// MaxConcurrent gives the limit that holds now, or 0.
	MaxConcurrent func() int
}

// Conn is a shared upstream as one client has it. It is used like an upstream.Conn.
type Conn struct {
	config  Config
	peer    *peer
	notices *chans.Mailbox[*frame]
	server  mcp.Server // fixed once Join has returned
	status  atomic.Pointer[Status]
}

// Join connects to the upstream, which the host starts unless it runs. If
// ctx ends with ErrStopped as its cause, the start ends for everyone.
func Join(ctx context.Context, config Config) (_ *Conn, err error) {
	wanted := &join{
		Key: config.Key, Mixed: config.Shared, Target: config.Target, RequestTimeout: int64(config.RequestTimeout),
		Tokens: slices.Concat(config.Tokens, redact.Inherited()), Suspects: config.Suspects,
	}
	wanted.Target.Client = mcp.Client{Info: config.Client.Info, Capabilities: rawjson.Value(Capabilities)}
	wanted.Target.Command, err = config.Command.Resolve()
	if err != nil {
		return nil, err
	}
	c, err := greet(ctx, config)
	if err != nil {
		return nil, err
	}
	go c.watchHost()
	go c.notices.Each(c.peer.ctx, func(f *frame) { config.Notified(f.Method, f.body) })
	reply, err := c.request(ctx, &frame{Kind: kindJoin, Join: wanted}, nil)
	if err != nil {
		c.Leave(context.Cause(ctx))
		return nil, err
	}
	c.server = *reply.Server
	return c, nil
}

// Check says why the upstreams of a home cannot be shared, or returns nil.
func Check(ctx context.Context, home string) error {
	c, err := greet(ctx, Config{Home: home})
	if err == nil {
		c.Close()
	}
	return err
}

// greet tries again if it has reached a host in the moment of its exit.
func greet(ctx context.Context, config Config) (*Conn, error) {
	limited, cancel := timeout.Context(ctx, hostTimeout, errSilentHost)
	defer cancel()
	for {
		conn, err := dialHost(limited, config.Home)
		if err == nil {
			c := &Conn{config: config, peer: newPeer(conn), notices: chans.NewMailbox[*frame]()}
			go c.peer.read(c, c.config.WaitForClient)
			err = c.refresh(limited)
			if err == nil {
				return c, nil
			}
			c.Close()
		}
		if !errors.Is(err, errHostGone) || chans.Sleep(limited, redialPause) != nil {
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", ErrNoHost, err))
		}
	}
}

// watchHost ends the calls to a host that hangs, since it is the host that keeps their time limits.
func (c *Conn) watchHost() {
	for chans.Sleep(c.peer.ctx, hostTimeout) == nil {
		if !c.peer.isWaiting() || c.config.IsCongested() {
			continue
		}
		ctx, cancel := timeout.Context(c.peer.ctx, hostTimeout, errSilentHost)
		if err := c.refresh(ctx); err != nil && !c.config.IsCongested() {
			c.peer.end(err)
		}
		cancel()
	}
}

func (c *Conn) refresh(ctx context.Context) error {
	reply, err := c.peer.request(ctx, &frame{Kind: kindStatus}, nil)
	if err == nil {
		c.status.Store(reply.Status)
	}
	return err
}

// request returns the failure of a server that has gone only when Err has it too, so that the next call starts anew.
func (c *Conn) request(ctx context.Context, f *frame, caller mcp.Caller) (*frame, error) {
	reply, err := c.peer.request(ctx, f, caller)
	if reply.Failure != nil && reply.Failure.Ending {
		_ = chans.Wait(ctx, c.Done()) // the call has failed either way
	}
	return reply, err
}

// Call sends a request, once, and waits for its turn and its result.
func (c *Conn) Call(ctx context.Context, call upstream.Call) (rawjson.Object, error) {
	options := &callOptions{
		Timeout: int64(call.Timeout), MaxConcurrent: c.config.MaxConcurrent(), RelayInput: call.RelayInput,
	}
	if options.MaxConcurrent == 0 && call.Method == "tools/call" && !call.ReadOnly {
		options.MaxConcurrent = 1 // a server that was written for one client may lose writes that overlap
	}
	if call.Caller != nil {
		client := call.Caller.Client()
		options.Version = client.Version
		options.LogLevel = call.Caller.LogLevel()
		options.Capabilities = c.config.Client.Capabilities
		if client.Modern() && client.Capabilities != nil {
			options.Capabilities = client.Capabilities
		}
	}
	request := &frame{Kind: kindCall, Method: call.Method, Options: options, body: call.Params}
	reply, err := c.request(ctx, request, call.Caller)
	if err == nil && reply.body == nil {
		return rawjson.Object{}, nil
	}
	return reply.body, err
}

// Notify passes a notification of the client's on.
func (c *Conn) Notify(method string, params rawjson.Object) {
	c.peer.send(&frame{Kind: kindNotify, Method: method, body: params})
}

// Server is what the server said of itself.
func (c *Conn) Server() mcp.Server { return c.server }

// Status asks the host about the server. If that takes long, it gives the last answer.
func (c *Conn) Status() Status {
	if !c.config.IsCongested() {
		ctx, cancel := context.WithTimeout(c.peer.ctx, statusTimeout)
		defer cancel()
		_ = c.refresh(ctx)
	}
	return *c.status.Load()
}

// Done is closed when the server or the host has gone, or the connection is closed.
func (c *Conn) Done() <-chan struct{} { return c.peer.ctx.Done() }

// Err is why the connection ended, or nil.
func (c *Conn) Err() error { return context.Cause(c.peer.ctx) }

// Close fails this client's calls. The server runs on if it has other clients.
func (c *Conn) Close() { c.peer.end(ErrStopped) }

// Leave is Close. If the reason is ErrStopped, it first ends the server for its other clients too.
func (c *Conn) Leave(reason error) {
	if errors.Is(reason, ErrStopped) {
		ctx, cancel := context.WithTimeout(c.peer.ctx, hostTimeout)
		defer cancel()
		_, _ = c.peer.request(ctx, &frame{Kind: kindStop}, nil) // it may have ended already
	}
	c.Close()
}

// serve puts a question to the client. That is the host's only request.
func (c *Conn) serve(ctx context.Context, question *frame, caller mcp.Caller) {
	answer, err := c.ask(ctx, question, caller)
	c.peer.reply(question, &frame{body: answer, Failure: failureOf(err, &join{})})
}

func (c *Conn) ask(ctx context.Context, question *frame, caller mcp.Caller) (rawjson.Object, error) {
	client := c.config.Client
	if caller != nil {
		client = caller.Client()
	}
	switch {
	case question.Method == listRoots && client.CanAnswer(listRoots) != nil:
		return noRoots().answer, nil
	case caller != nil:
		return caller.Ask(ctx, question.Method, question.body)
	case question.Within == 0:
		return c.config.Ask(ctx, question.Method, question.body)
	}
	return nil, mcp.ErrNoStream
}

func (c *Conn) notice(f *frame) {
	switch f.Kind {
	case kindEnded:
		c.peer.end(f.Failure)
	case kindTokens:
		c.config.Inherited(f.Tokens...)
	case kindChanged:
		c.config.ListChanged()
	default:
		c.notices.Put(f, false)
	}
}
