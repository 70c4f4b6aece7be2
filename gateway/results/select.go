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

// A path can copy its input at each of these characters, so their number is limited.
const (
	copyingChars    = "[{@,"
	maxCopyingChars = 32
	maxPathBytes    = 1000
)

// CheckPath refuses a path that could build an answer far larger than its input.
func CheckPath(path string) error {
	count := 0
	for _, char := range copyingChars {
		count += strings.Count(path, string(char))
	}
	if count > maxCopyingChars || len(path) > maxPathBytes || strings.Contains(path, "@tostr") || strings.Contains(path, "@pretty:") {
		return fmt.Errorf("select is too complex: use at most %d bytes and %d of the characters %s, and no @tostr or @pretty options", maxPathBytes, maxCopyingChars, copyingChars)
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
func Pick(documents []string, path string) (string, error) {
	path = strings.TrimPrefix(path, "$.") // JSONPath's habit
	var shape, empty string
	for _, document := range documents {
		if document = strings.TrimPrefix(document, "\uFEFF"); !rawjson.IsValid(rawjson.Value(document)) {
			continue
		}
		switch part := gjson.Get(document, path); {
		case part.Raw == "[]" || part.Raw == "{}" && empty == "": // also what a path of several fields gives where none exists
			empty = part.Raw
		case part.Exists():
			return part.Raw, nil
		case shape == "":
			shape = outline(gjson.Parse(document))
		}
	}
	switch {
	case empty != "":
		return empty, nil
	case shape == "":
		return "", errors.New("select needs JSON, and this result is not")
	}
	return "", fmt.Errorf("select %q matches nothing. The result is %s", path, shape)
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
// that is nothing the whole result is kept, with a note.
func Select(result rawjson.Object, local bool, path string) (narrowed rawjson.Object, note string) {
	part, err := Pick(Documents(result, local), path)
	if err != nil {
		return result, err.Error() + ". This is the whole result."
	}
	return mcp.TextResult(part, false), ""
}
