package gateway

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
)

// resolve sets the call's tool. An upstream's is started first, so that the gate
// judges its live definition and not the cached one.
func (s *Session) resolve(ctx context.Context, v view, c *call) (view, error) {
	var ready []*pool.Member
	var failure error
	for {
		if err := v.Refusal(); err != nil {
			return v, &denial{reason: err.Error()}
		}
		tool, err := v.lookUp(c)
		c.tool = tool
		if err == nil && (tool.Member == nil || !tool.Enabled) {
			return v, runnable(tool)
		}
		// An upstream that has never been listed may own the name, and a cached list may lack it.
		var needed []*pool.Member
		switch {
		case err == nil:
			if unlisted := v.Candidates(c.name, v.Unlisted); len(unlisted) > 0 && ready == nil {
				s.binding.Load().pool.Survey(ctx, unlisted)
			}
			needed = []*pool.Member{tool.Member}
		case errors.Is(err, catalog.ErrUnknown):
			needed = v.Candidates(c.name, v.Members)
		default:
			return v, err
		}

		waited := false
		for _, m := range needed {
			if !slices.Contains(ready, m) {
				waited = waited || !m.Running()
				ready = append(ready, m)
				err = m.Ready(ctx)
				if err != nil && tool != nil {
					return v, err
				}
				failure = cmp.Or(failure, err)
			}
		}
		switch settled := !waited && v.generation == s.binding.Load().pool.Generation(); {
		case ctx.Err() != nil:
			return v, context.Cause(ctx)
		case !settled:
			v = s.currentView()
		case tool != nil:
			return v, runnable(tool)
		case failure != nil:
			return v, fmt.Errorf("%q is not runnable: %w", c.name, failure)
		default:
			return v, v.explainUnknown(c)
		}
	}
}

// resolveAgain checks, after a wait, that the call may still run and still means the same tool.
func (s *Session) resolveAgain(ctx context.Context, c *call) (view, error) {
	judged := c.tool
	v, err := s.resolve(ctx, s.currentView(), c)
	if err != nil || c.tool == judged {
		return v, err
	}
	if c.tool.Member != judged.Member || c.tool.Names != judged.Names || !reflect.DeepEqual(c.tool.Entry, judged.Entry) ||
		!reflect.DeepEqual(c.tool.Annotations(c.gated.Input), judged.Annotations(c.gated.Input)) {
		return v, &denial{reason: "the tool was changed while the call waited: call it again"}
	}
	return v, nil
}

// lookUp finds the tool that a call may reach by its path. One that is disabled is still found, to be refused as such.
func (v view) lookUp(c *call) (*catalog.Tool, error) {
	if c.lean {
		return v.Find(c.name)
	}
	if tool := v.TopLevel(c.name); tool != nil {
		return tool, nil
	}
	for _, tool := range v.Tools {
		switch {
		case v.Wrapped != "" && tool.Names.Original != c.name:
		case v.Wrapped == "" && tool.ID != c.name && tool.Name != c.name && names.Portable(tool.ID) != c.name:
		case !tool.Enabled:
			return tool, nil
		default:
			return nil, v.explainUnknown(c)
		}
	}
	return nil, catalog.ErrUnknown
}

func (v view) explainUnknown(c *call) error {
	switch {
	case c.lean:
		return v.Explain(c.name)
	case v.IsLean():
		return fmt.Errorf("%.200q cannot be called directly. Find and run tools with %s", c.name,
			strings.Join(names.MetaTools, ", "))
	}
	return unknownTool(c.name)
}

type unknownTool string

func (name unknownTool) Error() string { return fmt.Sprintf("Unknown tool %.200q.", string(name)) }

func runnable(tool *catalog.Tool) error {
	switch {
	case !tool.Enabled:
		return &denial{reason: fmt.Sprintf("%q is not runnable: the user has disabled it", tool.Name)}
	case tool.IsHeld():
		return &denial{reason: fmt.Sprintf("%q is held: it is new or has changed, "+
			"and awaits the user's review in the app or with `toolfunnel upstreams review`", tool.Name)}
	case tool.Entry != nil && tool.Entry.Problem != nil:
		return fmt.Errorf("%q is not runnable: its entry in %s is faulty: %w", tool.Name, home.RegisterFile,
			tool.Entry.Problem)
	}
	return nil
}
