// Package rawjson reads and edits JSON without decoding it, so that key order,
// big integers and unknown fields pass through unchanged.
package rawjson

import (
	"bytes"
	"slices"
	"strconv"
	"unsafe"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Value is one encoded JSON value. A nil Value is an absent one.
type Value = jsontext.Value

// Constants of JSON. They are shared, so never write to them.
var (
	True        = Value("true")
	False       = Value("false")
	Null        = Value("null")
	EmptyObject = Value("{}")
)

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value Value

	list *list // what Value was split into as it was read, or nil
}

// Object is a JSON object in its original order. Its methods never change it.
type Object []Member

// Get returns the member called name, or nil. As in JavaScript, the last one wins.
func (o Object) Get(name string) Value { return o.member(name).Value }

func (o Object) member(name string) Member {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].Name == name {
			return o[i]
		}
	}
	return Member{}
}

// Has reports whether name is present and not null.
func (o Object) Has(name string) bool { return !IsNull(o.Get(name)) }

// Text returns the string called name, or "" if it is absent or of another type.
func (o Object) Text(name string) string { return Text(o.Get(name)) }

// IsTrue reports whether the member called name is true.
func (o Object) IsTrue(name string) bool { return o.Get(name).Kind() == 't' }

// Object returns the members of the object called name, or nil.
func (o Object) Object(name string) Object { return Members(o.Get(name)) }

// With returns a copy in which name has the given value, in its old place if
// it had one. A nil value removes the member.
func (o Object) With(name string, value Value) Object {
	if value == nil {
		return o.Without(name)
	}
	edited := append(make(Object, 0, len(o)+1), o...)
	found := false
	for i := range edited {
		if edited[i].Name == name {
			edited[i] = Member{Name: name, Value: value}
			found = true
		}
	}
	if !found {
		edited = append(edited, Member{Name: name, Value: value})
	}
	return edited
}

// Without returns the object less the named members.
func (o Object) Without(names ...string) Object {
	named := func(m Member) bool { return slices.Contains(names, m.Name) }
	if !slices.ContainsFunc(o, named) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), named)
}

// Only returns the named members.
func (o Object) Only(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return !slices.Contains(names, m.Name) })
}

// Identical reports whether two objects have the same members in the same order, byte for byte.
func (o Object) Identical(other Object) bool {
	return slices.EqualFunc(o, other, func(a, b Member) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) })
}

// Size is about the length of the encoded object.
func (o Object) Size() int {
	size := 2
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + 4
	}
	return size
}

// AppendTo encodes the object onto dst, leaving out members with a nil value.
func (o Object) AppendTo(dst []byte) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for _, m := range o {
		if m.Value == nil {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(AppendQuote(dst, m.Name), ':')
		dst = append(dst, m.Value...)
	}
	return append(dst, '}')
}

// Value encodes the object.
func (o Object) Value() Value { return o.AppendTo(make([]byte, 0, o.Size())) }

// MarshalJSON lets an Object stand inside a value given to any JSON encoder.
func (o Object) MarshalJSON() ([]byte, error) { return o.Value(), nil }

// UnmarshalJSON lets an Object stand inside a value given to any JSON decoder.
func (o *Object) UnmarshalJSON(data []byte) error {
	*o = Members(slices.Clone(data))
	return nil
}

// Array encodes items as a JSON array.
func Array(items ...Value) Value {
	array := Value{'['}
	for i, item := range items {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, item...)
	}
	return append(array, ']')
}

// IsNull reports whether v is absent or null.
func IsNull(v Value) bool { return len(v) == 0 || v.Kind() == 'n' }

// Text returns the string that v holds, or "" if it holds none.
func Text(v Value) string {
	if v.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v)               // a lone surrogate becomes U+FFFD
	return unsafe.String(unsafe.SliceData(text), len(text)) // nothing else has these bytes, which may be megabytes
}

// View is text as a Value, without a copy. Never write to it.
func View(text string) Value { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Quote encodes text as a JSON string.
func Quote(text string) Value { return AppendQuote(make([]byte, 0, len(text)+2), text) }

// AppendQuote encodes text onto dst. Bytes that are not UTF-8 become U+FFFD.
func AppendQuote[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// Marshal encodes one of our own values. It panics on a type that JSON cannot hold.
func Marshal(v any) Value {
	data, err := json.Marshal(v, json.Deterministic(true), lenient)
	if err != nil {
		panic(err)
	}
	return data
}

// Compact returns v without white space between its tokens.
func Compact(v Value) Value {
	v = v.Clone()
	_ = v.Compact() // fails only on invalid JSON, which it leaves as it is
	return v
}

// MaxIndentDepth bounds what is indented, since the indents grow with the square of the depth.
const MaxIndentDepth = 64

// Indent returns v laid out for a person to read, or if it is too deep for that, on one line.
func Indent(v Value) string {
	laidOut := v.Clone()
	if Depth(v) > MaxIndentDepth || laidOut.Indent(jsontext.WithIndent("  "), jsontext.PreserveRawStrings(false)) != nil {
		return string(Compact(v))
	}
	return string(laidOut)
}

// Of builds an object from names and values in turn. A nil Value leaves its member out.
func Of(pairs ...any) Object {
	object := make(Object, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		var value Value
		switch v := pairs[i+1].(type) {
		case string:
			value = Quote(v)
		case bool:
			value = strconv.AppendBool(nil, v)
		case Value:
			value = v
		case Object:
			value = v.Value()
		default:
			value = Marshal(v)
		}
		if value != nil {
			object = append(object, Member{Name: pairs[i].(string), Value: value})
		}
	}
	return object
}
