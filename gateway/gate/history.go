package gate

import (
	"cmp"
	"slices"
	"time"

	"toolfunnel/gateway/history"
	"toolfunnel/gateway/names"
	"toolfunnel/internal/rawjson"
)

// keep adds a call to the history, if that is on. The writer hides its secrets, off the call's path.
func (p *pending) keep(r Record, outcome Outcome) {
	if p.gate.History == nil || !p.catalog.Settings.History.Enabled {
		return
	}
	session := p.session
	call := &history.Call{
		ID: history.IDAt(cmp.Or(p.judgedAt, p.began)), Session: session.ID,
		Origin: &history.Origin{
			Client: session.Client, ClientID: session.ClientID, Project: session.ProjectDir,
			Profile: session.Profile, Subject: session.Subject, InPlace: session.InPlace,
		},
		Tool:      &history.Tool{Name: r.Tool, Upstream: r.Upstream},
		Arguments: p.Args, Flags: history.Flags{Approved: r.Approved, Judged: !p.judgedAt.IsZero()},
		Verdicts: slices.Clone(outcome.Steps), Outcome: string(r.Status), Reason: r.Reason, DurationMs: r.DurationMs,
		Program: p.ranProgram, Parent: r.Program,
	}
	if !p.catalog.ForPerson && p.catalog.Wrapped == "" {
		call.Surface = p.catalog.Surface
	}
	if outcome.Input != nil {
		call.Arguments = outcome.Input
		call.Annotations = p.tool.Annotations(outcome.Input)
		call.Facts = history.Facts{
			Names: p.tool.Names, OpenWorld: p.judged.OpenWorld, Management: p.judged.Management, Paths: p.judged.Paths,
			Roots: p.rootsRead,
		}
		call.Facts.Paths.Roots = nil // it would keep the whole call in memory
	}
	call.ArgumentBytes = len(call.Arguments)
	if outcome.Status.Reached() {
		call.ResultBytes = outcome.Result.Size()
		call.Admitted = history.IDAt(p.judged.Admitted)
		call.Ended = history.IDAt(time.Now())
	}
	p.gate.History.Add(call)
}

// keepProgram gives a program of the model's a row, under which its calls are found.
func (g *Gate) keepProgram(program *Program, failure error) {
	p := &pending{
		gate: g, session: program.session, began: program.began, catalog: g.Tools.Catalog(), ranProgram: program.ID,
		Call: Call{Args: rawjson.Of("code", program.Source).Value()},
	}
	r := Record{Tool: names.CodeTool, Status: Ran, DurationMs: millisecondsSince(program.began)}
	if failure != nil {
		r.Status = Failed
	}
	p.keep(r, Outcome{Status: r.Status})
}

func millisecondsSince(began time.Time) float64 {
	return float64(time.Since(began).Microseconds()) / 1000
}
