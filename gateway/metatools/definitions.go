package metatools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/gateway/catalog"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/quirks"
	"toolfunnel/gateway/results"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// maxNamesBytes bounds a list of upstreams or categories.
const maxNamesBytes = 160

var topics = []string{"run-code", "create-tool", "add-mcp", "add-hook", "package", "wrap", "configure"}

// Some clients close an object that does not say that it is open.
const runnerSchema = `"name":{"type":"string"},"args":{"type":"object","additionalProperties":true},` +
	`"select":{"type":"string"}},"required":["name"]`

// The model is sent these definitions on every turn, so each word costs.
var metaTools = []struct {
	name, description, schema string
	readOnly                  bool // clients then need not ask the user
}{
	{names.ListTool, "Search the user's tools, with a query for each step. Categories: ",
		`"queries":{"type":"array","items":{"type":"string"}},"category":{"type":"string"},"page":{"type":"integer"}}`, true},
	{names.InstructionsTool, "Get the full usage of a tool or server.",
		`"name":{"type":"string"}},"required":["name"]`, true},
	{names.RunTool, "Run a tool. select, a gjson path, keeps part of a JSON result.", runnerSchema, false},
	{names.ReadTool, "Run a readOnly tool.", runnerSchema, true},
	{names.CodeTool, "Chain tools or reduce big results in JavaScript, an async function body: " +
		"await tools.NAME(args) gives {text, json}. Return a value.",
		`"code":{"type":"string"}},"required":["code"]`, false},
	{names.HowtoTool, "Guides to ToolFunnel.",
		`"topic":{"type":"string","enum":["` + strings.Join(topics, `","`) + `"]}},"required":["topic"]`, true},
}

// offers reports whether the client has a meta-tool. The other runners go with the plain one, whose powers they have.
func offers(c *catalog.Catalog, name string) bool {
	return c.IsLean() && slices.Contains(names.MetaTools, name) && c.State.Dials[name].IsHot(true) &&
		(name != names.CodeTool && name != names.ReadTool || offers(c, names.RunTool))
}

// isEmpty reports whether the client has nothing of the user's here: only the built-ins.
func isEmpty(c *catalog.Catalog) bool {
	return c.Err == nil && len(c.Upstreams) == 0 &&
		!slices.ContainsFunc(c.Tools, func(t *catalog.Tool) bool { return t.Enabled && t.Builtin == nil })
}

// lists reports whether a meta-tool is in tools/list. While the gateway is empty, a client
// that pays for every schema gets only the two through which it can reach the rest.
func lists(c *catalog.Catalog, name string) bool {
	isNeeded := name == names.ListTool || name == names.RunTool || !offers(c, names.RunTool)
	return offers(c, name) && (isNeeded || c.Surface != quirks.Auto || !isEmpty(c))
}

// Definitions is what the server's own client gets from tools/list.
func (s *Server) Definitions(c *catalog.Catalog) []rawjson.Value {
	if c.Client.ShowsInstructions {
		return Definitions(c)
	}
	return definitionsWith(c, s.familiarTools(c))
}

// Definitions is what a client with the given catalogue gets from tools/list in a new project.
func Definitions(c *catalog.Catalog) []rawjson.Value { return definitionsWith(c, nil) }

func definitionsWith(c *catalog.Catalog, familiar []*catalog.Tool) (definitions []rawjson.Value) {
	readOnly := rawjson.Of("readOnlyHint", true)
	for _, tool := range metaTools {
		if !lists(c, tool.name) {
			continue
		}
		switch {
		case tool.name == names.ListTool && isEmpty(c):
			tool.description = "Search the functions that add and manage the user's MCP servers, scripts and rules."
		case tool.name == names.ListTool:
			tool.description += nameCategories(c)
		case tool.name == names.RunTool:
			tool.description += describeFamiliar(familiar)
		}
		definition := rawjson.Of("name", tool.name, "description", tool.description,
			"inputSchema", rawjson.Value(`{"type":"object","properties":{`+tool.schema+"}"))
		if tool.readOnly {
			definition = definition.With("annotations", readOnly.Value())
		}
		if !isEmpty(c) {
			definition = definition.With("_meta", rawjson.Of(quirks.AlwaysLoad, true).Value())
		}
		definitions = append(definitions, definition.Value())
	}
	if !c.IsLean() && c.CutsResults() {
		definitions = append(definitions, rawjson.Of("name", results.ToolName, "description", results.ToolDescription,
			"inputSchema", rawjson.Value(results.ToolSchema), "annotations", readOnly).Value())
	}
	return append(definitions, c.Definitions()...)
}

// nameCategories does not repeat the upstreams to a model that reads them in the instructions.
func nameCategories(c *catalog.Catalog) string {
	categories := c.Categories()
	if count := len(c.Upstreams); count > 0 && c.Client.ShowsInstructions {
		categories = append([]string{"each server"}, categories[count:]...)
	}
	return cmp.Or(nameSome(categories), "none")
}

// nameSome lists as many of all as fit, and counts the rest.
func nameSome(all []string) string {
	size := 0
	for i, name := range all {
		size += len(name) + len(", ")
		if size > maxNamesBytes {
			all = append(all[:i:i], fmt.Sprintf("%d more", len(all)-i))
			break
		}
	}
	return visible.Line(strings.Join(all, ", "))
}
