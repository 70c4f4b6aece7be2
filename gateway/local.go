package gateway

import (
	"context"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/metatools"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/version"
	"toolfunnel/mcp"
)

// Local is a client within this process: the command line, or the window. It
// sees the whole home, and its calls pass the same gate as any other's.
type Local struct {
	*Session
	// Confirm, if set, puts an approval to the person when no app is running.
	Confirm func(ctx context.Context, message string) bool
}

// Local connects a client of the given name. The caller must Close it.
func (g *Gateway) Local(name string, options Options) *Local {
	options.Everything = true
	l := &Local{Session: g.newSession(options, nil)}
	l.bind(mcp.Client{
		Info:         rawjson.Of("name", name, "version", version.String()).Value(),
		Capabilities: rawjson.EmptyObject,
		Version:      spec.LATEST_LEGACY_PROTOCOL_VERSION,
	}, true)
	return l
}

func (l *Local) newCall() gate.Call {
	return gate.Call{Caller: localCaller(l.binding.Load().client), Confirm: l.Confirm}
}

// runArguments takes args as text, since a person typed them.
func runArguments(name string, args rawjson.Value) rawjson.Object {
	return rawjson.Of("name", name, "args", string(args))
}

// Run calls a tool as toolfunnel_run_tool would. Any failure is a result with isError.
func (l *Local) Run(ctx context.Context, name string, args rawjson.Value, selectPath string) rawjson.Object {
	outer := runArguments(name, args).With("select", rawjson.Quote(selectPath))
	result, err := l.binding.Load().tools.Run(ctx, l.Catalog(), l.newCall(), outer)
	if err != nil {
		return mcp.TextResult(err.Error(), true)
	}
	return result
}

// Call is Run without the presentation for a model: nothing is cut, and the outcome is typed.
func (l *Local) Call(ctx context.Context, name string, args rawjson.Value, dryRun *gate.DryRun) gate.Outcome {
	call, err := metatools.Unwrap(l.newCall(), runArguments(name, args))
	if err != nil {
		return gate.Outcome{Status: gate.Refused, Err: err, Result: mcp.TextResult(err.Error(), true)}
	}
	call.DryRun = dryRun
	return l.binding.Load().tools.Gate.Run(ctx, l.Catalog(), call)
}

// DryRunReport is what the gate would make of a call.
type DryRunReport struct {
	Tool     string         `json:"tool"`
	Decision hooks.Decision `json:"decision"`
	Steps    []hooks.Step   `json:"steps"`
	Input    rawjson.Value  `json:"input"` // as the tool would get it
	Context  []string       `json:"context"`
	Result   rawjson.Object `json:"result,omitzero"` // what the hooks after the call leave of a sample
}

// gatewayStep stands in a DryRunReport for a decision of the gateway's own.
const gatewayStep = "(gateway)"

// DryRun takes a call through the gate, but asks nobody and runs no tool.
func (l *Local) DryRun(ctx context.Context, name string, args rawjson.Value, dryRun gate.DryRun) (DryRunReport, error) {
	outcome := l.Call(ctx, name, args, &dryRun)
	if outcome.Tool == nil {
		return DryRunReport{}, outcome.Err
	}
	report := DryRunReport{
		Tool: outcome.Tool.Names.Name, Decision: hooks.Allow, Steps: outcome.Steps, Input: outcome.Input,
		Context: outcome.Notes,
	}
	for _, question := range outcome.Questions {
		report.Decision = hooks.Ask
		if question.Hook == "" {
			report.Steps = append(report.Steps, hooks.Step{Hook: gatewayStep, Decision: hooks.Ask, Reason: question.Reason})
		}
	}
	if outcome.Status.Reached() {
		report.Result = outcome.Result
		return report, nil
	}
	report.Decision = hooks.Deny
	if denial := outcome.Denial(); denial == nil || denial.Hook == "" {
		report.Steps = append(report.Steps, hooks.Step{Hook: gatewayStep, Decision: hooks.Deny, Reason: outcome.Err.Error()})
	}
	return report, nil
}

// localCaller can answer nothing that an upstream asks.
type localCaller mcp.Client

func (c localCaller) Client() mcp.Client            { return mcp.Client(c) }
func (c localCaller) LogLevel() string              { return "" }
func (c localCaller) Notify(string, rawjson.Object) {}

func (c localCaller) Ask(_ context.Context, method string, _ rawjson.Object) (rawjson.Object, error) {
	return nil, mcp.Errorf(mcp.MethodNotFound, "the client does not support %s", method)
}
