package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// A buffer up to this size is kept for the next message.
	keptBufferBytes = 2 << 20
	leastReadBytes  = 32 << 10
)

var newline = []byte{'\n'}

// ErrTooLarge comes with the two ends of a line past MaxMessageBytes, for Salvage.
var ErrTooLarge = Errorf(InvalidRequest, "the message is larger than the limit of %d MiB", MaxMessageBytes>>20)

// ErrEndless means that a peer prints without end, and no message can be found in it.
var ErrEndless = errors.New("it prints without end, and none of that is an MCP message")

// LineReader splits a stream into messages, one on each line.
type LineReader struct {
	// GiveUpAt, if set, is how many bytes of one line are skipped before ErrEndless ends the stream.
	GiveUpAt int

	source io.Reader
	limit  int
	unread bytes.Buffer
	err    error // the source's, which comes after what is unread
}

// NewLineReader reads lines of at most limit bytes.
func NewLineReader(r io.Reader, limit int) *LineReader { return &LineReader{source: r, limit: limit} }

// Next returns the next line that is not blank, which the caller then owns.
// After ErrTooLarge reading can go on.
func (r *LineReader) Next() ([]byte, error) {
	if r.unread.Len() == 0 {
		runtime.Gosched() // serving the last line is more urgent than finding that there is no next one
	}
	for {
		line, err := r.read()
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if len(line) > 0 && errors.Is(err, io.EOF) {
			err = nil
		}
		if len(line) > 0 || err != nil {
			return line, err
		}
	}
}

func (r *LineReader) read() ([]byte, error) {
	for length := 0; ; r.fill() {
		more, _, isWhole := bytes.Cut(r.unread.Bytes()[length:], newline)
		length += len(more)
		switch {
		case length > r.limit:
			return r.skip()
		case isWhole:
			return r.take(length + 1), nil
		case r.err != nil:
			return r.take(length), r.err
		}
	}
}

// fill reads straight into the buffer, and as much as fits, so that a long line takes few reads and one copy.
func (r *LineReader) fill() {
	r.unread.Grow(leastReadBytes)
	room := r.unread.AvailableBuffer()
	count, err := r.source.Read(room[:cap(room)])
	r.unread.Write(room[:count])
	r.err = err
}

// take removes count bytes from the buffer. One that is too large to keep goes with them.
func (r *LineReader) take(count int) []byte {
	line := r.unread.Next(count)
	if r.unread.Cap() <= keptBufferBytes {
		return bytes.Clone(line)
	}
	r.unread = *bytes.NewBuffer(bytes.Clone(r.unread.Bytes()))
	return slices.Clip(line)
}

// skip discards the line that has begun, and returns its two ends.
func (r *LineReader) skip() ([]byte, error) {
	var head, tail []byte
	for skipped := 0; r.GiveUpAt == 0 || skipped < r.GiveUpAt; r.fill() {
		piece, rest, isWhole := bytes.Cut(r.unread.Bytes(), newline)
		if skipped == 0 {
			head = bytes.Clone(piece[:min(len(piece), salvageBytes)])
		}
		skipped += len(piece)
		tail = append(tail[max(0, len(tail)-salvageBytes):], piece[max(0, len(piece)-salvageBytes):]...)
		r.take(r.unread.Len() - len(rest))
		if isWhole || r.err != nil {
			return append(head, tail...), ErrTooLarge
		}
	}
	return nil, ErrEndless
}

// LineWriter writes messages in order from a goroutine of its own, so that a
// sender can give up on a peer that has stopped reading.
type LineWriter struct {
	// Close lets the queued lines out and then stops. It does not wait.
	Close func()
	// Stopped is closed once nothing more will be written.
	Stopped chan struct{}

	queue   chan Encoder
	backlog atomic.Int64 // bytes that are queued, or wait to be
	gather  atomic.Bool
	err     error // set before Stopped is closed
}

// Encoder is a Message, or a batch of them.
type Encoder interface {
	AppendTo(dst []byte) []byte
	// Size is about the length of the encoding.
	Size() int
}

// NewLineWriter starts writing to w.
func NewLineWriter(w io.Writer) *LineWriter {
	writer := &LineWriter{queue: make(chan Encoder, 32), Stopped: make(chan struct{})}
	closed := make(chan struct{})
	writer.Close = sync.OnceFunc(func() { close(closed) })
	go func() {
		writer.err = writer.drain(w, closed)
		close(writer.Stopped)
	}()
	return writer
}

func (w *LineWriter) drain(out io.Writer, closed <-chan struct{}) error {
	var buffer []byte
	for {
		select {
		case m := <-w.queue:
			buffer = w.encode(buffer, m)
		case <-closed:
			if len(w.queue) == 0 {
				return io.ErrClosedPipe
			}
		}
		if w.gather.Swap(false) {
			runtime.Gosched()
		}
		for len(w.queue) > 0 && len(buffer) < 32<<10 {
			buffer = w.encode(buffer, <-w.queue)
		}
		if _, err := out.Write(buffer); err != nil {
			return err
		}
		buffer = buffer[:0]
		if cap(buffer) > keptBufferBytes {
			buffer = nil
		}
	}
}

func (w *LineWriter) encode(buffer []byte, m Encoder) []byte {
	w.backlog.Add(-int64(m.Size()))
	return append(m.AppendTo(buffer), '\n')
}

// Gather has the next write let other goroutines run first, so that their lines can leave with it.
func (w *LineWriter) Gather() { w.gather.Store(true) }

// Backlog is about how many bytes wait to be written.
func (w *LineWriter) Backlog() int64 { return w.backlog.Load() }

// Write queues one line. It waits only while the queue is full.
func (w *LineWriter) Write(ctx context.Context, m Encoder) (err error) {
	size := int64(m.Size())
	w.backlog.Add(size)
	select {
	case w.queue <- m:
		return nil
	default:
	}
	select {
	case w.queue <- m:
		return nil
	case <-w.Stopped:
		err = w.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	w.backlog.Add(-size)
	return err
}
