// Package gate is the call path. Every use of a tool, a resource or a prompt,
// however it arrives, goes through Gate.Run: resolve, judge, ask, run, review, record.
// A call that another program runs goes through its two halves, Gate.Admit and Admission.Finish.
package gate

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/clientrun"
	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/quirks"
	"toolfunnel/gateway/results"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Tools is where a gate finds what its client has.
type Tools interface {
	// Catalog is the client's tools as they are now. It starts no upstream.
	Catalog() *catalog.Catalog
	// Survey gives members that have never been listed their time to start.
	Survey(ctx context.Context, members []*pool.Member)
}

// Gate serves one client. Set its fields before the first call.
type Gate struct {
	Home    *home.Home
	Tools   Tools
	Session hooks.Session
	// ClientRun, if set, shares the session with the client's other processes.
	ClientRun *clientrun.Run
	// Shared is set if the calls may come from several clients that cannot be told apart.
	Shared bool
	// NotAdmin is set if the client's token does not let it manage the gateway.
	NotAdmin bool
	// Waiting, if set, counts the calls that wait for a person.
	Waiting *atomic.Int64
	// App, if set, is asked before the client is.
	App Approver
	// Except, if set, makes rules skip a tool from now on. Without it nobody is offered "always".
	Except func(ctx context.Context, tool string, rules ...string) error
	// Roots, if set, gives the URIs of the client's roots, so that the client is not asked for them.
	Roots func() []string
	// Emit, if set, gets the record of each call that has ended. It must not block.
	Emit func(Record)
	// History, if set, keeps each call while the home has it on.
	History *history.Writer
	// Held has the results that were too long to show, for programs and toolfunnel_result.
	Held results.Store

	memory       hooks.Memory // unless there is a ClientRun
	roots        roots
	rootsChanged atomic.Bool
}

// Call is one use of a tool, a resource or a prompt.
type Call struct {
	Name   string // of a tool, as the caller wrote it
	Args   rawjson.Value
	Params rawjson.Object // of the client's request, for what else an upstream should get
	Caller mcp.Caller
	// Lean is set if it came through a meta-tool, and so may name any tool and not only a listed one.
	Lean bool
	// ReadOnly is set if the client has allowed it as a read, so that it may reach only a read-only tool.
	ReadOnly bool
	// Upstream and Method stand in place of Name for resources/read and prompts/get.
	Upstream, Method string
	// Foreign stands in place of Name for a call that another program runs. Caller may then be nil.
	Foreign *Foreign
	// Conversation is the client's id for the one that a foreign call belongs to. Any other call's is in its Params.
	Conversation string

	// Relay lets an upstream's question go back to the client as the result, for it to call again.
	Relay bool
	// Program is the one that makes the call, or nil.
	Program *Program
	// Confirm, if set, puts an approval to the person at a terminal when no app is running.
	Confirm func(ctx context.Context, message string) bool
	// DryRun, if set, stops the call before anyone is asked. Nothing is recorded.
	DryRun *DryRun
}

// DryRun is what a dry run pretends.
type DryRun struct {
	Profile string
	Client  string         // its id or its name for itself; "" is the real one
	Result  rawjson.Object // for the hooks after the call, or nil to leave them out
	Guarded []string       // as in Foreign, for a tool that only a guard sees
}

// pending is a call on its way through the gate.
type pending struct {
	Call
	gate    *Gate
	began   time.Time
	session hooks.Session
	memory  *hooks.Memory

	catalog      *catalog.Catalog // renewed only after a wait
	tool         *catalog.Tool
	judged       hooks.Call // the call as hooks see it; its Input is what the tool gets
	verdict      hooks.Verdict
	asked        bool // the client has been put a question in the course of this call
	approved     bool
	leftToClient []Question // that a foreign call's client must ask

	// These are for the history.
	unanswered bool      // it was denied for want of an answer, and not by one
	judgedAt   time.Time // of the judgement that settled it; zero if the hooks never saw it
	rootsRead  []string
	ranProgram string // the id of the saved program that it ran
}

// Run takes a call through the gate, on the catalogue that its request began with.
func (g *Gate) Run(ctx context.Context, c *catalog.Catalog, call Call) Outcome {
	if call.DryRun != nil {
		p := g.begin(c, call)
		return p.conclude(p.dryRun(ctx))
	}
	admission := g.Admit(ctx, c, call)
	if admission.Err != nil {
		return admission.finish(ctx, nil)
	}
	return admission.finish(ctx, admission.call.execute(ctx))
}

// Admission is a call that has been judged, and approved if it had to be.
type Admission struct {
	// Err is why it must not run, or nil.
	Err error
	// Questions are those that have been left to the client of a foreign call. It must ask them first.
	Questions []Question

	call     *pending
	admitted time.Time
}

