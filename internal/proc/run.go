package proc

import (
	"cmp"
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

// Output is what a finished command left.
type Output struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr []byte
}

// Run gives the command stdin and waits for it. A non-zero exit is no error.
// When a limit is passed or ctx ends, the whole tree is killed, and the output
// so far comes with the error.
func Run(ctx context.Context, c Command, stdin []byte, limits Limits) (Output, error) {
	if limits.Slots != nil {
		select {
		case limits.Slots <- struct{}{}:
			defer func() { <-limits.Slots }()
		case <-ctx.Done():
		}
	}
	cmd, err := c.prepare()
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return Output{Code: -1}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	childStdin, input, inErr := os.Pipe()
	stdout, outErr := newCapture(limits.Output, abort)
	stderr, errErr := newCapture(limits.Output, abort)
	var tree *tree
	err = errors.Join(inErr, outErr, errErr)
	if err == nil {
		cmd.Stdin = childStdin
		cmd.Stdout = stdout.write
		cmd.Stderr = stderr.write
		tree, err = startTree(cmd)
	}
	childStdin.Close()
	if err != nil {
		input.Close()
		stdout.end()
		stderr.end()
		return Output{Code: -1}, err
	}
	defer tree.release()
	feed(input, stdin)

	clock := timeout.AfterFunc(limits.Time, func() { abort(fmt.Errorf("timed out after %v", limits.Time)) })
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		tree.noteStrays(cmd.Process.Pid)
		tree.kill()
		close(killed)
	})
	err = cmd.Wait()
	clock.Stop()
	_ = input.SetWriteDeadline(time.Now()) // frees a write that a helper in the background would hold up
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	stdout.end()
	stderr.end()
	output := Output{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.bytes(), Stderr: stderr.bytes()}
	if !spare() {
		<-killed
		err = context.Cause(ctx)
	}
	return output, err
}

func feed(input *os.File, data []byte) {
	write := func() {
		_, _ = input.Write(data) // a command need not read its input
		input.Close()
	}
	if len(data) <= pipeBytes {
		write()
	} else {
		go write()
	}
}
