// Package upstream is the client side of the wire: one connection to an MCP
// server of either era, which looks the same to its callers in both.
package upstream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/oauth"
)

// Era says which eras a connection may use.
type Era int

// The eras that Connect tries, in order.
const (
	ModernFirst Era = iota
	LegacyFirst     // for a server that was a legacy one last time, and for an unknown remote
	LegacyOnly
	ModernOnly
)

// Target says how to reach a server, and how to open the connection.
type Target struct {
	Name    string // the upstream's id
	Command proc.Command
	Remote  *Remote `json:"-"` // if set, it takes the place of Command
	Era     Era
	Client  mcp.Client // Info and Capabilities to present
	// RequestTimeout bounds the connection's own requests.
	RequestTimeout time.Duration `json:"-"`
}

// Config describes a connection.
type Config struct {
	Target
	// Shared is set when callers may be different people. A legacy server's
	// question that could belong to several calls is then refused.
	Shared bool
	// ListChanged is told of a change to the server's lists, before any result that came after it. It must not block.
	ListChanged func()
	// Notified gets the other notifications that belong to no call, in order.
	Notified func(method string, params rawjson.Object)
	// Congested, if set, says that the client is not reading. The server is then not read either.
	Congested func() bool
	// Ask puts a question that belongs to no call to the client. If it gives
	// mcp.ErrNoStream, a question about roots waits for the next call.
	Ask mcp.AskFunc
}

// IsCongested is Congested, if that is set.
func (c *Config) IsCongested() bool { return c.Congested != nil && c.Congested() }

// WaitForClient returns once the client reads again, or ctx ends.
func (c *Config) WaitForClient(ctx context.Context) {
	for c.IsCongested() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
}

// transport carries messages to one server, and gives what the server sends to Conn.deliver.
type transport interface {
	// send may return before a request is answered, or only after.
	send(context.Context, outgoing) error
	// Close ends the connection and whatever it started, and waits for that.
	Close()
}

// outgoing is a message and what a transport may need to know about it.
type outgoing struct {
	*mcp.Message
	version     string        // of the protocol; empty for the handshake
	inputSchema rawjson.Value // of the tool that a tools/call names
	crowded     bool          // other requests are open too
}

// Conn is one live connection.
type Conn struct {
	config    Config
	transport transport
	child     *Child           // nil for a remote server
	signIn    *oauth.Transport // nil unless a remote server gets the tokens of a sign-in
	server    atomic.Pointer[mcp.Server]
	ctx       context.Context
	end       context.CancelCauseFunc
	notices   *chans.Mailbox[*mcp.Message] // notifications that belong to no call
	listening listening

	mu           sync.Mutex // guards the fields below
	activity     activity
	lastID       int
	pending      map[int]*exchange
	abandoned    map[int]int64   // the clients of calls that were cancelled lately, by the calls' ids
	heldRoots    *mcp.Message    // a question about roots that waits for the next call
	rootsApplied <-chan struct{} // closed when the server has applied our latest roots
	logLevel     string          // last set on a legacy server
}

// exchange is one request of ours that awaits its response.
type exchange struct {
	caller   mcp.Caller // nil for the connection's own requests
	clientID int64
	events   *chans.Mailbox[*mcp.Message]
	fail     context.CancelCauseFunc
}

// ErrClosed is why a connection has ended that we have closed ourselves.
var ErrClosed = errors.New("it was stopped")

func dial(ctx context.Context, config Config) (*Conn, error) {
	c := &Conn{
		config: config, pending: map[int]*exchange{}, abandoned: map[int]int64{}, notices: chans.NewMailbox[*mcp.Message](),
	}
	c.server.Store(new(mcp.Server))
	c.ctx, c.end = context.WithCancelCause(context.Background())
	open := c.startChild
	if config.Remote != nil {
		open = c.dialRemote
	}
	if err := open(ctx); err != nil {
		c.end(err)
		return nil, err
	}
	go c.notices.Each(c.ctx, c.handleNotice)
	return c, nil
}

func (c *Conn) startChild(context.Context) (err error) {
	c.child, err = StartChild(c.config.Name, c.config.Command)
	if err != nil {
		return err
	}
	c.transport = c.child
	go func() { c.end(c.child.Receive(c.paced(c.child.Stdout), func(m *mcp.Message) { c.deliver(m, nil) })) }()
	return nil
}

// Server is what the server said of itself.
func (c *Conn) Server() mcp.Server { return *c.server.Load() }

