package health

import (
	"context"
	"fmt"
	"sync"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/share"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/visible"
)

const (
	upstreamTimeout = 60 * time.Second
	parallelStarts  = 8
)

// Step announces one part of slow work. That part alone ends with the context that it returns.
type Step func(ctx context.Context, name string) (_ context.Context, finish func(error))

// attempt is how one start of an upstream went.
type attempt struct {
	err      error
	skipped  bool
	summary  string
	unshared error
}

// Probe is Look, after running each required program and starting each enabled upstream once. Step may be nil.
func (c *Checker) Probe(ctx context.Context, projectDir string, step Step) (r Report) {
	s := c.Home.Snapshot()
	r.Add(Warning, "home", c.Home.Dir, checkWritable(c.Home.Dir))
	for _, requirement := range s.Settings.Requires {
		r.Add(Problem, "requires", requirement.Command, CheckRequirement(ctx, requirement))
	}
	c.probeSecrets(&r)
	c.probeIssuer(ctx, &r)
	for _, u := range s.Servers.Upstreams {
		if u.Share && u.InheritEnv == nil && !u.IsInPlace() {
			r.Add(Warning, "sharing", u.ID, problem.New(problem.Invalid,
				"all its clients get the environment of the one that started it, such as its AWS_PROFILE").
				WithAction(problem.EditUpstream, u.ID, "--inherit-env=false"))
		}
	}
	for _, hook := range s.Hooks.Hooks {
		if err := ops.HookProblemIn(s.Hooks, hook, projectDir); err != nil && hook.Enabled {
			r.Add(Warning, "hook", hook.ID, err)
		}
	}
	var mu sync.Mutex
	tried := map[string]attempt{}
	slots := make(chan struct{}, parallelStarts)
	var group sync.WaitGroup
	for _, u := range s.Servers.Upstreams {
		if !u.IsEnabled() || u.IsInPlace() || s.Settings.Paused {
			continue
		}
		group.Go(func() {
			slots <- struct{}{}
			outcome := c.try(ctx, u, projectDir, step)
			<-slots
			mu.Lock()
			defer mu.Unlock()
			tried[u.ID] = outcome
		})
	}
	group.Wait()
	return append(r, c.look(tried)...)
}

func (c *Checker) try(ctx context.Context, u *home.Upstream, projectDir string, step Step) (t attempt) {
	if step != nil {
		var finish func(error)
		ctx, finish = step(ctx, u.ID)
		defer func() { finish(t.err) }()
	}
	limited, cancel := context.WithTimeoutCause(ctx, upstreamTimeout,
		fmt.Errorf("it was not ready after %v: run `toolfunnel upstreams test %s` to wait longer", upstreamTimeout, u.ID))
	defer cancel()
	listing, err := pool.Probe(limited, c.Home, u, c.Home.Snapshot().Settings.ClientInfo(), projectDir)
	if err != nil {
		return attempt{err: err, skipped: ctx.Err() != nil}
	}
	t.summary = fmt.Sprintf("%s, protocol %s", visible.Count(len(listing.Tools), "tool"), listing.Server.Version)
	if !u.Share {
		return t
	}
	if err := share.Check(ctx, c.Home.Dir); err != nil {
		t.unshared = pool.CannotShare(err)
	} else {
		t.summary += ", shared"
	}
	return t
}
