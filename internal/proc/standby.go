package proc

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

const (
	standbyLifetime = 30 * time.Second
	maxStandbyLines = 16
	shellsPerLine   = 5 // a shell takes several runs' time to start, so a burst needs a few under way
	forkProcessors  = 4
)

// standbys has an entry for each shell line that has run lately.
var standbys = struct {
	sync.Mutex
	byLine map[string]*standby
}{byLine: map[string]*standby{}}

type standby struct {
	shells []func() *run // oldest first; each waits until it has started, and gives nil if it could not
	expiry *time.Timer
}

// A fork holds its processor until the child has started, so starting shells
// in the background needs more than one.
var addProcessors = sync.OnceFunc(func() {
	if runtime.GOMAXPROCS(0) == 1 && runtime.NumCPU() > 1 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(forkProcessors)
	}
})

// RunOften is Run for a command that is likely to come again, like a hook.
// Starting the shell is most of what a short line costs, so after a line's second
// run, its next shells are started ahead and wait. Nothing of the line runs
// before its turn, and a shell whose turn never comes exits.
func RunOften(ctx context.Context, c Command, stdin []byte, limits Limits) (Output, error) {
	waiting := c
	waiting.line = c.waitingLine()
	if waiting.line == "" {
		return Run(ctx, c, stdin, limits)
	}
	if err := limits.enter(ctx); err != nil {
		return Output{Code: -1}, err
	}
	defer limits.leave()
	key := fmt.Sprintf("%q %q %q %v", c.line, c.Dir, c.Env, limits)
	// Only afterwards, or the fork would compete with the run that someone waits for.
	defer refillStandby(key, func() *run {
		next, _ := begin(waiting, limits) // without one, that run starts its own
		return next
	})
	shell := takeStandby(key)()
	if shell == nil {
		var err error
		shell, err = begin(c, limits)
		if err != nil {
			return Output{Code: -1}, err
		}
	} else {
		stdin = append([]byte{'\n'}, stdin...)
	}
	shell.feed(stdin)
	return shell.wait(ctx, limits.Time)
}

func takeStandby(key string) (shell func() *run) {
	standbys.Lock()
	defer standbys.Unlock()
	line := standbys.byLine[key]
	if line == nil || len(line.shells) == 0 {
		return func() *run { return nil }
	}
	shell = line.shells[0]
	line.shells = line.shells[1:]
	return shell
}

// refillStandby notes that a line has run, and if it had before, has start make its next shells.
func refillStandby(key string, start func() *run) {
	standbys.Lock()
	defer standbys.Unlock()
	line := standbys.byLine[key]
	if line == nil {
		if len(standbys.byLine) < maxStandbyLines {
			standbys.byLine[key] = &standby{expiry: time.AfterFunc(standbyLifetime, func() { dropStandby(key) })}
		}
		return
	}
	line.expiry.Reset(standbyLifetime)
	addProcessors()
	for len(line.shells) < shellsPerLine {
		shell := sync.OnceValue(start)
		line.shells = append(line.shells, shell)
		go shell()
	}
}

func dropStandby(key string) {
	standbys.Lock()
	line := standbys.byLine[key]
	delete(standbys.byLine, key)
	standbys.Unlock()
	if line != nil {
		line.expiry.Stop()
		for _, shell := range line.shells {
			shell().dismiss()
		}
	}
}

func (r *run) dismiss() {
	if r != nil {
		r.feed(nil)
		_, _ = r.wait(context.Background(), time.Second) // it only exits
	}
}
