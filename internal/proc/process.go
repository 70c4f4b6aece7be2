package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/sandbox"
)

// How long each step of Stop waits before the next, harsher one.
const (
	stopGrace     = 700 * time.Millisecond
	attachedGrace = 2 * time.Second // as the official SDKs' clients give
)

// Process is a long-lived child that we talk to over its standard streams.
// Neither it nor its descendants outlive us.
type Process struct {
	Stdin, Stdout *Pipe

	cmd        *exec.Cmd
	tree       *tree
	sandbox    *sandbox.Confinement // nil if it has none
	childStdin *os.File             // kept to see what the child has not read yet
	stderr     tail
	exited     chan struct{}
	grace      time.Duration
	stopOnce   sync.Once
}

// Start starts c. The caller must Stop it, even after it has exited.
func Start(c Command) (*Process, error) {
	cmd, err := c.prepare()
	if err != nil {
		return nil, err
	}
	childStdin, stdin, inErr := os.Pipe()
	stdout, childStdout, outErr := os.Pipe()
	defer childStdout.Close()
	p := &Process{
		Stdin: NewPipe(stdin), Stdout: NewPipe(stdout), cmd: cmd, childStdin: childStdin, exited: make(chan struct{}),
		grace: stopGrace,
	}
	if c.Attached {
		p.stderr.copy = os.Stderr
		p.grace = attachedGrace
	}
	cmd.Stdin = childStdin
	cmd.Stdout = childStdout
	cmd.Stderr = &p.stderr
	cmd.WaitDelay = outputDelay
	err = errors.Join(inErr, outErr)
	if err == nil && c.Sandbox != nil {
		p.sandbox, err = sandbox.Prepare(cmd, c.Sandbox)
	}
	if err == nil {
		p.tree, err = startTree(cmd)
	}
	if err != nil {
		p.release()
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ExitStatus has the outcome
		close(p.exited)
	}()
	if p.sandbox != nil {
		if err := p.sandbox.Started(p.PID()); err != nil {
			p.tree.kill()
			p.Stop()
			return nil, err
		}
	}
	return p, nil
}

// PID is the id of the child itself.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed when the child itself has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitStatus says how the child ended. Call it only after Exited.
func (p *Process) ExitStatus() string { return p.cmd.ProcessState.String() }

// ExitCode is the child's, or -1 if it has not exited or a signal has ended it.
func (p *Process) ExitCode() int {
	if !chans.Poll(p.exited) {
		return -1
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stderr is the end of what the child has written there.
func (p *Process) Stderr() string { return p.stderr.String() }

// ForgetStderr leaves what the child has written so far out of Stderr.
func (p *Process) ForgetStderr() { p.stderr.forget() }

// InputWaits reports whether the child has yet to read what we sent, and
// whether this system can tell.
func (p *Process) InputWaits() (waits, known bool) { return unread(p.childStdin) }

// Stop closes the child's input, then terminates and then kills its whole tree.
func (p *Process) Stop() {
	p.stopOnce.Do(func() {
		if !chans.Poll(p.exited) { // or its id may be another's by now
			p.tree.noteStrays(p.PID())
		}
		go p.Stdin.Close() // on Windows this waits for a blocked write
		for _, harsher := range []func(){p.tree.terminate, p.tree.kill} {
			chans.PollFor(p.exited, p.grace)
			harsher()
		}
		<-p.exited
		p.tree.release()
		p.release()
	})
}

func (p *Process) release() {
	if p.sandbox != nil {
		p.sandbox.Close()
	}
	p.childStdin.Close()
	p.Stdin.Close()
	p.Stdout.Close()
}

// tail keeps the last lines written to it.
type tail struct {
	copy io.Writer // if set, gets all that is written

	mu   sync.Mutex
	data []byte
	cut  bool

	second time.Time // when the writes that are counted began
	writes int
}

const (
	tailBytes = 8 << 10
	// Past this many writes in a second, each is followed by a pause. The next then finds the pipe full, and takes it all.
	freeWrites = 200
	writePause = 20 * time.Millisecond
)

func (t *tail) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = nil
	t.cut = false
}

// Write slows down for a child that floods its stderr, which would keep us busy for nothing.
func (t *tail) Write(p []byte) (int, error) {
	t.keep(p)
	if t.copy != nil {
		_, _ = t.copy.Write(p) // the child must not fail because nobody reads ours
	}
	if time.Since(t.second) > time.Second {
		t.second = time.Now()
		t.writes = 0
	}
	t.writes++
	if t.writes > freeWrites {
		time.Sleep(writePause)
	}
	return len(p), nil
}

func (t *tail) keep(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if excess := len(t.data) - tailBytes; excess > 0 {
		t.data = append(t.data[:0], t.data[excess:]...)
		t.cut = true
	}
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.data)
	if t.cut { // half of a secret would escape redaction
		text = text[strings.IndexAny(text, " \n")+1:]
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
}