// Child is the server's process, or nil for a remote one.
func (c *Conn) Child() *Child { return c.child }

// AccessToken is the token of the sign-in that a remote server was last sent, or "".
func (c *Conn) AccessToken() string {
	if c.signIn == nil {
		return ""
	}
	return c.signIn.AccessToken()
}

// Done is closed when the connection has ended. It must still be closed.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err is why the connection ended, or nil.
func (c *Conn) Err() error { return c.child.Explain(context.Cause(c.ctx)) }

// Close ends the connection and fails the calls in flight.
func (c *Conn) Close() {
	c.end(ErrClosed)
	c.transport.Close()
}

// Notify sends a notification to a legacy server. Modern ones take none.
func (c *Conn) Notify(method string, params rawjson.Object) {
	if !c.Server().Modern() {
		c.post(&mcp.Message{Method: method, Params: params})
	}
}

// post sends a message that has no answer. A failure shows in the next request.
func (c *Conn) post(m *mcp.Message) {
	ctx, cancel := context.WithTimeout(c.ctx, c.config.RequestTimeout)
	defer cancel()
	_ = c.transport.send(ctx, outgoing{Message: m, version: c.Server().Version})
}

// undelivered is the cause of a call that its transport gave up on.
type undelivered struct{ error }

// fail ends the request with the given id, which will get no answer.
func (c *Conn) fail(id rawjson.Value, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.pending[number(id)]; e != nil {
		e.fail(undelivered{cause})
	}
}

// deliver takes a message from the server. If it is known to belong to one of our requests, as on that request's
// HTTP stream, within is that request's id. It blocks only to slow a server whose client is not reading.
func (c *Conn) deliver(m *mcp.Message, within rawjson.Value) {
	c.config.WaitForClient(c.ctx)
	if mcp.IsListChange(m.Method) {
		c.config.ListChanged()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var owner *exchange
	switch {
	case m.Method == "":
		if rawjson.IsNull(m.ID) {
			m.ID = within
		}
		owner = c.pending[number(m.ID)]
		delete(c.abandoned, number(m.ID))
	case m.Method == "notifications/progress":
		owner = c.pending[number(m.Params.Get("progressToken"))]
	case m.Method == "notifications/message" || m.IsRequest() && m.Method != "ping":
		owner = c.ownerLocked(within)
	}
	switch {
	case owner != nil:
		owner.events.Put(m, m.Method == "")
	case m.Method == "roots/list" && m.IsRequest():
		go c.answerRoots(c.ctx, m, c.config.Ask, c.expectRootsLocked())
	case m.Method != "" && m.Method != "notifications/progress":
		c.notices.Put(m, false)
	}
}

// ownerLocked finds the call that a question or log message belongs to. On
// stdio the wire does not say, but any call of the same client reaches that client.
func (c *Conn) ownerLocked(within rawjson.Value) *exchange {
	if owner := c.pending[number(within)]; owner != nil && owner.caller != nil {
		return owner
	}
	var oldest *exchange
	for _, id := range slices.Sorted(maps.Keys(c.pending)) {
		switch e := c.pending[id]; {
		case e.caller == nil:
		case oldest == nil:
			oldest = e
		case c.config.Shared && (e.clientID == 0 || e.clientID != oldest.clientID):
			return nil
		}
	}
	for _, clientID := range c.abandoned {
		if oldest != nil && clientID != oldest.clientID {
			return nil
		}
	}
	return oldest
}

// A server may go on with a call that was cancelled, and need not say when it has stopped.
// What it asks for this long could be about that call, and so must not go to another client.
const abandonedFor = 10 * time.Second

func (c *Conn) abandon(id int, clientID int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.abandoned[id] = clientID
	time.AfterFunc(abandonedFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.abandoned, id)
	})
}

// number reads one of our ids, which some servers send back as a string. It is 0 for any other.
func number(id rawjson.Value) int {
	n, _ := strconv.Atoi(strings.Trim(string(id), `"`))
	return n
}

func (c *Conn) handleNotice(m *mcp.Message) {
	switch {
	case m.IsRequest() && m.Method == "ping":
		go c.post(mcp.Response(m.ID, nil, nil))
	case m.IsRequest():
		go c.answer(c.ctx, m, c.config.Ask)
	case m.Method == "notifications/subscriptions/acknowledged":
		c.listening.acknowledge()
	case m.Method != "notifications/cancelled":
		c.config.Notified(m.Method, withoutEraFields(m.Params))
	}
}
