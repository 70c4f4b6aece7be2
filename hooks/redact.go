package hooks

import (
	"slices"

	"toolfunnel/internal/redact"
)

// Redact is the decision of a rule after the call: it hides whatever is shaped like a token or a private key.
const Redact = "redact"

func (s *Set) redact(h *Hook, call *Call, response Response) Step {
	e := &evaluator{set: s, call: call, variables: map[string]any{}}
	step := Step{Hook: h.ID, Decision: Allow, Rule: true, After: true}
	if applies, _ := e.evaluate(h); applies { // also if it cannot be evaluated
		step.Rewrote = response.Rewrite(redact.MarkShapes)
	}
	return step
}

// refuseMark denies a call that would write our mark where a secret stood, so that no file loses its key.
func (s *Set) refuseMark(call *Call, verdict *Verdict) {
	if s.redactor == nil || !s.redactor.Serves(call.Session) || !redact.HasMark(call.Input) ||
		call.Annotate(call.Input).IsTrue("readOnlyHint") {
		return
	}
	verdict.add(Step{
		Hook: s.redactor.ID, Decision: Deny, Rule: true,
		Reason: "The arguments hold " + redact.Mark + ", which would take the place of the real secret. " +
			"Change only the parts around it.",
	})
}

func firstRedactor(hooks []*Hook) *Hook {
	at := slices.IndexFunc(hooks, func(h *Hook) bool { return h.Enabled && h.IsRule() && h.Decision == Redact })
	if at < 0 {
		return nil
	}
	return hooks[at]
}
