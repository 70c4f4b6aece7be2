package serverlist

import (
	"bytes"
	"slices"

	"toolfunnel/internal/jsonfile"
)

// contextSize is how many bytes on each side of an edit help to find it again.
const contextSize = 48

// Edit records a change to one server, so that it can be taken back after the
// file has changed in other ways.
type Edit struct {
	Name   string `json:"name"`
	Entry  []byte `json:"entry,omitempty"`  // the server before the edit, if there was one
	NewKey bool   `json:"newKey,omitempty"` // the edit brought the servers' key into the file

	// The text between Lead and Trail went from Old to New.
	Lead  []byte `json:"lead,omitempty"`
	Old   []byte `json:"old,omitempty"`
	New   []byte `json:"new,omitempty"`
	Trail []byte `json:"trail,omitempty"`
}

// Record describes how after, a result of before.With(name, …), came about.
func Record(before, after *File, name string) Edit {
	old, changed := before.data, after.data
	start, end := 0, len(old)
	for start < min(len(old), len(changed)) && old[start] == changed[start] {
		start++
	}
	growth := len(changed) - len(old)
	for end > start && end+growth > start && old[end-1] == changed[end+growth-1] {
		end--
	}
	edit := Edit{
		Name: name, NewKey: !before.servers.Exists(),
		Lead: old[max(start-contextSize, 0):start], Trail: old[end:min(end+contextSize, len(old))],
		Old: old[start:end], New: changed[start : end+growth],
	}
	if entry := before.Get(name); entry.Exists() {
		edit.Entry = []byte(entry.Raw)
	}
	return edit
}

// Undo returns the file with the edited server as it was. Where the text around
// the edit still stands, the old bytes return to their old place; otherwise the
// server is removed or written anew. Other changes stay either way.
func (f *File) Undo(edit Edit) (*File, error) {
	var attempts [][]byte
	for _, around := range [][2][]byte{{edit.Lead, edit.Trail}, {edit.Lead, nil}, {nil, edit.Trail}, {nil, nil}} {
		wanted := slices.Concat(around[0], edit.New, around[1])
		if at := bytes.Index(f.data, wanted); at >= 0 && at == bytes.LastIndex(f.data, wanted) {
			at += len(around[0])
			attempts = append(attempts, splice(f.data, at, at+len(edit.New), string(edit.Old)))
		}
	}
	if restored := f.firstValid(attempts, edit.Name, edit.Entry); restored != nil {
		return restored, nil
	}
	restored, err := f.With(edit.Name, edit.Entry)
	if err != nil || !edit.NewKey || f.layout.Syntax != JSON {
		return restored, err
	}
	withoutKey := editJSON(restored, func(doc *jsonfile.Doc) error { return doc.Delete(f.layout.Key) })
	if tidier := restored.firstValid(withoutKey, edit.Name, edit.Entry); tidier != nil {
		return tidier, nil
	}
	return restored, nil
}
