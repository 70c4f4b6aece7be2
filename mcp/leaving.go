package mcp

import (
	"context"
	"errors"
)

var errLeft = errors.New("the client has left")

type presenceKey struct{}

// WithPresence returns the context for a client's requests. Presence ends once the client has closed its input.
// That does not end the requests, since the client may still read the answers that come soon.
func WithPresence(parent, presence context.Context) context.Context {
	return context.WithValue(parent, presenceKey{}, presence)
}

// WhilePresent narrows a request's context to the time until its client leaves, for a wait that may be long.
func WhilePresent(request context.Context) (_ context.Context, stop func()) {
	presence, known := request.Value(presenceKey{}).(context.Context)
	if !known {
		return request, func() {}
	}
	ctx, cancel := context.WithCancelCause(request)
	unwatch := context.AfterFunc(presence, func() { cancel(errLeft) })
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}
