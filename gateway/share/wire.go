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

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// protocol names all that this file describes, and is part of the host's address.
// Any change to it takes a new number, so that the two ends never misread each other.
const protocol = "share-5"

// Capabilities are what a shared server is told that its client can do. They must
// not depend on who came first, so a question goes to a client that may then refuse it.
const Capabilities = `{"elicitation":{},"roots":{"listChanged":true},"sampling":{}}`

// The kinds of frame. Those with an ID are requests, and get one reply.
const (
	// From a gateway.
	kindStatus = "status" // the reply has a Status
	kindJoin   = "join"   // it has a Join; the reply has a Server
	kindCall   = "call"   // it has Options, and its body is the params; that of the reply is the result
	kindStop   = "stop"   // ends the server for all its clients

	// From the host.
	kindTokens  = "tokens"  // it has the Tokens of the server that the client is about to use
	kindChanged = "changed" // the server's lists have changed
	kindAsk     = "ask"     // a server's question
	kindEnded   = "ended"   // the server has gone; the gateway then hangs up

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
	Join    *join        `json:"join,omitzero"`
	Server  *mcp.Server  `json:"server,omitzero"`
	Status  *Status      `json:"status,omitzero"`
	Tokens  []string     `json:"tokens,omitzero"`
	Failure *failure     `json:"failure,omitzero"`
	Bytes   int          `json:"bytes,omitzero"`

	body rawjson.Object
}

// callOptions are what a call has beside its params.
type callOptions struct {
	Timeout       int64         `json:"timeout,omitzero"` // a time.Duration
	MaxConcurrent int           `json:"maxConcurrent,omitzero"`
	RelayInput    bool          `json:"relayInput,omitzero"`
	Version       string        `json:"version,omitzero"`      // of the caller's protocol
	Capabilities  rawjson.Value `json:"capabilities,omitzero"` // nil if there is no caller
	LogLevel      string        `json:"logLevel,omitzero"`
}

// join says which server a client wants, and how to start it if it does not run.
type join struct {
	Key            string          `json:"key"`
	Mixed          bool            `json:"mixed,omitzero"` // its callers may be different people
	Target         upstream.Target `json:"target"`
	RequestTimeout int64           `json:"requestTimeout"` // that of Target, which JSON cannot hold
	// Tokens are what a server gets from the client that starts it, and its other clients must keep from their models.
	Tokens   []string `json:"tokens"`
	Suspects []string `json:"suspects"` // which are hidden only in its failures
}

func (j *join) secrets() *redact.Known { return redact.KnownOf(slices.Concat(j.Tokens, j.Suspects)...) }

// Status is what the host says of itself, and of one client's server.
type Status struct {
	Host   int    `json:"host"`
	PID    int    `json:"pid,omitzero"`
	Stderr string `json:"stderr,omitzero"`
}

// ErrStopped is why a shared server ends when the user has stopped it, through any gateway.
var ErrStopped = errors.New("it was stopped")

// causes are the errors that callers test for, by their names on the wire.
var causes = map[string]error{"timeout": upstream.ErrTimeout, "refused": upstream.ErrRefused, "stopped": ErrStopped}

// failure is an error that has crossed the connection.
type failure struct {
	Problem *problem.Error `json:"problem"`
	Answer  *mcp.Error     `json:"answer,omitzero"` // if it is a server's or a client's own
	Cause   string         `json:"cause,omitzero"`
	Ending  bool           `json:"ending,omitzero"` // a frame of kindEnded follows
}

// failureOf hides the secrets of whoever started the server, which its other clients do not know.
func failureOf(err error, starter *join) *failure {
	if err == nil {
		return nil
	}
	hidden := starter.secrets().HideInError(problem.Of(err))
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
