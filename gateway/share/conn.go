package share

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/timeout"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

const (
	// hostTimeout is how long a host may take to start, or to show that it is alive.
	hostTimeout = 10 * time.Second
	// briefTimeout is for what nobody should be kept waiting by.
	briefTimeout = 300 * time.Millisecond
)

// ErrNoHost is within the error of a Join that has reached no host, and so has started nothing.
var ErrNoHost = errors.New("no host could be started")

var errSilentHost = fmt.Errorf("the host of the shared upstreams did not answer for %v", hostTimeout)

// Config describes one client's use of a shared upstream.
type Config struct {
	// Config is as for a server of the client's own, less Dial. Its Client has what this client can do.
	upstream.Config
	Home     string
	Upstream string // its id
	// Key is the same for all who may use one process.
	Key      string
	Command  proc.Command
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
	notices *mailbox
	changes atomic.Int64
	server  mcp.Server // fixed once Join has returned

	mu        sync.Mutex // guards the fields below
	status    status
	launchErr error
}

// Join connects to the upstream, which the host starts unless it runs. If
// ctx ends with ErrStopped as its cause, the start ends for everyone.
func Join(ctx context.Context, config Config) (*Conn, error) {
	c, err := greet(ctx, config)
	if err != nil {
		return nil, err
	}
	go c.watchHost()
	go c.handleNotices()
	join := joining{Upstream: config.Upstream, Key: config.Key, Mixed: config.Shared}
	reply, err := c.request(ctx, &frame{Kind: kindJoin, body: encode(join)}, nil)
	if err == nil {
		err = reply.decode(&c.server)
	}
	if err == nil {
		return c, nil
	}
	c.Leave(context.Cause(ctx))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.launchErr != nil { // as it was, since callers test its type
		return nil, c.launchErr
	}
	return nil, err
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
		c, err := greetOnce(limited, config)
		switch {
		case err == nil:
			return c, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !errors.Is(err, errHostGone) || sleep(limited, redialPause) != nil:
			return nil, fmt.Errorf("%w: %w", ErrNoHost, err)
		}
	}
}

func greetOnce(ctx context.Context, config Config) (*Conn, error) {
	conn, err := dialHost(ctx, config.Home)
	if err != nil {
		return nil, err
	}
	c := &Conn{config: config, peer: newPeer(conn), notices: newMailbox()}
	go c.peer.read(c, c.waitForClient)
	if err := c.refresh(ctx, kindHello); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) isCongested() bool { return c.config.Congested != nil && c.config.Congested() }

