package serverlist

import (
	"bytes"
	"slices"
	"strings"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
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
// server is removed or written anew, with its comments. Other changes stay either way.
func (f *File) Undo(edit Edit) (*File, error) {
	for _, attempts := range []func(Edit) [][]byte{f.exactly, f.reformatted, f.elsewhere} {
		if restored := f.firstValid(attempts(edit), edit.Name, edit.Entry); restored != nil {
			return restored, nil
		}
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

// exactly puts the old bytes where the text round them is as it was.
func (f *File) exactly(edit Edit) (attempts [][]byte) {
	for _, around := range [][2][]byte{{edit.Lead, edit.Trail}, {edit.Lead, nil}, {nil, edit.Trail}, {nil, nil}} {
		wanted := slices.Concat(around[0], edit.New, around[1])
		if at := bytes.Index(f.data, wanted); at >= 0 && at == bytes.LastIndex(f.data, wanted) {
			at += len(around[0])
			attempts = append(attempts, splice(f.data, at, at+len(edit.New), f.withOwnLineEnds(edit.Old, edit)))
		}
	}
	return attempts
}

// withOwnLineEnds converts text of an edit if the file's line ends have changed since.
func (f *File) withOwnLineEnds(text []byte, edit Edit) string {
	now := jsonfile.LineEnd(f.data)
	if bytes.Contains(slices.Concat(edit.Lead, edit.Old, edit.Trail), []byte("\r\n")) == bytes.Contains(f.data,
		[]byte("\r\n")) {
		return string(text)
	}
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n", now)
}

// reformatted finds the place of a removed server in a file whose spaces and line ends have changed.
func (f *File) reformatted(edit Edit) (attempts [][]byte) {
	if len(bytes.TrimSpace(edit.New)) > 0 {
		return nil
	}
	squeezed, offsets := withoutSpaces(f.data)
	for _, e := range edit.shifts() {
		lead, _ := withoutSpaces(e.Lead)
		trail, _ := withoutSpaces(e.Trail)
		for _, around := range [][2][]byte{{lead, trail}, {lead, nil}, {nil, trail}} {
			wanted := slices.Concat(around[0], around[1])
			found := bytes.Index(squeezed, wanted)
			if found < 0 || found != bytes.LastIndex(squeezed, wanted) {
				continue
			}
			// The place is somewhere in the spaces before this byte.
			end := offsets[found+len(around[0])]
			start := len(bytes.TrimRight(f.data[:end], spaces))
			text := f.withOwnLineEnds(e.Old, e)
			if f.layout.Syntax == YAML {
				text = strings.Join(indentedLikeServers(f, e.Old), jsonfile.LineEnd(f.data)) + jsonfile.LineEnd(f.data)
			}
			at := end
			switch startsLate := strings.IndexAny(text, ",\r\n") == 0; {
			case strings.HasSuffix(text, "\n") && (startsLate || end == len(f.data)):
				at = min(nextLine(f.data, start), end)
			case strings.HasSuffix(text, "\n"):
				at = lineStart(f.data, end)
			case startsLate:
				at = start
			}
			attempts = append(attempts, splice(f.data, at, at, text))
			break
		}
	}
	return attempts
}

const spaces = " \t\r\n"

// withoutSpaces also gives the offset in data of each byte that is left, and of the end.
func withoutSpaces(data []byte) (squeezed []byte, offsets []int) {
	for at, char := range data {
		if strings.IndexByte(spaces, char) < 0 {
			squeezed = append(squeezed, char)
			offsets = append(offsets, at)
		}
	}
	return squeezed, append(offsets, len(data))
}

// elsewhere adds a removed server as it was written, when its neighbours have gone.
func (f *File) elsewhere(edit Edit) (attempts [][]byte) {
	if edit.Entry == nil || f.Get(edit.Name).Exists() {
		return nil
	}
	for _, e := range edit.shifts() {
		attempts = append(attempts, f.layout.Syntax.restore(f, e.Name, []byte(f.withOwnLineEnds(e.Old, e)))...)
	}
	return attempts
}

// shifts lists the ways to describe one removal, those that start a line first. Where a server's
// text begins like its neighbour's, the difference between two files starts in the middle of it.
func (e Edit) shifts() []Edit {
	var atLine, others []Edit
	for {
		if bytes.HasSuffix(e.Lead, []byte("\n")) {
			atLine = append(atLine, e)
		} else {
			others = append(others, e)
		}
		lead, old := len(e.Lead)-1, len(e.Old)-1
		if lead < 0 || old < 0 || e.Lead[lead] != e.Old[old] {
			return append(atLine, others...)
		}
		e.Trail = slices.Concat(e.Old[old:], e.Trail)
		e.Old = slices.Concat(e.Old[old:], e.Old[:old])
		e.Lead = e.Lead[:lead]
	}
}

// Replacing returns the edit as it would be had the removed server held another
// text in one of its strings. It reports false if that text cannot be found.
func (e Edit) Replacing(old, with string) (Edit, bool) {
	found := false
	e.Entry = rawjson.MapStrings(e.Entry, func(_, text string) string {
		found = found || strings.Contains(text, old)
		return strings.ReplaceAll(text, old, with)
	})
	inString := func(text string) []byte { return []byte(strings.TrimSuffix(quote(text)[1:], `"`)) }
	e.Old = bytes.ReplaceAll(e.Old, inString(old), inString(with)) // if that spoils it, the entry is written anew
	return e, found
}
