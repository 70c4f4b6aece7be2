package proc

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	standbyLifetime = 30 * time.Second
	maxStandbys     = 16
)

// standbys has an entry for each shell line that has run lately: its waiting shell, or nil.
var standbys = struct {
	sync.Mutex
	byLine map[string]*standby
}{byLine: map[string]*standby{}}

type standby struct {
	shell *run
	timer *time.Timer
}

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
	shell, seen := takeStandby(key)
	if shell == nil {
		var err error
		if shell, err = begin(c, limits); err != nil {
			return Output{Code: -1}, err
		}
	} else {
		stdin = append([]byte{'\n'}, stdin...)
	}
	shell.feed(stdin)
	var next *run
	if seen {
		next, _ = begin(waiting, limits) // without one, the next run starts its own
	}
	keepStandby(key, next)
	return shell.wait(ctx, limits.Time)
}

func takeStandby(key string) (shell *run, seen bool) {
	standbys.Lock()
	defer standbys.Unlock()
	s := standbys.byLine[key]
	if s == nil {
		return nil, false
	}
	delete(standbys.byLine, key)
	s.timer.Stop()
	return s.shell, true
}

func keepStandby(key string, shell *run) {
	standbys.Lock()
	defer standbys.Unlock()
	if standbys.byLine[key] != nil || len(standbys.byLine) >= maxStandbys {
		go shell.dismiss()
		return
	}
	standbys.byLine[key] = &standby{shell, time.AfterFunc(standbyLifetime, func() {
		shell, _ := takeStandby(key)
		shell.dismiss()
	})}
}

func (r *run) dismiss() {
	if r != nil {
		r.feed(nil)
		_, _ = r.wait(context.Background(), time.Second) // it only exits
	}
}
