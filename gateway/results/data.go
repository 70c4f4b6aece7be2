// Package results keeps big tool results out of the model's context: it selects
// part of one, or cuts it and holds the rest.
package results

import (
	"slices"
	"strings"

	"toolfunnel/internal/rawjson"
)

// Data is what a tool itself said, without our envelope around it.
type Data struct {
	Text       string        // its texts with line breaks between them, or a script's stdout
	Structured rawjson.Value // its structuredContent, or nil
	Content    rawjson.Value // its blocks, or nil if they are just one with Text

	stderr string
	texts  []string        // of its blocks, as they came
	others []rawjson.Value // the blocks that hold no text
}

// DataOf takes a result apart. With envelope, its text is a local tool's {ok, code, stdout, stderr}.
func DataOf(result rawjson.Object, envelope bool) Data {
	d := Data{Content: result.Get("content")}
	if result.Has("structuredContent") {
		d.Structured = result.Get("structuredContent")
	}
	blocks := result.Objects("content")
	for _, block := range blocks {
		switch {
		case block.Text("type") == "text":
			d.texts = append(d.texts, block.Text("text"))
			if len(blocks) == 1 {
				d.Content = nil
			}
		case block.Object("resource").Has("text"):
			d.texts = append(d.texts, block.Object("resource").Text("text"))
		default:
			d.others = append(d.others, block.Value())
		}
	}
	d.Text = strings.Join(d.texts, "\n")
	if envelope {
		if streams := rawjson.Members(rawjson.View(d.Text)); streams.Get("stdout").Kind() == '"' {
			d.Text = streams.Text("stdout")
			d.stderr = streams.Text("stderr")
			d.Content = nil
		}
	}
	return d
}

// JSON is the result as data, or "": its text, else its structured content, else its one text that is JSON.
func (d Data) JSON() string {
	if text := strings.TrimPrefix(d.Text, "\uFEFF"); rawjson.IsValid(rawjson.View(text)) {
		return text
	}
	if d.Structured != nil || len(d.texts) < 2 {
		return string(d.Structured)
	}
	if documents := slices.DeleteFunc(d.documents(), isScalar); len(documents) == 1 {
		return documents[0]
	}
	return ""
}

func isScalar(document string) bool {
	kind := rawjson.View(document).Kind()
	return kind != '[' && kind != '{'
}

// inProgram is the JavaScript that gives one of the documents of the result, once that is held.
func (d Data) inProgram(document string) string {
	switch document {
	case d.JSON():
		return "result(handle).json"
	case string(d.Structured):
		return "result(handle).structuredContent"
	}
	return "the JSON text of one of result(handle).content"
}

// documents are the JSON texts that a path may apply to, best first.
func (d Data) documents() (documents []string) {
	texts := []string{d.Text}
	if len(d.texts) > 1 {
		texts = d.texts
	}
	for _, text := range texts {
		text = strings.TrimPrefix(text, "\uFEFF")
		if rawjson.IsValid(rawjson.View(text)) {
			documents = append(documents, text)
		}
	}
	if d.Structured != nil && (documents == nil || !d.isWrapped()) {
		documents = append(documents, string(d.Structured))
	}
	return documents
}

// isWrapped reports whether the structured content is only the text again, as the one field of an object.
func (d Data) isWrapped() bool {
	fields := rawjson.Members(d.Structured)
	return len(fields) == 1 && fields[0].Value.Kind() == '"' && rawjson.Text(fields[0].Value) == d.Text
}

// whole is all the text that a model could be shown of the result.
func (d Data) whole(limit int) string {
	text := d.Text
	if len(d.texts) == 1 {
		text = d.texts[0] // with its envelope
	}
	if len(d.Structured) > 2*len(text)+limit { // it is more than the text over again
		return strings.TrimPrefix(text+"\n", "\n") + string(d.Structured)
	}
	return text
}
