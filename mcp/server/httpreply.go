package server

import (
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/chans"
	"toolfunnel/mcp"
)

const (
	// keepAliveEvery is below the idle limits of common proxies and clients.
	keepAliveEvery = 15 * time.Second
	// writeLimit drops a client that has stopped reading.
	writeLimit = time.Minute
	// maxBacklog is how many bytes of notifications may wait for a slow client.
	maxBacklog = 16 << 20

	pooledBufferBytes = 4 << 20
)

var (
	errClientGone = errors.New("the client is no longer reading")
	errNoEvents   = errors.New("the client cannot be asked: its request does not accept " + mcp.MediaEvents)
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// reply is the response to one HTTP request: plain JSON if the answer is all
// there is to say, else an event stream. Send only queues, so that a slow
// client holds up nobody else. Only the request's own goroutine writes.
// Events have no ids, so a stream that breaks cannot be resumed.
type reply struct {
	w            http.ResponseWriter
	r            *http.Request
	modern       bool
	mayStream    bool
	stillAllowed func() bool
	streaming    bool
	broken       bool
	wake         chan struct{}

	mu       sync.Mutex // guards the fields below
	queue    []mcp.Encoder
	backlog  int
	answer   mcp.Encoder
	finished bool
}

func newReply(w http.ResponseWriter, r *http.Request) *reply {
	return &reply{w: w, r: r, mayStream: acceptsEvents(r), wake: make(chan struct{}, 1)}
}

// Send implements mcp.Sender.
func (p *reply) Send(m *mcp.Message) error {
	if m.Method == "" {
		p.answerOnce(m)
		return nil
	}
	if !p.mayStream {
		return errNoEvents
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.finished || p.backlog > maxBacklog {
		return errClientGone
	}
	p.queue = append(p.queue, m)
	p.backlog += m.Params.Size() + len(m.Method)
	chans.Signal(p.wake)
	return nil
}

// answerOnce sets the last message, unless there is one. It goes out at finish.
func (p *reply) answerOnce(answer mcp.Encoder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answer == nil {
		p.answer = answer
	}
}

func (p *reply) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished = true
	chans.Signal(p.wake)
}

// pump writes until the reply is finished or the client is gone, and reports
// whether the client was sent a result.
func (p *reply) pump() (succeeded bool) {
	defer p.finish()
	quiet := time.NewTicker(keepAliveEvery)
	defer quiet.Stop()
	for !p.broken {
		select {
		case <-p.r.Context().Done():
			return false
		case <-quiet.C:
			if p.mayStream && p.allowed() {
				p.keepAlive()
			}
		case <-p.wake:
			p.mu.Lock()
			events, answer, finished := p.queue, p.answer, p.finished
			p.queue = nil
			p.backlog = 0
			p.mu.Unlock()
			if len(events) > 0 && p.allowed() {
				p.stream(events...)
			}
			if finished && !p.broken {
				return p.conclude(answer)
			}
		}
	}
	return false
}

func (p *reply) allowed() bool {
	if p.stillAllowed != nil && !p.stillAllowed() {
		p.broken = true
	}
	return !p.broken
}

func (p *reply) conclude(answer mcp.Encoder) (succeeded bool) {
	m, single := answer.(*mcp.Message)
	succeeded = single && m.Error == nil
	status := statusOf(answer, p.modern)
	switch {
	case answer == nil && p.streaming:
	case answer == nil:
		p.w.WriteHeader(http.StatusAccepted)
	case p.streaming || status == http.StatusOK && !acceptsJSON(p.r):
		p.stream(answer)
	default:
		if !succeeded {
			p.w.Header().Del(spec.HeaderSessionID) // a failed handshake starts no session
		}
		writeJSON(p.w, status, answer)
	}
	return succeeded
}

func (p *reply) keepAlive() { p.write([]byte(":\n\n")) }

func (p *reply) stream(events ...mcp.Encoder) {
	encoded(func(data []byte) []byte {
		for _, event := range events {
			data = append(event.AppendTo(append(data, "event: message\ndata: "...)), "\n\n"...)
		}
		p.write(data)
		return data
	})
}

func (p *reply) write(data []byte) {
	if !p.streaming {
		p.streaming = true
		header := p.w.Header()
		header.Set("Content-Type", mcp.MediaEvents)
		header.Set("Cache-Control", "no-store")
		header.Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(p.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeLimit)) // every real connection has deadlines
	if _, err := p.w.Write(data); err != nil || control.Flush() != nil {
		p.broken = true
	}
}

func writeJSON(w http.ResponseWriter, status int, body mcp.Encoder) {
	encoded(func(data []byte) []byte {
		data = body.AppendTo(data)
		w.Header().Set("Content-Type", mcp.MediaJSON)
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		w.WriteHeader(status)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeLimit))
		_, _ = w.Write(data) // fails only if the client is gone
		return data
	})
}

// encoded lends use an empty buffer, and takes back the grown one.
func encoded(use func([]byte) []byte) {
	buffer := buffers.Get().(*[]byte)
	*buffer = use((*buffer)[:0])
	if cap(*buffer) <= pooledBufferBytes {
		buffers.Put(buffer)
	}
}
