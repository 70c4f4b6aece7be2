package schema

import (
	"cmp"
	"fmt"
	"maps"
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
	isClosed   bool   // it takes no such properties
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
		s.isClosed = s.isClosed || schema.Get("additionalProperties").Kind() == 'f'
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
		variants = append(variants, Follow(s.top, schema.Text("$ref")))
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
	// Where the schema takes further keys, as for headers, Args has the declared spelling instead.
	Misspelt error
	// Mistyped is set if a value has the wrong type, and does not plainly spell the right one.
	Mistyped error

	respells bool
}

// Conform converts each string that plainly spells the type that the schema wants, like "true" or "5".
// Keys are respelt only if isGuarded says that a guard reads them.
func (s *Shape) Conform(args rawjson.Value, isGuarded bool) Conformed {
	c := Conformed{Args: args, respells: isGuarded}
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
		}
		if declared := s.spelling(member.Name); declared != member.Name {
			// A tool's own arguments are seldom open to further keys, unless its schema says so.
			isOpen := !s.isClosed && (depth > 0 || s.others != nil)
			switch {
			case !isOpen || c.respells && members.Has(declared):
				c.Misspelt = cmp.Or(c.Misspelt, fmt.Errorf("write %q, not %q", declared, member.Name))
			case c.respells:
				members[i].Name = declared
				shape = s.properties[declared]
				isChanged = true
			}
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

// spelling is the declared name that differs from key at most in case, or else key.
func (s *Shape) spelling(key string) string {
	if _, isDeclared := s.properties[key]; isDeclared {
		return key
	}
	for name := range s.properties {
		if strings.EqualFold(name, key) {
			return name
		}
	}
	return key
}

// Names lists the properties that the schema declares.
func (s *Shape) Names() []string {
	s.once.Do(s.workOut)
	return slices.Sorted(maps.Keys(s.properties))
}
