package gateway

import (
	"context"
	"errors"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/gateway/catalog"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/version"
	"toolfunnel/internal/visible"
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

// Run calls a tool as toolfunnel_run_tool would. Any failure is a result with isError.
func (l *Local) Run(ctx context.Context, name string, args rawjson.Value, selectPath string) rawjson.Object {
	c := &call{caller: localCaller{l}}
	err := c.unwrap(rawjson.Of("name", name, "args", rawjson.Quote(string(args)), "select", selectPath))
	var result rawjson.Object
	if err == nil {
		result, err = l.call(ctx, l.currentView(), c)
	}
	if err != nil {
		return mcp.TextResult(err.Error(), true)
	}
	return result
}

// Trial is what the PreToolUse hooks would make of a call.
type Trial struct {
	Tool     string         `json:"tool"`
	Decision hooks.Decision `json:"decision"`
	Steps    []hooks.Step   `json:"steps"`
	Input    rawjson.Value  `json:"input"` // as the tool would get it
	Context  []string       `json:"context"`
}

// DryRun runs a call's PreToolUse hooks, and not the tool.
func (l *Local) DryRun(ctx context.Context, name string, args rawjson.Value) (Trial, error) {
	c := &call{}
	if err := c.unwrap(rawjson.Of("name", name, "args", rawjson.Quote(string(args)))); err != nil {
		return Trial{}, err
	}
	v := l.currentView()
	if _, err := v.Find(name); err != nil {
		v.Catalog = l.Survey(ctx)
	}
	var err error
	c.tool, err = v.Find(name)
	switch {
	case v.Err != nil:
		return Trial{}, v.Err
	case errors.Is(err, catalog.ErrUnknown):
		return Trial{}, v.Explain(name)
	case err != nil:
		return Trial{}, err
	}
	verdict := l.judge(ctx, v, c)
	trial := Trial{
		Tool: c.tool.Names.Name, Decision: verdict.Decision, Steps: verdict.Steps, Input: c.gated.Input,
		Context: verdict.Context,
	}
	for _, question := range l.questionsFor(v, c, hooks.Verdict{}) {
		trial.add(hooks.Ask, question.Reason)
	}
	for _, refusal := range []error{v.Refusal(), runnable(c.tool)} {
		if refusal != nil {
			trial.add(hooks.Deny, refusal.Error())
		}
	}
	return trial, nil
}

// add records a decision of the gateway's own.
func (t *Trial) add(decision hooks.Decision, reason string) {
	t.Steps = append(t.Steps, hooks.Step{Hook: "(gateway)", Decision: decision, Reason: reason})
	if t.Decision != hooks.Deny {
		t.Decision = decision
	}
}

// localCaller can answer an approval, and nothing that an upstream asks.
type localCaller struct{ *Local }

func (c localCaller) LogLevel() string              { return "" }
func (c localCaller) Notify(string, rawjson.Object) {}

func (c localCaller) Client() mcp.Client {
	client := c.binding.Load().client
	if c.Confirm != nil {
		client.Capabilities = rawjson.Value(`{"elicitation":{}}`)
	}
	return client
}

func (c localCaller) Ask(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	if c.Confirm == nil || string(params.Get("requestedSchema")) != approvalForm {
		return nil, mcp.Errorf(mcp.MethodNotFound, "the client does not support %s", method)
	}
	return rawjson.Of("action", "accept",
		"content", rawjson.Of("approve", c.Confirm(ctx, visible.Text(params.Text("message"))))), nil
}
