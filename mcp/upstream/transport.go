// Package upstream is the client side of the wire: one connection to an MCP
// server of either era, which looks the same to its callers in both.
package upstream

import (
	"context"
	"io"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Transport carries messages to one server.
type Transport interface {
	// Send delivers a message. It may return before a request is answered, or
	// only after. What the server sends goes to the Inbox.
	Send(ctx context.Context, out Outgoing) error
	// Close ends the connection and whatever it started, and waits for that.
	Close()
}

// Outgoing is a message and what a transport may need to know about it.
type Outgoing struct {
	*mcp.Message
	// Version is the protocol revision in use. It is empty for the handshake.
	Version string
	// InputSchema is that of the tool which a tools/call names.
	InputSchema rawjson.Value
	Crowded     bool // other requests are open too
}

// Inbox takes what a Transport receives. It blocks only to slow a server whose client is not reading.
type Inbox interface {
	// Deliver hands over a message. If it is known to belong to one of our
	// requests, as on that request's HTTP stream, within is that request's id.
	Deliver(m *mcp.Message, within rawjson.Value)
	// Fail ends the request with the given id, which will get no answer.
	Fail(id rawjson.Value, cause error)
	// Lost reports that the connection has ended, and why.
	Lost(cause error)
	// Paced wraps a stream from the server, so that a noisy server cannot keep an idle connection busy.
	Paced(io.Reader) io.Reader
	// WaitWhileIdle sleeps, but only as long as no request of ours is open.
	WaitWhileIdle(ctx context.Context, length time.Duration)
}

// Dial opens a transport. It is called again if the first attempt at a handshake spoils one.
type Dial func(ctx context.Context, inbox Inbox) (Transport, error)

// Child is what a Transport also is if it runs a process.
type Child interface {
	PID() int
	ExitCode() int
	Stderr() string
	ForgetStderr()
	InputWaits() (waits, known bool)
}
