package hooks

import (
	"cmp"
	"fmt"
	"slices"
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

// planKey is what a plan depends on.
type planKey struct {
	tool                      Tool
	client, clientID, project string
	isForAnyone               bool
}

func (s *Set) planFor(call *Call) *plan {
	session := call.Session
	return s.plan(planKey{
		tool: call.Tool, client: session.Client, clientID: session.ClientID, project: session.ProjectDir,
	})
}

func (s *Set) plan(key planKey) *plan {
	if known, ok := s.plans.Load(key); ok {
		return known.(*plan)
	}
	p := new(plan)
	session := Session{Client: key.client, ClientID: key.clientID, ProjectDir: key.project}
	for _, h := range s.Hooks {
		if !h.Enabled || IsLifecycle(h.Event) || !key.isForAnyone && !h.Serves(session) {
			continue
		}
		matched, fault := h.Matches(key.tool)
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
		s.plans.Store(key, p)
	}
	return p
}

func (p *plan) add(h *Hook) {
	switch {
	case h.Event != PreToolUse:
		p.after = append(p.after, h)
	case h.IsRule():
		p.rules = append(p.rules, h)
		p.readsInput = p.readsInput || h.reads("tool_input")
		if h.LooksBack() {
			p.lookingBack = append(p.lookingBack, h)
		}
	default:
		p.commands = append(p.commands, h)
		p.readsInput = true
	}
}

// ReadsResults reports whether a hook of any client sees, and so may rewrite, what tool returns.
func (s *Set) ReadsResults(tool Tool) bool {
	return len(s.plan(planKey{tool: tool, isForAnyone: true}).after) > 0
}

// MayReplaceResults reports whether a hook of any client could give what tool returns another form. A rule keeps it.
func (s *Set) MayReplaceResults(tool Tool) bool {
	after := s.plan(planKey{tool: tool, isForAnyone: true}).after
	return slices.ContainsFunc(after, func(h *Hook) bool { return !h.IsRule() })
}

// MayAddNotes reports whether a hook of any client could give the model a note beside what tool returns.
func (s *Set) MayAddNotes(tool Tool) bool {
	return len(s.plan(planKey{tool: tool, isForAnyone: true}).commands) > 0 || s.MayReplaceResults(tool)
}

// ReadsInput reports whether a guard reads the values of the call's arguments, and so depends on their types.
func (s *Set) ReadsInput(call *Call) bool { return s.planFor(call).readsInput }
