package serverlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tidwall/gjson"

	"toolfunnel/internal/jsonfile"
)

// TOML is TOML, with servers as tables, dotted keys or inline tables.
var TOML Syntax = tomlSyntax{}

type tomlSyntax struct{}

func (tomlSyntax) toJSON(data []byte) ([]byte, error) {
	settings := map[string]any{}
	err := toml.Unmarshal(data[textStart(data):], &settings)
	if located, found := errors.AsType[*toml.DecodeError](err); found {
		line, column := located.Position()
		return nil, &jsonfile.SyntaxError{Line: line, Column: column, Reason: strings.TrimPrefix(err.Error(), "toml: ")}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(finite(settings))
}

// finite turns TOML's inf and nan, which JSON lacks, into text.
func finite(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key := range value {
			value[key] = finite(value[key])
		}
	case []any:
		for i := range value {
			value[i] = finite(value[i])
		}
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return fmt.Sprint(value)
		}
	}
	return value
}

// A statement is a table with all its keys, or one key and its value at any depth.
type statement struct {
	path []any // with the index of each item on the way
	kind statementKind
	location
}

type statementKind int

const (
	table statementKind = iota
	keyLine
	inlineKey
)

// statements lists a file in order.
func statements(f *File) []statement {
	base := textStart(f.data)
	spanOf := func(node *unstable.Node) span {
		return span{base + int(node.Raw.Offset), base + int(node.Raw.Offset+node.Raw.Length)}
	}
	keysOf := func(node *unstable.Node, parent []any) (keys []any, last span) {
		keys = slices.Clone(parent)
		for parts := node.Key(); parts.Next(); {
			keys = append(keys, string(parts.Node().Data))
			last = spanOf(parts.Node())
		}
		return keys, last
	}
	var all []statement
	var visit func(node *unstable.Node, path []any, kind statementKind)
	visit = func(node *unstable.Node, path []any, kind statementKind) {
		at, hasKey := len(all), node.Kind == unstable.KeyValue
		if hasKey {
			var key span
			path, key = keysOf(node, path)
			start := len(f.data) - len(bytes.TrimLeft(f.data[key.end:], " \t="))
			all = append(all, statement{path, kind, location{key: spanOf(node).start, span: span{start, spanOf(node).end}}})
			node = node.Value()
		}
		for i, children := 0, node.Children(); children.Next(); i++ {
			if node.Kind != unstable.Array {
				visit(children.Node(), path, inlineKey)
				continue
			}
			if hasKey {
				all[at].items = append(all[at].items, spanOf(children.Node()))
			}
			visit(children.Node(), append(slices.Clip(path), i), inlineKey)
		}
	}
	var parser unstable.Parser
	parser.Reset(f.data[base:])
	for current, item := -1, -1; parser.NextExpression(); {
		switch node := parser.Expression(); {
		case node.Kind != unstable.KeyValue:
			path, key := keysOf(node, nil)
			if f.layout.List && path[0] == f.layout.Key {
				if len(path) == 1 {
					item++
				}
				path = slices.Insert(path, 1, any(item))
			}
			current = len(all)
			all = append(all, statement{path, table, location{key: key.start, span: key}})
		case current >= 0:
			all[current].end = spanOf(node).end
			visit(node, all[current].path, keyLine)
		default:
			visit(node, nil, keyLine)
		}
	}
	return all
}

func (tomlSyntax) locate(f *File, path []any) (found location, exists bool) {
	for _, s := range statements(f) {
		if s.kind != table && slices.Equal(s.path, path) {
			return s.location, true
		}
	}
	return found, false
}

// add writes a table, unless the servers stand in brackets or braces, which cannot be extended from outside.
func (t tomlSyntax) add(f *File, name string, entry gjson.Result) [][]byte {
	servers, isInline := t.locate(f, []any{f.layout.Key})
	header, item := "["+bareKey(f.layout.Key)+"."+bareKey(name)+"]", bareKey(name)+" = "+inline(entry, " = ")
	if f.layout.List {
		header = "[[" + bareKey(f.layout.Key) + "]]"
		item = inline(entry, " = ")
	}
	if !isInline {
		return [][]byte{appendTable(f.data, append([]string{header}, fields(entry, " = ")...))}
	}
	at := servers.start + 1
	switch {
	case len(f.Entries()) == 0:
	case f.layout.List:
		item += ", "
	default: // after the last value, so that the spaces inside the braces stay as they are
		at = len(bytes.TrimRight(f.data[:servers.end-1], spaces+","))
		item = ", " + item
	}
	return [][]byte{splice(f.data, at, at, item)}
}

func appendTable(data []byte, lines []string) []byte {
	if len(data) > textStart(data) {
		lines = slices.Insert(lines, 0, "")
	}
	return insertLines(data, len(data), lines)
}

func (tomlSyntax) restore(f *File, _ string, text []byte) [][]byte {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		return nil
	}
	return [][]byte{appendTable(f.data, linesOf(text))}
}

func (t tomlSyntax) remove(f *File, name string) [][]byte {
	path := f.Entries()[f.index(name)].path
	if servers, isInline := t.locate(f, path[:1]); isInline && f.layout.List {
		return removeBraced(f.data, servers.items[f.index(name)].start)
	}
	var own []statement
	for _, s := range statements(f) {
		inLast := len(own) > 0 && s.key < own[len(own)-1].end
		if len(s.path) >= len(path) && slices.Equal(s.path[:len(path)], path) && !inLast {
			own = append(own, s)
		}
	}
	data := f.data
	for _, s := range slices.Backward(own) {
		if s.kind == inlineKey {
			data = removeItem(data, s.key, s.end)
			continue
		}
		start := lineStart(data, s.key)
		if s.kind == table && start > textStart(data) {
			if above := lineStart(data, start-1); len(bytes.TrimSpace(data[above:start])) == 0 {
				start = above
			}
		}
		data = removeLines(data, start, nextLine(data, s.end))
	}
	return [][]byte{data}
}
