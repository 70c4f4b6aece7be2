// Package metatools is what a model sees of the gateway: the few tools that stand
// before all others, and the form in which a call's outcome reaches it.
package metatools

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
	"toolfunnel/mcp"
)

const maxCategoryBytes = 200

// The model is sent these definitions on every turn, so each word costs.
var metaTools = []struct{ name, description, schema string }{
	{names.ListTool, "Search the user's tools by task. Categories: ",
		`{"type":"object","properties":{"filter":{"type":"string"},"category":{"type":"string"},"page":{"type":"integer"}}}`},
	{names.InstructionsTool, "Get a tool's full usage and schema.",
		`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`},
	{names.RunTool, "Run a tool that you found. select, a gjson path, keeps part of a JSON result.",
		`{"type":"object","properties":{"name":{"type":"string"},"args":{"type":"object"},"select":{"type":"string"}},` +
			`"required":["name"]}`},
	{names.HowtoTool, "Guides to extending ToolFunnel.",
		`{"type":"object","properties":{"topic":{"type":"string",` +
			`"enum":["create-tool","add-mcp","add-hook","package","wrap","configure"]}},"required":["topic"]}`},
}

//go:embed guides
var guides embed.FS

// Server answers one client's tools/call.
type Server struct {
	Gate *gate.Gate
	// Survey gives the client's catalogue once the needed upstreams have had their time to be listed.
	Survey func(ctx context.Context, needed func(*catalog.Catalog) []*pool.Member) *catalog.Catalog

	held results.Store
}

// Definitions is what a client with the given catalogue gets from tools/list.
func Definitions(c *catalog.Catalog) (definitions []rawjson.Value) {
	switch {
	case c.IsLean():
		definitions = metaDefinitions(c)
	case c.CutsResults():
		definitions = append(definitions, rawjson.Of("name", results.ToolName, "description", results.ToolDescription,
			"inputSchema", rawjson.Value(results.ToolSchema), "annotations", rawjson.Of("readOnlyHint", true)).Value())
	}
	return append(definitions, c.Definitions()...)
}

func metaDefinitions(c *catalog.Catalog) (definitions []rawjson.Value) {
	for _, tool := range metaTools {
		if !c.State.Dials[tool.name].IsHot(true) {
			continue
		}
		if tool.name == names.ListTool {
			tool.description += nameCategories(c.Categories())
		}
		definition := rawjson.Of("name", tool.name, "description", tool.description,
			"inputSchema", rawjson.Value(tool.schema))
		if tool.name != names.RunTool { // clients then need not ask the user
			definition = definition.With("annotations", rawjson.Value(`{"readOnlyHint":true}`))
		}
		definitions = append(definitions, definition.Value())
	}
	return definitions
}

func nameCategories(categories []string) string {
	size := 0
	for i, category := range categories {
		size += len(category) + len(", ")
		if size > maxCategoryBytes {
			categories = append(categories[:i], fmt.Sprintf("%d more", len(categories)-i))
			break
		}
	}
	return cmp.Or(visible.Line(strings.Join(categories, ", ")), "none")
}

// Call answers tools/call, for a meta-tool or for any other that the client has listed.
func (s *Server) Call(ctx context.Context, c *catalog.Catalog, call gate.Call) (rawjson.Object, error) {
	if c.Wrapped != "" || !names.Reserved(call.Name) {
		return s.present(s.Gate.Run(ctx, c, call), false, "")
	}
	args := rawjson.Members(call.Args)
	var result rawjson.Object
	var err error
	switch {
	case call.Name == results.ToolName:
		result, err = s.held.Read(call.Args, c.Settings.MaxResultChars)
	case !c.IsLean() || !slices.Contains(names.MetaTools, call.Name) || !c.State.Dials[call.Name].IsHot(true):
		err = gate.UnknownTool(call.Name)
	case call.Name == names.RunTool:
		return s.Run(ctx, c, call, args)
	case call.Name == names.HowtoTool:
		result, err = howto(args.Text("topic"))
	case c.Err != nil:
		err = c.Err
	case call.Name == names.ListTool:
		result, err = s.search(ctx, call.Args)
	default:
		result, err = s.instructions(ctx, c, args.Text("name"))
	}
	if err != nil {
		return mcp.TextResult(err.Error(), true), nil
	}
	return result, nil
}

// Run is toolfunnel_run_tool with the given arguments.
func (s *Server) Run(
	ctx context.Context, c *catalog.Catalog, call gate.Call, args rawjson.Object,
) (rawjson.Object, error) {
	call, err := Unwrap(call, args)
	switch {
	case err != nil:
		return mcp.TextResult(err.Error(), true), nil
	case call.Name == results.ToolName:
		return s.Call(ctx, c, call)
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
		return call, fmt.Errorf(`%.100q is not an argument of %s: put the tool's own arguments inside "args"`,
			strays[0].Name, names.RunTool)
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
		return nil, errors.New("topic must be one of create-tool, add-mcp, add-hook, package, wrap and configure")
	}
	return mcp.TextResult(string(guide), false), nil
}

func (s *Server) instructions(ctx context.Context, c *catalog.Catalog, name string) (rawjson.Object, error) {
	if name == "" {
		return nil, errNoName
	}
	if name == results.ToolName {
		return mcp.TextResult(results.ToolDescription+"\n\nInput schema: "+results.ToolSchema, false), nil
	}
	tool, err := c.Find(name)
	if err != nil || tool.Member != nil {
		c = s.Survey(ctx, func(c *catalog.Catalog) []*pool.Member { return c.Candidates(name, c.Members) })
		tool, err = c.Find(name)
	}
	if errors.Is(err, catalog.ErrUnknown) {
		err = errors.New(strings.Join(append([]string{c.Explain(name).Error()},
			gaps(c, c.Candidates(name, c.Unlisted))...), "\n"))
	}
	if err != nil {
		return nil, err
	}
	text := tool.Instructions()
	if refusal := gate.Runnable(tool); refusal != nil {
		text = refusal.Error() + ".\n\n" + text
	} else if tool.Member != nil && c.Refusal() == nil {
		tool.Member.Warm()
	}
	return mcp.TextResult(text, false), nil
}
