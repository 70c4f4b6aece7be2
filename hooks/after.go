package hooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
)

// Response is what a tool gave, which hooks read and may rewrite.
type Response interface {
	Failed() bool
	// Fields are tool_response and whatever else shows the result to a hook.
	Fields(claudeCode bool) rawjson.Object
	// Replace takes a hook's updatedToolOutput.
	Replace(output rawjson.Value)
	// Rewrite passes all that it holds through change, and reports whether that changed anything.
	Rewrite(change func(rawjson.Value) rawjson.Value) bool
}

// Review is what the hooks after a call make of its result.
type Review struct {
	Steps []Step   // of each hook that ran; one that says Deny is the last
	Notes []string // for the model, beside the result
}

// Withholding returns the step that keeps the result from the model, or nil.
func (r Review) Withholding() *Step {
	if last := len(r.Steps) - 1; last >= 0 && r.Steps[last].Decision == Deny {
		return &r.Steps[last]
	}
	return nil
}

// After runs the PostToolUse and PostToolUseFailure hooks one by one, so that
// none sees what an earlier one has taken out.
func (s *Set) After(ctx context.Context, call *Call, response Response, took time.Duration) (review Review) {
	p := s.planFor(call)
	if p.broken != nil {
		return Review{Steps: []Step{*p.broken}}
	}
	failed := response.Failed()
	for _, h := range p.after {
		if h.Event == PostToolUseFailure && !failed {
			continue
		}
		if h.IsRule() {
			review.Steps = append(review.Steps, s.redact(h, call, response))
			continue
		}
		call.useID = cmp.Or(call.useID, "toolu_"+rand.Text())
		fields := append(call.fields(h), response.Fields(h.UsesClaudeNames())...)
		r := s.run(ctx, h, call.Session, fields.With("duration_ms", rawjson.Marshal(took.Milliseconds())))

		step, notes := h.stepAfter(r)
		review.Steps = append(review.Steps, step)
		if step.Decision == Deny {
			return Review{Steps: review.Steps}
		}
		review.Notes = append(review.Notes, notes...)
		if r.output != nil {
			response.Replace(r.output)
		}
	}
	return review
}

// stepAfter fails closed, as the hooks before a call do. A hook that was written
// for Claude Code only ever adds a note there, and so here, unless it has "onFailure": "block".
func (h *Hook) stepAfter(r reply) (step Step, notes []string) {
	step = Step{Hook: h.ID, Decision: Allow, Reason: r.reason, Rewrote: r.output != nil, After: true}
	withholds := !h.UsesClaudeNames() || h.OnFailure == "block"
	switch {
	case r.failure != nil:
		step.Failed = true
		step.Reason = r.failure.Error()
		step.Stderr = r.stderr
		withholds = withholds && h.OnFailure != "allow"
		notes = append(notes,
			fmt.Sprintf("The hook %s failed (%v), so it has not checked this result. Tell the user.", h.ID, r.failure))
	case r.stop:
		withholds = false
		notes = append(notes, fmt.Sprintf("The hook %s asks you to stop here: %s", h.ID, r.reason))
	case r.decision == Deny:
		notes = append(notes, fmt.Sprintf("The hook %s objects to this result: %s", h.ID, r.reason))
	default:
		withholds = false
	}
	if withholds {
		step.Decision = Deny
	}
	if r.context != "" {
		notes = append(notes, r.context)
	}
	return step, notes
}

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
	if !redact.HasMark(call.Input) || call.Annotate(call.Input).IsTrue("readOnlyHint") {
		return
	}
	at := slices.IndexFunc(s.Hooks, func(h *Hook) bool {
		return h.Enabled && h.IsRule() && h.Decision == Redact && h.Serves(call.Session)
	})
	if at < 0 {
		return
	}
	verdict.add(Step{
		Hook: s.Hooks[at].ID, Decision: Deny, Rule: true,
		Reason: "The arguments hold " + redact.Mark + ", which would take the place of the real secret. " +
			"Change only the parts around it.",
	})
}
