package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"toolfunnel/gateway/builtin"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
	"toolfunnel/tools"
)

// execute runs a call that has been admitted, with the input that was judged.
func (p *pending) execute(ctx context.Context) *response {
	tool, input := p.tool, p.judged.Input
	switch {
	case tool.Member != nil:
		return p.forward(ctx)
	case tool.Entry.Mode == tools.Reference:
		text := cmp.Or(tool.Entry.Instructions,
			"This is a reference tool with no instructions. Do what its summary says, in your own environment.")
		return &response{result: mcp.TextResult(text, false), unreviewed: true}
	case tool.Builtin != nil:
		return p.runBuiltin(ctx)
	case tool.Entry.Invoke.Type == tools.Code:
		return p.runSavedProgram(ctx)
	}
	output, err := tool.Entry.Run(ctx, p.catalog.Dir, input)
	if err != nil {
		return p.failure(fmt.Errorf("%s did not finish: %w", tool.Name, err))
	}
	return p.enveloped(output)
}

func (p *pending) runBuiltin(ctx context.Context) *response {
	payload, err := p.tool.Builtin.Run(ctx, p.builtinEnv(), p.judged.Input)
	if p.tool.IsManagement() && !p.tool.Annotations(p.judged.Input).IsTrue("readOnlyHint") {
		p.gate.Tools.Catalog() // announces the change now
	}
	return p.enveloped(tools.Answer(payload, err))
}

func (p *pending) builtinEnv() builtin.Env {
	return builtin.Env{
		Ops: builtin.ModelOps(p.gate.Home), Snapshot: p.catalog.Snapshot,
		ProjectDir: p.gate.Session.ProjectDir, VisibleTool: p.catalog.HasTool, VisibleUpstream: p.catalog.HasUpstream,
	}
}

func (p *pending) forward(ctx context.Context) *response {
	result, err := p.tool.Member.Call(ctx, upstream.Call{
		Method: cmp.Or(p.Method, "tools/call"), Params: p.upstreamParams(),
		Caller: discreetCaller{p.Caller, p.tokens()}, InputSchema: p.tool.InputSchema(), ReadOnly: p.tool.IsReadOnly(),
		// The client's retry would be a new call, and the person would be asked again.
		RelayInput: p.Relay && !p.approved && !p.asked,
		AwaitTask:  p.awaitsTask(),
	})
	answer, answered := errors.AsType[*mcp.Error](err)
	switch {
	case answered:
		text := fmt.Sprintf("%s (error %d from the upstream %s)", answer.Message, answer.Code, p.tool.Names.Upstream)
		if answer.Data != nil {
			text += "\n" + string(answer.Data)
		}
		r := p.failure(errors.New(text))
		r.err = answer
		return r
	case err != nil:
		return p.failure(err)
	case mcp.NeedsInput(result):
		return &response{result: result.Only("resultType", "inputRequests", "requestState", "_meta"), unreviewed: true}
	}
	return &response{result: result, lean: p.Lean, method: p.Method, unreviewed: announcesTask(result)}
}

func announcesTask(result rawjson.Object) bool {
	isTask := result.Has("task") || result.Text("resultType") == "task"
	return isTask && len(result.Only("content", "structuredContent", "contents", "messages")) == 0
}

func (p *pending) upstreamParams() rawjson.Object {
	if p.Method != "" {
		return append(p.Params.Without(SubjectFields...), rawjson.Members(p.judged.Input).Only(SubjectFields...)...)
	}
	params := p.Params.With("name", rawjson.Quote(p.tool.Names.Original))
	if !p.catalog.InPlace || params.Has("arguments") || len(rawjson.Members(p.judged.Input)) > 0 {
		params = params.With("arguments", p.judged.Input)
	}
	switch {
	case !p.awaitsTask():
		return params
	case p.tool.NeedsTask():
		return params.With("task", rawjson.EmptyObject)
	}
	return params.Without("task")
}

// awaitsTask reports whether the gateway waits for a task that the call starts, and does not hand it to the client.
func (p *pending) awaitsTask() bool {
	if p.Method != "" || p.catalog.InPlace {
		return false
	}
	return !p.catalog.RelaysTasks(p.tool) || p.tool.NeedsTask() && !p.Params.Has("task")
}

// SubjectFields are the parameters of resources/read and prompts/get that make up a Call's Args.
var SubjectFields = []string{"uri", "name", "arguments"}

// failure is the response of a tool that gave no result.
func (p *pending) failure(err error) *response {
	return &response{result: mcp.TextResult(err.Error(), true), err: err, lean: p.Lean}
}

func (p *pending) enveloped(output tools.Output) *response {
	envelope := output.Envelope()
	return &response{result: mcp.TextResult(string(envelope), output.Code != 0), envelope: envelope}
}

// sampleResponse is a dry run's result, as its tool would have given it.
func (p *pending) sampleResponse() *response {
	if p.tool.Member != nil {
		return &response{result: p.DryRun.Result, lean: p.Lean}
	}
	return p.enveloped(tools.Output{Stdout: []byte(mcp.ResultText(p.DryRun.Result))})
}
