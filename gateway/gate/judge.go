package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// judge runs the hooks before the call and checks its arguments. It returns what a person must be asked.
func (p *pending) judge(ctx context.Context) ([]Question, error) {
	tool := p.tool
	p.judged = hooks.Call{
		Tool: tool.Names, Session: p.session, Input: p.Args,
		Annotate: tool.Annotations, Management: tool.IsManagement(), OpenWorld: tool.IsOpenWorld() || p.shellFetches(),
		Paths: p.pathsOf(ctx), Memory: p.memory,
	}
	if p.gate.NotAdmin && tool.IsManagement() { // before the hooks, so that no policy can allow it
		return nil, &Denial{Reason: "Only an admin may manage this gateway, and your token is not an admin's. " +
			"Tell the user to ask the gateway's owner."}
	}
	if tool.Member != nil && p.Args.Kind() != '{' {
		return nil, problem.InField("args", "args must be an object: %s takes %s", tool.Name, tool.Signature())
	}
	hasClientsName := p.Foreign != nil || p.catalog.InPlace && p.Method == ""
	p.judged.InClaudeCode = hasClientsName && p.DryRun == nil && p.session.ClientID == hooks.ClaudeCode
	if err := p.conform(); err != nil {
		return nil, err
	}
	p.verdict = p.catalog.Hooks.Before(ctx, &p.judged)
	p.judgedAt = time.Now()
	if err := cmp.Or(denialIn(p.verdict), p.checkUnchanged()); err != nil {
		return nil, err
	}
	if err := tool.CheckArguments(p.judged.Input); err != nil {
		return nil, err
	}
	questions := p.questions()
	if len(questions) > 0 && tool.Builtin != nil {
		// Nobody is asked about a change that would fail anyway.
		return questions, tool.Builtin.Check(ctx, p.builtinEnv(), p.judged.Input)
	}
	return questions, nil
}

func (p *pending) conform() (err error) {
	isGuarded := p.catalog.Hooks.ReadsInput(&p.judged)
	if p.catalog.InPlace && !isGuarded {
		return nil // the server finds its own faults in them
	}
	p.judged.Input, err = p.tool.Conform(p.judged.Input, isGuarded)
	return err
}

// enter is the last step before the tool, for the rules that look back on the
// session: other calls may have been admitted while this one was judged or waited.
func (p *pending) enter(ctx context.Context, answered []Question) error {
	for {
		late := p.catalog.Hooks.Admit(&p.judged, hooksOf(answered))
		if late.Decision == hooks.Allow {
			if len(answered) == 0 {
				p.judgedAt = p.judged.Admitted
			}
			return nil
		}
		p.judgedAt = time.Now()
		p.verdict.Revise(late)
		if err := denialIn(late); err != nil {
			return err
		}
		questions := slices.DeleteFunc(p.questionsIn(late), func(q Question) bool {
			return slices.Contains(hooksOf(answered), q.Hook)
		})
		if err := p.getApproval(ctx, questions); err != nil {
			return err
		}
		answered = append(answered, questions...)
	}
}

// denialIn turns a verdict that denies into its error. The first such hook gives the reason.
func denialIn(verdict hooks.Verdict) error {
	if verdict.Decision != hooks.Deny {
		return nil
	}
	first := verdict.Deciding()[0]
	return &Denial{Hook: first.Hook, Reason: first.Reason, Stderr: first.Stderr}
}

func (p *pending) questionsIn(verdict hooks.Verdict) (questions []Question) {
	if verdict.Decision != hooks.Ask {
		return nil
	}
	for _, step := range verdict.Deciding() {
		liftable := step.Rule && step.Hook != hooks.ProtectHome && !p.judged.Management
		questions = append(questions, Question{Hook: step.Hook, Reason: step.Reason, liftable: liftable})
	}
	return questions
}

// questions are those of the hooks, and then the gateway's own, which no policy can switch off.
func (p *pending) questions() []Question {
	questions := append(p.questionsIn(p.verdict), p.secretQuestions()...)
	if function := p.tool.Builtin; function != nil && function.NeedsPerson != nil {
		if reason := function.NeedsPerson(p.builtinEnv(), rawjson.Members(p.judged.Input)); reason != "" {
			questions = append(questions, Question{Reason: reason})
		}
	}
	if p.tool.NeedsPerson() {
		questions = append(questions, Question{Reason: "Its server wants a person to approve each call of this tool."})
	}
	return questions
}
