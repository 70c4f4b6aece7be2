package serverlist

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/jsonfile"
)

// Command says where an entry keeps its command line, as paths below the entry.
type Command struct {
	Program []any // nil if the program is the first of Args
	Args    []any
}

// ErrLayout is the failure of an edit that would have to rewrite more than it changes.
var ErrLayout = errors.New("the file is laid out so that its command cannot be changed by itself")

// span is a stretch of a file's bytes.
type span struct{ start, end int }

// A location is where a value is written. Of a list, only the start and the items are known.
type location struct {
	key int // where its key starts
	span
	items []span
}

// WithPrefix returns the file with words before the entry's command line. What the user wrote
// keeps its spelling, so that WithoutPrefix gives the same bytes back.
func (f *File) WithPrefix(e Entry, at Command, words []string) (*File, error) {
	old := WordsAt(e.Value, at)
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, quote(word))
	}
	wanted, err := withWords(e.Value, at, slices.Concat(quoted, old))
	if err != nil {
		return nil, err
	}
	args, hasArgs := f.layout.Syntax.locate(f, slices.Concat(e.path, at.Args))
	program, hasProgram := f.layout.Syntax.locate(f, slices.Concat(e.path, at.Program))
	var attempts [][]byte
	switch {
	case at.Program == nil && hasArgs:
		attempts = append(attempts, applySplices(f.data, insertItems(f.data, args, quoted)))
	case at.Program != nil && hasProgram:
		// In YAML a word without quotes may not be able to stand in a list.
		for _, spelling := range []string{string(f.data[program.start:program.end]), old[0]} {
			items := append(slices.Clone(quoted[1:]), spelling)
			lists := addList(f.data, program, at, items)
			if hasArgs {
				lists = []replacement{insertItems(f.data, args, items)}
			}
			for _, list := range lists {
				attempts = append(attempts, applySplices(f.data, replacement{program.span, quoted[0]}, list))
			}
		}
	}
	return f.firstWith(attempts, e, wanted)
}

// WithoutPrefix returns the file without the first count words of the entry's command line.
// With dropList, a list of arguments that is then empty goes too.
func (f *File) WithoutPrefix(e Entry, at Command, count int, dropList bool) (*File, error) {
	words := WordsAt(e.Value, at)[count:]
	wanted, err := withWords(e.Value, at, words)
	dropList = dropList && at.Program != nil && len(words) == 1
	if err == nil && dropList {
		err = wanted.Delete(at.Args...)
	}
	if err != nil {
		return nil, err
	}
	edited, err := f.firstWith(f.stripAttempts(e, at, count, dropList), e, wanted)
	if err == nil {
		return edited, nil
	}
	// The client has laid the entry out anew, so there is no spelling left to keep.
	if f.layout.Syntax != JSON {
		return f.With(e.Name, wanted.JSON())
	}
	return f.WithSetting(func(doc *jsonfile.Doc) error { return doc.Set(rawValue(string(wanted.JSON())), e.path...) })
}

func (f *File) stripAttempts(e Entry, at Command, count int, dropList bool) (attempts [][]byte) {
	args, _ := f.layout.Syntax.locate(f, slices.Concat(e.path, at.Args))
	program, hasProgram := f.layout.Syntax.locate(f, slices.Concat(e.path, at.Program))
	if len(args.items) < count || at.Program != nil && !hasProgram {
		return nil
	}
	last := args.items[count-1]
	removed := span{args.items[0].start, last.end}
	closing := last.end + bytes.IndexByte(f.data[last.end:], ']')
	switch {
	case count < len(args.items):
		removed.end = args.items[count].start
	case dropList && program.end <= args.key:
		removed = span{program.end, closing + 1}
	case bytes.HasPrefix(f.data[last.end:], []byte(",")):
		removed.end++
	}
	edits := []replacement{{span: removed}}
	if at.Program != nil {
		edits = append(edits, replacement{program.span, string(f.data[last.start:last.end])})
	}
	return [][]byte{applySplices(f.data, edits...)}
}

