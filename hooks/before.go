package hooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/rawjson"
)

// Call is one use of a tool, as hooks see it.
type Call struct {
	Tool       Tool
	Session    Session
	Input      rawjson.Value                            // Before replaces it with what the tool must get
	Annotate   func(input rawjson.Value) rawjson.Object // gives the tool's annotations
	Management bool                                     // the tool is one of the tf_* functions
	// OpenWorld is set if the tool may reach beyond the user's own data.
	OpenWorld bool
	// InClaudeCode is set if Claude Code knows the call by its own name, and so runs its own hooks on it.
	InClaudeCode bool
	// HadSecret stands for a secret that has been taken out of Input, as from a call in the history.
	HadSecret bool
	Paths     argpaths.Tool
	Disk      *argpaths.Disk // nil is the disk as it is now
	Memory    *Memory
	At        time.Time // when it is judged; zero is now
	Admitted  time.Time // set by Admit

	useID string
}

// Step is one hook's part in a verdict.
type Step struct {
	Hook     string   `json:"hook"`
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason,omitzero"`
	Failed   bool     `json:"failed,omitzero"`  // the hook broke
	Stderr   string   `json:"stderr,omitzero"`  // what one that broke said, which may quote the call
	Rewrote  bool     `json:"rewrote,omitzero"` // it replaced the input, or the result
	After    bool     `json:"after,omitzero"`   // it ran after the call
	Rule     bool     `json:"-"`
}

// Verdict is what the PreToolUse hooks make of a call.
type Verdict struct {
	Decision Decision
	Steps    []Step // of every hook that concerns the call
	// TookTime is set if a program ran, during which the home may have changed.
	TookTime bool
	// UsedDisk is set if a rule followed a path among the arguments.
	UsedDisk bool
	Context  []string // for the model, beside the result
}

// Deciding returns the steps that have the verdict's own decision.
func (v Verdict) Deciding() (steps []Step) {
	for _, step := range v.Steps {
		if step.Decision == v.Decision {
			steps = append(steps, step)
		}
	}
	return steps
}

// Revise puts the steps of a later judgement of the same call in place of those of the same hooks.
func (v *Verdict) Revise(later Verdict) {
	v.Steps = slices.DeleteFunc(v.Steps, func(step Step) bool {
		return slices.ContainsFunc(later.Steps, func(other Step) bool { return other.Hook == step.Hook })
	})
	for _, step := range later.Steps {
		v.add(step)
	}
}

func (v *Verdict) add(step Step) {
	v.Steps = append(v.Steps, step)
	if step.Decision == Deny || step.Decision == Ask && v.Decision == Allow {
		v.Decision = step.Decision
	}
}

// Before runs the PreToolUse hooks. Commands go first, since they may rewrite the input.
func (s *Set) Before(ctx context.Context, call *Call) Verdict {
	p := s.planFor(call)
	if p.broken != nil {
		return Verdict{Decision: Deny, Steps: []Step{*p.broken}}
	}
	commands := call.notRunYet(p.commands)
	verdict := s.judge(call, commands, s.chain(ctx, commands, call), p.rules)
	s.refuseMark(call, &verdict)
	return verdict
}

// Again judges a call that has waited for approval. Its input is settled, so
// the hooks that rewrote it for the first verdict are left out.
func (s *Set) Again(ctx context.Context, call *Call, first Verdict) Verdict {
	p := s.planFor(call)
	if p.broken != nil {
		return Verdict{Decision: Deny, Steps: []Step{*p.broken}}
	}
	guards := slices.DeleteFunc(slices.Clone(call.notRunYet(p.commands)), func(h *Hook) bool {
		return slices.ContainsFunc(first.Steps, func(step Step) bool { return step.Rewrote && step.Hook == h.ID })
	})
	replies := runAll(guards, func(h *Hook) reply { return s.run(ctx, h, call.Session, call.fields(h)) })
	return s.judge(call, guards, replies, p.rules)
}

func (s *Set) judge(call *Call, commands []*Hook, replies []reply, rules []*Hook) Verdict {
	verdict := Verdict{Decision: Allow, Steps: make([]Step, 0, len(commands)+len(rules)), TookTime: len(commands) > 0}
	for i, r := range replies {
		verdict.add(commands[i].step(r))
		if r.context != "" {
			verdict.Context = append(verdict.Context, r.context)
		}
	}
	if len(rules) > 0 {
		e := &evaluator{set: s, call: call, variables: map[string]any{}}
		for _, h := range rules {
			verdict.add(e.decide(h))
		}
		verdict.UsedDisk = e.paths != nil && e.paths.UsedDisk()
	}
	return verdict
}

// chain runs all hooks at once, which settles it unless one rewrites. Then the
// hooks behind that one run again on the new input, and in the end so do the
// hooks that rewrote nothing and have not seen the final input.
func (s *Set) chain(ctx context.Context, hooks []*Hook, call *Call) []reply {
	if len(hooks) == 0 {
		return nil
	}
	call.useID = "toolu_" + rand.Text()
	run := func(h *Hook) reply {
		r := s.run(ctx, h, call.Session, call.fields(h))
		if r.input != nil && (r.decision == Deny || rawjson.Equal(r.input, call.Input)) {
			r.input = nil
		}
		return r
	}
	replies := runAll(hooks, run)
	lastRewrite := -1
	for i := range replies {
		if replies[i].input != nil {
			call.Input = replies[i].input
			lastRewrite = i
			copy(replies[i+1:], runAll(hooks[i+1:], run))
		}
	}
	for i := range lastRewrite {
		if replies[i].input != nil {
			continue
		}
		replies[i] = run(hooks[i])
		if replies[i].input != nil {
			replies[i] = reply{
				decision: Deny, reason: "it wants to rewrite what a later hook wrote: move it behind " + hooks[lastRewrite].ID,
			}
		}
	}
	return replies
}

func (h *Hook) step(r reply) Step {
	step := Step{
		Hook: h.ID, Decision: cmp.Or(r.decision, Allow), Reason: r.reason,
		Failed: r.failure != nil, Stderr: r.stderr, Rewrote: r.input != nil,
	}
	switch {
	case step.Failed && h.OnFailure == "allow":
		step.Decision = Allow
		step.Reason = r.failure.Error()
	case step.Failed:
		step.Decision = Deny
		step.Reason = "the hook failed, which denies the call until it is fixed or disabled: " + r.failure.Error()
	}
	return step
}

// NameFor is what the hook has as tool_name.
func (h *Hook) NameFor(tool Tool) string { return h.namesFor(tool)[0] }

func (c *Call) fields(h *Hook) rawjson.Object {
	return rawjson.Of("tool_name", h.NameFor(c.Tool), "tool_input", c.Input, "tool_use_id", c.useID)
}
