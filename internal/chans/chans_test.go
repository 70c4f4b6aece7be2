package chans

import (
	"context"
	"errors"
	"testing"
)

func TestAValueThatIsThereBeatsTheEndOfTheContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("it has ended")
	cancel(cause)
	values := make(chan int, 1)
	for range 100 {
		values <- 7
		if got, err := Receive(ctx, values); got != 7 || err != nil {
			t.Fatalf("got %d, %v", got, err)
		}
	}
	if _, err := Receive(ctx, values); !errors.Is(err, cause) {
		t.Errorf("with no value: %v", err)
	}
}

func TestAFullMailboxTakesOnlyWhatIsEssential(t *testing.T) {
	m := NewMailbox[int]()
	for n := range maxUnread + 5 {
		m.Put(n, false)
	}
	m.Put(-1, true)
	if items := m.Take(); !Poll(m.Ready) || len(items) != maxUnread+1 || items[maxUnread] != -1 {
		t.Errorf("got %d items", len(items))
	}
}
