package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"toolfunnel/internal/rawjson"
)

const (
	maxValueDepth = 12
	maxVariants   = 256 // of one value, through references and alternatives
)

// Shape is the keys and types that a schema gives a value. It is worked out as far as calls need it.
type Shape struct {
	top     rawjson.Object
	schemas []rawjson.Object // any of which may describe the value

	once       sync.Once
	kinds      string // the first bytes of the JSON values that it takes, as in Value.Kind; "" takes all
	properties map[string]*Shape
	others     *Shape // of the properties that it does not name
	items      *Shape
}

// ShapeOf takes a tool's input schema, which may be anything.
func ShapeOf(schema rawjson.Value) *Shape {
	top := rawjson.Members(schema)
	return &Shape{top: top, schemas: []rawjson.Object{top}}
}

var kindsOfType = map[string]string{
	"string": `"`, "number": "0", "integer": "0", "boolean": "tf", "array": "[", "object": "{", "null": "n",
}

func (s *Shape) workOut() {
	s.properties = map[string]*Shape{}
	takesAll := false
	queue := slices.Clone(s.schemas)
	for i := 0; i < len(queue) && i < maxVariants; i++ {
		schema := queue[i]
		further := s.variantsOf(schema)
		queue = append(queue, further...)
		kinds := kindsIn(schema)
		s.kinds += kinds
		takesAll = takesAll || kinds == "" && further == nil && len(schema.Only("required", "properties")) == 0
		for _, property := range schema.Object("properties") {
			s.properties[property.Name] = s.extend(s.properties[property.Name], property.Value)
		}
		if !schema.Has("prefixItems") {
			s.items = s.extend(s.items, schema.Get("items"))
		}
		if !schema.Has("patternProperties") {
			s.others = s.extend(s.others, schema.Get("additionalProperties"))
		}
	}
	if takesAll || len(queue) > maxVariants {
		s.kinds = ""
	}
}

func (s *Shape) variantsOf(schema rawjson.Object) (variants []rawjson.Object) {
	if schema.Has("$ref") {
		variants = append(variants, follow(s.top, schema.Text("$ref")))
	}
	for _, keyword := range schema.Only("anyOf", "oneOf", "allOf") {
		for _, item := range rawjson.Items(keyword.Value) {
			variants = append(variants, rawjson.Members(item))
		}
	}
	return variants
}

func (s *Shape) extend(shape *Shape, schema rawjson.Value) *Shape {
	if schema == nil {
		return shape
	}
	shape = cmp.Or(shape, &Shape{top: s.top})
	shape.schemas = append(shape.schemas, rawjson.Members(schema))
	return shape
}

func kindsIn(schema rawjson.Object) (kinds string) {
	for _, name := range typesOf(schema) {
		kinds += kindsOfType[typeNames[strings.ToLower(name)]]
	}
	if kinds != "" {
		return kinds
	}
	for _, choice := range append(rawjson.Items(schema.Get("enum")), schema.Get("const")) {
		if choice != nil {
			kinds += string(rune(choice.Kind()))
		}
	}
	return kinds
}

// Conformed is a call's arguments in the types of its schema.
type Conformed struct {
	Args rawjson.Value
	// Misspelt is set if a key differs from a declared one only in case. Many servers
	// ignore case, so "Force" would get past a rule on "force" and still count.
	Misspelt error
	// Mistyped is set if a value has the wrong type, and does not plainly spell the right one.
	Mistyped error
}

// Conform converts each string that plainly spells the type that the schema wants, like "true" or "5".
func (s *Shape) Conform(args rawjson.Value) Conformed {
	c := Conformed{Args: args}
	if converted := c.conform(s, args, "", 0); converted != nil {
		c.Args = converted
	}
	return c
}

// conform returns nil if the value stays as it is.
func (c *Conformed) conform(s *Shape, value rawjson.Value, path string, depth int) (converted rawjson.Value) {
	if s == nil || depth > maxValueDepth {
		return nil
	}
	s.once.Do(s.workOut)
	if depth > 0 && !s.takes(value) {
		converted = spelledBy(value)
		if converted == nil || !s.takes(converted) {
			c.Mistyped = cmp.Or(c.Mistyped, fmt.Errorf("%.100s has the wrong type", strings.TrimPrefix(path, ".")))
			return nil
		}
		value = converted
	}
	var within rawjson.Value
	switch {
	case value.Kind() == '[' && s.items != nil:
		within = c.conformItems(s, rawjson.Items(value), path, depth)
	case value.Kind() == '{' && (len(s.properties) > 0 || s.others != nil):
		within = c.conformMembers(s, rawjson.Members(value), path, depth)
	}
	if within != nil {
		return within
	}
	return converted
}

// takes lets null pass, which models write for "not given".
func (s *Shape) takes(value rawjson.Value) bool {
	return s.kinds == "" || value.Kind() == 'n' || strings.ContainsRune(s.kinds, rune(value.Kind()))
}

// spelledBy reads the JSON within a string, or returns nil.
func spelledBy(value rawjson.Value) rawjson.Value {
	text := strings.TrimSpace(rawjson.Text(value))
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}
	if text == "null" || rawjson.Check([]byte(text)) != nil {
		return nil
	}
	return rawjson.Compact(rawjson.Value(text))
}

func (c *Conformed) conformItems(s *Shape, items []rawjson.Value, path string, depth int) rawjson.Value {
	isChanged := false
	path += "[]"
	for i, item := range items {
		if converted := c.conform(s.items, item, path, depth+1); converted != nil {
			items[i] = converted
			isChanged = true
		}
	}
	if !isChanged {
		return nil
	}
	return rawjson.Array(items...)
}

func (c *Conformed) conformMembers(s *Shape, members rawjson.Object, path string, depth int) rawjson.Value {
	isChanged := false
	for i, member := range members {
		shape, isDeclared := s.properties[member.Name]
		if !isDeclared {
			shape = s.others
			c.Misspelt = cmp.Or(c.Misspelt, s.misspelling(member.Name))
		}
		if converted := c.conform(shape, member.Value, path+"."+member.Name, depth+1); converted != nil {
			members[i].Value = converted
			isChanged = true
		}
	}
	if !isChanged {
		return nil
	}
	return members.Value()
}

func (s *Shape) misspelling(key string) error {
	for name := range s.properties {
		if strings.EqualFold(name, key) {
			return fmt.Errorf("write %q, not %q", name, key)
		}
	}
	return nil
}
