// Package code runs a JavaScript program whose only way out is to call tools. The program lives in a
// child process of our own executable, because the engine cannot interrupt all of its own functions.
package code

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/timeout"
)

// The limits of one run.
const (
	DefaultTime    = 30 * time.Second // not spent waiting for tools or timers
	MaxSleep       = 10 * time.Minute // spent waiting for timers alone
	MaxSourceBytes = 1 << 20
	MaxMemoryBytes = 256 << 20
	MaxOutputBytes = 16 << 20 // of what it logs and returns, and of the arguments of one call
	MaxCalls       = 1000     // with those of the programs that it calls
	MaxInFlight    = 8        // further calls wait their turn
	MaxDepth       = 4        // of programs that call programs
	maxRunning     = 32       // in one gateway
)

// settleTime is how long the calls of a failed program may go on, so that its error can say how they ended.
const settleTime = 2 * time.Second

// Program is what to run.
type Program struct {
	Source string        // the body of an async function
	Args   rawjson.Value // its global args
	Time   time.Duration // 0 is DefaultTime

	// Call runs a tool. It is called from several goroutines at once. An error is thrown in the program.
	Call func(ctx context.Context, tool string, args rawjson.Value) (Answer, error)
	// Queue, if set, may name a queue for a call. Those in one queue run one at a time, in order.
	Queue func(tool string) string
	// Held finds a held result.
	Held func(handle string) (Answer, error)
}

// Answer is a tool's result as a program gets it.
type Answer struct {
	Text       string
	JSON       string // what it holds as data, or ""
	Structured rawjson.Value
	Content    rawjson.Value // nil stands for one block that holds Text
}

// NotRun wraps the error of a call that never reached its tool.
type NotRun struct{ error }

// Refused marks err as the reason why a tool was not run.
func Refused(err error) error { return NotRun{err} }

// family is what a program shares with those that it calls.
type family struct {
	calls  *atomic.Int64
	queues *sync.Map // for each queue, a channel that is closed when its last call has ended
	depth  int
}

type familyKey struct{}

var running atomic.Int64

var errSource = fmt.Errorf("the program is longer than the limit of %d MiB", MaxSourceBytes>>20)

// Run runs p to its end, or until ctx ends.
func Run(ctx context.Context, p Program) *Report {
	report := &Report{source: p.Source}
	parent, _ := ctx.Value(familyKey{}).(family)
	own := family{cmp.Or(parent.calls, new(atomic.Int64)), cmp.Or(parent.queues, new(sync.Map)), parent.depth + 1}
	defer running.Add(-1)
	switch {
	case running.Add(1) > maxRunning:
		report.Err = fmt.Errorf("%d programs are running, which is the limit: try again when some have ended", maxRunning)
	case own.depth > MaxDepth:
		report.Err = fmt.Errorf("programs may call programs only %d deep", MaxDepth)
	case len(p.Source) > MaxSourceBytes:
		report.Err = errSource
	default:
		r := &run{Program: p, report: report, family: own, timeLeft: cmp.Or(p.Time, DefaultTime)}
		report.Err = r.start(context.WithValue(ctx, familyKey{}, own))
	}
	return report
}

// run is the gateway's side of one program. One goroutine uses it.
type run struct {
	Program
	family
	report   *Report
	worker   *proc.Process
	toWorker *bufio.Writer

	timeLeft time.Duration
	slept    time.Duration
	ended    atomic.Bool // the calls that wait in a queue read it
	output   int
	inFlight int
	finished chan finishedCall
}

type finishedCall struct {
	id     string
	index  int // in the report
	answer Answer
	err    error
}

type received struct {
	message
	err error
}

func (r *run) start(ctx context.Context) error {
	var err error
	r.worker, err = startWorker()
	if err != nil {
		return fmt.Errorf("the program could not be started: %w", err)
	}
	r.toWorker = bufio.NewWriter(r.worker.Stdin)
	r.finished = make(chan finishedCall, MaxInFlight)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	messages := make(chan received)
	go r.listen(ctx, messages)

	err = r.serve(ctx, messages)
	r.ended.Store(true)
	go r.worker.Stop()
	defer time.AfterFunc(settleTime, cancel).Stop()
	for r.inFlight > 0 {
		call := <-r.finished
		r.note(call, ctx.Err() != nil)
	}
	return err
}

// startWorker starts our own executable, which on Linux it can do even once an upgrade has removed it.
func startWorker() (*proc.Process, error) {
	self := "/proc/self/exe"
	if _, err := os.Stat(self); err != nil || runtime.GOOS != "linux" {
		self, _ = os.Executable()
	}
	if _, err := os.Stat(self); err != nil {
		return nil, errors.New("ToolFunnel was upgraded or moved while it ran. Tell the user to restart the client")
	}
	return proc.Start(proc.Command{Program: self, Args: []string{WorkerCommand}})
}

func (r *run) listen(ctx context.Context, messages chan<- received) {
	in := bufio.NewReader(r.worker.Stdout)
	for {
		m, err := readMessage(in, MaxOutputBytes)
		select {
		case messages <- received{m, err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (r *run) serve(ctx context.Context, messages <-chan received) error {
	r.send(message{r.Source, cmp.Or(string(r.Args), "{}")})
	deadline := time.Now().Add(r.timeLeft)
	expired, stopClock := startClock(r.timeLeft)
	defer func() { stopClock() }()
	for {
		var m received
		select {
		case m = <-messages:
		case <-expired:
			return r.outOfTime()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if m.err != nil {
			return r.lost(m.err)
		}
		var err error
		switch m.message[0] {
		case sayCall:
			err = r.call(ctx, m.message[1], m.message[2], rawjson.Value(m.message[3]))
		case sayHeld:
			answer, missing := r.Held(m.message[1])
			r.send(reply("", answer, missing))
		case sayLog:
			err = r.count(m.message[1])
			if err == nil {
				r.report.logs = append(r.report.logs, m.message[1])
			}
		case sayWait:
			stopClock()
			r.timeLeft = time.Until(deadline)
			err = r.wait(ctx, m.message[1])
			deadline = time.Now().Add(r.timeLeft)
			expired, stopClock = startClock(r.timeLeft)
		case sayReturn:
			if err := r.count(m.message[2]); err != nil {
				return err
			}
			r.report.setValue(m.message[1], m.message[2])
			return nil
		default:
			return r.report.exception(m.message[1], m.message[2])
		}
		if err != nil {
			return err
		}
	}
}

func startClock(limit time.Duration) (expired <-chan struct{}, stop func()) {
	ctx, stop := timeout.Context(context.Background(), limit, nil)
	return ctx.Done(), stop
}

// send ignores a worker that has gone, since its output ends too.
func (r *run) send(m message) { _ = m.write(r.toWorker) }

var errOutput = fmt.Errorf("the program passed its limit of %d MiB for what it logs and returns, "+
	"or for the arguments of one call", MaxOutputBytes>>20)

// lineOverhead makes a flood of empty lines count too.
const lineOverhead = 16

func (r *run) count(text string) error {
	r.output += len(text) + lineOverhead
	if r.output > MaxOutputBytes {
		return errOutput
	}
	return nil
}

func (r *run) outOfTime() error {
	return fmt.Errorf("the program passed its limit of %v, not counting its waits", cmp.Or(r.Time, DefaultTime))
}

func (r *run) lost(err error) error {
	if errors.Is(err, errTooLong) {
		return errOutput
	}
	r.worker.Stop()
	return fmt.Errorf("the program's process ended (%s), as it does when data is nested too deeply or memory runs out",
		r.worker.ExitStatus())
}