func (c *Conn) waitForClient() {
	for c.isCongested() && c.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// watchHost ends the calls to a host that hangs, since it is the host that keeps their time limits.
func (c *Conn) watchHost() {
	for sleep(c.peer.ctx, hostTimeout) == nil {
		if !c.peer.isWaiting() || c.isCongested() {
			continue
		}
		ctx, cancel := timeout.Context(c.peer.ctx, hostTimeout, errSilentHost)
		if err := c.refresh(ctx, kindStatus); err != nil && !c.isCongested() {
			c.peer.end(err)
		}
		cancel()
	}
}

func (c *Conn) refresh(ctx context.Context, kind string) error {
	reply, err := c.peer.request(ctx, &frame{Kind: kind}, nil)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status = status{}
	return reply.decode(&c.status)
}

// request returns the failure of a server that has gone only when Err has it too, so that the next call starts anew.
func (c *Conn) request(ctx context.Context, f *frame, caller mcp.Caller) (*frame, error) {
	reply, err := c.peer.request(ctx, f, caller)
	if reply.Failure != nil && reply.Failure.Ending {
		_ = await(ctx, c.Done()) // the call has failed either way
	}
	return reply, err
}

// Call sends a request, once, and waits for its turn and its result.
func (c *Conn) Call(ctx context.Context, call upstream.Call) (rawjson.Object, error) {
	t := &callOptions{
		TimeoutMs: roundUp(call.Timeout), MaxConcurrent: c.config.MaxConcurrent(), RelayInput: call.RelayInput,
	}
	if t.MaxConcurrent == 0 && call.Method == "tools/call" && !call.ReadOnly {
		t.MaxConcurrent = 1 // a server that was written for one client may lose writes that overlap
	}
	if call.Caller != nil {
		client := call.Caller.Client()
		t.Version = client.Version
		t.LogLevel = call.Caller.LogLevel()
		t.Capabilities = c.config.Client.Capabilities
		if client.Modern() && client.Capabilities != nil {
			t.Capabilities = client.Capabilities
		}
	}
	reply, err := c.request(ctx, &frame{Kind: kindCall, Method: call.Method, Options: t, body: call.Params}, call.Caller)
	if err != nil {
		return nil, err
	}
	if reply.body == nil {
		return rawjson.Object{}, nil
	}
	return reply.body, nil
}

// List is upstream.Conn.List.
func (c *Conn) List(ctx context.Context, method, field, key string, limit time.Duration) ([]rawjson.Object, error) {
	wanted := listing{Field: field, Key: key, LimitMs: roundUp(limit)}
	reply, err := c.request(ctx, &frame{Kind: kindList, Method: method, body: encode(wanted)}, nil)
	if err != nil && !errors.Is(err, upstream.ErrCursorLoop) {
		return nil, err
	}
	items := []rawjson.Object{}
	for _, item := range rawjson.Items(reply.body.Get("items")) {
		items = append(items, rawjson.Members(item))
	}
	return items, err
}

// Notify passes a notification of the client's on.
func (c *Conn) Notify(method string, params rawjson.Object) {
	c.peer.send(&frame{Kind: kindNotify, Method: method, body: params})
}

// Server is what the server said of itself.
func (c *Conn) Server() mcp.Server { return c.server }

// AccessToken is "", since only a local server is shared.
func (c *Conn) AccessToken() string { return "" }

// ListChanges is upstream.Conn.ListChanges.
func (c *Conn) ListChanges() int64 { return c.changes.Load() }

// Process asks the host about the server. If that takes long, it gives the last answer.
func (c *Conn) Process() (host, pid int, stderr string) {
	if !c.isCongested() {
		ctx, cancel := context.WithTimeout(c.peer.ctx, briefTimeout)
		defer cancel()
		_ = c.refresh(ctx, kindStatus)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status.Host, c.status.PID, c.status.Stderr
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

func (c *Conn) serve(ctx context.Context, f *frame, caller mcp.Caller) {
	var body rawjson.Object
	var err error
	if f.Kind == kindLaunch {
		body, err = c.launch()
	} else {
		body, err = c.ask(ctx, f, caller)
	}
	c.peer.reply(f, body, failureOf(err, handed{}))
}

func (c *Conn) launch() (rawjson.Object, error) {
	command, err := c.config.Command.Resolve()
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.launchErr = err
		return nil, err
	}
	return encode(launch{
		Command: command, Era: c.config.Era, ClientInfo: c.config.Client.Info,
		RequestTimeoutMs: roundUp(c.config.RequestTimeout),
		Handed:           handed{slices.Concat(c.config.Tokens, redact.Inherited()), c.config.Suspects},
	}), nil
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
	case question.Within == 0 && c.config.Ask != nil:
		return c.config.Ask(ctx, question.Method, question.body)
	}
	return nil, mcp.ErrNoStream
}

func (c *Conn) notice(f *frame) {
	switch f.Kind {
	case kindEnded:
		c.peer.end(f.Failure)
	case kindTokens:
		var got handed
		if err := f.decode(&got); err != nil {
			c.peer.end(err)
		}
		c.config.Inherited(got.Tokens...)
	default:
		if isListChange(f.Method) {
			c.changes.Add(1)
		}
		c.notices.put(f)
	}
}

func (c *Conn) handleNotices() {
	for await(c.peer.ctx, c.notices.ready) == nil {
		for _, f := range c.notices.take() {
			c.config.Notified(f.Method, f.body)
		}
	}
}

func isListChange(method string) bool { return strings.HasSuffix(method, "/list_changed") }
