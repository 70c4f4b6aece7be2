package health

import (
	"errors"
	"testing"

	"toolfunnel/gateway"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/problem"
)

func TestAnUpstreamStandsAsItsClientsHaveIt(t *testing.T) {
	failed := func(code problem.Code, listed bool) pool.Status {
		return pool.Status{State: pool.Failed, Listed: listed, Problem: problem.New(code, "no")}
	}
	inClient := func(statuses ...pool.Status) (instances []Instance) {
		for _, status := range statuses {
			instances = append(instances, Instance{gateway.ClientStatus{Transport: "stdio"}, status})
		}
		return instances
	}
	stopped, running := pool.Status{State: pool.Stopped}, pool.Status{State: pool.Running}
	fromCache := failed(problem.Failed, false)
	fromCache.Cached = true
	for name, c := range map[string]struct {
		entry      home.Upstream
		own        pool.Status
		instances  []Instance
		state      string
		hasProblem bool
	}{
		"untouched":                     {own: stopped, state: pool.Stopped},
		"switched off":                  {entry: home.Upstream{Enabled: new(false)}, own: failed(problem.Failed, false), state: Off},
		"a faulty entry":                {entry: home.Upstream{Problem: errors.New("no")}, own: stopped, state: pool.Failed, hasProblem: true},
		"it fails here alone":           {own: failed(problem.Failed, true), instances: inClient(running), state: pool.Running},
		"it fails for one client":       {own: running, instances: inClient(running, failed(problem.Failed, true)), state: pool.Failed, hasProblem: true},
		"a client's old news":           {own: stopped, instances: inClient(fromCache), state: pool.Stopped},
		"a variable of a client":        {own: failed(home.MissingVariable, true), state: pool.Stopped},
		"a variable that nobody has":    {own: failed(home.MissingVariable, false), state: pool.Failed, hasProblem: true},
		"it crashed after it had begun": {own: stopped, instances: inClient(failed(pool.Crashed, true)), state: Crashed, hasProblem: true},
	} {
		if got := standing(&c.entry, c.own, c.instances); got.State != c.state || (got.Problem != nil) != c.hasProblem {
			t.Errorf("%s: it is %s, with %v", name, got.State, got.Problem)
		}
	}
}
