package share

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// linger is how long a host with no client waits for one.
const linger = 5 * time.Second

var errHostStopped = errors.New("the host of the shared upstreams is shutting down")

// host runs the shared upstreams of one home.
type host struct {
	served       func()
	running      sync.WaitGroup // of the instances
	lastClientID atomic.Int64

	mu        sync.Mutex // guards the fields below, and the state of every session and instance
	sessions  int
	closed    bool
	instances []*instance
	// queues are by the upstream's id, since its copies for other projects may well write to the same files.
	queues map[string]*Queue
}

// serve returns when ctx has ended or the clients have gone, and no server runs any more.
func (h *host) serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	idle := time.AfterFunc(linger, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.sessions == 0 {
			h.closed = true
			go listener.Close()
		}
	})
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil { // such as too many open files, which passes
			time.Sleep(redialPause)
			continue
		}
		go func() {
			h.serveClient(conn)
			idle.Reset(linger)
		}()
	}

	h.mu.Lock()
	h.closed = true
	for _, in := range h.instances {
		in.stop(errHostStopped)
	}
	h.mu.Unlock()
	h.running.Wait()
}

func (h *host) serveClient(conn net.Conn) {
	h.mu.Lock()
	closed := h.closed
	h.sessions++
	h.mu.Unlock()

	s := &session{host: h, peer: newPeer(conn), clientID: h.lastClientID.Add(1), uris: map[string]bool{}}
	if closed {
		s.peer.end(errHostGone)
	}
	s.peer.read(s, func(context.Context) {})

	h.mu.Lock()
	defer h.mu.Unlock()
	h.sessions--
	s.moveLocked(nil)
}

func (h *host) queueOf(upstream string) *Queue {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.queues[upstream] == nil {
		h.queues[upstream] = new(Queue)
	}
	return h.queues[upstream]
}

// findLocked prefers the instance that has the wanted roots to one that has been told none.
// It also reports whether the server is known to ask for them.
func (h *host) findLocked(key string, wanted *roots) (found *instance, usesRoots bool) {
	for _, in := range h.instances {
		if in.starter.Key != key || in.ctx.Err() != nil {
			continue
		}
		usesRoots = usesRoots || in.usesRoots
		if in.roots == nil && found == nil || in.roots.equal(wanted) {
			found = in
		}
	}
	return found, usesRoots
}