// Admit is the first half of Run. Whatever it says, the caller must Finish the call.
func (g *Gate) Admit(ctx context.Context, c *catalog.Catalog, call Call) Admission {
	p := g.begin(c, call)
	err := p.resolve(ctx)
	if err == nil && (call.Foreign == nil || !call.Foreign.Unknown) {
		err = p.admit(ctx)
	}
	if err == nil && p.catalog.Log.Enabled { // before the run, so that a call that kills the gateway leaves a trace
		p.audit("gate", "tool", p.tool.Names.Name, "decision", "allow", "reason", rawjson.Null)
	}
	return Admission{Err: err, Questions: p.leftToClient, call: p, admitted: time.Now()}
}

// Finish is the second half: it reviews what the tool gave, and records the call. A nil result
// is one that we do not get to see. Show the outcome's Err and Questions, which hold no token.
func (a Admission) Finish(ctx context.Context, result rawjson.Object) Outcome {
	if result == nil {
		return a.finish(ctx, nil)
	}
	return a.finish(ctx, &response{result: result})
}

func (a Admission) finish(ctx context.Context, r *response) Outcome {
	p := a.call
	if a.Err != nil {
		return p.conclude(p.turnAway(a.Err))
	}
	outcome := Outcome{Status: Passed, Notes: p.verdict.Context, Questions: a.Questions}
	if r != nil {
		// The tool has run, so its hooks hear of it even if the client has given up.
		outcome = p.review(context.WithoutCancel(ctx), r, time.Since(a.admitted))
	}
	if p.judged.OpenWorld && outcome.Status != Withheld {
		p.memory.Distrust()
	}
	return p.conclude(outcome)
}

func (g *Gate) begin(c *catalog.Catalog, call Call) *pending {
	if call.Caller == nil {
		call.Caller = nobody{}
	}
	p := &pending{Call: call, gate: g, began: time.Now(), catalog: c}
	p.session, p.memory = g.sessionOf(call)
	return p
}

// sessionOf returns the session that a call belongs to, and its memory.
func (g *Gate) sessionOf(call Call) (hooks.Session, *hooks.Memory) {
	if g.ClientRun == nil {
		return g.Session, &g.memory
	}
	shared := g.ClientRun.Conversation(cmp.Or(call.Conversation, g.ClientRun.ConversationIn(call.Params)))
	session := g.Session
	session.ID = shared.ID
	return session, shared.Memory
}

// conclude completes an outcome, and records it.
func (p *pending) conclude(outcome Outcome) Outcome {
	outcome.Steps = append(p.verdict.Steps, outcome.Steps...)
	outcome = p.complete(outcome)
	p.noteMark(outcome)
	if p.DryRun == nil && outcome.Status != NeedsInput {
		p.record(outcome)
	}
	return outcome
}

func (p *pending) complete(outcome Outcome) Outcome {
	outcome.call = p
	outcome.Catalog = p.catalog
	outcome.Tool = p.tool
	outcome.Input = p.judged.Input
	return p.hideTokens(outcome)
}

// admit returns nil if a resolved call may run now.
func (p *pending) admit(ctx context.Context) error {
	questions, err := p.judge(ctx)
	if err != nil {
		return err
	}
	if len(questions) > 0 {
		if err := p.getApproval(ctx, questions); err != nil {
			return err
		}
	}
	if p.verdict.TookTime {
		if err := p.resolveAgain(ctx); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return p.enter(ctx, questions)
}

// dryRun judges even a call that cannot run now, since whoever tries it out wants to see what the hooks say.
func (p *pending) dryRun(ctx context.Context) Outcome {
	if tool := foreignByName(p.catalog, p.Name); tool != nil {
		if _, unknown := p.catalog.Find(p.Name); unknown != nil {
			p.Foreign = &Foreign{Tool: tool, Guarded: p.DryRun.Guarded}
		}
	}
	p.session.Profile = cmp.Or(p.DryRun.Profile, p.session.Profile)
	if client := p.DryRun.Client; client != "" {
		p.session.Client = client
		p.session.ClientID = cmp.Or(quirks.ByName(client).ID, client)
	}
	unavailable := p.resolve(ctx)
	if p.tool == nil {
		return p.turnAway(unavailable)
	}
	if profile, err := p.catalog.Settings.Profile(p.DryRun.Profile); err != nil {
		unavailable = err
	} else if !profile.Has(p.tool.Names) {
		unavailable = &Denial{Reason: "the profile " + p.DryRun.Profile + " does not have this tool"}
	}
	questions, err := p.judge(ctx)
	if err := cmp.Or(unavailable, err); err != nil {
		return p.turnAway(err)
	}
	outcome := Outcome{Status: Ran, Notes: p.verdict.Context}
	if p.DryRun.Result != nil && p.Foreign == nil {
		outcome = p.review(ctx, p.sampleResponse(), 0)
	}
	outcome.Questions = questions
	return outcome
}
