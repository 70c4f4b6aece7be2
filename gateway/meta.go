package gateway

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// The model is sent these definitions on every turn, so each word costs.
const (
	listTool         = "toolfunnel_list_tools"
	instructionsTool = "toolfunnel_tool_instructions"
	runTool          = "toolfunnel_run_tool"
	howtoTool        = "toolfunnel_howto"

	maxCategoryBytes = 200
)

var metaTools = []struct{ name, description, schema string }{
	{listTool, "Search the user's tools by task. Categories: ",
		`{"type":"object","properties":{"filter":{"type":"string"},"category":{"type":"string"},"page":{"type":"integer"}}}`},
	{instructionsTool, "Get a tool's full usage and schema.",
		`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`},
	{runTool, "Run a tool that you found. select, a gjson path, keeps part of a JSON result.",
		`{"type":"object","properties":{"name":{"type":"string"},"args":{"type":"object"},"select":{"type":"string"}},` +
			`"required":["name"]}`},
	{howtoTool, "Guides to extending ToolFunnel.",
		`{"type":"object","properties":{"topic":{"type":"string",` +
			`"enum":["create-tool","add-mcp","add-hook","package","wrap","configure"]}},"required":["topic"]}`},
}

//go:embed guides
var guides embed.FS

func metaDefinitions(c *catalog.Catalog) (definitions []rawjson.Value) {
	for _, tool := range metaTools {
		if !c.State.Dials[tool.name].IsHot(true) {
			continue
		}
		if tool.name == listTool {
			tool.description += nameCategories(c.Categories())
		}
		definition := rawjson.Of("name", tool.name, "description", tool.description,
			"inputSchema", rawjson.Value(tool.schema))
		if tool.name != runTool { // clients then need not ask the user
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
	return cmp.Or(oneLine(strings.Join(categories, ", ")), "none")
}

func (s *Session) callMeta(ctx context.Context, v view, c *call) (result rawjson.Object, err error) {
	args := rawjson.Members(c.args)
	switch {
	case c.name == results.ToolName:
		result, err = s.held.Read(c.args, v.Settings.MaxResultChars)
	case !v.IsLean() || !slices.Contains(names.MetaTools, c.name) || !v.State.Dials[c.name].IsHot(true):
		err = unknownTool(c.name)
	case c.name == runTool:
		err = c.unwrap(args)
		if err == nil && c.name == results.ToolName {
			return s.callMeta(ctx, v, c)
		} else if err == nil {
			return s.call(ctx, v, c)
		}
	case c.name == howtoTool:
		result, err = howto(args.Text("topic"))
	case v.Err != nil:
		err = v.Err
	case c.name == listTool:
		result, err = s.search(ctx, c.args)
	default:
		result, err = s.instructions(ctx, v, args.Text("name"))
	}
	if err != nil {
		return mcp.TextResult(err.Error(), true), nil
	}
	return result, nil
}

// unwrap turns a call of toolfunnel_run_tool into the call that it carries.
func (c *call) unwrap(outer rawjson.Object) error {
	c.name = outer.Text("name")
	c.args = outer.Get("args")
	c.selectPath = outer.Text("select")
	c.lean = true
	if c.name == "" {
		return fmt.Errorf("name is missing: give the name of a tool from %s", listTool)
	}
	if strays := outer.Without("name", "args", "select"); len(strays) > 0 && rawjson.IsNull(c.args) {
		return fmt.Errorf(`%.100q is not an argument of %s: put the tool's own arguments inside "args"`,
			strays[0].Name, runTool)
	}
	if c.args.Kind() == '"' { // some clients send an object as a string
		c.args = rawjson.Value(strings.TrimSpace(rawjson.Text(c.args)))
		if err := rawjson.Check(c.args); len(c.args) > 0 && (err != nil || c.args.Kind() != '{') {
			return errors.New("args is a string that does not hold one JSON object with each key once: " +
				"pass the arguments as an object")
		}
	}
	if rawjson.IsNull(c.args) {
		c.args = rawjson.EmptyObject
	}
	return results.CheckPath(c.selectPath)
}

func howto(topic string) (rawjson.Object, error) {
	guide, err := guides.ReadFile("guides/" + topic + ".md")
	if err != nil {
		return nil, errors.New("topic must be one of create-tool, add-mcp, add-hook, package, wrap and configure")
	}
	return mcp.TextResult(string(guide), false), nil
}

func (s *Session) instructions(ctx context.Context, v view, name string) (rawjson.Object, error) {
	if name == "" {
		return nil, fmt.Errorf("name is missing: give the name of a tool from %s", listTool)
	}
	if name == results.ToolName {
		return mcp.TextResult(results.ToolDescription+"\n\nInput schema: "+results.ToolSchema, false), nil
	}
	c := v.Catalog
	tool, err := c.Find(name)
	if err != nil || tool.Member != nil {
		c = s.survey(ctx, func(c *catalog.Catalog) []*pool.Member { return c.Candidates(name, c.Members) })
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
	if refusal := runnable(tool); refusal != nil {
		text = refusal.Error() + ".\n\n" + text
	} else if tool.Member != nil && c.Refusal() == nil {
		tool.Member.Warm()
	}
	return mcp.TextResult(text, false), nil
}
