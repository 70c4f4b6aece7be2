package hooks

import (
	"cmp"
	"fmt"
)

// plan is the enabled hooks that concern one tool.
type plan struct {
	broken      *Step // a hook that might guard the tool, but cannot work
	commands    []*Hook
	rules       []*Hook
	lookingBack []*Hook // those of rules that read the session's memory
	after       []*Hook
	readsInput  bool
}

func (s *Set) planFor(tool Tool) *plan {
	if known, ok := s.plans.Load(tool); ok {
		return known.(*plan)
	}
	p := new(plan)
	for _, h := range s.Hooks {
		if !h.Enabled || IsLifecycle(h.Event) {
			continue
		}
		matched, fault := h.Matches(tool)
		if matched {
			fault = h.Problem()
		}
		switch {
		case fault != nil:
			reason := fmt.Sprintf("the hook is broken, so it denies the calls that it might guard: %v. "+
				"Fix or disable it in hooks/hooks.manifest.json", fault)
			p.broken = cmp.Or(p.broken, &Step{Hook: h.ID, Decision: Deny, Failed: true, Reason: reason})
		case matched:
			p.add(h)
		}
	}
	if p.broken == nil { // a matcher that ran out of time may do better on the next call
		s.plans.Store(tool, p)
	}
	return p
}

func (p *plan) add(h *Hook) {
	switch {
	case h.Event != PreToolUse:
		p.after = append(p.after, h)
	case h.IsRule():
		r, _ := h.rule() // it has no Problem
		p.rules = append(p.rules, h)
		p.readsInput = p.readsInput || r.readsAny("tool_input")
		if h.LooksBack() {
			p.lookingBack = append(p.lookingBack, h)
		}
	default:
		p.commands = append(p.commands, h)
		p.readsInput = true
	}
}

// ReadsResults reports whether a hook sees, and so may rewrite, what tool returns.
func (s *Set) ReadsResults(tool Tool) bool { return len(s.planFor(tool).after) > 0 }

// MayAddNotes reports whether a hook could give the model a note beside what tool returns.
func (s *Set) MayAddNotes(tool Tool) bool {
	p := s.planFor(tool)
	return len(p.commands) > 0 || len(p.after) > 0
}

// ReadsInput reports whether a guard reads the values of tool's arguments, and so depends on their types.
func (s *Set) ReadsInput(tool Tool) bool { return s.planFor(tool).readsInput }
