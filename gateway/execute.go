package gateway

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

// A legacy server says with this code that the user must open a URL, which is the client's to handle.
const urlElicitationRequired = -32042

// execute runs a call that the gate has admitted, with the input that the gate saw.
func (s *Session) execute(ctx context.Context, v view, c *call) *outcome {
	tool, o := c.tool, &outcome{lean: c.lean}
	var output tools.Output
	var err error
	switch {
	case tool.Member != nil:
		s.forward(ctx, v, c, o)
		return o
	case tool.Entry.Mode == tools.Reference:
		text := cmp.Or(tool.Entry.Instructions,
			"This is a reference tool with no instructions. Do what its summary says, in your own environment.")
		o.result = mcp.TextResult(text, false)
		o.final = true
		return o
	case tool.Builtin != nil:
		output = tools.Answer(tool.Builtin.Run(ctx, s.builtinEnv(v), c.gated.Input))
		if tool.IsManagement() && !tool.Annotations(c.gated.Input).IsTrue("readOnlyHint") {
			s.currentScope() // announces the change now
		}
	default:
		output, err = tool.Entry.Run(ctx, v.Dir, c.gated.Input)
	}
	if err != nil {
		o.fail(fmt.Errorf("%s did not finish: %w", tool.Name, err))
		return o
	}
	o.envelope = output.Envelope()
	o.result = mcp.TextResult(string(o.envelope), output.Failed())
	return o
}

func (s *Session) builtinEnv(v view) builtin.Env {
	return builtin.Env{
		Ops: ops.Ops{Home: s.gateway.Home, Via: ops.ViaModel}, Snapshot: v.Snapshot, ProjectDir: s.options.ProjectDir,
		VisibleTool: v.HasTool, VisibleUpstream: v.HasUpstream,
	}
}

func (s *Session) forward(ctx context.Context, v view, c *call, o *outcome) {
	params := c.params.With("name", rawjson.Quote(c.tool.Names.Original)).With("arguments", c.gated.Input)
	if v.Wrapped == "" || v.Hooks.ReadsResults(c.tool.Names) {
		params = params.Without("task") // a task's result is fetched later, past the hooks
	}
	result, err := c.tool.Member.Call(ctx, upstream.Call{
		Method: "tools/call", Params: params, Caller: c.caller, InputSchema: c.tool.InputSchema(),
		// The client's retry would be a new call, and the person would be asked again.
		RelayInput: s.peer != nil && c.caller.Client().Modern() && !c.approved,
	})
	wire, answered := errors.AsType[*mcp.Error](err)
	switch {
	case err == nil:
		o.result = result
		o.final = mcp.NeedsInput(result)
		if o.final {
			o.result = result.Only("resultType", "inputRequests", "requestState", "_meta") // no hook reads it
			c.notes = nil                                                                  // they come again with the retry
		}
	case !answered:
		o.fail(err)
	case wire.Code == mcp.MissingCapability || wire.Code == urlElicitationRequired:
		o.err = wire
		o.final = true
		c.notes = nil
	default:
		text := fmt.Sprintf("%s (error %d from the upstream %s)", wire.Message, wire.Code, c.tool.Names.Upstream)
		if wire.Data != nil {
			text += "\n" + string(wire.Data)
		}
		o.fail(errors.New(text))
		o.err = wire
	}
}
