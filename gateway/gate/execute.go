package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"toolfunnel/gateway/builtin"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
	"toolfunnel/tools"
)

// execute runs a call that has been admitted, with the input that was judged.
func (p *passage) execute(ctx context.Context) *response {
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

func (p *passage) runBuiltin(ctx context.Context) *response {
	payload, err := p.tool.Builtin.Run(ctx, p.builtinEnv(), p.judged.Input)
	if p.tool.IsManagement() && !p.tool.Annotations(p.judged.Input).IsTrue("readOnlyHint") {
		p.gate.Tools.Catalog() // announces the change now
	}
	return p.enveloped(tools.Answer(payload, err))
}

func (p *passage) builtinEnv() builtin.Env {
	return builtin.Env{
		Ops: ops.Ops{Home: p.gate.Home, Via: ops.ViaModel}, Snapshot: p.catalog.Snapshot,
		ProjectDir: p.gate.Session.ProjectDir, VisibleTool: p.catalog.HasTool, VisibleUpstream: p.catalog.HasUpstream,
	}
}

func (p *passage) forward(ctx context.Context) *response {
	result, err := p.tool.Member.Call(ctx, upstream.Call{
		Method: cmp.Or(p.Method, "tools/call"), Params: p.upstreamParams(),
		Caller: discreetCaller{p.Caller, p.tokens()}, InputSchema: p.tool.InputSchema(),
		// The client's retry would be a new call, and the person would be asked again.
		RelayInput: p.Relay && !p.approved && !p.asked,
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
	return &response{result: result, lean: p.Lean, method: p.Method}
}

func (p *passage) upstreamParams() rawjson.Object {
	if p.Method != "" {
		return append(p.Params.Without(SubjectFields...), rawjson.Members(p.judged.Input).Only(SubjectFields...)...)
	}
	params := p.Params.With("name", rawjson.Quote(p.tool.Names.Original)).With("arguments", p.judged.Input)
	if p.catalog.Wrapped == "" || p.catalog.Hooks.ReadsResults(p.tool.Names) {
		params = params.Without("task") // a task's result is fetched later, past the hooks
	}
	return params
}

// SubjectFields are the parameters of resources/read and prompts/get that make up a Call's Args.
var SubjectFields = []string{"uri", "name", "arguments"}

// failure is the response of a tool that gave no result.
func (p *passage) failure(err error) *response {
	return &response{result: mcp.TextResult(err.Error(), true), err: err, lean: p.Lean}
}

func (p *passage) enveloped(output tools.Output) *response {
	envelope := output.Envelope()
	return &response{result: mcp.TextResult(string(envelope), output.Code != 0), envelope: envelope}
}

// sampleResponse is a dry run's result, as its tool would have given it.
func (p *passage) sampleResponse() *response {
	if p.tool.Member != nil {
		return &response{result: p.DryRun.Result, lean: p.Lean}
	}
	return p.enveloped(tools.Output{Stdout: []byte(mcp.ResultText(p.DryRun.Result))})
}
