package desktop

import (
	"context"
	"slices"
	"sync"
)

// jobs is the slow work that the page has begun, by the names that it gave.
type jobs struct {
	mu      sync.Mutex // guards running, and the steps of each
	running map[string]*job
}

type job struct {
	stop  context.CancelFunc
	steps []Step
}

// Step is one of the things that a job does side by side.
type Step struct {
	Name  string `json:"name"`
	State string `json:"state"` // "waiting", "running", "done", "failed" or "skipped"

	skip func()
}

// begin ends any job of the same name. The caller must call end.
func (c *core) begin(name string) (ctx context.Context, end func()) {
	ctx, stop := context.WithCancel(c.ctx)
	own := &job{stop: stop}
	c.jobs.mu.Lock()
	defer c.jobs.mu.Unlock()
	if old := c.jobs.running[name]; old != nil {
		old.stop()
	}
	c.jobs.running[name] = own
	return ctx, func() {
		stop()
		c.jobs.mu.Lock()
		defer c.jobs.mu.Unlock()
		if c.jobs.running[name] == own {
			delete(c.jobs.running, name)
		}
	}
}

// inJob calls use if the job is under way.
func (c *core) inJob(name string, use func(*job)) {
	c.jobs.mu.Lock()
	defer c.jobs.mu.Unlock()
	if found := c.jobs.running[name]; found != nil {
		use(found)
	}
}

func (c *core) showStep(name string, step Step) {
	c.inJob(name, func(j *job) {
		if at := slices.IndexFunc(j.steps, func(other Step) bool { return other.Name == step.Name }); at >= 0 {
			j.steps[at] = step
		} else {
			j.steps = append(j.steps, step)
		}
	})
	c.announce(progressed)
}

// Stop ends a job. The call that began it returns what was done.
func (a App) Stop(name string) { a.inJob(name, func(j *job) { j.stop() }) }

// Progress returns the steps of a job that is under way.
func (a App) Progress(name string) []Step {
	var steps []Step
	a.inJob(name, func(j *job) { steps = append(steps, j.steps...) })
	return steps
}

// Skip ends one step of a job, and lets the others go on.
func (a App) Skip(name, step string) {
	for _, s := range a.Progress(name) {
		if s.Name == step && s.skip != nil {
			s.skip()
		}
	}
}
