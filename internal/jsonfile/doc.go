package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Doc is a file being edited. A path into it is a list of string keys and int
// indexes. An edit that fails leaves it as it was.
type Doc struct {
	raw   []byte // the file
	plain []byte // Standard(raw)

	// A file with no value is edited as if it ended in {}, and goes back to
	// its own bytes for as long as that object is empty.
	blank, seeded []byte
}

// Parse reads data, which the caller must not modify afterwards.
func Parse(data []byte) (*Doc, error) {
	plain, blank, err := standard(data)
	if err != nil {
		return nil, err
	}
	doc := &Doc{raw: data, plain: plain}
	if !blank {
		return doc, nil
	}
	seed := "{}" + doc.lineEnd()
	if len(bytes.TrimPrefix(data, []byte(byteOrderMark))) > 0 && data[len(data)-1] != '\n' {
		seed = doc.lineEnd() + seed
	}
	err = doc.apply(splice{len(data), len(data), seed})
	doc.blank = data
	doc.seeded = doc.raw
	return doc, err
}

// JSON returns the current content as plain JSON.
func (d *Doc) JSON() []byte { return d.plain }

// Bytes returns the current content as it belongs in the file.
func (d *Doc) Bytes() []byte {
	if bytes.Equal(d.raw, d.seeded) {
		return d.blank
	}
	return d.raw
}

// Set puts value at path, creating the objects that lead to it. Raw JSON may be
// given as a json.RawMessage. A value that is already there keeps its spelling.
func (d *Doc) Set(value any, path ...any) error {
	text, err := marshal(value)
	if err != nil {
		return err
	}
	at, _, depth := d.find(path)
	for i := len(path) - 1; i > depth; i-- {
		text, err = wrap(path, i, text)
		if err != nil {
			return err
		}
	}
	if depth == len(path) {
		return d.replace(at, text)
	}
	if key, isKey := path[depth].(string); isKey && d.kind(at) == '{' {
		name, _ := marshal(key)
		return d.insert(at, name, text)
	}
	text, err = wrap(path, depth, text)
	if err != nil {
		return err
	}
	if d.kind(at) != 'n' {
		return fmt.Errorf("%s is not an object", describe(path[:depth]))
	}
	return d.replace(at, text)
}

// Append adds value to the array at path, creating the array if it is missing.
func (d *Doc) Append(value any, path ...any) error {
	text, err := marshal(value)
	if err != nil {
		return err
	}
	at, _, depth := d.find(path)
	switch {
	case depth < len(path) || d.kind(at) == 'n':
		return d.Set([]json.RawMessage{text}, path...)
	case d.kind(at) != '[':
		return fmt.Errorf("%s is not an array", describe(path))
	}
	return d.insert(at, nil, text)
}

// Delete removes the member or element at path, if there is one. Comments
// around it stay.
func (d *Doc) Delete(path ...any) error {
	if len(path) == 0 {
		return errors.New("the top-level value cannot be deleted")
	}
	at, parent, depth := d.find(path)
	if depth < len(path) {
		return nil
	}
	return d.remove(parent, at)
}

// item locates a value. For an object's member, start is where its key begins.
type item struct {
	start, value, end int
	key               string
}

func (d *Doc) kind(at item) byte { return d.plain[at.value] }

func (d *Doc) root() item {
	start := skip(d.plain, 0, whitespace)
	return item{start: start, value: start, end: skipBack(d.plain, len(d.plain), whitespace)}
}

// find follows path as far as it exists, and says how many steps that took.
func (d *Doc) find(path []any) (at, parent item, depth int) {
	at = d.root()
	for ; depth < len(path); depth++ {
		children, index := d.children(at), -1
		switch step := path[depth].(type) {
		case string:
			if d.kind(at) == '{' {
				index = slices.IndexFunc(children, func(child item) bool { return child.key == step })
			}
		case int:
			if d.kind(at) == '[' {
				index = step
			}
		}
		if index < 0 || index >= len(children) {
			break
		}
		parent = at
		at = children[index]
	}
	return at, parent, depth
}

// children lists the members or elements of a value. Decoding cannot fail,
// since d.plain has been validated.
func (d *Doc) children(parent item) []item {
	kind := d.kind(parent)
	if kind != '{' && kind != '[' {
		return nil
	}
	decoder := newDecoder(d.plain[parent.value:parent.end])
	offset := func() int { return parent.value + int(decoder.InputOffset()) }
	_, _ = decoder.ReadToken()
	var children []item
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		child := item{start: skip(d.plain, offset(), whitespace+",")}
		if kind == '{' {
			name, _ := decoder.ReadToken()
			child.key = name.String()
		}
		value, _ := decoder.ReadValue()
		child.value = offset() - len(value)
		child.end = offset()
		children = append(children, child)
	}
	return children
}

// splice replaces raw[start:end] with text.
type splice struct {
	start, end int
	text       string
}

// apply makes splices that do not overlap, if the result still parses.
func (d *Doc) apply(splices ...splice) error {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	raw := make([]byte, 0, len(d.raw))
	done := 0
	for _, s := range splices {
		raw = append(append(raw, d.raw[done:s.start]...), s.text...)
		done = s.end
	}
	raw = append(raw, d.raw[done:]...)
	plain, err := Standard(raw)
	if err != nil {
		return fmt.Errorf("the edit would leave invalid JSON: %w", err)
	}
	d.raw = raw
	d.plain = plain
	return nil
}

func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// wrap makes text the only member of an object, under the key path[i].
func wrap(path []any, i int, text []byte) ([]byte, error) {
	key, isKey := path[i].(string)
	if !isKey {
		return nil, fmt.Errorf("%s does not exist", describe(path[:i+1]))
	}
	return marshal(map[string]json.RawMessage{key: text})
}

func describe(path []any) string {
	if len(path) == 0 {
		return "the top-level value"
	}
	var name []byte
	for _, step := range path {
		if key, isKey := step.(string); isKey {
			name = fmt.Appendf(name, ".%s", key)
		} else {
			name = fmt.Appendf(name, "[%v]", step)
		}
	}
	return fmt.Sprintf("%q", bytes.TrimPrefix(name, []byte(".")))
}
