package serverlist

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/jsonfile/jsonfiletest"
)

var (
	jsonMap  = Layout{Syntax: JSON, Key: "servers"}
	tomlMap  = Layout{Syntax: TOML, Key: "servers"}
	yamlMap  = Layout{Syntax: YAML, Key: "servers"}
	yamlList = Layout{Syntax: YAML, Key: "servers", List: true}

	ours    = []byte(`{"name":"ours","command":"C:\\Zoë's \"#1\"\\tf.exe","args":["--stdio","a: b"],"on":true}`)
	changed = []byte(`{"name":"ours","command":"/bin/tf","env":{"A B":"1"}}`)
)

func pick(t *rapid.T, options ...string) string {
	return rapid.SampledFrom(options).Draw(t, "text")
}

// save gives text the marks of some editor on some system.
func save(t *rapid.T, text string) []byte {
	if rapid.Bool().Draw(t, "no final line end") {
		text = strings.TrimSuffix(text, "\n")
	}
	return []byte(pick(t, "", "\ufeff") + strings.ReplaceAll(text, "\n", pick(t, "\n", "\r\n")))
}

func drawTOML(t *rapid.T) []byte {
	filler := func() string { return pick(t, "", "\n", "# [servers.ours]\n", "\n\n  # é\n") }
	text := filler() + pick(t, "", "limit = inf # é\n", "text = \"\"\"\n[servers.ours]\n\"\"\"\n", "day = 2024-01-01\n")
	style := pick(t, "tables", "parent", "dotted", "inline")
	var servers []string
	for i := range rapid.IntRange(0, 3).Draw(t, "servers") {
		name := fmt.Sprintf(pick(t, "s%d", `"s.%d"`, "'s %d'"), i)
		forms := map[string][]string{
			"tables": {"[servers.@]\ncommand = 'x'\n", "  [ servers . @ ] # c\nargs = [\n 'a', # c\n]\n\n[servers.@.env]\nA = '1'\n"},
			"parent": {"@ = { command = 'x' } # c\n", "  @.command = 'x'\n  @.env = { A = '1' }\n"},
			"dotted": {"servers.@.command = 'x'\n", "servers.@ = { command = '}' }\n"},
			"inline": {"@ = { command = 'x' }", "@.command='x', @.args=[]"},
		}
		servers = append(servers, strings.ReplaceAll(pick(t, forms[style]...), "@", name))
	}
	switch style {
	case "inline":
		text += "servers = {" + pick(t, "", " ") + strings.Join(servers, pick(t, ",", ", ")) + pick(t, "}\n", " } # c\n")
	case "parent":
		text += "[servers]\n" + strings.Join(servers, filler())
	default:
		text += strings.Join(servers, filler())
	}
	return save(t, text+filler()+pick(t, "", "[other]\nours = 1\n", "[[many]]\n")+filler())
}

func drawYAML(t *rapid.T, list bool) []byte {
	filler := func() string { return pick(t, "", "\n", "# servers:\n", "\n\n# é - x\n") }
	text := pick(t, "", "---\n", "%YAML 1.1\n---\n") + filler() + pick(t, "", "é: &a {1: .inf}\nb:\n  <<: *a\n")
	indent := pick(t, "  ", "    ", " ")
	blocks := []string{"@:\n  cmd: x\n", "\"@\":  # c\n    args:\n    - a\n\n# c\n    text: >-\n      a\n      b\n", "@: {cmd: x}\n"}
	flows, brackets := []string{"@: {cmd: '}', env: {A: 1.10}}"}, "{}"
	if list {
		indent = pick(t, "", indent)
		blocks = []string{"- name: @\n  cmd: x\n", "-\n    name: '@' # c\n\n    args:\n    - a\n", "- {name: @}\n"}
		flows = []string{"{name: @, env: {A: 007}}"}
		brackets = "[]"
	}
	var block string
	var flow []string
	for i := range rapid.IntRange(0, 3).Draw(t, "servers") {
		name := fmt.Sprint("s", i)
		for line := range strings.Lines(strings.ReplaceAll(pick(t, blocks...), "@", name)) {
			block += indent + line
		}
		block += filler()
		flow = append(flow, strings.ReplaceAll(pick(t, flows...), "@", name))
	}
	text += pick(t, "servers:\n"+block, "servers:   # c\n"+filler()+block, "", "servers: null # c\n", "servers: ~\n",
		"servers: "+brackets[:1]+strings.Join(flow, pick(t, ", ", ",\n  "))+brackets[1:]+"\n")
	return save(t, text+filler()+pick(t, "", "last: |\n  text\n  # kept\n", "last: 1\n...\n"))
}

func forEachSyntax(t *testing.T, check func(*rapid.T, *File)) {
	for _, c := range []struct {
		name   string
		layout Layout
		draw   func(*rapid.T) []byte
	}{
		{"JSON", jsonMap, func(t *rapid.T) []byte { return jsonfiletest.Object(t, "servers") }},
		{"TOML", tomlMap, drawTOML},
		{"YAML map", yamlMap, func(t *rapid.T) []byte { return drawYAML(t, false) }},
		{"YAML list", yamlList, func(t *rapid.T) []byte { return drawYAML(t, true) }},
	} {
		t.Run(c.name, rapid.MakeCheck(func(t *rapid.T) { check(t, parse(t, c.layout, c.draw(t))) }))
	}
}

