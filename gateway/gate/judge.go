package gate

import (
	"cmp"
	"context"

	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// judge runs the hooks before the call and checks its arguments. It returns what a person must be asked.
func (p *passage) judge(ctx context.Context) ([]Question, error) {
	tool := p.tool
	p.judged = hooks.Call{
		Tool: tool.Names, Session: p.gate.Session, Input: p.Args,
		Annotate: tool.Annotations, Management: tool.IsManagement(), WorkDir: p.workDir(),
	}
	if err := p.checkAdmin(); err != nil {
		return nil, err
	}
	if tool.Member != nil && p.Args.Kind() != '{' {
		return nil, problem.InField("args", "args must be an object: %s takes %s", tool.Name, tool.Signature())
	}
	if p.DryRun != nil {
		p.judged.Session.Client = cmp.Or(p.DryRun.Client, p.gate.Session.Client)
	}
	p.verdict = p.catalog.Hooks.Before(ctx, &p.judged)
	if err := denialIn(p.verdict); err != nil {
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

// denialIn turns a verdict that denies into its error. The first such hook gives the reason.
func denialIn(verdict hooks.Verdict) error {
	if verdict.Decision != hooks.Deny {
		return nil
	}
	first := verdict.Deciding()[0]
	return &Denial{Hook: first.Hook, Reason: first.Reason, Stderr: first.Stderr}
}

// questions are those of the hooks, and then the gateway's own, which no policy can switch off.
func (p *passage) questions() (questions []Question) {
	if p.verdict.Decision == hooks.Ask {
		for _, step := range p.verdict.Deciding() {
			liftable := step.Rule && step.Hook != hooks.ProtectHome && !p.judged.Management
			questions = append(questions, Question{Hook: step.Hook, Reason: step.Reason, liftable: liftable})
		}
	}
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

func (p *passage) workDir() string {
	switch {
	case p.tool.Member != nil && p.tool.Member.Launch() != nil:
		return p.tool.Member.Launch().Upstream.Cwd
	case p.tool.Entry != nil && p.tool.Entry.Invoke.Type == "shell":
		return p.catalog.Dir
	}
	return p.gate.Session.ProjectDir
}
