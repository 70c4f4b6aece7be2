package mcp

import (
	"context"
	"errors"
)

// ErrLeft ends what would be in vain for a client that has closed its input.
var ErrLeft = errors.New("the client has left")

type presenceKey struct{}

// WithPresence returns the context for a client's requests, and what a transport calls once the client has left.
// That does not end the requests, since the client may still read the answers that come soon.
func WithPresence(parent context.Context) (_ context.Context, left func()) {
	presence, left := context.WithCancel(context.Background())
	return context.WithValue(parent, presenceKey{}, presence), left
}

// WhilePresent narrows a request's context to the time until its client leaves, for a wait that may be long.
func WhilePresent(request context.Context) (_ context.Context, stop func()) {
	presence, known := request.Value(presenceKey{}).(context.Context)
	if !known {
		return request, func() {}
	}
	ctx, cancel := context.WithCancelCause(request)
	unwatch := context.AfterFunc(presence, func() { cancel(ErrLeft) })
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}
