package results

import (
	"errors"
	"fmt"
	"strings"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Limits say how much of a result a reader gets.
type Limits struct {
	Chars int // 0 leaves it whole
	// Of a text longer than SpillChars, the first page has only PreviewChars, if those are set.
	SpillChars, PreviewChars int
	// Code says that the reader can run programs.
	Code bool
	// Final says that the reader cannot come back with a handle.
	Final bool
}

// page leaves room for the note, since clients cut at round numbers too.
func (l Limits) page() int { return l.Chars - min(500, l.Chars/50) }

// smallChars is the size up to which a whole result costs less than a second look.
const smallChars = 2000

// Select narrows a result to what path names. The tool has run by now, so if that
// is nothing the result is held for another try, and a long one gives way to its shape.
func (s *Store) Select(result rawjson.Object, envelope bool, path string, l Limits) (rawjson.Object, []string) {
	data := DataOf(result, envelope)
	documents := data.documents()
	part, err := pick(documents, path)
	if err == nil {
		return s.Cut(mcp.TextResult(part, false), false, l)
	}
	if errors.Is(err, errNotJSON) {
		cut, notes := s.Cut(result, envelope, l)
		return cut, append([]string{err.Error() + "."}, notes...)
	}
	note := fmt.Sprintf("%v. Its shape: %s", err, shapeOf(documents[0]))
	whole := data.whole(smallChars)
	if !l.Final {
		note += "\n" + s.hold(data, whole).hint(documents[0], l)
	}
	switch {
	case part != "":
		cut, notes := s.Cut(mcp.TextResult(part, false), false, l)
		return cut, append(notes, note)
	case l.Final || len(whole) <= smallChars:
		return result, []string{note + "\nThis is the whole result."}
	}
	return replace(result, data, note), nil
}

// Cut shortens a result whose text is too long, and holds the whole. JSON gives way to its
// shape, and other text to its first page. Images and other blocks stay.
func (s *Store) Cut(result rawjson.Object, envelope bool, l Limits) (rawjson.Object, []string) {
	if l.Chars <= 0 || result.Size() <= l.Chars {
		return result, nil
	}
	data := DataOf(result, envelope)
	whole := data.whole(l.Chars)
	if bytesOf(whole, l.Chars) == len(whole) {
		return result, nil
	}
	h := s.hold(data, whole)
	if document := bulk(data, whole); document != "" && !result.IsTrue("isError") {
		text := fmt.Sprintf("Cut: %d characters of JSON. Its shape: %s\n%s", h.chars, shapeOf(document), h.hint(document, l))
		return replace(result, data, text), besideBulk(data, document)
	}
	first := l.page()
	if l.PreviewChars > 0 && h.chars > l.SpillChars {
		first = min(first, l.PreviewChars)
	}
	page, note := h.page(0, first)
	switch {
	case l.Code && data.Structured != nil && len(whole) > len(data.Text):
		note += " In toolfunnel_run_code it is result(handle).text and .structuredContent."
	case l.Code:
		note += " In toolfunnel_run_code it is result(handle).text."
	}
	return replace(result, data, page), []string{note}
}

// bulk is the list or object that makes up most of a result, or "".
func bulk(data Data, whole string) string {
	for _, document := range data.documents() {
		isText := document == string(data.Structured) && data.isWrapped()
		if !isScalar(document) && !isText && len(document) > len(whole)/2 {
			return document
		}
	}
	return ""
}

// besideBulk is the start of whatever else a result says.
func besideBulk(data Data, document string) (notes []string) {
	if data.stderr != "" {
		return []string{fmt.Sprintf("stderr: %.*s", smallChars, data.stderr)}
	}
	var rest []string
	for _, text := range data.texts {
		if len(text) < len(document)/2 {
			rest = append(rest, text)
		}
	}
	if rest == nil {
		return nil
	}
	return []string{fmt.Sprintf("%.*s", smallChars, strings.Join(rest, "\n"))}
}

// replace puts text in the place of all that a result says in words.
func replace(result rawjson.Object, data Data, text string) rawjson.Object {
	content := rawjson.Array(append([]rawjson.Value{mcp.TextBlock(text)}, data.others...)...)
	return result.With("content", content).Without("structuredContent")
}

// hint says how to get at held JSON.
func (h *held) hint(document string, l Limits) string {
	hint := fmt.Sprintf(`It is held: run the tool %s with {"handle":%q,"offset":0}, or "select" or "search" for "offset".`,
		ToolName, h.handle)
	if l.Code {
		hint += " In toolfunnel_run_code it is " + h.data.inProgram(document) + "."
	}
	return hint
}
