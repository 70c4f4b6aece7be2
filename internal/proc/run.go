package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"toolfunnel/internal/timeout"
)

// Any system's pipe takes this much without a reader.
const pipeBytes = 4000

// Limits bound one run.
type Limits struct {
	Time   time.Duration
	Output int // bytes, of each stream
	// Slots, if set, has room for as many runs as may go on at once. Others wait their turn.
	Slots chan struct{}
}

// enter waits for a slot. Without an error the caller must leave.
func (l Limits) enter(ctx context.Context) error {
	if ctx.Err() == nil && l.Slots != nil {
		select {
		case l.Slots <- struct{}{}:
			return nil
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (l Limits) leave() {
	if l.Slots != nil {
		<-l.Slots
	}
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
	if err := limits.enter(ctx); err != nil {
		return Output{Code: -1}, err
	}
	defer limits.leave()
	r, err := begin(c, limits)
	if err != nil {
		return Output{Code: -1}, err
	}
	r.feed(stdin)
	return r.wait(ctx, limits.Time)
}

// run is a started command.
type run struct {
	cmd            *exec.Cmd
	tree           *tree
	stdin          *os.File
	stdout, stderr *capture
	overflow       context.Context // ends when either stream passes its limit
}

func begin(c Command, limits Limits) (*run, error) {
	cmd, err := c.prepare()
	if err != nil {
		return nil, err
	}
	overflow, abort := context.WithCancelCause(context.Background())
	r := &run{cmd: cmd, overflow: overflow}
	var childStdin *os.File
	var inErr, outErr, errErr error
	childStdin, r.stdin, inErr = os.Pipe()
	r.stdout, outErr = newCapture(limits.Output, abort)
	r.stderr, errErr = newCapture(limits.Output, abort)
	err = errors.Join(inErr, outErr, errErr)
	defer childStdin.Close()
	if err == nil {
		cmd.Stdin = childStdin
		cmd.Stdout = r.stdout.write
		cmd.Stderr = r.stderr.write
		r.tree, err = startTree(cmd)
	}
	if err != nil {
		r.stdin.Close()
		r.stdout.end()
		r.stderr.end()
		return nil, err
	}
	return r, nil
}

func (r *run) feed(data []byte) {
	write := func() {
		_, _ = r.stdin.Write(data) // a command need not read its input
		r.stdin.Close()
	}
	if len(data) <= pipeBytes {
		write()
	} else {
		go write()
	}
}

func (r *run) wait(ctx context.Context, limit time.Duration) (Output, error) {
	defer r.tree.release()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	clock := timeout.AfterFunc(limit, func() { abort(fmt.Errorf("timed out after %v", limit)) })
	defer context.AfterFunc(r.overflow, func() { abort(nil) })()
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		r.tree.noteStrays(r.cmd.Process.Pid)
		r.tree.kill()
		close(killed)
	})

	err := r.cmd.Wait()
	clock.Stop()
	_ = r.stdin.SetWriteDeadline(time.Now()) // frees a write that a helper in the background would hold up
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	r.stdout.end()
	r.stderr.end()
	output := Output{Code: r.cmd.ProcessState.ExitCode(), Stdout: r.stdout.bytes(), Stderr: r.stderr.bytes()}
	if !spare() {
		<-killed
		err = context.Cause(ctx)
	}
	if r.overflow.Err() != nil {
		err = context.Cause(r.overflow)
	}
	return output, err
}
