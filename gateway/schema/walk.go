// Package schema reads tools' JSON Schemas as they come in the field: to check
// arguments, to give them their types, and to list a schema that providers take.
package schema

import (
	"slices"

	"toolfunnel/internal/rawjson"
)

// The keywords that hold further schemas: by name, or one or a list of them.
var (
	MapKeywords = []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
	SubKeywords = []string{
		"items", "prefixItems", "additionalItems", "additionalProperties", "unevaluatedProperties", "contains",
		"propertyNames", "anyOf", "oneOf", "allOf", "not", "if", "then", "else",
	}
)

// MaxDepth is how far into a schema we look.
const MaxDepth = 32

// rewrite passes a schema and each one within it through change, innermost first. What does not change keeps its bytes.
func rewrite(schema rawjson.Value, depth int, change func(rawjson.Object) rawjson.Object) rawjson.Value {
	if depth > MaxDepth {
		return schema
	}
	if items := rawjson.Items(schema); items != nil {
		for i, item := range items {
			items[i] = rewrite(item, depth+1, change)
		}
		return rawjson.Array(items...)
	}
	members := rawjson.Members(schema)
	if members == nil {
		return schema
	}
	changed := slices.Clone(members)
	for i, keyword := range changed {
		if slices.Contains(SubKeywords, keyword.Name) {
			changed[i].Value = rewrite(keyword.Value, depth+1, change)
		}
		if named := rawjson.Members(keyword.Value); named != nil && slices.Contains(MapKeywords, keyword.Name) {
			for j, entry := range named {
				named[j].Value = rewrite(entry.Value, depth+1, change)
			}
			changed[i].Value = named.Value()
		}
	}
	changed = change(changed)
	if members.Identical(changed) {
		return schema
	}
	return changed.Value()
}
