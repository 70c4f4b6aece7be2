package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/catalog"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/tools"
)

// call is one use of a tool on its way down the call path.
type call struct {
	name       string // as the caller wrote it
	args       rawjson.Value
	params     rawjson.Object // of the tools/call, for what else an upstream should get
	caller     mcp.Caller
	lean       bool // it came through toolfunnel_run_tool
	selectPath string

	tool     *catalog.Tool
	gated    hooks.Call
	notes    []string // for the model, beside the result
	approved bool
}

// denial is a call that the gate has refused.
type denial struct {
	hook, reason string
	stderr       string // of a hook that failed
}

func (d *denial) Error() string {
	if d.hook == "" {
		return d.reason
	}
	return strings.TrimSpace(fmt.Sprintf("Denied by the hook %s: %s\n%s", d.hook,
		cmp.Or(d.reason, "it gave no reason"), d.stderr))
}

// call is the one function through which a tool runs. What goes wrong becomes a
// result that the model can read; only an upstream's own error stays an error.
func (s *Session) call(ctx context.Context, v view, c *call) (rawjson.Object, error) {
	began := time.Now()
	v, err := s.resolve(ctx, v, c)
	if err == nil {
		v, err = s.admit(ctx, v, c)
	}
	if err != nil {
		refused, isDenial := errors.AsType[*denial](err)
		if isDenial || c.tool != nil {
			s.record(v, c, began, false, refused)
		}
		result := mcp.TextResult(err.Error(), true)
		if isDenial && c.lean {
			result = result.With("structuredContent",
				rawjson.Of("ok", false, "blocked", true, "reason", refused.reason, "output", rawjson.Null).Value())
		}
		return mcp.WithNotes(result, c.notes...), nil
	}

	started := time.Now()
	o := s.execute(ctx, v, c)
	if o.final {
		if !mcp.NeedsInput(o.result) {
			s.record(v, c, began, o.err == nil, nil)
		}
		return mcp.WithNotes(o.result, c.notes...), o.err
	}
	// The tool has run, so its hooks hear of it even if the client has given up.
	review := v.Hooks.After(context.WithoutCancel(ctx), &c.gated, o, time.Since(started))
	reportFailures(v, review.Failures)
	s.record(v, c, began, !o.Failed(), nil)
	if failure := review.Withheld(); failure != nil {
		return mcp.TextResult(fmt.Sprintf("The tool ran, but its result is withheld: the hook %s, which must check it, "+
			"failed. Tell the user.", failure.Hook), true), nil
	}
	if o.err != nil && !c.lean {
		return nil, o.err
	}
	return s.trim(v, c, o, append(c.notes, review.Notes...)), nil
}

// trim applies select and the length limit to a result that the hooks have finished with.
func (s *Session) trim(v view, c *call, o *outcome, notes []string) rawjson.Object {
	result := o.result
	var note string
	if c.selectPath != "" && !o.Failed() {
		result, note = s.held.Select(result, c.tool.Entry != nil, c.selectPath)
		if note != "" {
			notes = append(notes, note)
		}
	}
	if v.CutsResults() {
		result, note = s.held.Cut(result, c.tool.Entry != nil, v.Settings.MaxResultChars)
		if note != "" {
			notes = append(notes, note)
		}
	}
	return mcp.WithNotes(result, notes...)
}

// admit takes a resolved call through the gate, and returns the view that it runs on.
func (s *Session) admit(ctx context.Context, v view, c *call) (view, error) {
	tool := c.tool
	if tool.Member != nil && c.args.Kind() != '{' {
		return v, fmt.Errorf("args must be an object: %s takes %s", tool.Name, tool.Signature())
	}
	verdict := s.judge(ctx, v, c)
	c.notes = verdict.Context
	if err := heed(v, verdict); err != nil {
		return v, err
	}
	if err := tool.CheckArguments(c.gated.Input); err != nil {
		return v, err
	}
	var err error
	if questions := s.questionsFor(v, c, verdict); len(questions) > 0 {
		v, err = s.getApproval(ctx, v, c, verdict, questions)
	}
	if err == nil && verdict.TookTime {
		v, err = s.resolveAgain(ctx, c)
	}
	if err != nil {
		return v, err
	}
	if ctx.Err() != nil {
		return v, context.Cause(ctx)
	}
	if v.Log.Enabled {
		audit.Write(v.Snapshot, "gate", append([]any{
			"tool", tool.Names.Name, "decision", "allow", "reason", rawjson.Null,
		}, s.whoAndHow(c)...)...)
	}
	return v, nil
}

func (s *Session) judge(ctx context.Context, v view, c *call) hooks.Verdict {
	c.gated = hooks.Call{
		Tool: c.tool.Names, Session: s.binding.Load().hooks, Input: c.args,
		Annotate: c.tool.Annotations, Management: c.tool.IsManagement(), WorkDir: s.workDir(v, c.tool),
	}
	return v.Hooks.Before(ctx, &c.gated)
}

// heed turns a verdict that denies into its error. The first such hook gives the reason.
func heed(v view, verdict hooks.Verdict) error {
	reportFailures(v, verdict.Steps)
	if verdict.Decision != hooks.Deny {
		return nil
	}
	first := verdict.Deciding()[0]
	return &denial{hook: first.Hook, reason: first.Reason, stderr: first.Stderr}
}

// reportFailures tells the owner of the hooks that broke. Their stderr may quote a call, so it stays out of the
// audit log.
func reportFailures(v view, steps []hooks.Step) {
	for _, step := range steps {
		if step.Failed {
			slog.Warn("a hook failed", "hook", step.Hook, "cause", step.Reason)
			audit.Write(v.Snapshot, "hook", "event", "failed", "id", step.Hook, "reason", step.Reason)
		}
	}
}

func (s *Session) workDir(v view, tool *catalog.Tool) string {
	switch {
	case tool.Member != nil:
		return tool.Member.WorkDir()
	case tool.Entry.Invoke.Type == "shell":
		return v.Dir
	}
	return s.options.ProjectDir
}

func (s *Session) whoAndHow(c *call) []any {
	fields := []any{"client", s.binding.Load().hooks.Client}
	if c.approved {
		fields = append(fields, "approved", true)
	}
	return fields
}

// record tells the audit log and the observers how a call ended.
func (s *Session) record(v view, c *call, began time.Time, ok bool, refused *denial) {
	event := CallEvent{
		Time: began, Client: s.binding.Load().hooks.Client, Tool: c.name[:min(len(c.name), 200)], OK: ok,
		Blocked:  refused != nil,
		Approved: c.approved, DurationMs: float64(time.Since(began).Microseconds()) / 1000,
	}
	typed, mode := event.Tool, tools.Gateway
	if c.tool != nil {
		event.Tool = c.tool.Names.Name
		event.Upstream = c.tool.Names.Upstream
		if c.tool.Entry != nil {
			mode = cmp.Or(c.tool.Entry.Mode, mode)
		}
	}
	if refused != nil {
		event.Hook = refused.hook
		event.Reason = refused.reason
		audit.Write(v.Snapshot, "gate", "tool", event.Tool, "decision", "deny", "reason", event.Reason, "hook", event.Hook,
			"client", event.Client)
	}
	if v.Log.Enabled {
		fields := []any{"name", typed, "mode", mode, "ok", ok, "blocked", event.Blocked}
		if mode != tools.Reference {
			fields = append(fields, "durationMs", event.DurationMs)
		}
		audit.Write(v.Snapshot, "tool", append(fields, s.whoAndHow(c)...)...)
	}
	s.gateway.called(event)
}
