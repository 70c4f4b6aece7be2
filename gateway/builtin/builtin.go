// Package builtin is the local tools that are Go code: the demos, and the tf_*
// functions through which a model reaches the operations of package ops.
package builtin

import (
	"context"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// Env is what a built-in runs in.
type Env struct {
	Ops        ops.Ops
	Snapshot   *home.Snapshot
	ProjectDir string
	// Visible reports whether the client's profile has a local tool or an upstream.
	VisibleTool, VisibleUpstream func(id string) bool
}

// ModelOps are the operations as a model reaches them.
func ModelOps(h *home.Home) ops.Ops { return ops.Ops{Home: h, Via: ops.ViaModel} }

// Function is one built-in.
type Function struct {
	Instructions string
	InputSchema  string
	// ReadOnly reports whether a call with these arguments changes nothing. Nil means never.
	ReadOnly func(args rawjson.Object) bool
	// NeedsPerson says why a call must be approved whatever the hooks say, or is "". It may be nil.
	NeedsPerson func(env Env, args rawjson.Object) string
	// Run gets arguments that have passed InputSchema, and returns an object.
	Run func(ctx context.Context, env Env, args rawjson.Value) (any, error)

	checkable bool // under Ops.DryRun, Run changes and starts nothing
}

// Check returns the error that Run would give, as far as that can be told
// without writing, so that nobody is asked to approve a call that must fail.
func (f *Function) Check(ctx context.Context, env Env, args rawjson.Value) error {
	if !f.checkable {
		return nil
	}
	env.Ops.DryRun = true
	_, err := f.Run(ctx, env, args)
	return err
}

func always(rawjson.Object) bool { return true }

// Find returns the built-in of the given name, or nil.
func Find(name string) *Function {
	if function, ok := management[name]; ok {
		return function
	}
	demo := tools.FindDemo(name)
	if demo == nil {
		return nil
	}
	function := &Function{Instructions: demo.Instructions, InputSchema: demo.InputSchema}
	function.Run = func(_ context.Context, _ Env, args rawjson.Value) (any, error) { return demo.Run(args) }
	if demo.ReadOnly {
		function.ReadOnly = always
	}
	return function
}

var management = map[string]*Function{
	"tf_tool_add": &toolAdd, "tf_tool_set": &toolSet, "tf_mcp_add": &mcpAdd, "tf_mcp_set": &mcpSet, "tf_wrap": &wrap,
	"tf_hook_add": &hookAdd, "tf_hook_set": &hookSet, "tf_list": &list, "tf_log": &log, "tf_pack": &packHome,
}

// withArgs decodes a call's arguments for run, and adds to its answer what the change took along.
func withArgs[T any](
	run func(context.Context, Env, T) (any, error),
) func(context.Context, Env, rawjson.Value) (any, error) {
	return func(ctx context.Context, env Env, raw rawjson.Value) (any, error) {
		var args T
		if err := rawjson.Unmarshal(raw, &args); err != nil {
			return nil, err
		}
		var notes []string
		env.Ops.Note = func(sentence string) { notes = append(notes, sentence) }
		answer, err := run(ctx, env, args)
		if err != nil || notes == nil {
			return answer, err
		}
		return fieldsOf(answer).With("notes", rawjson.Marshal(notes)), nil
	}
}

type setArgs struct {
	ID     string `json:"id"`
	Action string `json:"action"`
}

const setSchema = `{"type":"object","properties":{"id":{"type":"string"},` +
	`"action":{"type":"string","enum":["enable","disable","remove"]}},"required":["id","action"]}`

func script(text *string) *ops.Script {
	if text == nil {
		return nil
	}
	return &ops.Script{Text: *text}
}

func fieldsOf(value any) rawjson.Object { return rawjson.Members(rawjson.Marshal(value)) }
