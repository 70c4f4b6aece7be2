// Package results keeps big tool results out of the model's context: it selects
// part of one, or cuts it and holds the rest.
package results

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Each bracket of a path can copy its input once for every comma in it, so both are limited.
const (
	maxBrackets  = 3
	maxCommas    = 24
	maxPathBytes = 1000
)

// CheckPath refuses a path that could build an answer far larger than its input.
func CheckPath(path string) error {
	if len(path) > maxPathBytes || strings.Count(path, "[")+strings.Count(path, "{") > maxBrackets ||
		strings.Count(path, ",") > maxCommas ||
		strings.Contains(path, "@tostr") || strings.Contains(path, "@pretty") {
		return fmt.Errorf("select is too complex: use at most %d bytes, %d brackets and %d commas, "+
			"and no @tostr or @pretty", maxPathBytes, maxBrackets, maxCommas)
	}
	return nil
}

// Documents are the texts of a result that a path may apply to, best first.
// A local tool's are inside its envelope.
func Documents(result rawjson.Object, local bool) (documents []string) {
	if result.Has("structuredContent") {
		documents = append(documents, string(result.Get("structuredContent")))
	}
	for _, item := range rawjson.Items(result.Get("content")) {
		text := rawjson.Members(item).Text("text")
		if stdout := gjson.Get(text, "stdout"); local && stdout.Type == gjson.String {
			documents = append(documents, stdout.Str)
		}
		documents = append(documents, text)
	}
	return documents
}

// Pick returns, as JSON, what path names in the first of documents that has it.
// A list of nothing is an answer, but may also come of a wrong name, so it comes with a note.
func Pick(documents []string, path string) (part, note string, err error) {
	path = strings.TrimPrefix(path, "$.") // JSONPath's habit
	var shape string
	for _, document := range documents {
		document = strings.TrimPrefix(document, "\uFEFF")
		if !rawjson.IsValid(rawjson.Value(document)) {
			continue
		}
		found := gjson.Get(document, path)
		if strings.Trim(found.Raw, "[]{},") != "" {
			return found.Raw, "", nil
		}
		if shape == "" {
			part = found.Raw
			shape = outline(gjson.Parse(document))
		}
	}
	switch {
	case shape == "":
		return "", "", errors.New("select needs JSON, and this result is not")
	case part == "":
		return "", "", fmt.Errorf("select %q matches nothing. The result is %s", path, shape)
	}
	return part, fmt.Sprintf("select %q found no values. The result is %s.", path, shape), nil
}

func outline(document gjson.Result) string {
	switch {
	case document.IsArray():
		return fmt.Sprintf("an array of %d items: try 0, #.FIELD or #(FIELD==VALUE)", document.Get("#").Int())
	case document.IsObject():
		return fmt.Sprintf("an object with the keys %.500s", document.Get("@keys").Raw)
	}
	return "a single value"
}

// Select narrows a result to what path names. The tool has run by now, so if
// that is nothing the whole result is kept, with a note. If it is an empty list,
// the whole is held, for another try.
func (s *Store) Select(result rawjson.Object, local bool, path string) (narrowed rawjson.Object, note string) {
	documents := Documents(result, local)
	part, note, err := Pick(documents, path)
	if err != nil {
		return result, err.Error() + ". This is the whole result."
	}
	if note != "" {
		h := s.hold(documents[0], documents)
		note += fmt.Sprintf(` To look again, run the tool %s with {"handle":%q}, and perhaps another "select".`,
			ToolName, h.handle)
	}
	return mcp.TextResult(part, false), note
}
