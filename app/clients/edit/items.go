package edit

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/internal/jsonfile"
)

// An Item is our name in one of a client's JSON lists, outside its servers.
type Item struct {
	Path  []string `json:"path"`
	Value string   `json:"value"`
	// Made is how many keys at the end of the path we had to add.
	Made int `json:"made,omitempty"`
}

func (i Item) path(length int) []any { return serverlist.Path(i.Path[:length]) }

func (i Item) valueAt(file *serverlist.File, length int) gjson.Result {
	return serverlist.ValueAt(file.Root(), i.path(length))
}

func (i Item) indexIn(file *serverlist.File) int {
	return slices.Index(entry.Texts(i.valueAt(file, len(i.Path))), i.Value)
}

// IsIn reports whether the file has the item.
func (i Item) IsIn(file *serverlist.File) bool { return i.indexIn(file) >= 0 }

// Add puts the item in its list, and records how to take that back.
func (f *File) Add(i Item) error {
	if i.IsIn(f.File) {
		return nil
	}
	return f.addTo(i, i.Value)
}

func (f *File) addTo(i Item, value any) error {
	for i.Made < len(i.Path) && !i.valueAt(f.File, len(i.Path)-i.Made).Exists() {
		i.Made++
	}
	f.forget(i)
	f.Record.Items = append(f.Record.Items, i)
	return f.editSetting(func(doc *jsonfile.Doc) error { return doc.Append(value, i.path(len(i.Path))...) })
}

func (f *File) editSetting(change func(*jsonfile.Doc) error) error {
	return f.become(f.WithSetting(change))
}

// Drop takes the item out, with the keys that were made for it if nothing else has come under them.
func (f *File) Drop(i Item) error { return f.dropAt(f.forget(i), i.indexIn(f.File)) }

// forget takes the item out of the record, and returns it as it stood there.
func (f *File) forget(i Item) Item {
	isSame := func(other Item) bool { return other.Value == i.Value && slices.Equal(other.Path, i.Path) }
	if at := slices.IndexFunc(f.Record.Items, isSame); at >= 0 {
		i = f.Record.Items[at]
	}
	f.Record.Items = slices.DeleteFunc(slices.Clone(f.Record.Items), isSame)
	return i
}

func (f *File) dropAt(i Item, at int) error {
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
	return f.editSetting(func(doc *jsonfile.Doc) error { return doc.Delete(path...) })
}
