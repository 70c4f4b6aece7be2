// Package chans has the ways of waiting on a channel that would otherwise be a select in every caller.
package chans

import (
	"context"
	"sync"
	"time"
)

// Receive returns the next value, or the cause with which ctx ends. A value that is there by then still counts.
func Receive[T any](ctx context.Context, values <-chan T) (value T, err error) {
	select {
	case value = <-values:
		return value, nil
	case <-ctx.Done():
	}
	select {
	case value = <-values:
		return value, nil
	default:
		return value, context.Cause(ctx)
	}
}

// Wait is Receive for a channel that only signals.
func Wait(ctx context.Context, signals <-chan struct{}) error {
	_, err := Receive(ctx, signals)
	return err
}

// Sleep returns early, with the cause, if ctx ends.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Poll reports whether the channel is closed or holds a signal, which it takes. It never waits.
func Poll(signals <-chan struct{}) bool {
	select {
	case <-signals:
		return true
	default:
		return false
	}
}

// PollFor is Poll, but waits up to limit.
func PollFor(signals <-chan struct{}, limit time.Duration) bool {
	if Poll(signals) { // which needs no timer
		return true
	}
	select {
	case <-signals:
		return true
	case <-time.After(limit):
		return false
	}
}

// Signal leaves a signal in a buffered channel, unless it is full.
func Signal(signals chan<- struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}

// Past this many unread items, a Mailbox drops those that are not essential.
const maxUnread = 10000

// Mailbox hands items to one reader, in order, and never blocks a writer.
type Mailbox[T any] struct {
	// Ready gets a signal whenever there is something to Take.
	Ready chan struct{}

	mu    sync.Mutex
	items []T
}

// NewMailbox returns an empty one.
func NewMailbox[T any]() *Mailbox[T] { return &Mailbox[T]{Ready: make(chan struct{}, 1)} }

// Put adds an item. One that is not essential is dropped if the reader has fallen far behind.
func (m *Mailbox[T]) Put(item T, isEssential bool) (added bool) {
	m.mu.Lock()
	added = isEssential || len(m.items) < maxUnread
	if added {
		m.items = append(m.items, item)
	}
	m.mu.Unlock()
	Signal(m.Ready)
	return added
}

// Take empties the mailbox.
func (m *Mailbox[T]) Take() []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := m.items
	m.items = nil
	return items
}

// Each gives handle every item as it comes, until ctx ends.
func (m *Mailbox[T]) Each(ctx context.Context, handle func(T)) {
	for Wait(ctx, m.Ready) == nil {
		for _, item := range m.Take() {
			handle(item)
		}
	}
}
