package gate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"toolfunnel/gateway/history"
	"toolfunnel/gateway/names"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
	"toolfunnel/mcp"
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
		Arguments: p.Args, Flags: history.Flags{Approved: r.Approved, Unanswered: p.unanswered, Judged: !p.judgedAt.IsZero()},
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
	if outcome.Status == Failed {
		call.Reason = failureText(outcome)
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
	p.keep(r, Outcome{Status: r.Status, Err: failure})
}

// failureText is what a failed call said. The history keeps its start.
func failureText(outcome Outcome) string {
	text := mcp.ResultText(outcome.Result)
	if envelope := rawjson.Members(rawjson.Value(text)); outcome.Envelope {
		text = cmp.Or(envelope.Text("stderr"), envelope.Text("stdout"), "exit code "+string(envelope.Get("code")))
	}
	if text == "" && outcome.Err != nil {
		text = outcome.Err.Error()
	}
	const enough = 16 << 10 // to find a secret that starts within what is kept
	return strings.Clone(visible.Head(strings.TrimSpace(text), enough))
}

func millisecondsSince(began time.Time) float64 {
	return float64(time.Since(began).Microseconds()) / 1000
}
