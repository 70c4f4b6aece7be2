package upstream

import (
	"bytes"
	"context"
	"io"
	"time"
)

// While none of our requests is open, whatever a server sends is read no faster
// than this: logs, pings, junk and blank lines alike. The rest waits in its pipe
// or socket, and our next request lifts the limit at once.
const (
	idleLineCost  = 10 * time.Millisecond
	idleLineBytes = 4 << 10               // this much counts as one more line
	idleBurst     = 10_000 * idleLineCost // may come at once after a quiet time
	minIdleWait   = time.Second
	maxIdleWait   = 30 * time.Second
)

// activity is whether a connection has work of its own. It is guarded by Conn.mu.
type activity struct {
	requests  int
	began     chan struct{} // closed by the next request; nil while nobody waits for one
	paidUntil time.Time     // when what was read while idle is paid for
}

func (a *activity) begin() {
	a.requests++
	if a.began != nil {
		close(a.began)
		a.began = nil
	}
}

// waitWhileIdle sleeps, but only as long as no request of ours is open.
func (c *Conn) waitWhileIdle(ctx context.Context, length time.Duration) {
	c.mu.Lock()
	if c.activity.requests > 0 {
		c.mu.Unlock()
		return
	}
	if c.activity.began == nil {
		c.activity.began = make(chan struct{})
	}
	began := c.activity.began
	c.mu.Unlock()
	select {
	case <-began:
	case <-time.After(length):
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
}

// paced wraps a stream from the server, so that a noisy server cannot keep an idle connection busy.
func (c *Conn) paced(source io.Reader) io.Reader { return &pacedReader{conn: c, source: source} }

type pacedReader struct {
	conn   *Conn
	source io.Reader
	owed   time.Duration
}

func (r *pacedReader) Read(p []byte) (int, error) {
	if r.owed >= minIdleWait {
		r.conn.waitWhileIdle(r.conn.ctx, r.owed)
	}
	count, err := r.source.Read(p)
	r.owed = r.conn.charge(p[:count])
	return count, err
}

// charge returns how long to wait for having read data.
func (c *Conn) charge(data []byte) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.activity.requests > 0 {
		return 0
	}
	lines := max(1, bytes.Count(data, []byte{'\n'})+len(data)/idleLineBytes)
	owed := max(time.Until(c.activity.paidUntil), -idleBurst) + time.Duration(lines)*idleLineCost
	owed = min(owed, maxIdleWait)
	c.activity.paidUntil = time.Now().Add(owed)
	return owed
}

// backoff spaces the attempts to keep open a stream that the server keeps ending.
type backoff struct{ wait time.Duration }

const (
	// healthyStream is how long a stream must last for its end to be no fault.
	healthyStream = 20 * time.Second
	maxBackoff    = 5 * time.Minute
)

// after returns how long an idle connection waits after a stream that lasted so long.
func (b *backoff) after(lasted time.Duration) time.Duration {
	if lasted > healthyStream {
		b.wait = 0
	}
	wait := b.wait
	b.wait = min(max(2*b.wait, time.Second), maxBackoff)
	return wait
}
