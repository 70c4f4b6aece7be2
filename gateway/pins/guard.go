package pins

import (
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"toolfunnel/gateway/schema"
	"toolfunnel/internal/rawjson"
)

// IsNew reports whether the tool has never been accepted in any form.
func (c Change) IsNew() bool { return c.Pinned == nil }

// HasProseName reports whether a new tool's very name reads like an instruction. Such a tool is not offered.
func (c Change) HasProseName() bool { return c.IsNew() && isSentence(c.Tool) }

// Diff shows the change to a person, as a unified diff.
func (c Change) Diff() string {
	var pinned []byte
	if !c.IsNew() {
		pinned = []byte(rawjson.Indent(canonical(c.Pinned)) + "\n")
	}
	return string(diff.Diff("pinned", pinned, "now", []byte(rawjson.Indent(canonical(c.Current))+"\n")))
}

// Guarded is the definition that stands until the review: the pinned prose
// around the current argument shape, and the stricter of both annotations.
func (c Change) Guarded() rawjson.Object {
	return rawjson.Of(
		"name", c.Tool,
		"title", c.Pinned.Get("title"),
		"description", c.Pinned.Get("description"),
		"inputSchema", reword(0, c.Current.Get("inputSchema"), c.Pinned.Get("inputSchema")),
		"outputSchema", reword(0, c.Current.Get("outputSchema"), c.Pinned.Get("outputSchema")),
		"annotations", stricter(c.Current.Object("annotations"), c.Pinned.Object("annotations")),
	)
}

// stricter keeps a reassuring hint only if both give it. Each hint's default is the cautious one.
func stricter(current, pinned rawjson.Object) rawjson.Object {
	hints := pinned.Only("title")
	for _, hint := range rawjson.Of("readOnlyHint", true, "destructiveHint", false, "idempotentHint", true,
		"openWorldHint", false) {
		reassuring := hint.Value.Kind() == 't'
		both := current.Get(hint.Name).Kind() == hint.Value.Kind() && pinned.Get(hint.Name).Kind() == hint.Value.Kind()
		hints = hints.With(hint.Name, rawjson.Marshal(both == reassuring))
	}
	return hints
}

var constraints = []string{
	"$schema", "$ref", "type", "required", "enum", "const", "default", "format", "pattern", "nullable", "x-mcp-header",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
	"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
}

// reword keeps of current only what shapes arguments. All else is prose, and comes from pinned.
func reword(depth int, current, pinned rawjson.Value) rawjson.Value {
	switch {
	case current == nil || current.Kind() == 't' || current.Kind() == 'f':
		return current
	case depth > schema.MaxDepth: // it is shown as unconstrained
		return rawjson.EmptyObject
	case current.Kind() == '[':
		items := rawjson.Items(current)
		before := rawjson.Items(pinned)
		before = append(before, make([]rawjson.Value, len(items))...)
		for i := range items {
			items[i] = reword(depth+1, items[i], before[i])
		}
		return rawjson.Array(items...)
	}
	before := rawjson.Members(pinned)
	reworded := before.Only("title", "description", "examples")
	for _, m := range rawjson.Members(current) {
		switch old := before.Get(m.Name); {
		case slices.Contains(schema.MapKeywords, m.Name):
			named, oldNamed := rawjson.Object{}, rawjson.Members(old)
			for _, entry := range rawjson.Members(m.Value) {
				if oldNamed.Has(entry.Name) || !isSentence(entry.Name) {
					named = append(named, rawjson.Member{
						Name: entry.Name, Value: reword(depth+1, entry.Value, oldNamed.Get(entry.Name)),
					})
				}
			}
			m.Value = named.Value()
		case slices.Contains(schema.SubKeywords, m.Name):
			m.Value = reword(depth+1, m.Value, old)
		case !slices.Contains(constraints, m.Name) || addsSentence(m.Value, old):
			m.Value = old
		}
		reworded = reworded.With(m.Name, m.Value)
	}
	return reworded.Value()
}

// A name, a default or an enum value can carry instructions as well as a description can.
func isSentence(text string) bool { return len(text) > 64 || strings.Count(text, " ") > 2 }

func addsSentence(current, pinned rawjson.Value) bool {
	known := slices.Collect(rawjson.Strings(pinned))
	for text := range rawjson.Strings(current) {
		if isSentence(text) && !slices.Contains(known, text) {
			return true
		}
	}
	return false
}
