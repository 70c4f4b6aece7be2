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
	var located *toml.DecodeError
	if errors.As(err, &located) {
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

// statement is a table with all its keys, or one key and its value.
type statement struct {
	path       []string
	start, end int
	kind       statementKind
}

type statementKind int

const (
	table statementKind = iota
	keyLine
	inlineKey
)

// statements lists a file in order, down to the members of inline tables that
// stand at the top level.
func statements(data []byte) []statement {
	base := textStart(data)
	var all []statement
	locate := func(node *unstable.Node, parent []string, kind statementKind) statement {
		s := statement{path: slices.Clone(parent), kind: kind}
		for keys := node.Key(); keys.Next(); {
			s.path = append(s.path, string(keys.Node().Data))
			s.start = base + int(keys.Node().Raw.Offset)
		}
		s.end = s.start
		if kind != table {
			s.start = base + int(node.Raw.Offset)
			s.end = s.start + int(node.Raw.Length)
		}
		return s
	}
	var parser unstable.Parser
	parser.Reset(data[base:])
	for current := -1; parser.NextExpression(); {
		switch node := parser.Expression(); {
		case node.Kind != unstable.KeyValue:
			current = len(all)
			all = append(all, locate(node, nil, table))
		case current >= 0:
			key := locate(node, all[current].path, keyLine)
			all[current].end = key.end
			all = append(all, key)
		default:
			key := locate(node, nil, keyLine)
			all = append(all, key)
			for members := node.Value().Children(); members.Next(); {
				if len(key.path) == 1 && members.Node().Kind == unstable.KeyValue {
					all = append(all, locate(members.Node(), key.path, inlineKey))
				}
			}
		}
	}
	return all
}

func (tomlSyntax) add(f *File, name string, entry gjson.Result) [][]byte {
	if f.layout.List {
		return addToList(f, entry)
	}
	// An inline table cannot be extended from outside its braces.
	at := -1
	text := bareKey(name) + " = " + inline(entry, " = ")
	separator := ""
	for _, s := range statements(f.data) {
		switch {
		case s.path[0] != f.layout.Key:
		case s.kind == keyLine && len(s.path) == 1:
			at = s.end - len("}")
		case s.kind == inlineKey:
			at = s.end
			separator = ", "
		}
	}
	if at >= 0 {
		return [][]byte{splice(f.data, at, at, separator+text)}
	}
	lines := append([]string{"[" + bareKey(f.layout.Key) + "." + bareKey(name) + "]"}, fields(entry, " = ")...)
	return [][]byte{appendTable(f.data, lines)}
}

// addToList adds a [[table]], or an item if the list is written in brackets.
func addToList(f *File, entry gjson.Result) [][]byte {
	if list, found := bracketedList(f); found {
		at := list.start + bytes.IndexByte(f.data[list.start:], '[') + 1
		item := inline(entry, " = ")
		if len(f.Entries()) > 0 {
			item += ", "
		}
		return [][]byte{splice(f.data, at, at, item)}
	}
	return [][]byte{appendTable(f.data, append([]string{"[[" + bareKey(f.layout.Key) + "]]"}, fields(entry, " = ")...))}
}

func bracketedList(f *File) (statement, bool) {
	for _, s := range statements(f.data) {
		if s.kind == keyLine && slices.Equal(s.path, []string{f.layout.Key}) {
			return s, true
		}
	}
	return statement{}, false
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

// removeFromBrackets tries each stretch from a { to a later } as the item.
func removeFromBrackets(data []byte, list statement) (attempts [][]byte) {
	const maxInner = 4 // tables inside an entry
	for start := list.start; start < list.end; start++ {
		for end, tried := start, 0; data[start] == '{' && end < list.end && tried <= maxInner; end++ {
			if data[end] == '}' {
				attempts = append(attempts, removeItem(data, start, end+1))
				tried++
			}
		}
	}
	return attempts
}

func (tomlSyntax) remove(f *File, name string) [][]byte {
	if list, found := bracketedList(f); found && f.layout.List {
		return removeFromBrackets(f.data, list)
	}
	item, wanted := -1, f.index(name)
	var own []statement
	for _, s := range statements(f.data) {
		inLast := len(own) > 0 && s.start < own[len(own)-1].end
		if s.kind == table && slices.Equal(s.path, []string{f.layout.Key}) {
			item++
		}
		isOwn := len(s.path) >= 2 && s.path[1] == name
		if f.layout.List {
			isOwn = item == wanted
		}
		if s.path[0] == f.layout.Key && isOwn && !inLast {
			own = append(own, s)
		}
	}
	data := f.data
	for _, s := range slices.Backward(own) {
		if s.kind == inlineKey {
			data = removeItem(data, s.start, s.end)
			continue
		}
		start := lineStart(data, s.start)
		if s.kind == table && start > textStart(data) {
			if above := lineStart(data, start-1); len(bytes.TrimSpace(data[above:start])) == 0 {
				start = above
			}
		}
		data = removeLines(data, start, nextLine(data, s.end))
	}
	return [][]byte{data}
}

func (tomlSyntax) locate(f *File, path []any) (found location, exists bool) {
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
	var visit func(node *unstable.Node, at []any)
	visit = func(node *unstable.Node, at []any) {
		if node.Kind == unstable.KeyValue {
			var key span
			at, key = keysOf(node, at)
			if slices.Equal(at, path) {
				exists = true
				start := len(f.data) - len(bytes.TrimLeft(f.data[key.end:], " \t="))
				found = location{key: spanOf(node).start, span: span{start, spanOf(node).end}}
			}
			node = node.Value()
		}
		for i, children := 0, node.Children(); children.Next(); i++ {
			switch {
			case node.Kind != unstable.Array:
				visit(children.Node(), at)
			case slices.Equal(at, path):
				found.items = append(found.items, spanOf(children.Node()))
			default:
				visit(children.Node(), append(slices.Clip(at), i))
			}
		}
	}
	var parser unstable.Parser
	parser.Reset(f.data[base:])
	var table []any
	for item := -1; parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			visit(node, table)
			continue
		}
		table, _ = keysOf(node, nil)
		if f.layout.List && table[0] == f.layout.Key {
			if len(table) == 1 {
				item++
			}
			table = slices.Insert(table, 1, any(item))
		}
	}
	return found, exists
}
