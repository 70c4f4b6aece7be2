package serverlist

import (
	"strings"
	"testing"
)

func mustParse(t *testing.T, layout Layout, text string) *File {
	t.Helper()
	file, err := Parse(layout, []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return file
}

func entryNames(f *File) (names string) {
	for _, entry := range f.Entries() {
		names += entry.Name
	}
	return names
}

var commented = []struct {
	layout Layout
	text   string
}{
	{Layout{Syntax: JSON, Key: "s"}, "{\n  \"s\": {\n    \"a\": {\n      // NOTE a\n      \"command\": \"x\"\n    },\n    \"b\": {\n      \"command\": \"y\" // NOTE b\n    },\n    \"c\": {\n      \"command\": \"z\" /* NOTE c */\n    }\n  }\n}\n"},
	{Layout{Syntax: JSON, Key: "s", Group: "g"}, "{\n  \"s\": {\n    \"a\": {/* NOTE a */},\n    \"g\": {\n      \"b\": {/* NOTE b */},\n      \"c\": {/* NOTE c */}\n    }\n  }\n}\n"},
	{Layout{Syntax: TOML, Key: "s"}, "k = 1\n\n[s.a]\n  # NOTE a\n  command = 'x'\n\n[s.b]\n  command = 'y' # NOTE b\n\n[s.c]\n  command = 'z' # NOTE c\n"},
	{Layout{Syntax: TOML, Key: "s", List: true}, "k = 1\n\n[[s]]\n  name = 'a' # NOTE a\n\n[[s]]\n  name = 'b' # NOTE b\n[s.env]\n  K = 'v'\n\n[[s]]\n  name = 'c' # NOTE c\n"},
	{Layout{Syntax: YAML, Key: "s"}, "%YAML 1.2\n---\ns:\n  a:\n    cmd: x\n    # NOTE a\n  b:\n    text: |\n      one\n      # NOTE b\n  c:\n    cmd: z # NOTE c\nk: 1\n"},
}

func TestARemovedServerComesBackWithItsCommentsAfterReformatting(t *testing.T) {
	for _, c := range commented {
		for how, reformat := range map[string]*strings.Replacer{
			"as it was": strings.NewReplacer(), "CRLF": strings.NewReplacer("\n", "\r\n"), "indented": strings.NewReplacer("\n  ", "\n    "),
		} {
			for _, name := range []string{"a", "b", "c"} {
				before := mustParse(t, c.layout, c.text)
				without, err := before.With(name, nil)
				if err != nil || strings.Contains(string(without.Bytes()), "NOTE "+name) {
					t.Fatalf("removing %s from %s: %v", name, c.text, err)
				}
				restored, err := mustParse(t, c.layout, reformat.Replace(string(without.Bytes()))).Undo(Record(before, without, name))
				if err != nil {
					t.Fatal(err)
				}
				got := string(restored.Bytes())
				sameOrder := entryNames(restored) == "abc" && strings.Index(got, "NOTE a") < strings.Index(got, "NOTE b") &&
					strings.Index(got, "NOTE b") < strings.Index(got, "NOTE c")
				if strings.Count(got, "NOTE") != 3 || !sameOrder || how != "indented" && got != reformat.Replace(c.text) {
					t.Errorf("%s, %s: got\n%q", name, how, got)
				}
			}
		}
	}
}

func TestCommentsComeBackWhenTheNeighboursHaveGone(t *testing.T) {
	for _, c := range commented {
		before := mustParse(t, c.layout, c.text)
		file, _ := before.With("b", nil)
		edit := Record(before, file, "b")
		file, _ = file.With("new", []byte(`{"name":"new"}`))
		file, _ = file.With("a", nil)
		file, _ = file.With("c", nil)
		if restored, err := file.Undo(edit); err != nil || !strings.Contains(string(restored.Bytes()), "NOTE b") {
			t.Errorf("got %v from\n%s", err, file.Bytes())
		}
	}
}

func TestATOMLListInBrackets(t *testing.T) {
	layout := Layout{Syntax: TOML, Key: "s", List: true}
	for _, text := range []string{"s = []\n[t]\nk = 1\n", "s = [\n  {name = 'a', env = {K = '}'}},\n]\n", ""} {
		with, err := mustParse(t, layout, text).With("b", []byte(`{"name":"b","env":{"K":"v"}}`))
		if err != nil {
			t.Fatal(err)
		}
		if without, err := with.With("b", nil); err != nil || string(without.Bytes()) != text {
			t.Errorf("%v, from %s", err, with.Bytes())
		}
	}
}

func TestASecondYAMLDocumentIsNamed(t *testing.T) {
	layout := Layout{Syntax: YAML, Key: "s"}
	if _, err := Parse(layout, []byte("s: {}\n---\ns:\n  a: {cmd: x}\n")); err == nil || !strings.Contains(err.Error(), "second YAML document") {
		t.Errorf("got %v", err)
	}
	mustParse(t, layout, "---\ns: {}\n---\n")
}
