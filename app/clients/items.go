package clients

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
)

// An item is our name in one of a client's JSON lists, outside its servers.
type item struct {
	Path  []string `json:"path"`
	Value string   `json:"value"`
	// Made is how many keys at the end of the path we had to add.
	Made int `json:"made,omitempty"`
}

func (i item) path(length int) (path []any) {
	for _, key := range i.Path[:length] {
		path = append(path, key)
	}
	return path
}

func (i item) valueAt(file *serverlist.File, length int) gjson.Result {
	return file.Root().Get(strings.Join(i.Path[:length], "."))
}

func (i item) indexIn(file *serverlist.File) int {
	return slices.Index(texts(i.valueAt(file, len(i.Path))), i.Value)
}

// add puts the item in its list, and records how to take that back.
func (f *config) add(i item) error {
	if i.indexIn(f.File) >= 0 {
		return nil
	}
	for i.Made < len(i.Path) && !i.valueAt(f.File, len(i.Path)-i.Made).Exists() {
		i.Made++
	}
	edited, err := f.WithSetting(func(doc *jsonfile.Doc) error { return doc.Append(i.Value, i.path(len(i.Path))...) })
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	f.File = edited
	f.record.Items = append(f.record.Items, i)
	return nil
}

// drop takes the item out, with the keys that were made for it if nothing else has come under them.
func (f *config) drop(i item) error {
	isSame := func(other item) bool { return other.Value == i.Value && slices.Equal(other.Path, i.Path) }
	if at := slices.IndexFunc(f.record.Items, isSame); at >= 0 {
		i = f.record.Items[at]
	}
	f.record.Items = slices.DeleteFunc(slices.Clone(f.record.Items), isSame)
	at := i.indexIn(f.File)
	if at < 0 {
		return nil
	}
	path := append(i.path(len(i.Path)), at)
	for length := len(i.Path); length > len(i.Path)-i.Made; length-- {
		if len(i.valueAt(f.File, length).Get("@values").Array()) > 1 {
			break
		}
		path = i.path(length)
	}
	edited, err := f.WithSetting(func(doc *jsonfile.Doc) error { return doc.Delete(path...) })
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	f.File = edited
	return nil
}
