package upstream

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestNoiseIsReadSlowlyUntilARequestBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Conn{ctx: context.Background()}
		noise := c.paced(strings.NewReader(strings.Repeat("x\n", 1e6)))
		timeToRead := func(lines int) time.Duration {
			began := time.Now()
			for range lines / 100 {
				if _, err := io.ReadFull(noise, make([]byte, 200)); err != nil {
					t.Fatal(err)
				}
			}
			return time.Since(began)
		}
		if took := timeToRead(10_000); took != 0 {
			t.Errorf("a burst took %v", took)
		}
		if took := timeToRead(10_000); took < 95*time.Second {
			t.Errorf("the next took only %v", took)
		}
		time.AfterFunc(time.Millisecond, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.activity.begin()
		})
		if took := timeToRead(500_000); took != time.Millisecond {
			t.Errorf("a request waited %v", took)
		}
	})
}

func TestBackoffDoublesUntilAStreamLasts(t *testing.T) {
	var b backoff
	for i, want := range []time.Duration{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		if got := b.after(time.Second); got != want*time.Second {
			t.Errorf("wait %d is %v", i, got)
		}
	}
	if got := b.after(time.Minute); got != 0 {
		t.Errorf("after a healthy stream: %v", got)
	}
}
