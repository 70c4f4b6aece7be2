package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/internal/rawjson"
)

// typeNames has JSON Schema's types under the names that programmers also give them.
var typeNames = map[string]string{
	"string": "string", "str": "string", "text": "string",
	"number": "number", "float": "number", "double": "number", "decimal": "number",
	"integer": "integer", "int": "integer", "long": "integer", "int32": "integer", "int64": "integer",
	"boolean": "boolean", "bool": "boolean",
	"array": "array", "list": "array",
	"object": "object", "dict": "object", "map": "object",
	"null": "null", "none": "null",
}

// Repair gives a tool's input schema as every provider takes it, since they refuse
// all tools for one bad schema. It fails where there is no telling what was meant.
func Repair(schema rawjson.Value) (repaired rawjson.Value, err error) {
	if text := rawjson.Value(rawjson.Text(schema)); rawjson.Members(text) != nil { // encoded twice
		schema = rawjson.Compact(text)
	}
	if rawjson.IsNull(schema) || schema.Kind() == 't' || schema.Kind() == '[' && rawjson.Items(schema) == nil {
		schema = rawjson.EmptyObject // PHP writes an empty object as []
	}
	if schema.Kind() != '{' {
		return nil, errors.New("its inputSchema is not an object")
	}
	top := rawjson.Members(rewrite(schema, 0, func(members rawjson.Object) rawjson.Object {
		members, fault := repairKeywords(members)
		err = cmp.Or(err, fault)
		return members
	}))
	if types := typesOf(top); types != nil && !slices.Contains(types, "object") {
		err = cmp.Or(err, fmt.Errorf("its inputSchema has the type %s, but arguments are an object", top.Get("type")))
	}
	if top.Text("type") != "object" {
		top = append(rawjson.Of("type", "object"), top.Without("type")...)
	}
	return top.Value(), err
}

func typesOf(schema rawjson.Object) (types []string) {
	if schema.Get("type").Kind() == '"' {
		return []string{schema.Text("type")}
	}
	for _, item := range rawjson.Items(schema.Get("type")) {
		types = append(types, rawjson.Text(item))
	}
	return types
}

func repairKeywords(schema rawjson.Object) (rawjson.Object, error) {
	types := typesOf(schema)
	var known []string
	for _, name := range types {
		if strings.EqualFold(name, "any") {
			return repairKeywords(schema.Without("type"))
		}
		if typeNames[strings.ToLower(name)] == "" {
			return schema, fmt.Errorf("its inputSchema has the unknown type %.40q", name)
		}
		known = append(known, typeNames[strings.ToLower(name)])
	}
	switch {
	case types == nil:
		schema = schema.Without("type")
	case slices.Equal(types, known):
	case len(known) == 1:
		schema = schema.With("type", rawjson.Quote(known[0]))
	default:
		schema = schema.With("type", rawjson.Marshal(known))
	}
	if properties := schema.Get("properties"); properties != nil && properties.Kind() != '{' {
		if rawjson.Items(properties) != nil {
			return schema, errors.New("its inputSchema has a list as its properties")
		}
		schema = schema.With("properties", rawjson.EmptyObject)
	}
	return repairDraft4(repairProperties(schema)), nil
}

// repairProperties reads "path": "string", and draft 3's "required": true within a property.
func repairProperties(schema rawjson.Object) rawjson.Object {
	if required := schema.Get("required"); required != nil && required.Kind() == 'n' {
		schema = schema.Without("required")
	}
	properties := schema.Object("properties")
	required := rawjson.Items(schema.Get("required"))
	isChanged := false
	for i, property := range properties {
		own := rawjson.Members(property.Value)
		if name := typeNames[strings.ToLower(rawjson.Text(property.Value))]; name != "" {
			properties[i].Value = rawjson.Of("type", name).Value()
			isChanged = true
		}
		if kind := own.Get("required").Kind(); kind == 't' || kind == 'f' {
			properties[i].Value = own.Without("required").Value()
			isChanged = true
		}
		isNamed := func(name rawjson.Value) bool { return rawjson.Text(name) == property.Name }
		if own.IsTrue("required") && !slices.ContainsFunc(required, isNamed) {
			required = append(required, rawjson.Quote(property.Name))
			schema = schema.With("required", rawjson.Array(required...))
		}
	}
	if isChanged {
		schema = schema.With("properties", properties.Value())
	}
	return schema
}

// repairDraft4 turns "minimum": 1 with "exclusiveMinimum": true into "exclusiveMinimum": 1.
func repairDraft4(schema rawjson.Object) rawjson.Object {
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		switch exclusive, bound := pair[0], pair[1]; schema.Get(exclusive).Kind() {
		case 't':
			schema = schema.With(exclusive, schema.Get(bound)).Without(bound)
		case 'f':
			schema = schema.Without(exclusive)
		}
	}
	return schema
}
