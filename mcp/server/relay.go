package server

import (
	"context"

	"toolfunnel/mcp"
)

// Relay is a Handler that stands in for another server, whose words its client is to get unchanged. The session
// then judges no protocol version and answers nothing by itself. It still cancels requests, and puts questions.
type Relay interface {
	Handler
	// Accept takes each request in the order of arrival, and returns what will answer it. It must not block.
	// A nil response leaves the request unanswered.
	Accept(ctx context.Context, req *Request) func() (response *mcp.Message)
	// Pass gets, in order, the client's notifications and its answers to the other server's questions.
	Pass(*mcp.Message)
}

// relayQuestionIDs is where our questions' ids start, far from any that the other server counts up to.
const relayQuestionIDs = 1_900_000_000

// Forward sends the client a message of the server that a Relay stands in for.
func (s *Session) Forward(m *mcp.Message) {
	s.mu.Lock()
	stream := s.stream
	s.mu.Unlock()
	if stream != nil {
		_ = stream.Send(m) // fails only if the client is gone
	}
}

// End has a session on lines finish as if its client's input had ended.
func (s *Session) End() { s.endOnce.Do(func() { close(s.ending) }) }
