package serverlist

import (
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
		return doc.Set(json.RawMessage(entry.Raw), f.layout.Key, name)
	})
}

func (jsonSyntax) remove(f *File, name string) [][]byte {
	return editJSON(f, func(doc *jsonfile.Doc) error { return doc.Delete(f.layout.Key, name) })
}

// updateJSON goes field by field, so that comments inside the entry stay.
func updateJSON(f *File, name string, entry gjson.Result) [][]byte {
	return editJSON(f, func(doc *jsonfile.Doc) (err error) {
		for key, value := range entry.ForEach {
			err = errors.Join(err, doc.Set(json.RawMessage(value.Raw), f.layout.Key, name, key.Str))
		}
		for key := range f.Get(name).ForEach {
			if !entry.Get(gjson.Escape(key.Str)).Exists() {
				err = errors.Join(err, doc.Delete(f.layout.Key, name, key.Str))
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
