package server

import (
	"context"
	"errors"
	"io"
	"time"

	"toolfunnel/mcp"
)

// When its input ends, a client still gets the answers that are ready within this time.
const drainLimit = 10 * time.Second

// ServeLines serves one client that sends a message on each line, until its
// input ends, its output breaks or ctx ends.
func ServeLines(ctx context.Context, in io.Reader, out io.Writer, newHandler func(*Session) Handler) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sender := lineSender{ctx, mcp.NewLineWriter(out)}
	session := NewSession(Options{NewHandler: newHandler})
	session.SetStream(sender)

	ended := make(chan error, 1)
	go func() { ended <- session.readLines(in, sender) }()
	var err error
	select {
	case err = <-ended:
		session.finishLines(ctx, sender.lines)
	case <-session.ending:
		session.finishLines(ctx, sender.lines)
	case <-sender.lines.Stopped():
	case <-ctx.Done():
		sender.lines.Close()
	}
	stop()
	session.Close()
	return err
}

// finishLines lets out the answers that are ready in time.
func (s *Session) finishLines(ctx context.Context, lines *mcp.LineWriter) {
	grace, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	s.Drain(grace)
	lines.Close()
	select {
	case <-lines.Stopped():
	case <-grace.Done():
	}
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
		if items := SplitBatch(line); items != nil {
			s.ReceiveBatch(context.Background(), items, out, sender.sendBatch)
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
	s.Receive(ctx, m, out, done)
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

func (s lineSender) sendBatch(responses Batch) {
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
