package jsonfile

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// This file decides which bytes an edit adds or takes. remove is the exact
// inverse of insert, and needs no memory of it.

const spaces = " \t"

func (d *Doc) replace(at item, text []byte) error {
	var current bytes.Buffer
	if json.Compact(&current, d.plain[at.value:at.end]) == nil && bytes.Equal(current.Bytes(), text) {
		return nil
	}
	rendered := string(text)
	if d.startsLine(at.start) || at.start == d.root().start {
		rendered = d.spread(text, d.indentAt(at.start))
	}
	return d.apply(splice{at.value, at.end, rendered})
}

// insert adds a last member, or with no name a last element, to parent.
func (d *Doc) insert(parent item, name, text []byte) error {
	siblings := d.children(parent)
	if len(siblings) == 0 {
		return d.insertFirst(parent, name, text)
	}
	last := siblings[len(siblings)-1]
	comma := d.commaAfter(last.end)
	at := max(last.end, comma+1)
	added := d.inline(name, text)
	if d.startsLine(last.start) {
		at = d.endOfContent(parent)
		added = d.ownLine(name, text, d.indentAt(last.start))
	} else if d.raw[last.start-1] == ' ' || d.raw[last.value-1] == ' ' {
		added = " " + added
	}
	if comma >= 0 {
		return d.apply(splice{at, at, added + ","})
	}
	return d.apply(splice{last.end, last.end, ","}, splice{at, at, added})
}

func (d *Doc) insertFirst(parent item, name, text []byte) error {
	at := parent.value + 1
	inside := d.raw[at : parent.end-1]
	if len(inside) == 0 && parent.start != d.root().start && !d.startsLine(parent.start) {
		return d.apply(splice{at, at, d.inline(name, text)})
	}
	outer := d.indentAt(parent.start)
	added := d.ownLine(name, text, outer+d.indentUnit())
	switch {
	case len(bytes.Trim(inside, whitespace)) > 0:
		at = d.endOfContent(parent)
	case bytes.ContainsAny(inside, "\r\n"):
		added += d.lineEnd() // so that remove can tell this from {}
	default:
		added += d.lineEnd() + outer
	}
	return d.apply(splice{at, at, added})
}

func (d *Doc) remove(parent, at item) error {
	siblings := d.children(parent)
	index := slices.Index(siblings, at)
	cut := splice{start: at.start, end: at.end}
	var commas []splice
	switch comma := d.commaAfter(at.end); {
	case comma == skip(d.raw, at.end, spaces):
		cut.end = comma + 1
	case comma >= 0:
		commas = []splice{{start: comma, end: comma + 1}}
	case index > 0:
		comma = d.commaAfter(siblings[index-1].end)
		commas = []splice{{start: comma, end: comma + 1}}
	}

	next := skip(d.raw, cut.end, spaces)
	endsLine := d.raw[next] == '\r' || d.raw[next] == '\n'
	if !endsLine && next != parent.end-1 && (index < len(siblings)-1 || d.startsLine(at.start)) {
		cut.end = next // what follows takes its place on the line
		return d.apply(append(commas, cut)...)
	}
	cut.start = skipBack(d.raw, at.start, spaces)
	gap := parent.value + 1
	if index > 0 {
		gap = siblings[index-1].end
	}
	if d.startsLine(at.start) && (endsLine || !endsInLineComment(d.raw[gap:cut.start])) {
		cut.start = len(bytes.TrimSuffix(d.raw[:cut.start-1], []byte("\r")))
	}
	rest := string(d.raw[cut.end : parent.end-1])
	if cut.start == parent.value+1 && strings.Trim(rest, whitespace) == "" {
		rest = strings.TrimPrefix(rest, d.lineEnd())
		if !strings.ContainsAny(rest, "\r\n") {
			rest = strings.TrimPrefix(rest, d.indentAt(parent.start))
		}
		cut.end = parent.end - 1 - len(rest)
	}
	return d.apply(append(commas, cut)...)
}

// commaAfter finds the comma that follows the value ending at offset, or -1.
func (d *Doc) commaAfter(offset int) int {
	for {
		offset = skip(d.raw, offset, whitespace)
		if d.raw[offset] == ',' {
			return offset
		}
		length := commentLength(d.raw[offset:])
		if length == 0 {
			return -1
		}
		offset += length
	}
}

// endsInLineComment reports whether the last comment in the gap between two
// values would swallow the text after the gap, were its line end taken away.
func endsInLineComment(gap []byte) bool {
	for i := 0; i < len(gap); {
		length := commentLength(gap[i:])
		if length > 0 && gap[i+1] == '/' && len(gap)-i-length <= len("\r\n") {
			return true
		}
		i += max(length, 1)
	}
	return false
}

// endOfContent is the end of the last line of parent that holds a value or a
// comment, so that a comment stays with the member that it is about.
func (d *Doc) endOfContent(parent item) int {
	end := skipBack(d.raw, parent.end-1, whitespace)
	if lineEnd := skip(d.raw, end, spaces); lineEnd < parent.end-1 {
		return lineEnd
	}
	return end
}

func (d *Doc) inline(name, text []byte) string {
	switch {
	case name == nil:
		return string(text)
	case bytes.Contains(d.plain, []byte(`": `)):
		return string(name) + ": " + string(text)
	}
	return string(name) + ":" + string(text)
}

func (d *Doc) ownLine(name, text []byte, indent string) string {
	lead := d.lineEnd() + indent
	if name != nil {
		lead += string(name) + ": "
	}
	return lead + d.spread(text, indent)
}

// spread lays compact JSON out over lines, for a place that is at indent.
func (d *Doc) spread(text []byte, indent string) string {
	var lines bytes.Buffer
	_ = json.Indent(&lines, text, indent, d.indentUnit()) // text came from marshal
	return strings.ReplaceAll(lines.String(), "\n", d.lineEnd())
}

func (d *Doc) startsLine(offset int) bool {
	start := skipBack(d.raw, offset, spaces)
	return start > 0 && d.raw[start-1] == '\n'
}

// indentAt returns the indentation of the line that holds offset.
func (d *Doc) indentAt(offset int) string {
	start := bytes.LastIndexByte(d.raw[:offset], '\n') + 1
	return string(d.raw[start:skip(d.raw, start, spaces)])
}

// indentUnit is how much deeper the first member is than the top-level value.
func (d *Doc) indentUnit() string {
	root := d.root()
	first := skip(d.plain, root.start+1, whitespace)
	if first < root.end-1 && d.startsLine(first) {
		if unit := strings.TrimPrefix(d.indentAt(first), d.indentAt(root.start)); unit != "" {
			return unit
		}
	}
	return "  "
}

func (d *Doc) lineEnd() string { return LineEnd(d.raw) }

// LineEnd returns the line end that a text file uses, going by its first line.
func LineEnd(data []byte) string {
	if i := bytes.IndexByte(data, '\n'); i > 0 && data[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
