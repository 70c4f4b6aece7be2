package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
)

// A buffer up to this size is kept for the next message.
const keptBufferBytes = 2 << 20

// ErrTooLarge comes with the two ends of a line past MaxMessageBytes, for Salvage.
var ErrTooLarge = Errorf(InvalidRequest, "the message is larger than the limit of %d MiB", MaxMessageBytes>>20)

// LineReader splits a stream into messages, one on each line.
type LineReader struct {
	source *bufio.Reader
	limit  int
	pieces [][]byte // of the line being read; a few are kept between lines
}

// NewLineReader reads lines of at most limit bytes.
func NewLineReader(r io.Reader, limit int) *LineReader {
	return &LineReader{source: bufio.NewReaderSize(r, 64<<10), limit: limit}
}

// Next returns the next line that is not blank, which the caller then owns.
// After ErrTooLarge reading can go on.
func (r *LineReader) Next() ([]byte, error) {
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
	for count, size := 0, 0; ; count++ {
		piece, err := r.source.ReadSlice('\n')
		size += len(bytes.TrimSuffix(piece, []byte("\n")))
		if size > r.limit {
			head := piece
			if count > 0 {
				head = r.pieces[0]
			}
			r.pieces = nil
			return r.skip(slices.Clone(head), piece, err), ErrTooLarge
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			line := bytes.Join(append(r.pieces[:count:count], piece), nil)
			if size > keptBufferBytes {
				r.pieces = nil
			}
			return line, err
		}
		if count == len(r.pieces) {
			r.pieces = append(r.pieces, nil)
		}
		r.pieces[count] = append(r.pieces[count][:0], piece...)
	}
}

// skip discards the rest of a line and returns its two ends.
func (r *LineReader) skip(head, piece []byte, err error) []byte {
	var tail []byte
	for {
		tail = append(tail[max(0, len(tail)-salvageBytes):], piece[max(0, len(piece)-salvageBytes):]...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return append(head[:min(len(head), salvageBytes)], tail...)
		}
		piece, err = r.source.ReadSlice('\n')
	}
}

// LineWriter writes messages in order from a goroutine of its own, so that a
// sender can give up on a peer that has stopped reading.
type LineWriter struct {
	queue   chan Encoder
	closing func()
	stopped chan struct{}
	err     error // set before stopped is closed
}

// Encoder is a Message, or a batch of them.
type Encoder interface {
	AppendTo(dst []byte) []byte
}

// NewLineWriter starts writing to w.
func NewLineWriter(w io.Writer) *LineWriter {
	writer := &LineWriter{queue: make(chan Encoder, 32), stopped: make(chan struct{})}
	closed := make(chan struct{})
	writer.closing = sync.OnceFunc(func() { close(closed) })
	go func() {
		writer.err = writer.drain(w, closed)
		close(writer.stopped)
	}()
	return writer
}

func (w *LineWriter) drain(out io.Writer, closed <-chan struct{}) error {
	var buffer []byte
	for {
		select {
		case m := <-w.queue:
			buffer = append(m.AppendTo(buffer), '\n')
		case <-closed:
			if len(w.queue) == 0 {
				return io.ErrClosedPipe
			}
		}
		for len(w.queue) > 0 && len(buffer) < 32<<10 {
			buffer = append((<-w.queue).AppendTo(buffer), '\n')
		}
		if _, err := out.Write(buffer); err != nil {
			return err
		}
		if buffer = buffer[:0]; cap(buffer) > keptBufferBytes {
			buffer = nil
		}
	}
}

// Write queues one line. It waits only while the queue is full.
func (w *LineWriter) Write(ctx context.Context, m Encoder) error {
	select {
	case w.queue <- m:
		return nil
	default:
	}
	select {
	case w.queue <- m:
		return nil
	case <-w.stopped:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close lets the queued lines out and then stops. It does not wait.
func (w *LineWriter) Close() { w.closing() }

// Stopped is closed once nothing more will be written.
func (w *LineWriter) Stopped() <-chan struct{} { return w.stopped }
