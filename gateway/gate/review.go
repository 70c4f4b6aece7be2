package gate

import (
	"context"
	"fmt"
	"time"

	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// review puts what a tool gave through the hooks after the call.
func (p *pending) review(ctx context.Context, r *response, took time.Duration) Outcome {
	if mcp.NeedsInput(r.result) {
		return Outcome{Status: NeedsInput, Result: r.result} // the notes come with the retry
	}
	var review hooks.Review
	if !r.unreviewed {
		review = p.catalog.Hooks.After(ctx, &p.judged, r, took)
	}
	if step := review.Withholding(); step != nil {
		return withheld(*step, review.Steps)
	}
	outcome := Outcome{
		Status: Ran, Result: r.result, Err: r.err, Notes: append(p.verdict.Context, review.Notes...), Steps: review.Steps,
		Envelope: r.envelope != nil && rawjson.Members(r.envelope).Has("stdout"),
	}
	if r.Failed() {
		outcome.Status = Failed
	}
	return outcome
}

// Review puts a result that comes later, as a task's does, through the hooks of the call that began it.
// The call must have reached its tool. Nothing more is recorded.
func (o Outcome) Review(ctx context.Context, result rawjson.Object) Outcome {
	p := *o.call
	p.catalog = p.gate.Tools.Catalog()
	p.verdict = hooks.Verdict{} // its notes have been given
	return p.complete(p.review(ctx, &response{result: result, lean: p.Lean}, time.Since(p.began)))
}

// withheld says nothing of what a broken hook printed, since that may be the very text it was to take out.
func withheld(step hooks.Step, steps []hooks.Step) Outcome {
	why := fmt.Sprintf("the hook %s objects to it: %s", step.Hook, step.Reason)
	if step.Failed {
		why = fmt.Sprintf("the hook %s, which must check it, failed. Tell the user.", step.Hook)
	}
	return Outcome{
		Status: Withheld, Err: &Denial{Hook: step.Hook, Reason: step.Reason}, Steps: steps,
		Result: mcp.TextResult("The tool ran, but its result is withheld: "+why, true),
	}
}
