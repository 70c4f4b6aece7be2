// Package gate is the call path. Every use of a tool, a resource or a prompt,
// however it arrives, goes through Gate.Run: resolve, judge, ask, run, review, record.
package gate

import (
	"context"
	"sync/atomic"
	"time"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/history"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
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
	// Shared is set if the calls may come from several clients that cannot be told apart.
	Shared bool
	// NotAdmin is set if the client's token does not let it manage the gateway.
	NotAdmin bool
	// Waiting, if set, counts the calls that wait for a person.
	Waiting *atomic.Int64
	// App, if set, is asked before the client is.
	App Approver
	// Emit gets the record of each call that has ended. It must not block.
	Emit func(Record)
	// History, if set, keeps each call while the home has it on.
	History *history.Writer
	// Held has the results that were too long to show, for programs and toolfunnel_result.
	Held results.Store

	grants       grants
	memory       hooks.Memory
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
	Client string         // "" is the real one
	Result rawjson.Object // for the hooks after the call, or nil to leave them out
}

// passage is a call on its way through the gate.
type passage struct {
	Call
	gate  *Gate
	began time.Time

	catalog  *catalog.Catalog // renewed only after a wait
	tool     *catalog.Tool
	judged   hooks.Call // the call as hooks see it; its Input is what the tool gets
	verdict  hooks.Verdict
	asked    bool // the client has been put a question in the course of this call
	approved bool

	// These are for the history.
	judgedAt   time.Time // of the judgement that settled it; zero if the hooks never saw it
	rootsRead  []string
	ranProgram string // the id of the saved program that it ran
}

// Run takes a call through the gate, on the catalogue that its request began with.
func (g *Gate) Run(ctx context.Context, c *catalog.Catalog, call Call) Outcome {
	p := &passage{Call: call, gate: g, began: time.Now(), catalog: c}
	outcome := p.run(ctx)
	outcome.Catalog = p.catalog
	outcome.Tool = p.tool
	outcome.Input = p.judged.Input
	outcome.Steps = append(p.verdict.Steps, outcome.Steps...)
	outcome = p.hideTokens(outcome)
	if p.DryRun == nil && outcome.Status != NeedsInput {
		p.record(outcome)
	}
	return outcome
}

func (p *passage) run(ctx context.Context) Outcome {
	err := p.resolve(ctx)
	if p.DryRun != nil && p.tool != nil {
		return p.rehearse(ctx, err)
	}
	if err == nil {
		err = p.admit(ctx)
	}
	if err != nil {
		return p.turnAway(err)
	}
	p.logAdmission()
	started := time.Now()
	response := p.execute(ctx)
	// The tool has run, so its hooks hear of it even if the client has given up.
	outcome := p.review(context.WithoutCancel(ctx), response, time.Since(started))
	if p.judged.OpenWorld && outcome.Status != Withheld {
		p.gate.memory.Distrust()
	}
	return outcome
}

// admit returns nil if a resolved call may run now.
func (p *passage) admit(ctx context.Context) error {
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

// rehearse is the rest of a dry run. It judges even a call that cannot run
// now, since whoever tries it out wants to see what the hooks say.
func (p *passage) rehearse(ctx context.Context, unavailable error) Outcome {
	questions, err := p.judge(ctx)
	switch {
	case unavailable != nil:
		return p.turnAway(unavailable)
	case err != nil:
		return p.turnAway(err)
	}
	outcome := Outcome{Status: Ran, Notes: p.verdict.Context}
	if p.DryRun.Result != nil {
		outcome = p.review(ctx, p.sampleResponse(), 0)
	}
	outcome.Questions = questions
	return outcome
}
