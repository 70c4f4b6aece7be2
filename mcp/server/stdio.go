package server

import (
	"context"
	"errors"
	"io"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/mcp"
)

// When its input ends, a client still gets the answers that are ready within this time.
const drainLimit = 10 * time.Second

// ServeLines serves one client that sends a message on each line, until its
// input ends, its output breaks or ctx ends.
func ServeLines(ctx context.Context, in io.Reader, out io.Writer, newHandler func(*Session) Handler) (err error) {
	ctx, stop := context.WithCancel(ctx)
	sender := lineSender{ctx, mcp.NewLineWriter(out)}
	session := newSession(newHandler, false)
	session.mu.Lock()
	session.stream = sender
	session.mu.Unlock()
	defer session.close()
	defer stop() // first, so that no request waits for room in the output
	defer sender.lines.Close()

	ended := make(chan error, 1)
	go func() { ended <- session.readLines(in, sender) }()
	select {
	case err = <-ended:
	case <-session.ending:
	case <-sender.lines.Stopped:
		return nil
	case <-ctx.Done():
		return nil
	}
	grace, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	session.drain(grace)
	sender.lines.Close()
	_ = chans.Wait(grace, sender.lines.Stopped) // what has not left by then is lost
	return err
}

func (s *Session) readLines(in io.Reader, sender lineSender) error {
	lines := mcp.NewLineReader(in, mcp.MaxMessageBytes)
	var out mcp.Sender = sender
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, mcp.ErrTooLarge):
			s.reject(mcp.Salvage(line), mcp.ErrTooLarge, out)
			continue
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if items := splitBatch(line); items != nil {
			s.receiveBatch(context.Background(), items, out, sender.sendBatch)
		} else {
			s.receiveData(context.Background(), line, out, func() {})
		}
	}
}

func (s *Session) receiveData(ctx context.Context, data []byte, out mcp.Sender, done func()) {
	m, err := mcp.ParseFromClient(data)
	if err != nil {
		s.reject(m, err, out)
		done()
		return
	}
	s.receive(ctx, m, out, done)
}

// reject answers a message that could not be read. If it may have been the
// answer to a question of ours, that question fails too.
func (s *Session) reject(m *mcp.Message, reason *mcp.Error, out mcp.Sender) {
	if m.Method == "" {
		s.answered(&mcp.Message{ID: m.ID, Error: reason})
	}
	_ = out.Send(mcp.Response(m.ID, nil, reason)) // fails only if the client is gone
}

type lineSender struct {
	ctx   context.Context
	lines *mcp.LineWriter
}

func (s lineSender) Send(m *mcp.Message) error { return s.lines.Write(s.ctx, m) }

func (s lineSender) sendBatch(responses batch) {
	if len(responses) > 0 {
		_ = s.lines.Write(s.ctx, responses) // fails only if the client is gone
	}
}

// Past this many bytes of unread answers, a client's upstreams are made to wait.
const maxUnreadBytes = 64 << 20

// Congested reports that the client has fallen so far behind in reading that no more should be made for it.
func (s *Session) Congested() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	sender, onLines := s.stream.(lineSender)
	return onLines && sender.lines.Backlog() > maxUnreadBytes
}
