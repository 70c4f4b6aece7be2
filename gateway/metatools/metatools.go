// Package metatools is what a model sees of the gateway: the few tools that stand
// before all others, and the form in which a call's outcome reaches it.
package metatools

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

//go:embed guides
var guides embed.FS

// Server answers one client's tools/call.
type Server struct {
	Gate *gate.Gate
	// Survey gives the client's catalogue once the needed upstreams have had their time to be listed.
	Survey func(ctx context.Context, needed func(*catalog.Catalog) []*pool.Member) *catalog.Catalog

	told       sync.Map // for each upstream's id, the instructions that the model has read
	suggested  sync.Map // the words for which it has been told of servers in the registry
	shownPages sync.Map // the ids of the upstreams whose pages the client has had
	use        toolUse
}

// Call answers tools/call, for a meta-tool or for any other that the client has listed.
func (s *Server) Call(ctx context.Context, c *catalog.Catalog, call gate.Call) (rawjson.Object, error) {
	if meant := s.toolsForPage(c, call.Name); meant != nil {
		return s.answerPage(ctx, c, call, meant)
	}
	result, err := s.dispatch(ctx, c, call)
	if err != nil {
		return nil, err
	}
	return suit(c.Client, result), nil
}

func (s *Server) dispatch(ctx context.Context, c *catalog.Catalog, call gate.Call) (rawjson.Object, error) {
	if c.Wrapped != "" || !names.Reserved(call.Name) {
		return s.present(s.Gate.Run(ctx, c, call), false, "")
	}
	args := rawjson.Members(call.Args)
	var result rawjson.Object
	var notes []string
	var err error
	switch {
	case call.Name == results.ToolName:
		result, notes, err = s.Gate.Held.Read(call.Args, limitsFor(c, true))
	case !offers(c, call.Name):
		err = gate.UnknownTool(call.Name)
	case call.Name == names.RunTool, call.Name == names.ReadTool:
		call.ReadOnly = call.Name == names.ReadTool
		return s.Run(ctx, c, call, args)
	case call.Name == names.HowtoTool:
		result, err = howto(args.Text("topic"))
	case c.Err != nil:
		err = c.Err
	case call.Name == names.CodeTool:
		result, err = s.runCode(ctx, c, call)
	case call.Name == names.ListTool:
		result, err = s.search(ctx, call.Args)
	default:
		result, err = s.usage(ctx, c, args.Text("name"))
	}
	if err != nil {
		return mcp.TextResult(err.Error(), true), nil
	}
	return mcp.WithNotes(result, notes...), nil
}

// Run is toolfunnel_run_tool with the given arguments.
func (s *Server) Run(
	ctx context.Context, c *catalog.Catalog, call gate.Call, args rawjson.Object,
) (rawjson.Object, error) {
	call, err := Unwrap(call, args)
	switch {
	case err != nil:
		return mcp.TextResult(err.Error(), true), nil
	case call.Name == names.CodeTool && call.ReadOnly:
		return mcp.TextResult(names.CodeTool+" is not read-only: call it directly", true), nil
	case slices.Contains([]string{results.ToolName, names.CodeTool, names.InstructionsTool, names.HowtoTool}, call.Name):
		return s.dispatch(ctx, c, call)
	}
	return s.present(s.Gate.Run(ctx, c, call), true, args.Text("select"))
}

var errNoName = errors.New("name is missing: give the name of a tool from " + names.ListTool)

// Unwrap turns a call of toolfunnel_run_tool, with the arguments outer, into the call that it carries.
func Unwrap(call gate.Call, outer rawjson.Object) (gate.Call, error) {
	call.Name = outer.Text("name")
	call.Args = outer.Get("args")
	call.Lean = true
	if call.Name == "" {
		return call, errNoName
	}
	if strays := outer.Without("name", "args", "select"); len(strays) > 0 && rawjson.IsNull(call.Args) {
		return call, fmt.Errorf(`%.100q is not an argument here: put the tool's own arguments inside "args"`,
			strays[0].Name)
	}
	if call.Args.Kind() == '"' { // some clients send an object as a string
		call.Args = rawjson.Value(strings.TrimSpace(rawjson.Text(call.Args)))
		if err := rawjson.Check(call.Args); len(call.Args) > 0 && (err != nil || call.Args.Kind() != '{') {
			return call, problem.InField("args", "args is a string that does not hold one JSON object with each key once").
				WithCure("pass the arguments as an object")
		}
	}
	if rawjson.IsNull(call.Args) {
		call.Args = rawjson.EmptyObject
	}
	return call, results.CheckPath(outer.Text("select"))
}

func howto(topic string) (rawjson.Object, error) {
	guide, err := guides.ReadFile("guides/" + topic + ".md")
	if err != nil {
		return nil, errors.New("topic must be one of " + strings.Join(topics, ", "))
	}
	return mcp.TextResult(string(guide), false), nil
}
