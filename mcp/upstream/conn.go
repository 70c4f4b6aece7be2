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

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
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

// Config describes a connection.
type Config struct {
	Dial   Dial
	Era    Era
	Client mcp.Client // Info and Capabilities to present
	// Shared is set when callers may be different people. A legacy server's
	// question that could belong to several calls is then refused.
	Shared bool
	// RequestTimeout bounds the connection's own requests, such as each page of a list.
	RequestTimeout time.Duration
	// Notified gets the notifications that belong to no call, in order.
	Notified func(method string, params rawjson.Object)
	// Congested, if set, says that the client is not reading. The server is then not read either.
	Congested func() bool
	// Ask puts a question that belongs to no call to the client. If it is nil,
	// such a question waits for the next call.
	Ask func(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error)
}

// Conn is one live connection.
type Conn struct {
	config    Config
	transport Transport
	server    mcp.Server // fixed once Connect has returned
	ctx       context.Context
	end       context.CancelCauseFunc
	notices   *queue // notifications that belong to no call
	listening listening
	changes   atomic.Int64

	mu        sync.Mutex // guards the fields below
	activity  activity
	lastID    int
	pending   map[int]*exchange
	abandoned []abandoned
	held      []*mcp.Message  // questions that wait for the next call
	rootsDone <-chan struct{} // closed when the server has applied our latest roots
	logLevel  string          // last set on a legacy server
	version   string          // for the transport; set during the handshake
}

// exchange is one request of ours that awaits its response.
type exchange struct {
	caller   mcp.Caller // nil for the connection's own requests
	clientID int64
	events   *queue
	fail     context.CancelCauseFunc
}

var errClosed = errors.New("it was stopped")

func dial(ctx context.Context, config Config) (*Conn, error) {
	c := &Conn{config: config, pending: map[int]*exchange{}, notices: newQueue()}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	transport, err := config.Dial(ctx, inbox{c})
	if err != nil {
		c.end(err)
		return nil, err
	}
	c.transport = transport
	go c.handleNotices()
	return c, nil
}

// Server is what the server said of itself.
func (c *Conn) Server() mcp.Server { return c.server }

// Child is the server's process, or nil for a remote one.
func (c *Conn) Child() Child {
	child, _ := c.transport.(Child)
	return child
}

// AccessToken is the token of the sign-in that a remote server was last sent, or "".
func (c *Conn) AccessToken() string {
	if remote, ok := c.transport.(interface{ accessToken() string }); ok {
		return remote.accessToken()
	}
	return ""
}

// ListChanges counts the server's list_changed notifications. One sent before a
// result is counted by the time that result is returned.
func (c *Conn) ListChanges() int64 { return c.changes.Load() }

// Done is closed when the connection has ended. It must still be closed.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err is why the connection ended, or nil.
func (c *Conn) Err() error {
	if c.ctx.Err() == nil {
		return nil
	}
	return c.explain(context.Cause(c.ctx))
}

// Close ends the connection and fails the calls in flight.
func (c *Conn) Close() {
	c.end(errClosed)
	c.transport.Close()
}

// Notify sends a notification to a legacy server. Modern ones take none.
func (c *Conn) Notify(method string, params rawjson.Object) {
	if !c.server.Modern() {
		c.post(&mcp.Message{Method: method, Params: params})
	}
}

// post sends a message that has no answer. A failure shows in the next request.
func (c *Conn) post(m *mcp.Message) {
	ctx, cancel := context.WithTimeout(c.ctx, c.config.RequestTimeout)
	defer cancel()
	_ = c.transport.Send(ctx, Outgoing{Message: m, Version: c.currentVersion()})
}

func (c *Conn) currentVersion() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.version
}

// inbox keeps the Inbox methods out of Conn's own interface.
type inbox struct{ c *Conn }

func (in inbox) Lost(cause error) { in.c.end(cause) }

// undelivered is the cause of a call that its transport gave up on.
type undelivered struct{ error }

func (in inbox) Fail(id rawjson.Value, cause error) {
	in.c.mu.Lock()
	defer in.c.mu.Unlock()
	if e := in.c.pending[number(id)]; e != nil {
		e.fail(undelivered{cause})
	}
}

func (in inbox) Deliver(m *mcp.Message, within rawjson.Value) {
	c := in.c
	for c.config.Congested != nil && c.config.Congested() && c.ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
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
		c.abandoned = slices.DeleteFunc(c.abandoned, func(a abandoned) bool { return a.id == number(m.ID) })
	case m.Method == "notifications/progress":
		owner = c.pending[number(m.Params.Get("progressToken"))]
	case m.Method == "notifications/message" || m.IsRequest() && m.Method != "ping":
		owner = c.ownerLocked(within)
		if owner == nil {
			c.notices.push(m)
		}
	default:
		if strings.HasSuffix(m.Method, "/list_changed") {
			c.changes.Add(1)
		}
		c.notices.push(m)
	}
	if owner != nil {
		owner.events.push(m)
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
	if oldest != nil && c.othersMayAskLocked(oldest.clientID) {
		return nil
	}
	return oldest
}

// number reads one of our ids, which some servers send back as a string. It is 0 for any other.
func number(id rawjson.Value) int {
	text := string(id)
	if id.Kind() == '"' {
		text = rawjson.Text(id)
	}
	n, _ := strconv.Atoi(text)
	return n
}

// handleNotices handles, in order, what belongs to no call.
func (c *Conn) handleNotices() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.notices.ready:
		}
		for _, m := range c.notices.take() {
			switch {
			case m.IsRequest():
				c.answerOutsideCall(m)
			case m.Method == "notifications/subscriptions/acknowledged":
				c.listening.acknowledge()
			case m.Method != "notifications/cancelled" && c.config.Notified != nil:
				c.config.Notified(m.Method, withoutEraFields(m.Params))
			}
		}
	}
}

// queue hands messages from the reader to one consumer without ever blocking the reader.
type queue struct {
	ready chan struct{}

	mu       sync.Mutex
	messages []*mcp.Message
}

// Past this many unread messages, further notifications and questions are dropped.
const maxQueued = 10000

func newQueue() *queue { return &queue{ready: make(chan struct{}, 1)} }

func (q *queue) push(m *mcp.Message) {
	q.mu.Lock()
	if len(q.messages) < maxQueued || m.Method == "" && len(q.messages) == maxQueued {
		q.messages = append(q.messages, m)
	}
	q.mu.Unlock()
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

func (q *queue) take() []*mcp.Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	messages := q.messages
	q.messages = nil
	return messages
}
