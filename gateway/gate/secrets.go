package gate

import (
	"context"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/mcp"
)

func (p *pending) tokens() *redact.Known { return p.gate.Home.KnownSecrets(p.catalog.Snapshot) }

// secretQuestions ask about a call that would hand a token on, or write our mark where a token stood.
func (p *pending) secretQuestions() (questions []Question) {
	// A client's own tools are the user's hands, and may well write a token to where it belongs.
	if !p.tool.Names.OfClient && p.tokens().IsIn(p.judged.Input) {
		questions = append(questions, Question{Reason: "The arguments hold one of the user's tokens."})
	}
	switch {
	case redact.HasMark(p.judged.Input):
		questions = append(questions, Question{
			Reason: "The arguments hold the mark that stands for a hidden secret, which would take the secret's place.",
		})
	case p.mayWriteMark():
		questions = append(questions, Question{
			Reason: "This program has read a text in which a secret was hidden. If it writes that back, the secret is lost.",
		})
	}
	return questions
}

// mayWriteMark goes by what a program has read, since it may sort, split or encode the mark before it writes.
func (p *pending) mayWriteMark() bool {
	return p.Program != nil && p.Program.hasReadMark.Load() &&
		!p.tool.Annotations(p.judged.Input).IsTrue("readOnlyHint")
}

// noteMark follows whether a program holds a mark that no person has been asked about.
func (p *pending) noteMark(outcome Outcome) {
	if p.Program == nil {
		return
	}
	if p.approved && p.mayWriteMark() {
		p.Program.hasReadMark.Store(false)
	}
	p.Program.noteRead(outcome.Result.Value())
}

func (p *Program) noteRead(value rawjson.Value) {
	if redact.HasMark(value) {
		p.hasReadMark.Store(true)
	}
}

// hideTokens takes the user's tokens out of all that an outcome says.
func (p *pending) hideTokens(outcome Outcome) Outcome {
	tokens := p.tokens()
	outcome.Result = tokens.HideIn(outcome.Result)
	for i, note := range outcome.Notes {
		outcome.Notes[i] = tokens.HideInText(note)
	}
	for i, step := range outcome.Steps {
		outcome.Steps[i].Reason = tokens.HideInText(step.Reason)
		outcome.Steps[i].Stderr = tokens.HideInText(step.Stderr)
	}
	for i, question := range outcome.Questions {
		outcome.Questions[i].Reason = tokens.HideInText(question.Reason)
	}
	outcome.Err = tokens.HideInError(outcome.Err)
	return outcome
}

// discreetCaller keeps the tokens out of an upstream's progress, log messages and questions.
type discreetCaller struct {
	mcp.Caller
	tokens *redact.Known
}

func (c discreetCaller) Notify(method string, params rawjson.Object) {
	c.Caller.Notify(method, c.tokens.HideIn(params))
}

func (c discreetCaller) Ask(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	return c.Caller.Ask(ctx, method, c.tokens.HideIn(params))
}