func parse(t rapid.TB, layout Layout, data []byte) *File {
	f, err := Parse(layout, data)
	if err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	return f
}

func with(t rapid.TB, f *File, name string, entry []byte) *File {
	edited, err := f.With(name, entry)
	if err != nil {
		t.Fatalf("%v: %q", err, f.data)
	}
	return edited
}

func TestEditsAreUndoneToTheByte(t *testing.T) {
	forEachSyntax(t, func(t *rapid.T, original *File) {
		f := original
		var edits []Edit
		change := func(name string, entry []byte) {
			edited := with(t, f, name, entry)
			edits = append(edits, Record(f, edited, name))
			f = edited
		}
		change("ours", ours)
		if with(t, f, "ours", ours) != f {
			t.Fatalf("adding twice changed %q", f.data)
		}
		for _, entry := range original.Entries() {
			if rapid.Bool().Draw(t, "move") {
				change(entry.Name, nil)
			}
		}
		if rapid.Bool().Draw(t, "update") {
			change("ours", changed)
		}
		for _, edit := range slices.Backward(edits) {
			var err error
			f, err = f.Undo(edit)
			if err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(f.data, original.data) {
			t.Fatalf("%q came back as %q", original.data, f.data)
		}
	})
}

func TestAddingKeepsEveryByteAndTheLineEnds(t *testing.T) {
	forEachSyntax(t, func(t *rapid.T, original *File) {
		if original.servers.Exists() && len(original.Entries()) == 0 && original.layout.Syntax == YAML {
			return // null, ~ or empty brackets make way for the entry
		}
		added := with(t, original, "ours", ours).data
		rest := added
		for _, c := range original.data {
			_, after, found := bytes.Cut(rest, []byte{c})
			rest = after
			if !found {
				t.Fatalf("%q lost bytes in %q", original.data, added)
			}
		}
		if bytes.Contains(original.data, []byte("\r\n")) && bytes.Count(added, []byte("\n")) != bytes.Count(added, []byte("\r\n")) {
			t.Fatalf("mixed line ends in %q", added)
		}
	})
}

func TestRemovingNeedsNoRecord(t *testing.T) {
	forEachSyntax(t, func(t *rapid.T, original *File) {
		if len(original.Entries()) == 0 {
			return
		}
		added := with(t, original, "ours", ours)
		if back := with(t, added, "ours", nil); !bytes.Equal(back.data, original.data) {
			t.Fatalf("%q became %q, then %q", original.data, added.data, back.data)
		}
	})
}

func TestUndoKeepsLaterChanges(t *testing.T) {
	for _, c := range []struct {
		name         string
		layout       Layout
		before       string
		change, into string
		want         string
	}{
		{"edit beside ours", jsonMap, "{\n  \"size\": 1\n}", `"size": 1`, `"size": 2`, "{\n  \"size\": 2\n}"},
		{"key after ours", jsonMap, "{\n  \"a\": 1\n}", "\n}", ",\n  \"z\": 1\n}", "{\n  \"a\": 1,\n  \"z\": 1\n}"},
		{"edit inside ours", jsonMap, "{\n  \"a\": 1\n}", "true", "false", "{\n  \"a\": 1\n}"},
		{"server beside ours", jsonMap, `{"a":1}`, `{"ours"`, `{"b":{},"ours"`, `{"a":1,"servers":{"b":{}}}`},
		{"sub-table of ours", tomlMap, "a = 1\n", "true\n", "true\n\n[servers.ours.env]\nA = '1'\n\n[z]\n", "a = 1\n\n[z]\n"},
		{"server under our key", yamlMap, "a: 1\n", "true\n", "true\n  b: {}\n", "a: 1\nservers:\n  b: {}\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := parse(t, c.layout, []byte(c.before))
			after := with(t, before, "ours", ours)
			later := parse(t, c.layout, bytes.Replace(after.data, []byte(c.change), []byte(c.into), 1))
			undone, err := later.Undo(Record(before, after, "ours"))
			if err != nil {
				t.Fatal(err)
			}
			if string(undone.data) != c.want {
				t.Errorf("got %q, want %q", undone.data, c.want)
			}
		})
	}
}

func TestBrokenFilesNameThePlace(t *testing.T) {
	for _, c := range []struct {
		layout Layout
		file   string
		line   int
	}{
		{tomlMap, "\ufeffa = 1\nb = \n", 2},
		{tomlMap, "[servers.a]\n\n[servers.a]\n", 3},
		{tomlMap, "a = 1\na = 2\n", 2},
		{yamlMap, "a: 1\nservers:\n  b:\n    c: 1\n    d: 2\n   e: 3\nz: 1\n", 6},
		{yamlMap, "a: 1\nb: 2\na: 3\n", 3},
		{yamlMap, "a:\n\t- b\n", 2},
	} {
		_, err := Parse(c.layout, []byte(c.file))
		var syntax *jsonfile.SyntaxError
		if !errors.As(err, &syntax) || syntax.Line != c.line || syntax.Column < 1 {
			t.Errorf("%q: got %v, want line %d", c.file, err, c.line)
		}
	}
}

func TestAnAnchorThatOthersUseIsNotRemoved(t *testing.T) {
	f := parse(t, yamlMap, []byte("servers:\n  a: &shared\n    cmd: x\n  b: *shared\n"))
	if _, err := f.With("a", nil); err == nil {
		t.Error("the server was removed")
	}
}