// WordsAt returns the program and the arguments of an entry, each as JSON.
func WordsAt(entry gjson.Result, at Command) (words []string) {
	if at.Program != nil {
		words = append(words, ValueAt(entry, at.Program).Raw)
	}
	for _, item := range ValueAt(entry, at.Args).Array() {
		words = append(words, item.Raw)
	}
	return words
}

// Path is a path of keys alone.
func Path(keys []string) (path []any) {
	for _, key := range keys {
		path = append(path, key)
	}
	return path
}

// ValueAt follows a path of keys and indexes.
func ValueAt(value gjson.Result, path []any) gjson.Result {
	for _, step := range path {
		value = value.Get(gjson.Escape(fmt.Sprint(step)))
	}
	return value
}

// EntryWith returns the entry with another command line, whose words are given as JSON.
func EntryWith(entry gjson.Result, at Command, words []string) gjson.Result {
	doc, err := withWords(entry, at, words)
	if err != nil {
		return entry
	}
	return gjson.ParseBytes(doc.JSON())
}

func withWords(entry gjson.Result, at Command, words []string) (*jsonfile.Doc, error) {
	doc, err := jsonfile.Parse([]byte(entry.Raw))
	if err == nil && at.Program != nil {
		err = doc.Set(rawValue(words[0]), at.Program...)
		words = words[1:]
	}
	if err != nil {
		return nil, err
	}
	return doc, doc.Set(rawValue("["+strings.Join(words, ",")+"]"), at.Args...)
}

// firstWith returns the first attempt in which the entry is as wanted, and all else is as in f.
func (f *File) firstWith(attempts [][]byte, e Entry, wanted *jsonfile.Doc) (*File, error) {
	before, after := f.around(e.path)
	for _, attempt := range attempts {
		edited, err := Parse(f.layout, attempt)
		if err != nil || !SameValue(ValueAt(edited.root, e.path).Raw, string(wanted.JSON())) {
			continue
		}
		if newBefore, newAfter := edited.around(e.path); newBefore == before && newAfter == after {
			return edited, nil
		}
	}
	return nil, ErrLayout
}

// around returns the file, as JSON, before and after the value at path.
func (f *File) around(path []any) (before, after string) {
	value := ValueAt(f.root, path)
	start := value.Index - f.root.Index
	return f.root.Raw[:start], f.root.Raw[start+len(value.Raw):]
}

type replacement struct {
	span
	text string
}

func applySplices(data []byte, edits ...replacement) []byte {
	slices.SortStableFunc(edits, func(a, b replacement) int { return b.start - a.start })
	for _, edit := range edits {
		data = splice(data, edit.start, edit.end, edit.text)
	}
	return data
}

// insertItems puts items at the front of a list, laid out like its first.
func insertItems(data []byte, list location, items []string) replacement {
	if len(list.items) == 0 {
		at := min(list.start+1, len(data))
		return replacement{span{at, at}, strings.Join(items, ", ")}
	}
	first := list.items[0].start
	margin := jsonfile.LineEnd(data) + string(data[lineStart(data, first):first])
	separator := ", "
	switch {
	case data[list.start] != '[': // YAML's dashes
		separator = margin
	case lineStart(data, first) > list.start:
		separator = "," + margin
	}
	return replacement{span{first, first}, strings.Join(items, separator) + separator}
}

// addList gives the ways to write a list of arguments after the program, with a key spelled like the program's.
func addList(data []byte, program location, at Command, items []string) (ways []replacement) {
	key := string(data[program.key:program.start])
	name := fmt.Sprint(at.Program[len(at.Program)-1])
	if i := strings.LastIndex(key, name); i >= 0 {
		key = key[:i] + fmt.Sprint(at.Args[len(at.Args)-1]) + key[i+len(name):]
	}
	separators := []string{", "}
	if margin := string(data[lineStart(data, program.key):program.key]); strings.Trim(margin, " \t-") == "" {
		margin = jsonfile.LineEnd(data) + strings.ReplaceAll(margin, "-", " ")
		separators = []string{margin, "," + margin, ", "}
	}
	for _, separator := range separators {
		ways = append(ways,
			replacement{span{program.end, program.end}, separator + key + "[" + strings.Join(items, ", ") + "]"})
	}
	return ways
}
