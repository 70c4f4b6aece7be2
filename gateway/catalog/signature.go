package catalog

import (
	"cmp"
	"slices"
	"strings"

	"toolfunnel/gateway/schema"
	"toolfunnel/internal/rawjson"
)

// What a signature spells out. Past these, … stands for the rest.
const (
	maxSignatureChars = 400
	maxNestedChars    = 200
	maxEnumChars      = 200
	maxSignatureDepth = 4
	maxSignatureNodes = 500 // references can make a small schema endless
)

// Signature is the tool's arguments on one line, required ones first: "{path: string, limit?: integer}".
func (t *Tool) Signature() string {
	schema := rawjson.Members(t.InputSchema())
	if !schema.Has("properties") && (t.Member == nil || len(schema.Only("oneOf", "anyOf", "allOf", "$ref")) > 0) {
		return "{…}"
	}
	return signatureOf(schema)
}

func signatureOf(schema rawjson.Object) string {
	return (&signer{root: schema}).object(schema, 0)
}

type signer struct {
	root  rawjson.Object
	nodes int
}

func (s *signer) object(schema rawjson.Object, depth int) string {
	var required []string
	_ = rawjson.Unmarshal(schema.Get("required"), &required) // any other shape requires nothing
	var parts []string
	length := 0
	for _, isRequired := range []bool{true, false} {
		for _, property := range schema.Object("properties") {
			if slices.Contains(required, property.Name) != isRequired {
				continue
			}
			part := property.Name + "?: "
			if isRequired {
				part = property.Name + ": "
			}
			part += s.typeName(rawjson.Members(property.Value), depth+1)
			length += len(part)
			// No call can do without the required ones, so they get more room.
			if length > maxSignatureChars && !isRequired || length > 4*maxSignatureChars {
				return "{" + strings.Join(append(parts, "…"), ", ") + "}"
			}
			parts = append(parts, part)
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func (s *signer) typeName(schema rawjson.Object, depth int) string {
	s.nodes++
	if literals := literalsOf(schema); literals != "" && len(literals) <= maxEnumChars {
		return literals
	}
	if depth > maxSignatureDepth || s.nodes > maxSignatureNodes {
		return "…"
	}
	switch kind := schema.Text("type"); {
	case schema.Has("$ref"):
		return s.typeName(s.follow(schema.Text("$ref")), depth)
	case kind == "array":
		item := s.typeName(schema.Object("items"), depth)
		isOneObject := strings.HasPrefix(item, "{") && strings.Index(item, "}") == len(item)-1
		if strings.Contains(item, "|") && !isOneObject {
			item = "(" + item + ")"
		}
		return item + "[]"
	case (kind == "object" || kind == "") && len(schema.Object("properties")) > 0:
		if nested := s.object(schema, depth); len(nested) <= maxNestedChars {
			return nested
		}
		return "{…}"
	case kind != "":
		return kind
	}
	var choices []string
	for _, kind := range rawjson.Items(schema.Get("type")) {
		choices = append(choices, rawjson.Text(kind))
	}
	for _, variant := range append(rawjson.Items(schema.Get("anyOf")), rawjson.Items(schema.Get("oneOf"))...) {
		choices = append(choices, s.typeName(rawjson.Members(variant), depth))
	}
	choices = slices.DeleteFunc(slices.Compact(choices), func(kind string) bool { return kind == "null" })
	if union := strings.Join(choices, "|"); len(union) <= maxNestedChars {
		return cmp.Or(union, "any")
	}
	return "…"
}

func literalsOf(schema rawjson.Object) string {
	if schema.Has("const") {
		return string(schema.Get("const"))
	}
	var choices []string
	for _, value := range rawjson.Items(schema.Get("enum")) {
		choices = append(choices, string(value))
	}
	return strings.Join(choices, "|")
}

func (s *signer) follow(reference string) rawjson.Object { return schema.Follow(s.root, reference) }
