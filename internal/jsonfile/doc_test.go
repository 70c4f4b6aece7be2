package jsonfile

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestEditsFollowTheFile(t *testing.T) {
	set := func(value any, path ...any) func(*Doc) error {
		return func(d *Doc) error { return d.Set(value, path...) }
	}
	add := func(value any, path ...any) func(*Doc) error {
		return func(d *Doc) error { return d.Append(value, path...) }
	}
	remove := func(path ...any) func(*Doc) error {
		return func(d *Doc) error { return d.Delete(path...) }
	}
	for _, c := range []struct {
		name, before string
		edit         func(*Doc) error
		after        string
	}{
		{"new file", "", set("<&>", "a", "b"), "{\n  \"a\": {\n    \"b\": \"<&>\"\n  }\n}\n"},
		{"only a comment", "// mine", set(1, "a"), "// mine\n{\n  \"a\": 1\n}\n"},
		{"BOM, CRLF and tabs", "\ufeff{\r\n\t\"a\": 1 // one\r\n}", set([]int{2}, "b"), "\ufeff{\r\n\t\"a\": 1, // one\r\n\t\"b\": [\r\n\t\t2\r\n\t]\r\n}"},
		{"trailing comma", "{\n    \"a\": 1,\n}", set(2, "b"), "{\n    \"a\": 1,\n    \"b\": 2,\n}"},
		{"minified", `{"a":{}}`, set(1, "a", "b"), `{"a":{"b":1}}`},
		{"one line", `{ "a": 1 }`, set(2, "b"), `{ "a": 1, "b": 2 }`},
		{"replace", `{"a": /* x */ 1 /* y */}`, set(json.RawMessage("12345678901234567890"), "a"), `{"a": /* x */ 12345678901234567890 /* y */}`},
		{"same value", "{\n \"a\": [ 1 ]\n}", set([]int{1}, "a"), "{\n \"a\": [ 1 ]\n}"},
		{"through null", `{"a":null}`, set(1, "a", "b"), `{"a":{"b":1}}`},
		{"by index", `{"a":[{},{"on":true}]}`, set(false, "a", 1, "on"), `{"a":[{},{"on":false}]}`},
		{"append", "{\n  \"a\": []\n}", add(1, "a"), "{\n  \"a\": [\n    1\n  ]\n}"},
		{"append creates", `{"a":1}`, add(1, "b"), `{"a":1,"b":[1]}`},
		{"delete first", "[\n  1,\n  2\n]", remove(0), "[\n  2\n]"},
		{"delete in a line", `[1, 2, 3]`, remove(1), `[1, 3]`},
		{"delete keeps comments", "[\n  1, // one\n  2 // two\n]", remove(1), "[\n  1 // one\n  // two\n]"},
		{"delete below a comment", "[1, // one\n2]", remove(1), "[1 // one\n]"},
		{"delete missing", `{"a":1}`, remove("a", "b"), `{"a":1}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			doc, err := Parse([]byte(c.before))
			if err != nil {
				t.Fatal(err)
			}
			if err := c.edit(doc); err != nil || string(doc.Bytes()) != c.after {
				t.Errorf("got %q, %v\nwant %q", doc.Bytes(), err, c.after)
			}
		})
	}
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	const file = `{"text":"x","list":[1]}`
	doc, _ := Parse([]byte(file))
	for want, err := range map[string]error{
		`"text" is not an object`:  doc.Set(1, "text", "key"),
		`"list[1]" does not exist`: doc.Set(1, "list", 1),
		`"text" is not an array`:   doc.Append(1, "text"),
		`duplicate key "a"`:        doc.Set(json.RawMessage(`{"a":1,"a":2}`), "new"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if string(doc.Bytes()) != file {
		t.Errorf("the file became %s", doc.Bytes())
	}
}

func TestSyntaxErrorsNameThePlace(t *testing.T) {
	for file, want := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2\n}": `line 3, column 3: invalid character '"'`,
		"\ufeff{\"é\": 1, \"é\": 2}":   `line 1, column 10: duplicate key "é"`,
		"// note\r\n{\"a\": [1\r\n":    "line 2, column 9: the file ends early",
		"{} /* open":                   "line 1, column 4: this comment is never closed",
		"{}\n{}":                       "line 2, column 1: unexpected text",
		"[,]":                          "line 1, column 2: invalid character ','",
		"[\"caf\xe9\"]":                "line 1, column 6: invalid UTF-8",
		"\xff\xfe{\x00}\x00":           "line 1, column 1: the file is UTF-16",
		strings.Repeat("[", 1_000_000): "line 1, column 10001: exceeded max depth",
	} {
		_, err := Standard([]byte(file))
		var syntax *SyntaxError
		if !errors.As(err, &syntax) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", file, err, want)
		}
	}
}

func TestHalfASurrogatePairIsRead(t *testing.T) {
	if _, err := Standard([]byte(`{"cut":"\ud83d"}`)); err != nil {
		t.Error(err)
	}
}
