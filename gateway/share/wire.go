// Package share runs an upstream once for all the clients that would launch it alike.
//
// A home has one host: a process of our own executable, which the first gateway
// that needs it starts. Each client opens one connection to it for each upstream,
// and the upstream runs while anyone is connected. The host reads no config and
// holds no policy: a call reaches it after its own gateway's gate.
package share

import (
	"errors"
	"slices"
	"time"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// protocol names all that this file describes, and is part of the host's address.
// Any change to it takes a new number, so that the two ends never misread each other.
const protocol = "share-4"

// Capabilities are what a shared server is told that its client can do. They must
// not depend on who came first, so a question goes to a client that may then refuse it.
const Capabilities = `{"elicitation":{},"roots":{"listChanged":true},"sampling":{}}`

// The kinds of frame. Those with an ID are requests, and get one reply.
const (
	// From a gateway.
	kindHello  = "hello"  // the reply is a status
	kindJoin   = "join"   // the body is a joining; the reply, an mcp.Server
	kindCall   = "call"   // the body is the params; the reply, the result
	kindList   = "list"   // the body is a listing; the reply has items
	kindStatus = "status" // the reply is a status
	kindStop   = "stop"   // ends the server for all its clients

	// From the host.
	kindLaunch = "launch" // the reply is a launch
	kindTokens = "tokens" // the body is what a server has been handed, which the client is about to use
	kindAsk    = "ask"    // a server's question
	kindEnded  = "ended"  // the server has gone; the gateway then hangs up

	// From either.
	kindNotify = "notify"
	kindReply  = "reply"
	kindCancel = "cancel"
)

// frame travels as one line of JSON, which its body follows as it is.
type frame struct {
	Kind    string       `json:"kind"`
	ID      int          `json:"id,omitzero"`
	Within  int          `json:"within,omitzero"` // the other end's request that this belongs to
	Method  string       `json:"method,omitzero"`
	Options *callOptions `json:"options,omitzero"`
	Failure *failure     `json:"failure,omitzero"`
	Bytes   int          `json:"bytes,omitzero"`

	body rawjson.Object
}

// callOptions are what a call has beside its params.
type callOptions struct {
	TimeoutMs     int64         `json:"timeoutMs,omitzero"`
	MaxConcurrent int           `json:"maxConcurrent,omitzero"`
	RelayInput    bool          `json:"relayInput,omitzero"`
	Version       string        `json:"version,omitzero"`      // of the caller's protocol
	Capabilities  rawjson.Value `json:"capabilities,omitzero"` // nil if there is no caller
	LogLevel      string        `json:"logLevel,omitzero"`
}

type joining struct {
	Upstream string `json:"upstream"`
	Key      string `json:"key"`
	Mixed    bool   `json:"mixed,omitzero"` // its callers may be different people
}

// launch is how to start a server. The host asks for it only when none runs.
type launch struct {
	Command          proc.Command  `json:"command"`
	Era              upstream.Era  `json:"era"`
	ClientInfo       rawjson.Value `json:"clientInfo"`
	RequestTimeoutMs int64         `json:"requestTimeoutMs"`
	Handed           handed        `json:"handed"`
}

// handed is what a server has from the client that started it, and its other clients must keep from their models.
type handed struct {
	Tokens   []string `json:"tokens"`
	Suspects []string `json:"suspects"` // which are hidden only in its failures
}

func (h handed) hider() *redact.Known { return redact.KnownOf(slices.Concat(h.Tokens, h.Suspects)...) }

type listing struct {
	Field   string `json:"field"`
	Key     string `json:"key"`
	LimitMs int64  `json:"limitMs"`
}

type status struct {
	Host   int    `json:"host"`
	PID    int    `json:"pid,omitzero"`
	Stderr string `json:"stderr,omitzero"`
}

func milliseconds(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

// roundUp keeps a limit of less than a millisecond from becoming none.
func roundUp(limit time.Duration) int64 { return (limit + time.Millisecond - 1).Milliseconds() }

func encode(value any) rawjson.Object { return rawjson.Members(rawjson.Marshal(value)) }

func (f *frame) decode(value any) error { return rawjson.Unmarshal(f.body.Value(), value) }

// ErrStopped is why a shared server ends when the user has stopped it, through any gateway.
var ErrStopped = errors.New("it was stopped")

// causes are the errors that callers test for, by their names on the wire.
var causes = map[string]error{
	"timeout": upstream.ErrTimeout, "refused": upstream.ErrRefused, "cursor-loop": upstream.ErrCursorLoop,
	"stopped": ErrStopped,
}

// failure is an error that has crossed the connection.
type failure struct {
	Problem *problem.Error `json:"problem"`
	Answer  *mcp.Error     `json:"answer,omitzero"` // if it is a server's or a client's own
	Cause   string         `json:"cause,omitzero"`
	Ending  bool           `json:"ending,omitzero"` // a frame of kindEnded follows
}

// failureOf hides the secrets of whoever started the server, which its other clients do not know.
func failureOf(err error, tokens handed) *failure {
	if err == nil {
		return nil
	}
	hidden := tokens.hider().HideInError(problem.Of(err))
	f := &failure{Problem: problem.Of(hidden)}
	f.Answer, _ = errors.AsType[*mcp.Error](hidden)
	for name, cause := range causes {
		if errors.Is(err, cause) {
			f.Cause = name
		}
	}
	return f
}

func (f *failure) Error() string { return f.Problem.Error() }

func (f *failure) Unwrap() []error {
	within := []error{f.Problem}
	if f.Answer != nil {
		within = append(within, f.Answer)
	}
	if cause := causes[f.Cause]; cause != nil {
		within = append(within, cause)
	}
	return within
}
