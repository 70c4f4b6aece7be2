package gate

import (
	"cmp"
	"log/slog"
	"strings"
	"time"

	"toolfunnel/gateway/audit"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/visible"
	"toolfunnel/tools"
)

const maxNameBytes = 200

// Record is one call that has ended. It holds no arguments or output, though
// a hook's reason or stderr may quote them.
type Record struct {
	Time       time.Time    `json:"time"`
	Client     string       `json:"client"`
	Subject    string       `json:"subject,omitzero"`
	Tool       string       `json:"tool"`
	Unknown    bool         `json:"unknown,omitzero"` // no tool has that name
	Upstream   string       `json:"upstream,omitzero"`
	OfClient   bool         `json:"ofClient,omitzero"` // it is one of the client's own tools
	Program    string       `json:"program,omitzero"`  // the id of the one that made the call
	Status     Status       `json:"status"`
	Approved   bool         `json:"approved,omitzero"` // by a person
	Hook       string       `json:"hook,omitzero"`     // that denied it, or withheld its result
	Reason     string       `json:"reason,omitzero"`   // why it did not run, or is withheld
	DurationMs float64      `json:"durationMs"`
	Commands   []hooks.Step `json:"commands,omitzero"` // of the command hooks that ran, and of any rule that broke
}

// record tells the audit log and whoever observes the gate how a call ended.
func (p *pending) record(outcome Outcome) {
	typed := p.Name
	if p.tool == nil { // it is whatever the model wrote
		typed = visible.Head(p.tokens().HideInText(typed), maxNameBytes)
	}
	r := Record{
		Time: p.began, Client: p.gate.Session.Client, Subject: p.gate.Session.Subject, Tool: typed, Unknown: p.tool == nil,
		Status: outcome.Status, Approved: p.approved, DurationMs: millisecondsSince(p.began),
	}
	if p.Program != nil {
		r.Program = p.Program.ID
	}
	if p.tool != nil {
		r.Tool = p.tool.Names.Name
		r.Upstream = p.tool.Names.Upstream
		r.OfClient = p.tool.Names.OfClient
	}
	if denial := outcome.Denial(); denial != nil {
		r.Hook = denial.Hook
		r.Reason = denial.Reason
	} else if outcome.Status == Refused {
		r.Reason = refusalReason(outcome.Err)
	} else if len(outcome.Questions) > 0 {
		r.Hook = outcome.Questions[0].Hook
		r.Reason = "The client was told to ask first, and does not say what the answer was."
	}
	for _, step := range outcome.Steps {
		if step.Failed || !step.Rule {
			r.Commands = append(r.Commands, step)
		}
		if step.Failed { // its stderr may quote the call, so it stays out of the log
			slog.Warn("a hook failed", "hook", step.Hook, "cause", step.Reason)
			audit.Write(p.catalog.Snapshot, "hook", "event", "failed", "id", step.Hook, "reason", step.Reason)
		}
	}
	if p.catalog.Log.Enabled {
		p.log(r, cmp.Or(typed, r.Tool))
	}
	p.keep(r, outcome)
	if p.gate.Emit != nil {
		p.gate.Emit(r)
	}
}

// refusalReason leaves out what may quote the arguments or a child's output.
func refusalReason(err error) string {
	if problem.Is(err, problem.Invalid) {
		return "wrong arguments"
	}
	reason, _, _ := strings.Cut(problem.Of(err).Message, "\n")
	return reason
}

func (p *pending) log(r Record, typed string) {
	if r.Status == Denied {
		p.audit("gate", "tool", r.Tool, "decision", "deny", "reason", r.Reason, "hook", r.Hook)
	}
	mode := tools.Gateway
	if p.tool != nil && p.tool.Entry != nil {
		mode = cmp.Or(p.tool.Entry.Mode, mode)
	}
	isOK := r.Status == Ran || r.Status == Passed
	fields := []any{"name", typed, "mode", mode, "ok", isOK, "blocked", r.Status == Denied, "outcome", r.Status}
	if mode != tools.Reference {
		fields = append(fields, "durationMs", r.DurationMs)
	}
	if r.Reason != "" || r.Hook != "" {
		fields = append(fields, "reason", r.Reason, "hook", r.Hook)
	}
	if r.OfClient {
		fields = append(fields, "ofClient", true)
	}
	p.audit("tool", fields...)
}

// audit adds who called, and how.
func (p *pending) audit(kind string, fields ...any) {
	fields = append(fields, "client", p.gate.Session.Client)
	if subject := p.gate.Session.Subject; subject != "" {
		fields = append(fields, "subject", subject)
	}
	if p.Program != nil {
		fields = append(fields, "program", p.Program.ID)
	}
	if p.approved {
		fields = append(fields, "approved", true)
	}
	audit.Write(p.catalog.Snapshot, kind, fields...)
}
