package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// How long output may still arrive after the child has exited. A helper that it
// left running in the background holds the pipes open for ever.
const outputDelay = 200 * time.Millisecond

// Limits bound one run.
type Limits struct {
	Time   time.Duration
	Output int // bytes, of each stream
	// Watched also ends the tree if we are killed, at the cost of one more process on Unix.
	Watched bool
}

// Output is what a finished command left.
type Output struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr []byte
}

// Run gives the command stdin and waits for it. A non-zero exit is no error.
// When a limit is passed or ctx ends, the whole tree is killed, and the output
// so far comes with the error.
func Run(ctx context.Context, c Command, stdin []byte, limits Limits) (Output, error) {
	cmd, err := c.prepare()
	if err != nil {
		return Output{Code: -1}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stdout, stderr := &cappedBuffer{limit: limits.Output, abort: abort}, &cappedBuffer{limit: limits.Output, abort: abort}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(stdin), stdout, stderr, outputDelay
	if filled := filledPipe(stdin); filled != nil {
		cmd.Stdin = filled
		defer filled.Close()
	}
	if ctx.Err() != nil {
		return Output{Code: -1}, context.Cause(ctx)
	}
	t, err := startTree(cmd, limits.Watched)
	if err != nil {
		return Output{Code: -1}, err
	}
	defer t.release()
	timer := time.AfterFunc(limits.Time, func() { abort(fmt.Errorf("timed out after %v", limits.Time)) })
	defer timer.Stop()
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		t.noteStrays(cmd.Process.Pid)
		t.kill()
		close(killed)
	})

	err = cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); exited || errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if !spare() {
		<-killed
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return Output{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.data.Bytes(), Stderr: stderr.data.Bytes()}, err
}

// Any system's pipe takes this much without a reader.
const pipeBytes = 4000

// filledPipe returns a pipe that already holds data, so that the child need not wait for us. It is nil if data is too long.
func filledPipe(data []byte) *os.File {
	if len(data) > pipeBytes {
		return nil
	}
	read, write, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer write.Close()
	if _, err := write.Write(data); err != nil {
		read.Close()
		return nil
	}
	return read
}

type cappedBuffer struct {
	data  bytes.Buffer
	limit int
	abort context.CancelCauseFunc
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	count, err := b.ReadFrom(bytes.NewReader(p))
	return int(count), err
}

// ReadFrom spares exec its copy buffer, which is far larger than what most hooks print.
func (b *cappedBuffer) ReadFrom(r io.Reader) (int64, error) {
	count, err := b.data.ReadFrom(io.LimitReader(r, int64(b.limit+1-b.data.Len())))
	if b.data.Len() > b.limit {
		b.abort(fmt.Errorf("printed more than the limit of %d MiB", b.limit>>20))
	}
	return count, err
}
