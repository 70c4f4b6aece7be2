package hooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"toolfunnel/internal/rawjson"
)

// Outcome is a finished call, which hooks read and may rewrite.
type Outcome interface {
	Failed() bool
	// Fields are tool_response and whatever else shows the result to a hook.
	// One that must check every result finds a failure's text there too.
	Fields(claudeCode, checksAll bool) rawjson.Object
	// Replace takes a hook's updatedToolOutput.
	Replace(output rawjson.Value)
}

// Review is what the hooks after a call add to its result.
type Review struct {
	Notes    []string // for the model, beside the result
	Failures []Step   // one that says Deny withholds the result
}

// Withheld returns the failure that keeps the result from the model, or nil.
func (r Review) Withheld() *Step {
	if last := len(r.Failures) - 1; last >= 0 && r.Failures[last].Decision == Deny {
		return &r.Failures[last]
	}
	return nil
}

// After runs the PostToolUse and PostToolUseFailure hooks one by one, so that
// none sees what an earlier one has taken out.
func (s *Set) After(ctx context.Context, call *Call, outcome Outcome, took time.Duration) (review Review) {
	failed := outcome.Failed()
	for _, h := range s.planFor(call.Tool).after {
		if h.Event == PostToolUseFailure && !failed {
			continue
		}
		call.useID = cmp.Or(call.useID, "toolu_"+rand.Text())
		fields := append(call.fields(h), outcome.Fields(h.UsesClaudeNames(), h.OnFailure == "block")...)
		r := s.run(ctx, h, call.Session,
			fields.With("duration_ms", rawjson.Value(strconv.FormatInt(took.Milliseconds(), 10))))
		if r.exitedWith2 && r.output == nil && h.OnFailure == "block" { // as python and sh do when the script is missing
			r.failure = errors.New("it exited with code 2")
			r.stderr = r.reason
		}
		if r.failure != nil {
			step := Step{Hook: h.ID, Decision: Allow, Failed: true, Reason: r.failure.Error(), Stderr: r.stderr}
			if h.OnFailure == "block" {
				step.Decision = Deny
				return Review{Failures: append(review.Failures, step)}
			}
			review.Failures = append(review.Failures, step)
			review.Notes = append(review.Notes,
				fmt.Sprintf("The hook %s failed (%v), so it has not checked this result. Tell the user.", h.ID, r.failure))
			continue
		}
		if r.output != nil {
			outcome.Replace(r.output)
		}
		switch {
		case r.stop:
			review.Notes = append(review.Notes, fmt.Sprintf("The hook %s asks you to stop here: %s", h.ID, r.reason))
		case r.decision == Deny:
			review.Notes = append(review.Notes, fmt.Sprintf("The hook %s objects to this result: %s", h.ID, r.reason))
		}
		if r.context != "" {
			review.Notes = append(review.Notes, r.context)
		}
	}
	return review
}
