package share

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

const (
	// maxBodyBytes has room for a message in which every byte has become U+FFFD.
	maxBodyBytes = 4 * mcp.MaxMessageBytes
	// An end that leaves this much unread is cut off, since the others must not wait for it.
	maxBacklogBytes = 2 * mcp.MaxMessageBytes
	// The writer keeps a buffer up to this size.
	keptBufferBytes = 256 << 10
)

var (
	errHostGone = errors.New("the host of the shared upstreams has ended")
	errBacklog  = fmt.Errorf("the client has left more than %d MiB of answers unread", maxBacklogBytes>>20)
)

// peer is either end of a connection. Sending never blocks.
type peer struct {
	conn    net.Conn
	ctx     context.Context // ends with the connection
	end     context.CancelCauseFunc
	outbox  *chans.Mailbox[*frame]
	backlog atomic.Int64 // about how many bytes are in the outbox

	mu      sync.Mutex // guards the fields below
	lastID  int
	sent    map[int]*request
	serving map[int]context.CancelFunc
}

// request is one of ours that awaits its reply.
type request struct {
	caller mcp.Caller // gets what comes within it; may be nil
	inbox  *chans.Mailbox[*frame]
}

// handler is what one end does with the other's frames.
type handler interface {
	// serve must reply. Caller is that of the request that f came within, or nil.
	serve(ctx context.Context, f *frame, caller mcp.Caller)
	// notice gets, in order, what wants no reply and is within no request. Nothing is read meanwhile.
	notice(f *frame)
}

func newPeer(conn net.Conn) *peer {
	p := &peer{
		conn: conn, outbox: chans.NewMailbox[*frame](), sent: map[int]*request{}, serving: map[int]context.CancelFunc{},
	}
	p.ctx, p.end = context.WithCancelCause(context.Background())
	context.AfterFunc(p.ctx, func() { conn.Close() })
	go p.write()
	return p
}

func (p *peer) send(f *frame) {
	size := int64(f.body.Size())
	switch {
	case p.backlog.Load() > maxBacklogBytes:
		p.end(errBacklog)
	case p.ctx.Err() == nil && p.outbox.Put(f, f.Kind != kindNotify && f.Kind != kindChanged):
		p.backlog.Add(size)
	}
}

func (p *peer) reply(to, reply *frame) {
	reply.Kind = kindReply
	reply.ID = to.ID
	p.send(reply)
}

// write leaves a broken connection to the reader, which may have last words to read.
func (p *peer) write() {
	var buffer, body []byte
	for chans.Wait(p.ctx, p.outbox.Ready) == nil {
		frames := p.outbox.Take()
		for i, f := range frames {
			p.backlog.Add(-int64(f.body.Size()))
			body = body[:0]
			if f.body != nil {
				body = f.body.AppendTo(body)
			}
			f.Bytes = len(body)
			buffer = append(append(append(buffer, rawjson.Marshal(f)...), '\n'), body...)
			if i == len(frames)-1 || len(buffer) > keptBufferBytes/2 {
				_, _ = p.conn.Write(buffer)
				buffer = buffer[:0]
			}
		}
		if cap(buffer) > keptBufferBytes {
			buffer = nil
			body = nil
		}
	}
}

func readFrame(source *bufio.Reader) (*frame, error) {
	line, err := source.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	f := new(frame)
	if err := rawjson.Unmarshal(line, f); err != nil {
		return nil, err
	}
	if f.Bytes < 0 || f.Bytes > maxBodyBytes {
		return nil, mcp.ErrTooLarge
	}
	if f.Bytes > 0 {
		body := make([]byte, f.Bytes)
		_, err = io.ReadFull(source, body)
		f.body = rawjson.Members(body)
	}
	return f, err
}

// read returns when the connection has ended. Pause is called before each frame is handed on.
func (p *peer) read(h handler, pause func(context.Context)) {
	defer p.end(errHostGone) // the host itself has nobody to tell why a gateway went
	for source := bufio.NewReaderSize(p.conn, 16<<10); ; {
		f, err := readFrame(source)
		if err != nil {
			return
		}
		pause(p.ctx)
		if !p.route(f, h) {
			h.notice(f)
		}
	}
}

func (p *peer) route(f *frame, h handler) (routed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case f.Kind == kindReply:
		if r := p.sent[f.ID]; r != nil {
			r.inbox.Put(f, true)
		}
	case f.Kind == kindCancel:
		if cancel := p.serving[f.ID]; cancel != nil {
			cancel()
		}
	case f.ID != 0:
		var caller mcp.Caller
		if r := p.sent[f.Within]; r != nil {
			caller = r.caller
		}
		ctx, cancel := context.WithCancel(p.ctx)
		p.serving[f.ID] = cancel
		go func() {
			defer cancel()
			h.serve(ctx, f, caller)
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.serving, f.ID)
		}()
	case f.Within != 0:
		if r := p.sent[f.Within]; r != nil && r.caller != nil {
			r.inbox.Put(f, false)
		}
	default:
		return false
	}
	return true
}

// request sends f, once, and waits for the reply. The reply is never nil, and may come with an error.
func (p *peer) request(ctx context.Context, f *frame, caller mcp.Caller) (*frame, error) {
	r := &request{caller: caller, inbox: chans.NewMailbox[*frame]()}
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.sent[id] = r
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.sent, id)
	}()
	f.ID = id
	p.send(f)
	for lost := false; !lost; {
		select {
		case <-r.inbox.Ready:
		case <-p.ctx.Done():
			lost = true // but its last words may be the reply
		case <-ctx.Done():
			p.send(&frame{Kind: kindCancel, ID: id})
			return &frame{}, context.Cause(ctx)
		}
		for _, got := range r.inbox.Take() {
			switch {
			case got.Kind != kindReply:
				caller.Notify(got.Method, got.body)
			case got.Failure != nil:
				return got, got.Failure
			default:
				return got, nil
			}
		}
	}
	return &frame{}, context.Cause(p.ctx)
}

func (p *peer) isWaiting() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.sent) > 0
}
