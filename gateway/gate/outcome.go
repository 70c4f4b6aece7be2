package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Status is how a call ended.
type Status string

const (
	Ran        Status = "ran"
	Passed     Status = "passed"      // it was let through to another program, whose result we do not see
	Failed     Status = "failed"      // it reached its tool, which gave an error or no answer
	Withheld   Status = "withheld"    // it ran, and a hook keeps the result from the model
	Denied     Status = "denied"      // by the user's policy, or by the user
	Refused    Status = "refused"     // it could not run: an unknown name, wrong arguments, an upstream that is down
	Cancelled  Status = "cancelled"   // its client gave it up while it waited for a person
	NeedsInput Status = "needs-input" // the upstream has a question, which the client answers by calling again
)

// Reached reports whether the call got as far as its tool.
func (s Status) Reached() bool { return s != Denied && s != Refused && s != Cancelled }

// Outcome is what came of a call.
type Outcome struct {
	Status Status
	// Result is what the client may have, after the hooks. If there is none, it is Err as a tool's error.
	Result rawjson.Object
	// Err is a *Denial, the cause of a refusal, or the *mcp.Error with which an upstream answered.
	Err   error
	Notes []string // for the model, beside the result
	// Envelope is set if the result's text is a local tool's {ok, code, stdout, stderr}.
	Envelope bool

	Catalog   *catalog.Catalog // that the call ended on
	Tool      *catalog.Tool    // nil if the name led to none
	Input     rawjson.Value    // as the tool got it, or would have
	Steps     []hooks.Step     // of the hooks before the call, and then of those after it
	Questions []Question       // that a dry run would have put to a person, or that a foreign call's client must

	call *pending
}

// Denial is a call, or a result, that the user's policy has stopped.
type Denial struct {
	Hook   string // empty if the gateway itself says no
	Reason string
	Stderr string // of a hook that failed
}

func (d *Denial) Error() string {
	if d.Hook == "" {
		return d.Reason
	}
	reason := cmp.Or(d.Reason, "it gave no reason")
	return strings.TrimSpace(fmt.Sprintf("Denied by the hook %s: %s\n%s", d.Hook, reason, d.Stderr))
}

// MapTexts implements redact.Texts.
func (d *Denial) MapTexts(change func(string) string) error {
	return &Denial{Hook: d.Hook, Reason: change(d.Reason), Stderr: change(d.Stderr)}
}

// Denial returns why the call was denied or its result withheld, or nil.
func (o Outcome) Denial() *Denial {
	denial, _ := errors.AsType[*Denial](o.Err)
	return denial
}

// Answer returns the protocol error with which the upstream answered, or nil.
func (o Outcome) Answer() *mcp.Error {
	if o.Status != Failed {
		return nil
	}
	answer, _ := errors.AsType[*mcp.Error](o.Err)
	return answer
}

// turnAway is the outcome of a call that does not reach its tool.
func (p *pending) turnAway(err error) Outcome {
	outcome := Outcome{Status: Refused, Err: err, Result: mcp.TextResult(err.Error(), true), Notes: p.verdict.Context}
	if outcome.Denial() != nil {
		outcome.Status = Denied
	}
	if errors.Is(err, errCancelled) {
		outcome.Status = Cancelled
	}
	return outcome
}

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
