package mcp

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/internal/rawjson"
)

// The headers of Streamable HTTP, in net/http's spelling.
const (
	HeaderSession = "Mcp-Session-Id"
	HeaderVersion = "Mcp-Protocol-Version"
	HeaderMethod  = "Mcp-Method"
	HeaderName    = "Mcp-Name"
)

// The media types of Streamable HTTP.
const (
	MediaJSON   = "application/json"
	MediaEvents = "text/event-stream"
)

const (
	encodedPrefix = "=?base64?"
	encodedSuffix = "?="
	annotation    = "x-mcp-header"
)

// MediaType returns a Content-Type without its parameters.
func MediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// ReadBody reads an HTTP body of the declared length, or -1, into one
// allocation. A body past limit gives ErrTooLarge.
func ReadBody(body io.Reader, declared, limit int64) ([]byte, error) {
	if declared > limit {
		return nil, ErrTooLarge
	}
	if declared >= 0 {
		data := make([]byte, declared)
		_, err := io.ReadFull(body, data)
		return data, err
	}
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, ErrTooLarge
	}
	return data, err
}

// Target returns what a modern request's Mcp-Name header holds, if it has one.
func (m *Message) Target() (name string, named bool) {
	if m.Method == "resources/read" {
		return m.Params.Text("uri"), true
	}
	return m.Params.Text("name"), TakesInput(m.Method)
}

// EncodeHeader makes any text fit to be a header's value.
func EncodeHeader(text string) string {
	_, looksEncoded := cutEncoded(text)
	if looksEncoded || strings.ContainsFunc(text, unprintable) || strings.TrimSpace(text) != text {
		return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
	}
	return text
}

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(value string) (text string, ok bool) {
	encoded, found := cutEncoded(value)
	if !found {
		return value, !strings.ContainsFunc(value, unprintable)
	}
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	return string(decoded), err == nil
}

func cutEncoded(value string) (string, bool) {
	rest, opens := strings.CutPrefix(value, encodedPrefix)
	encoded, closes := strings.CutSuffix(rest, encodedSuffix)
	return encoded, opens && closes
}

func unprintable(r rune) bool { return r < ' ' || r > '~' }

// Mirror is an argument that a tool's schema wants repeated in a header.
type Mirror struct {
	Header string
	path   []string
}

// Mirrors reads the x-mcp-header annotations of an input schema. An error means
// that they break the protocol's rules, and the tool may not be used over HTTP.
func Mirrors(schema rawjson.Value) ([]Mirror, error) {
	if !bytes.Contains(schema, []byte(annotation)) {
		return nil, nil
	}
	decoded, err := rawjson.Decode(schema)
	if err != nil {
		return nil, err
	}
	found := mirrorSet{taken: map[string]bool{}}
	if err := found.walk(decoded, nil, true); err != nil {
		return nil, err
	}
	return found.mirrors, nil
}

type mirrorSet struct {
	mirrors []Mirror
	taken   map[string]bool
}

// walk visits a schema, or a list of them. It is direct while only "properties" lead to it.
func (s *mirrorSet) walk(node any, path []string, direct bool) error {
	list, _ := node.([]any)
	for _, item := range list {
		if err := s.walk(item, nil, false); err != nil {
			return err
		}
	}
	schema, _ := node.(map[string]any)
	for keyword, value := range schema {
		var err error
		switch keyword {
		case annotation:
			err = s.add(value, schema["type"], path, direct)
		case "const", "default", "enum", "examples": // data, not schemas
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named, _ := value.(map[string]any)
			for name, child := range named {
				err = s.walk(child, append(path, name), direct && keyword == "properties")
				if err != nil {
					break
				}
			}
		default:
			err = s.walk(value, nil, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *mirrorSet) add(value, schemaType any, path []string, direct bool) error {
	name, _ := value.(string)
	notToken := func(r rune) bool { return unprintable(r) || strings.ContainsRune(` "(),/:;<=>?@[\]{}`, r) }
	switch {
	case !direct || len(path) == 0:
		return errors.New(annotation + ` is on a schema that "properties" alone do not lead to`)
	case name == "" || strings.ContainsFunc(name, notToken):
		return fmt.Errorf("%s %q is not a header name", annotation, name)
	case s.taken[strings.ToLower(name)]:
		return fmt.Errorf("%s %q is used twice", annotation, name)
	case !primitive(schemaType):
		return fmt.Errorf("%s %q is not on a string, integer or boolean", annotation, name)
	}
	s.taken[strings.ToLower(name)] = true
	s.mirrors = append(s.mirrors, Mirror{Header: "Mcp-Param-" + name, path: slices.Clone(path)})
	return nil
}

func primitive(schemaType any) bool {
	if types, ok := schemaType.([]any); ok {
		return slices.ContainsFunc(types, primitive) && !slices.ContainsFunc(types, func(t any) bool {
			return t != "null" && !primitive(t)
		})
	}
	return schemaType == "string" || schemaType == "integer" || schemaType == "boolean"
}

// Text returns the argument as its header spells it, if the call has one.
func (m Mirror) Text(arguments rawjson.Value) (text string, present bool) {
	switch value := m.find(arguments); value.Kind() {
	case '"':
		return rawjson.Text(value), true
	case 't', 'f':
		return string(value), true
	case '0':
		return plainNumber(string(value)), true
	}
	return "", false
}

// Agrees reports whether the values of the header say what the arguments do.
func (m Mirror) Agrees(values []string, arguments rawjson.Value) bool {
	want, present := m.Text(arguments)
	if !present || len(values) != 1 {
		return !present && len(values) == 0
	}
	got, ok := DecodeHeader(values[0])
	if m.find(arguments).Kind() == '0' {
		got = plainNumber(got)
	}
	return ok && got == want
}

func (m Mirror) find(value rawjson.Value) rawjson.Value {
	for _, name := range m.path {
		value = rawjson.Members(value).Get(name)
	}
	return value
}

// plainNumber spells 42.0 and 4.2e1 as 42.
func plainNumber(text string) string {
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}
