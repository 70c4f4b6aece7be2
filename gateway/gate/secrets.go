package gate

import (
	"context"
	"errors"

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
	if redact.HasMark(p.judged.Input) {
		questions = append(questions, Question{
			Reason: "The arguments hold the mark that stands for a hidden secret, which would take the secret's place.",
		})
	}
	return questions
}

// hideTokens takes the user's tokens out of all that an outcome says.
func (p *pending) hideTokens(outcome Outcome) Outcome {
	if p.verdict.UsedDisk && outcome.Status.Reached() {
		p.gate.Home.SearchFiles()
	}
	tokens := p.tokens()
	if tokens.IsEmpty() {
		return outcome
	}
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
	outcome.Err = HideInError(tokens, outcome.Err)
	return outcome
}

// HideInError returns err without the tokens, and of the same kind.
func HideInError(tokens *redact.Known, err error) error {
	if denial, isDenial := errors.AsType[*Denial](err); isDenial {
		return &Denial{Hook: denial.Hook, Reason: tokens.HideInText(denial.Reason), Stderr: tokens.HideInText(denial.Stderr)}
	}
	if answer, answered := errors.AsType[*mcp.Error](err); answered {
		return &mcp.Error{Code: answer.Code, Message: tokens.HideInText(answer.Message), Data: tokens.Hide(answer.Data)}
	}
	if err != nil && tokens.HideInText(err.Error()) != err.Error() {
		return errors.New(tokens.HideInText(err.Error()))
	}
	return err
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
