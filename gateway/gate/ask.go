package gate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/quirks"
	"toolfunnel/hooks"
	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
)

const (
	// MaxWait is how long a person has to answer for a client that would wait without end.
	MaxWait = 30 * time.Minute
	// The client hears of a denial this long before it would give up.
	waitMargin       = 5 * time.Second
	progressInterval = 10 * time.Second
)

const howToApprove = "The user can open the ToolFunnel app, or run `toolfunnel approvals` in a terminal, " +
	"and have you try again"

var (
	errLeftToClient = errors.New("the client asks by itself")
	errCancelled    = errors.New("the client cancelled the call while it waited for approval")
	errDismissed    = errors.New("the user did not give it: the form was closed")
	errDeclined     = errors.New("the user did not give it")
	errNeedsAdmin   = errors.New("only an admin can give it, since the call touches the gateway's own files")
	errNobodyToAsk  = errors.New("this client cannot ask. " + howToApprove)
	errNotShown     = errors.New("the user did not give it: this client declined at once, so they cannot have seen it. " +
		howToApprove)
)

// getApproval asks a person, and then checks that what they approved is still allowed.
func (p *pending) getApproval(ctx context.Context, questions []Question) error {
	if p.Program != nil {
		done, err := p.Program.takeTurn(ctx)
		if err != nil {
			return err
		}
		defer done()
		questions = p.unlifted(&p.Program.grants, questions)
	}
	questions = p.unlifted(p.memory, questions)
	approval := p.approval(questions)
	if limit, has := ctx.Deadline(); has && limit.Before(approval.Deadline) {
		approval.Deadline = limit
	}
	answer := AllowOnce
	if len(questions) > 0 {
		var err error
		answer, err = p.ask(ctx, approval)
		if errors.Is(err, errLeftToClient) {
			p.leftToClient = append(p.leftToClient, questions...)
			return nil
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			return errCancelled
		}
		if err != nil {
			p.unanswered = !errors.Is(err, errDeclined)
			reason := fmt.Sprintf("%s It needs a person's approval, and %v.", questions[0].Reason, err)
			return &Denial{Hook: questions[0].Hook, Reason: strings.TrimSpace(reason)}
		}
	}
	p.approved = p.approved || len(questions) > 0 // an earlier answer is not one more
	if len(questions) == 0 && p.Program == nil {
		return nil // nothing has been waited for
	}

	if err := p.resolveAgain(ctx); err != nil {
		return err
	}
	if again := p.catalog.Hooks.Again(ctx, &p.judged, p.verdict); denialIn(again) != nil {
		p.verdict.Revise(again)
		return denialIn(again)
	}
	if slices.Contains(approval.Allowances(), answer) {
		p.remember(ctx, answer, questions)
	}
	return nil
}

func (p *pending) approval(questions []Question) Approval {
	liftable := !slices.ContainsFunc(questions, func(question Question) bool { return !question.liftable })
	approval := Approval{
		Client: p.gate.Session.Client, Tool: p.tool.Names.Name, Upstream: p.tool.Names.Upstream,
		Arguments: p.judged.Input, Questions: questions, Deadline: p.deadline(false),
		OffersRun: liftable && p.Program != nil, OffersSession: liftable && !p.gate.Shared,
		OffersAlways: liftable && !p.gate.NotAdmin && p.gate.Except != nil, // it changes the policy, for everybody
		Subject:      p.gate.Session.Subject,
	}
	if p.Program != nil {
		approval.Program = p.Program.Source
	}
	return approval
}

func (p *pending) remember(ctx context.Context, answer Answer, questions []Question) {
	switch answer {
	case AllowRun:
		p.lift(&p.Program.grants, questions)
	case AllowSession:
		p.lift(p.memory, questions)
	case AllowAlways:
		if p.Program != nil { // its other calls have been judged already
			p.lift(&p.Program.grants, questions)
		}
		if err := p.gate.Except(ctx, p.tool.Names.OwnName(), hooksOf(questions)...); err != nil {
			slog.Warn("the call is allowed, but only this once", "tool", p.tool.ID, "cause", err)
		}
	}
}

// lift lets an answer cover the tool's later calls, for as long as grants lasts and the user does not take it back.
func (p *pending) lift(grants *hooks.Memory, questions []Question) {
	for _, question := range questions {
		grants.Lift(question.Hook+p.gate.Home.AnswersMark(), p.tool.Names)
	}
}

// unlifted returns those of questions that no earlier answer covers.
func (p *pending) unlifted(grants *hooks.Memory, questions []Question) []Question {
	return slices.DeleteFunc(slices.Clone(questions), func(question Question) bool {
		return question.liftable && grants.IsLifted(question.Hook+p.gate.Home.AnswersMark(), p.tool.Names)
	})
}

