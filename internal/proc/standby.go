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
	maxStandbys     = 16
)

// standbys has an entry for each shell line that has run lately.
var standbys = struct {
	sync.Mutex
	byLine map[string]*standby
}{byLine: map[string]*standby{}}

type standby struct {
	shell func() *run // waits until it has started; nil if it could not
	timer *time.Timer
}

// A fork holds its processor until the child has started, so starting a shell
// in the background needs a second one.
var ensureSecondProcessor = sync.OnceFunc(func() {
	if runtime.GOMAXPROCS(0) == 1 && runtime.NumCPU() > 1 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(2)
	}
})

// RunOften is Run for a command that is likely to come again, like a hook.
// Starting the shell is most of what a short line costs, so from a line's second
// run on, the next shell is started ahead and waits. Nothing of the line runs
// before its turn, and a shell whose turn never comes exits.
func RunOften(ctx context.Context, c Command, stdin []byte, limits Limits) (Output, error) {
	waiting := c
	if waiting.line = c.waitingLine(); waiting.line == "" {
		return Run(ctx, c, stdin, limits)
	}
	if err := limits.enter(ctx); err != nil {
		return Output{Code: -1}, err
	}
	defer limits.leave()
	key := fmt.Sprintf("%q %q %q %v", c.line, c.Dir, c.Env, limits)
	shell := swapStandby(key, func() *run {
		next, _ := begin(waiting, limits) // without one, the next run starts its own
		return next
	})()
	if shell == nil {
		var err error
		if shell, err = begin(c, limits); err != nil {
			return Output{Code: -1}, err
		}
	} else {
		stdin = append([]byte{'\n'}, stdin...)
	}
	shell.feed(stdin)
	return shell.wait(ctx, limits.Time)
}

func noShell() *run { return nil }

// swapStandby takes a line's waiting shell, and if the line has run lately, has start make the next.
func swapStandby(key string, start func() *run) (shell func() *run) {
	standbys.Lock()
	defer standbys.Unlock()
	shell, next := noShell, &standby{shell: noShell}
	if old := standbys.byLine[key]; old != nil {
		old.timer.Stop()
		ensureSecondProcessor()
		shell, next.shell = old.shell, sync.OnceValue(start)
		go next.shell()
	} else if len(standbys.byLine) >= maxStandbys {
		return shell
	}
	standbys.byLine[key] = next
	next.timer = time.AfterFunc(standbyLifetime, func() {
		standbys.Lock()
		untaken := standbys.byLine[key] == next
		if untaken {
			delete(standbys.byLine, key)
		}
		standbys.Unlock()
		if untaken {
			next.shell().dismiss()
		}
	})
	return shell
}

func (r *run) dismiss() {
	if r != nil {
		r.feed(nil)
		_, _ = r.wait(context.Background(), time.Second) // it only exits
	}
}
