package serverlist

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/jsonfile"
)

// JSON is JSON with or without comments and trailing commas.
var JSON Syntax = jsonSyntax{}

type jsonSyntax struct{}

func (jsonSyntax) toJSON(data []byte) ([]byte, error) { return jsonfile.Standard(data) }

func (jsonSyntax) add(f *File, name string, entry gjson.Result) [][]byte {
	return editJSON(f, func(doc *jsonfile.Doc) error {
		return doc.Set(rawValue(entry.Raw), f.pathOf(name)...)
	})
}

func (jsonSyntax) remove(f *File, name string) [][]byte {
	return editJSON(f, func(doc *jsonfile.Doc) error { return doc.Delete(f.pathOf(name)...) })
}

// updateJSON goes field by field, so that comments inside the entry stay.
func updateJSON(f *File, name string, entry gjson.Result) [][]byte {
	return editJSON(f, func(doc *jsonfile.Doc) (err error) {
		for key, value := range entry.ForEach {
			err = errors.Join(err, doc.Set(rawValue(value.Raw), f.pathOf(name, key.Str)...))
		}
		for key := range f.Get(name).ForEach {
			if !entry.Get(gjson.Escape(key.Str)).Exists() {
				err = errors.Join(err, doc.Delete(f.pathOf(name, key.Str)...))
			}
		}
		return err
	})
}

func editJSON(f *File, edit func(*jsonfile.Doc) error) [][]byte {
	doc, err := jsonfile.Parse(f.data)
	if err != nil || edit(doc) != nil {
		return nil
	}
	return [][]byte{doc.Bytes()}
}

func (j jsonSyntax) restore(f *File, name string, text []byte) (attempts [][]byte) {
	value, found := bytes.CutPrefix(bytes.TrimLeft(text, ", \t\r\n"), []byte(quote(name)))
	value = bytes.Trim(value, ":, \t\r\n")
	if !found {
		return nil
	}
	marker := quote(rand.Text())
	for _, attempt := range j.add(f, name, gjson.Parse(marker)) {
		attempts = append(attempts, bytes.Replace(attempt, []byte(marker), value, 1))
	}
	return attempts
}

// WithSetting returns a JSON file after an edit outside its servers.
func (f *File) WithSetting(edit func(*jsonfile.Doc) error) (*File, error) {
	doc, err := jsonfile.Parse(f.data)
	if err == nil {
		err = edit(doc)
	}
	if err != nil {
		return nil, err
	}
	return Parse(f.layout, doc.Bytes())
}

func rawValue(text string) json.RawMessage { return json.RawMessage(text) }

// locate relies on the plain JSON having every value at its offset in the file.
func (jsonSyntax) locate(f *File, path []any) (found location, exists bool) {
	spanOf := func(value gjson.Result) span { return span{value.Index, value.Index + len(value.Raw)} }
	for key, value := range ValueAt(f.root, path[:len(path)-1]).ForEach {
		if key.Str != path[len(path)-1] {
			continue
		}
		found = location{key: key.Index, span: spanOf(value)}
		if value.IsArray() {
			for _, item := range value.ForEach {
				found.items = append(found.items, spanOf(item))
			}
		}
		return found, true
	}
	return found, false
}
