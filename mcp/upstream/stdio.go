package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"toolfunnel/internal/proc"
	"toolfunnel/mcp"
)

// How long a child's last words may take to arrive after it has exited, and the reverse.
const exitDelay = 500 * time.Millisecond

const (
	loggedStrayLines = 5
	// A server that prints this much without a message is stopped. Each stray line counts as at least a KiB.
	maxJunkBytes = 4 * mcp.MaxMessageBytes
)

// Stdio dials by starting command. Name is for our own log.
func Stdio(name string, command proc.Command) Dial {
	return func(_ context.Context, inbox Inbox) (Transport, error) {
		process, err := proc.Start(command)
		if err != nil {
			return nil, err
		}
		t := &stdio{Process: process, lines: mcp.NewLineWriter(process.Stdin)}
		drained := make(chan struct{})
		go func() {
			t.read(name, inbox)
			close(drained)
		}()
		go func() { inbox.Lost(t.awaitEnd(drained)) }()
		return t, nil
	}
}

type stdio struct {
	*proc.Process
	lines *mcp.LineWriter
}

func (t *stdio) Send(ctx context.Context, out Outgoing) error {
	if out.Crowded {
		t.lines.Gather()
	}
	return t.lines.Write(ctx, out.Message)
}

func (t *stdio) Close() {
	t.lines.Close()
	t.Stop()
}

func (t *stdio) read(name string, inbox Inbox) {
	lines := mcp.NewLineReader(inbox.Paced(t.Stdout), mcp.MaxMessageBytes)
	lines.GiveUpAt = maxJunkBytes
	for strays, junk := 0, 0; ; {
		line, err := lines.Next()
		junk += max(len(line), 1<<10)
		var m *mcp.Message
		var unreadable *mcp.Error
		switch {
		case errors.Is(err, mcp.ErrEndless) || junk > maxJunkBytes:
			inbox.Lost(mcp.ErrEndless)
			return
		case errors.Is(err, mcp.ErrTooLarge):
			m = mcp.Salvage(line)
			unreadable = mcp.ErrTooLarge
		case err != nil:
			return
		case line[0] != '{':
			m = &mcp.Message{}
			unreadable = mcp.Errorf(mcp.ParseError, "not a JSON object")
		default:
			m, unreadable = mcp.ParseFromServer(line)
		}
		switch {
		case unreadable == nil:
			junk = 0
			inbox.Deliver(m, nil)
		case m.ID != nil && m.Method == "":
			inbox.Deliver(mcp.Response(m.ID, nil,
				mcp.Errorf(mcp.InternalError, "the answer of %s was refused: %v", name, unreadable)), nil)
		case strays < loggedStrayLines: // the line itself may hold a secret
			strays++
			slog.Warn("skipped a line on an upstream's stdout", "upstream", name, "bytes", len(line), "reason", unreadable)
		}
	}
}

// awaitEnd needs both signs: a grandchild can hold stdout open, and a child can close it and live on.
func (t *stdio) awaitEnd(drained <-chan struct{}) error {
	select {
	case <-t.Exited():
		select {
		case <-drained:
		case <-time.After(exitDelay):
		}
	case <-drained:
		select {
		case <-t.Exited():
		case <-time.After(exitDelay):
			return errors.New("it closed its output")
		}
	}
	return fmt.Errorf("it exited (%s)", t.ExitStatus())
}
