package serverlist

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/lazy"
)

// YAML is YAML, with servers in block or flow style.
var YAML Syntax = yamlSyntax{}

type yamlSyntax struct{}

func (yamlSyntax) toJSON(data []byte) ([]byte, error) {
	plain, err := yamlToJSON(data)
	if err == nil {
		return plain, nil
	}
	// The library names no column, and often the line where the enclosing block
	// began. The fault is where the shortest text that fails alike ends.
	offset := sort.Search(len(data), func(i int) bool {
		_, shorter := yamlToJSON(data[:i+1])
		return shorter != nil && shorter.Error() == err.Error()
	})
	line, column := jsonfile.Position(data, offset)
	reason := err.Error()[strings.LastIndex(err.Error(), "\n")+1:]
	reason = strings.TrimPrefix(strings.TrimSpace(reason), "yaml: ")
	if strings.HasPrefix(reason, "line ") {
		_, reason, _ = strings.Cut(reason, ": ")
	}
	return nil, &jsonfile.SyntaxError{Line: line, Column: column, Reason: reason}
}

func parseYAML(data []byte) (*yaml.Node, error) {
	// The library reads all that settings use of YAML 1.2, but refuses to be told so.
	decoder := yaml.NewDecoder(bytes.NewReader(versionLine().ReplaceAll(data, []byte("${1}1.1"))))
	var first, next yaml.Node
	err := decoder.Decode(&first)
	for err == nil {
		err = decoder.Decode(&next)
		if err == nil && len(next.Content) > 0 && next.Content[0].Tag != "!!null" {
			return nil, errors.New("a second YAML document starts here; keep only one")
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &first, nil
}

var versionLine = lazy.Regexp(`(?m)^(\x{FEFF}?%YAML +)1\.2`)

func yamlToJSON(data []byte) ([]byte, error) {
	document, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	keepSpelling(document, false)
	var value any
	if err := document.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// keepSpelling makes text of keys, and of scalars such as 1.10 and 007, which
// would reach a server changed had they been through a number.
func keepSpelling(node *yaml.Node, isKey bool) {
	for i, child := range node.Content {
		keepSpelling(child, node.Kind == yaml.MappingNode && i%2 == 0)
	}
	if node.Kind != yaml.ScalarNode || node.Tag == "!!merge" {
		return
	}
	number, err := strconv.Atoi(node.Value)
	plainNumber := err == nil && strconv.Itoa(number) == node.Value
	if isKey || !plainNumber && node.Tag != "!!null" && node.Tag != "!!bool" {
		node.Tag = "!!str"
	}
}

// yamlNodes finds the top-level mapping, and in it the servers' key and value.
func yamlNodes(f *File) (root, key, servers *yaml.Node) {
	document, err := parseYAML(f.data)
	if err != nil || len(document.Content) == 0 {
		return &yaml.Node{}, nil, nil
	}
	root = document.Content[0]
	for i := 0; i+1 < len(root.Content); i += 2 {
		if root.Content[i].Value == f.layout.Key {
			return root, root.Content[i], root.Content[i+1]
		}
	}
	return root, nil, nil
}

func offsetOf(data []byte, node *yaml.Node) int {
	offset := textStart(data)
	for range node.Line - 1 {
		offset = nextLine(data, offset)
	}
	for range node.Column - 1 {
		_, size := utf8.DecodeRune(data[offset:])
		offset += size
	}
	return offset
}

// entryLine finds the line on which an entry starts, which for a list's item is
// the line of its dash, and that line's indentation.
func entryLine(f *File, node *yaml.Node) (start, indent int) {
	offset := offsetOf(f.data, node)
	if f.layout.List {
		offset = max(bytes.LastIndexByte(f.data[:offset], '-'), textStart(f.data))
	}
	start = lineStart(f.data, offset)
	return start, indentation(f.data[start:])
}

func indentation(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

// add makes the server the first, because where a YAML value starts is known
// and where it ends is not.
func (yamlSyntax) add(f *File, name string, entry gjson.Result) [][]byte {
	data := f.data
	root, key, servers := yamlNodes(f)
	flowItem := bareKey(name) + ": " + inline(entry, ": ")
	brackets := "{}"
	if f.layout.List {
		flowItem = inline(entry, ": ")
		brackets = "[]"
	}
	margin := 0
	if len(root.Content) > 0 {
		margin = root.Content[0].Column - 1
	}
	switch {
	case key == nil && root.Style == yaml.FlowStyle:
		return addToFlow(data, root, f.layout.Key+": "+brackets[:1]+flowItem+brackets[1:])
	case key == nil:
		lines := append([]string{strings.Repeat(" ", margin) + f.layout.Key + ":"}, block(f, name, entry, margin+2, 2)...)
		attempts := [][]byte{insertLines(data, len(data), lines)}
		if n := len(root.Content); n > 0 { // for a file that ends in "..." or inside a block of text
			attempts = append(attempts, insertLines(data, lineStart(data, offsetOf(data, root.Content[n-2])), lines))
		}
		return attempts
	case servers.Style == yaml.FlowStyle && (len(servers.Content) > 0 || root.Style == yaml.FlowStyle):
		return addToFlow(data, servers, flowItem)
	}
	indent := margin + 2
	if len(servers.Content) > 0 {
		_, indent = entryLine(f, servers.Content[0])
	} else if start := offsetOf(data, servers); servers.Style == yaml.FlowStyle {
		data = splice(data, start, start+bytes.IndexByte(data[start:], brackets[1])+1, "")
	} else if bytes.HasPrefix(data[start:], []byte(servers.Value)) {
		data = splice(data, start, start+len(servers.Value), "") // null or ~
	}
	lines := block(f, name, entry, indent, max(indent-margin, 2))
	return [][]byte{insertLines(data, nextLine(data, offsetOf(data, key)), lines)}
}

func addToFlow(data []byte, collection *yaml.Node, item string) [][]byte {
	start := offsetOf(data, collection)
	at := start + bytes.IndexAny(data[start:], "[{") + 1
	if len(collection.Content) > 0 {
		item += ", "
	}
	return [][]byte{splice(data, at, at, item)}
}

func block(f *File, name string, entry gjson.Result, indent, step int) (lines []string) {
	margin := strings.Repeat(" ", indent)
	lead, inner := margin+"- ", margin+"  "
	if !f.layout.List {
		lines = []string{margin + bareKey(name) + ":"}
		inner = margin + strings.Repeat(" ", step)
		lead = inner
	}
	for _, field := range fields(entry, ": ") {
		lines = append(lines, lead+field)
		lead = inner
	}
	return lines
}

func (yamlSyntax) remove(f *File, name string) [][]byte {
	_, _, servers := yamlNodes(f)
	if servers == nil {
		return nil
	}
	var first *yaml.Node // the entry's key, or in a list the entry
	for i, node := range servers.Content {
		if f.layout.List && i == f.index(name) || !f.layout.List && i%2 == 0 && node.Value == name {
			first = node
		}
	}
	if first == nil {
		return nil
	}
	if servers.Style == yaml.FlowStyle {
		return removeBraced(f.data, offsetOf(f.data, first))
	}
	start, indent := entryLine(f, first)
	end := nextLine(f.data, start)
	for at := end; at < len(f.data); at = nextLine(f.data, at) {
		line := f.data[at:nextLine(f.data, at)]
		if text := bytes.TrimSpace(line); len(text) == 0 || text[0] == '#' && indentation(line) <= indent {
			continue
		}
		if indentation(line) <= indent {
			break
		}
		end = at + len(line)
	}
	return [][]byte{removeLines(f.data, start, end)}
}

func (yamlSyntax) restore(f *File, _ string, text []byte) [][]byte {
	_, key, _ := yamlNodes(f)
	if key == nil {
		return nil
	}
	return [][]byte{insertLines(f.data, nextLine(f.data, offsetOf(f.data, key)), indentedLikeServers(f, text))}
}

// indentedLikeServers moves the lines of one server to where the file's others stand now.
func indentedLikeServers(f *File, text []byte) []string {
	lines := linesOf(text)
	_, _, servers := yamlNodes(f)
	if servers == nil || len(servers.Content) == 0 {
		return lines
	}
	was := indentation([]byte(lines[0]))
	_, indent := entryLine(f, servers.Content[0])
	for i, line := range lines {
		if line != "" && indentation([]byte(line)) >= was {
			lines[i] = strings.Repeat(" ", indent) + line[was:]
		}
	}
	return lines
}

func (yamlSyntax) locate(f *File, path []any) (found location, exists bool) {
	node, _, _ := yamlNodes(f)
	for _, step := range path {
		index, inList := step.(int)
		if !inList {
			index = len(node.Content)
			for i := 0; i+1 < len(node.Content); i += 2 {
				if node.Content[i].Value == step {
					index = i + 1
					found.key = offsetOf(f.data, node.Content[i])
				}
			}
		}
		if index >= len(node.Content) {
			return found, false
		}
		node = node.Content[index]
	}
	found.span = yamlSpan(f.data, node)
	for _, item := range node.Content {
		found.items = append(found.items, yamlSpan(f.data, item))
	}
	return found, node.Kind != yaml.AliasNode
}

var yamlQuoted = lazy.Regexp(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)

// yamlSpan is right for a scalar in quotes or on one line.
func yamlSpan(data []byte, node *yaml.Node) span {
	start := offsetOf(data, node)
	if quoted := yamlQuoted().Find(data[start:]); quoted != nil {
		return span{start, start + len(quoted)}
	}
	return span{start, min(start+len(node.Value), len(data))}
}
