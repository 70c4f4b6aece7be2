package mcp

import (
	"strings"

	"toolfunnel/internal/rawjson"
)

// TextBlock is one text item of a tool result's content.
func TextBlock(text string) rawjson.Value {
	block := append(make([]byte, 0, len(text)+len(text)/8+32), `{"type":"text","text":`...)
	return append(rawjson.AppendQuote(block, text), '}')
}

// TextResult is a tool result that holds one text.
func TextResult(text string, isError bool) rawjson.Object {
	flag := rawjson.False
	if isError {
		flag = rawjson.True
	}
	return rawjson.Object{{Name: "content", Value: rawjson.Array(TextBlock(text))}, {Name: "isError", Value: flag}}
}

// ResultText joins the text items of a tool result.
func ResultText(result rawjson.Object) string {
	var texts []string
	for _, block := range result.Objects("content") {
		if block.Text("type") == "text" {
			texts = append(texts, block.Text("text"))
		}
	}
	return strings.Join(texts, "\n")
}

// WithNotes returns a tool result with one more text item for each note.
func WithNotes(result rawjson.Object, notes ...string) rawjson.Object {
	if len(notes) == 0 {
		return result
	}
	content := rawjson.Items(result.Get("content"))
	for _, note := range notes {
		content = append(content, TextBlock(note))
	}
	return result.With("content", rawjson.Array(content...))
}
