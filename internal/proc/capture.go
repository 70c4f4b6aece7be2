package proc

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/internal/chans"
)

// A helper that the child left running in the background holds its pipes open
// for ever. What it prints within this time of the child's exit still counts.
const outputDelay = 200 * time.Millisecond

// endMark is written behind all that the child wrote. It proves that nothing is
// lost, which no delay could on a machine under load.
var endMark = sync.OnceValue(func() []byte { return []byte(rand.Text()) })

// capture collects one output stream of a child.
type capture struct {
	read, write *os.File
	data        []byte // complete once done is closed
	done        chan struct{}
	marked      atomic.Bool // endMark has come through
}

// newCapture calls overflow, and stops, if more than limit bytes come.
func newCapture(limit int, overflow func(error)) (*capture, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{read: read, write: write, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		defer read.Close()
		c.collect(limit)
		if len(c.data) > limit {
			overflow(fmt.Errorf("printed more than the limit of %d MiB", limit>>20))
		}
	}()
	return c, nil
}

func (c *capture) collect(limit int) {
	mark := endMark()
	for len(c.data) <= limit+len(mark) {
		c.data = slices.Grow(c.data, 512)
		from := max(0, len(c.data)-len(mark))
		count, err := c.read.Read(c.data[len(c.data):cap(c.data)])
		c.data = c.data[:len(c.data)+count]
		if at := bytes.Index(c.data[from:], mark); at >= 0 {
			c.data = slices.Delete(c.data, from+at, from+at+len(mark))
			c.marked.Store(true)
		}
		if err != nil {
			return
		}
	}
}

// end says that the child has exited. It does nothing to a nil capture.
func (c *capture) end() {
	if c == nil {
		return
	}
	_, _ = c.write.Write(endMark()) // fails only after an overflow
	c.write.Close()
}

// bytes waits for the rest of the stream. It must follow end.
func (c *capture) bytes() []byte {
	for !chans.PollFor(c.done, outputDelay) {
		if c.marked.Load() {
			c.read.Close()
		}
	}
	return c.data
}
