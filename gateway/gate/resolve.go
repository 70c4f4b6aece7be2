package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/problem"
)

// resolve sets the call's tool. An upstream's is started first, so that the gate
// judges its live definition and not the cached one.
func (p *pending) resolve(ctx context.Context) error {
	if p.Foreign != nil {
		return p.resolveForeign()
	}
	var tried []*pool.Member
	var startFailure error
	for {
		owners, err := p.findOwners(ctx, len(tried) == 0)
		if err != nil {
			return err
		}
		waited := false
		for _, m := range owners {
			if slices.Contains(tried, m) {
				continue
			}
			tried = append(tried, m)
			waited = waited || !m.Running()
			err := m.Ready(ctx)
			if err != nil && p.tool != nil {
				return err
			}
			startFailure = cmp.Or(startFailure, err)
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case waited || len(owners) > 0 && !p.catalog.IsCurrent():
			p.catalog = p.gate.Tools.Catalog()
		case p.tool != nil:
			return cmp.Or(Runnable(p.tool), p.checkReadOnly())
		case startFailure != nil:
			return fmt.Errorf("%q is not runnable: %w", p.Name, startFailure)
		case p.catalog.InPlace && p.Method == "":
			p.tool = p.catalog.UnlistedTool(p.Name)
			return Runnable(p.tool)
		default:
			return p.explainUnknown()
		}
	}
}

func (p *pending) checkReadOnly() error {
	if !p.ReadOnly || p.tool.Annotations(p.Args).IsTrue("readOnlyHint") {
		return nil
	}
	return fmt.Errorf("%q is not marked read-only, so it runs only with %s", p.tool.Name, names.RunTool)
}

// findOwners looks the tool up, and returns the upstreams that must be running before that can be believed.
func (p *pending) findOwners(ctx context.Context, isFirstLook bool) (owners []*pool.Member, err error) {
	c := p.catalog
	p.tool, err = p.lookUp()
	if refusal := c.Refusal(); refusal != nil {
		return nil, &Denial{Reason: refusal.Error()}
	}
	switch {
	case errors.Is(err, catalog.ErrUnknown):
		return c.Candidates(p.Name, c.Members), nil // a cached list may lack it
	case err != nil:
		return nil, err
	case p.tool.Member == nil || !p.tool.Enabled:
		return nil, nil
	}
	// An upstream that has never been listed may have the first claim to the name.
	if unlisted := c.Candidates(p.Name, c.Unlisted); len(unlisted) > 0 && isFirstLook {
		p.gate.Tools.Survey(ctx, unlisted)
	}
	return []*pool.Member{p.tool.Member}, nil
}

// resolveAgain checks, after a wait, that the call may still run and still means the same tool.
func (p *pending) resolveAgain(ctx context.Context) error {
	judged := p.tool
	p.catalog = p.gate.Tools.Catalog()
	if err := p.resolve(ctx); err != nil || p.tool == judged {
		return err
	}
	input := p.judged.Input
	isSame := p.tool.Member == judged.Member && p.tool.Names == judged.Names &&
		reflect.DeepEqual(p.tool.Entry, judged.Entry) &&
		reflect.DeepEqual(p.tool.Annotations(input), judged.Annotations(input))
	if !isSame {
		return &Denial{Reason: "the tool was changed while the call waited: call it again"}
	}
	return nil
}

// lookUp finds the tool that the call may reach. One that is disabled is still found, to be refused as such.
func (p *pending) lookUp() (*catalog.Tool, error) {
	c := p.catalog
	switch {
	case p.Method != "":
		return c.AsTool(p.Upstream, p.Method, p.Args)
	case p.Lean:
		return c.Find(p.Name)
	}
	if tool := c.TopLevel(p.Name); tool != nil {
		return tool, nil
	}
	at := slices.IndexFunc(c.Tools, func(tool *catalog.Tool) bool {
		if c.Wrapped != "" {
			return tool.Names.Original == p.Name
		}
		return tool.ID == p.Name || tool.Name == p.Name || names.Portable(tool.ID) == p.Name
	})
	switch {
	case at < 0:
		return nil, catalog.ErrUnknown
	case c.Tools[at].Enabled:
		return nil, p.explainUnknown()
	}
	return c.Tools[at], nil
}

func (p *pending) explainUnknown() error {
	switch {
	case p.Lean:
		return p.catalog.Explain(p.Name)
	case p.catalog.IsLean():
		return problem.New(problem.NotFound, "%.200q cannot be called directly. Find and run tools with %s",
			p.Name, strings.Join(names.MetaTools, ", "))
	}
	return UnknownTool(p.Name)
}

// UnknownTool is the error for a name that is not in a client's list.
func UnknownTool(name string) error {
	return problem.New(problem.NotFound, "Unknown tool %.200q.", name)
}

// Runnable says why no call of a tool can run, or returns nil.
func Runnable(tool *catalog.Tool) error {
	switch {
	case !tool.Enabled:
		return &Denial{Reason: fmt.Sprintf("%q is not runnable: the user has disabled it", tool.Name)}
	case tool.IsHeld():
		return &Denial{Reason: fmt.Sprintf("%q is held: it is new or has changed, "+
			"and awaits the user's review in the app or with `toolfunnel upstreams review`", tool.Name)}
	case tool.Entry != nil && tool.Entry.Problem != nil:
		return fmt.Errorf("%q is not runnable: its entry in %s is faulty: %w",
			tool.Name, home.RegisterFile, tool.Entry.Problem)
	}
	return nil
}