// deadline is when the client is about to give up on the call.
func (p *pending) deadline(inItsForm bool) time.Time {
	client := quirks.ByName(p.gate.Session.Client)
	// A client that we do not know, and that asks for progress, is taken to wait or else to cancel.
	heedsProgress := (client.ProgressResets || client.ID == "") && p.Params.Object("_meta").Has("progressToken")
	if client.CallLimit == 0 || heedsProgress || inItsForm && client.FormStopsClock || p.Confirm != nil ||
		p.Foreign != nil { // whose limit is that of its context
		return time.Now().Add(MaxWait)
	}
	began := p.began
	if p.Program != nil {
		began = p.Program.began
	}
	// A client that has not cancelled by now has a longer limit than its default.
	if deadline := began.Add(client.CallLimit - waitMargin); time.Until(deadline) > 2*waitMargin {
		return deadline
	}
	return time.Now().Add(client.CallLimit - waitMargin)
}

// A way is one place in which a person may be asked. With ErrNoApp, errNobodyToAsk or errNotShown, the next is tried.
type way func(context.Context, Approval) (Answer, error)

// ask tries the running app, then the client, then an app that it starts.
// Arguments that a client's form could not show go to the app first.
func (p *pending) ask(ctx context.Context, approval Approval) (Answer, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go p.reportWaiting(ctx)
	ways := []way{p.inApp(false), p.inClient, p.inApp(true)}
	if _, fits := approval.brief(); !fits && p.Confirm == nil && p.Foreign == nil {
		ways = []way{p.inApp(true), p.inClient}
	}
	unasked := errNobodyToAsk
	touchesHome := slices.ContainsFunc(approval.Questions, func(q Question) bool { return q.Hook == hooks.ProtectHome })
	if p.gate.NotAdmin && touchesHome { // which is managing by other means, so the caller's own yes does not count
		ways = []way{p.inApp(false)}
		unasked = errNeedsAdmin
	}
	if waiting := p.gate.Waiting; waiting != nil {
		waiting.Add(1)
		defer waiting.Add(-1)
	}
	for _, ask := range ways {
		answer, err := ask(ctx, approval)
		switch {
		case errors.Is(err, errNotShown):
			unasked = err
		case errors.Is(err, ErrNoApp) || errors.Is(err, errNobodyToAsk):
		case err != nil:
			return Deny, err
		case !slices.Contains([]Answer{AllowOnce, AllowRun, AllowSession, AllowAlways}, answer):
			return Deny, errDeclined
		default:
			return answer, nil
		}
	}
	return Deny, unasked
}

// until gives a question the time that is left, and says so if that runs out.
func until(ctx context.Context, deadline time.Time, ask func(context.Context) (Answer, error)) (Answer, error) {
	late := fmt.Errorf("nobody answered within %v", time.Until(deadline).Round(time.Second))
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, late)
	defer cancel()
	answer, err := ask(ctx)
	switch {
	case ctx.Err() != nil:
		return Deny, context.Cause(ctx)
	case err != nil && !errors.Is(err, errNotShown) && !errors.Is(err, errDismissed):
		return Deny, fmt.Errorf("asking failed: %w", err)
	}
	return answer, err
}

func (p *pending) inApp(launch bool) way {
	return func(ctx context.Context, approval Approval) (Answer, error) {
		if p.gate.App == nil {
			return Deny, ErrNoApp
		}
		return until(ctx, approval.Deadline, func(ctx context.Context) (Answer, error) {
			return p.gate.App.Approve(ctx, approval, launch)
		})
	}
}

func (p *pending) inClient(ctx context.Context, approval Approval) (Answer, error) {
	if p.Foreign != nil && p.Foreign.ClientAsks {
		return Deny, errLeftToClient
	}
	if p.Confirm == nil && !showsForms(p.Caller.Client()) {
		return Deny, errNobodyToAsk
	}
	p.asked = true
	return until(ctx, p.deadline(true), func(ctx context.Context) (Answer, error) {
		switch {
		case p.Confirm == nil:
			return elicit(ctx, p.Caller, approval)
		case p.Confirm(ctx, approval.Message()):
			return AllowOnce, nil
		}
		return Deny, nil
	})
}

// reportWaiting sends progress until ctx ends, since some clients wait only while they hear some.
func (p *pending) reportWaiting(ctx context.Context) {
	for chans.Sleep(ctx, progressInterval) == nil {
		// Progress must grow, and stay below what the tool will report.
		progress := float64(time.Since(processStart)) / float64(100*365*24*time.Hour)
		p.Caller.Notify("notifications/progress",
			rawjson.Of("progress", progress, "message", "Waiting for the user's approval"))
	}
}

var processStart = time.Now()
