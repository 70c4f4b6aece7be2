package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/problem"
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

var errNotObject = mcp.Errorf(mcp.ParseError, "not a JSON object")

// Child is a local server's process, which takes and gives one message on each line.
type Child struct {
	*proc.Process
	name  string // for our own log
	lines *mcp.LineWriter
}

// StartChild starts a server. The caller must Close it.
func StartChild(name string, command proc.Command) (*Child, error) {
	process, err := proc.Start(command)
	if err != nil {
		return nil, err
	}
	return &Child{Process: process, name: name, lines: mcp.NewLineWriter(process.Stdin)}, nil
}

// Send queues a message for the server.
func (c *Child) Send(ctx context.Context, m *mcp.Message) error { return c.lines.Write(ctx, m) }

func (c *Child) send(ctx context.Context, out outgoing) error {
	if out.crowded {
		c.lines.Gather()
	}
	return c.Send(ctx, out.Message)
}

// Close ends the server with all that it has started, and waits for that.
func (c *Child) Close() {
	c.lines.Close()
	c.Stop()
}

// Receive gives deliver each message in output, which is the server's Stdout, and returns why the server has ended.
// It looks for both signs of an end: a grandchild can hold stdout open, and a child can close it and live on.
func (c *Child) Receive(output io.Reader, deliver func(*mcp.Message)) error {
	drained := make(chan struct{})
	var failure error
	go func() {
		failure = c.read(output, deliver)
		close(drained)
	}()
	select {
	case <-c.Exited():
		chans.PollFor(drained, exitDelay)
	case <-drained:
		if errors.Is(failure, mcp.ErrEndless) {
			return failure
		}
		if !chans.PollFor(c.Exited(), exitDelay) {
			return errors.New("it closed its output")
		}
	}
	return fmt.Errorf("it exited (%s)", c.ExitStatus())
}

func (c *Child) read(output io.Reader, deliver func(*mcp.Message)) error {
	lines := mcp.NewLineReader(output, mcp.MaxMessageBytes)
	lines.GiveUpAt = maxJunkBytes
	for strays, junk := 0, 0; junk <= maxJunkBytes; {
		line, err := lines.Next()
		junk += max(len(line), 1<<10)
		var m *mcp.Message
		var unreadable *mcp.Error
		switch {
		case errors.Is(err, mcp.ErrTooLarge):
			m = mcp.Salvage(line)
			unreadable = mcp.ErrTooLarge
		case err != nil:
			return err
		case line[0] != '{':
			m = &mcp.Message{}
			unreadable = errNotObject
		default:
			m, unreadable = mcp.ParseFromServer(line)
		}
		if unreadable == nil {
			junk = 0
		}
		if m := usable(c.name, m, unreadable); m != nil {
			deliver(m)
		} else if strays < loggedStrayLines { // the line itself may hold a secret
			strays++
			slog.Warn("skipped a line on an upstream's stdout", "upstream", c.name, "bytes", len(line), "reason", unreadable)
		}
	}
	return mcp.ErrEndless
}

// usable makes an answer that cannot be read an error for its call, and anything else that cannot be read nil.
func usable(name string, m *mcp.Message, unreadable *mcp.Error) *mcp.Message {
	switch {
	case unreadable == nil:
		return m
	case m.ID != nil && m.Method == "":
		return mcp.Response(m.ID, nil, mcp.Errorf(mcp.InternalError, "the answer of %s was refused: %v", name, unreadable))
	}
	return nil
}

// Explain adds to an error the end of the child's stderr, which usually holds the real cause. The child may be nil.
func (c *Child) Explain(err error) error {
	if err == nil || c == nil || c.Stderr() == "" {
		return err
	}
	lines := strings.Split(c.Stderr(), "\n")
	return problem.Of(err).WithStderr(strings.Join(lines[max(0, len(lines)-20):], "\n"))
}
