package ops

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// ProposeSandbox is the sandbox that an upstream seems to need, by its own arguments and variables, and by those
// of the servers that clients wrap under its name.
func (o Ops) ProposeSandbox(ctx context.Context, u *home.Upstream) *home.Sandbox {
	filled, err := o.Home.Expand(ctx, u, home.ProjectDir)
	if err != nil { // its start will say what is missing
		filled = u
	}
	written := *filled
	written.Cwd = u.Cwd
	values := confine.ValuesOf(&written)
	for _, wrapped := range o.wrappedAs(u.ID) {
		values = append(values, confine.ValuesOf(&home.Upstream{Args: wrapped.Args, Cwd: home.ProjectDir})...)
	}
	return confine.Propose(o.Home, values, nil)
}

// confinePlan gives a new local server its sandbox. An upgrade keeps the old one, whatever its publisher says.
func (o Ops) confinePlan(order recipe.Order, plan *recipe.Plan) (err error) {
	u := &plan.Upstream
	if order.Replaces == nil && order.Way.Kind != recipe.Remote {
		answers, defaults := plan.Values()
		proposed := confine.Propose(o.Home, answers, defaults)
		switch {
		case order.Way.Kind == recipe.OCI: // its container is its sandbox, and ours would keep it from Docker
		case runtime.GOOS == "linux":
			u.Sandbox = proposed
		case runtime.GOOS == "darwin":
			plan.Notes = append(plan.Notes, "On macOS it gets no sandbox unless you switch one on.")
		default:
			plan.Notes = append(plan.Notes, "This system has no sandbox for it.")
		}
		if order.Sandbox != nil {
			u.Sandbox, err = order.Sandbox(u.Sandbox, proposed)
		}
	}
	if u.Sandbox != nil {
		plan.Notes = append(plan.Notes, strings.Join(confine.Describe(u.Sandbox), " "))
	}
	return err
}

// SetSandbox gives an upstream a sandbox or other grants. Nil takes it away.
func (o Ops) SetSandbox(ctx context.Context, id string, s *home.Sandbox) error {
	before, err := o.Upstream(ctx, id)
	if err != nil {
		return err
	}
	after := before
	after.Sandbox = s
	return o.UpdateUpstream(ctx, before, after)
}

// Allow makes a grant that one of an upstream's refusals offers.
func (o Ops) Allow(ctx context.Context, id string, grant confine.Grant) error {
	u, err := o.Upstream(ctx, id)
	if err != nil {
		return err
	}
	offers := func(r confine.Refusal) bool { return r.Offer != nil && *r.Offer == grant }
	if !slices.ContainsFunc(confine.Refusals(o.Home, &u, time.Time{}), offers) {
		return problem.New(problem.Stale, "%s is no longer waiting for %s", id, grant.Target).WithCure("look again")
	}
	return o.SetSandbox(ctx, id, grant.AddTo(u.Sandbox))
}

// checkSandbox refuses new grants that the server's start would, and says what follows from a sandbox.
func checkSandbox(tx *change, before, after *home.Upstream) error {
	switch {
	case rawjson.Same(before.Sandbox, after.Sandbox):
		return nil
	case after.Sandbox == nil:
		tx.note("Without its sandbox, %s can do whatever you can, and its HOME is yours again.", after.ID)
		return nil
	case before.Sandbox == nil && before.ID != "":
		tx.note("Its HOME is now a folder of its own, %s, so it does not find what it has kept in yours.",
			confine.HomeOf(tx.home, after))
	}
	if err := confine.Check(tx.home, after); err != nil {
		return fmt.Errorf("%s is not changed: %w", after.ID, err)
	}
	return nil
}
