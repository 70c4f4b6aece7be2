package results

import (
	"fmt"
	"strings"
	"testing"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

func plain(text string) rawjson.Object { return mcp.TextResult(text, false) }

// wrapped is how the filesystem server gives a file.
func wrapped(text string) rawjson.Object {
	return plain(text).With("structuredContent", rawjson.Of("content", text).Value())
}

func script(stdout, stderr string) rawjson.Object {
	return plain(string(rawjson.Of("ok", true, "code", 0, "stdout", stdout, "stderr", stderr).Value()))
}

func shown(result rawjson.Object, notes []string) string {
	return mcp.ResultText(mcp.WithNotes(result, notes...))
}

func TestSelectComparesLongIntegersExactly(t *testing.T) {
	const items = `{"items":[{"id":1234567890123456789,"who":"a"},{"id":1234567890123456790,"who":"b"},` +
		`{"id":"1234567890123456791","who":"c"},{"id":1.5,"who":"d"},{"who":"e"}]}`
	for path, want := range map[string]string{
		`items.#(id==1234567890123456790).who`:     `"b"`,
		`items.#(id == "1234567890123456790").who`: `"b"`,
		`items.#(id=="1234567890123456791").who`:   `"c"`,
		`items.#(id>1234567890123456789)#.who`:     `["b","c"]`,
		`items.#(id<=1234567890123456789)#.who`:    `["a","d"]`,
		`items.#(id!=1234567890123456789)#.who`:    `["b","c","d"]`,
		`items.#(id==1234567890123456788).who`:     ``,
	} {
		if got, _ := pick([]string{items}, path); got != want {
			t.Errorf("%s gave %s, want %s", path, got, want)
		}
	}
	if CheckPath("ids.#(==9007199254740993)") == nil {
		t.Error("a comparison that cannot be exact was accepted")
	}
}

func TestSelectReadsOnlyTheToolsOwnData(t *testing.T) {
	const file = `{"title":"T","content":"C"}`
	for _, c := range []struct {
		result     rawjson.Object
		envelope   bool
		path, want string
	}{
		{script(`{"error":"quota"}`, ""), true, "ok", `select "ok" matches nothing. Its shape: {"error": "quota"}`},
		{script("words", ""), true, "ok", "needs JSON"},
		{script("\uFEFF"+file, ""), true, "title", `"T"`},
		{wrapped(file), false, "{title,content}", file},
		{wrapped(file), false, "@keys", `["title","content"]`},
		{wrapped(`{"a":1}`), false, "content", "matches nothing"},
		{plain("[1]").With("structuredContent", rawjson.Value(`{"rows":[1]}`)), false, "rows", "[1]"},
	} {
		if got := shown(new(Store).Select(c.result, c.envelope, c.path, Limits{})); !strings.Contains(got, c.want) {
			t.Errorf("%s of %s gave %s, want %s", c.path, c.result.Value(), got, c.want)
		}
	}
}

func TestSelectRefusesToMultiplyItsInput(t *testing.T) {
	if CheckPath(strings.Repeat("@dig:@this|", 13)+"@dig:@this") == nil {
		t.Error("a chain of @dig was accepted")
	}
	long := strings.Repeat("x", 2<<20)
	zeros := "[" + strings.Repeat("0,", 1<<20) + "0]"
	eight := "[" + strings.Repeat("@this,", 7) + "@this]"
	for path, document := range map[string]string{
		"@dig:@this":                            strings.Repeat("[", 900) + `"` + long + `"` + strings.Repeat("]", 900),
		eight + "." + eight + "." + eight:       `"` + long + `"`,
		`#.!"` + strings.Repeat("x", 900) + `"`: zeros,
		"@group":                                `{"` + long + `":` + zeros + "}",
	} {
		if _, err := pick([]string{document}, path); err == nil || !strings.Contains(err.Error(), "too complex") {
			t.Errorf("%.40s gave %v", path, err)
		}
	}
}

func TestShape(t *testing.T) {
	for document, want := range map[string]string{
		`[{"a":null,"l":[]},{"a":1,"l":[{"n":"x"}],"b":true}]`: `[2 × {"a": 1, "l": [1 × {"n": "x"}], "b": true}]`,
		`{"text":"` + strings.Repeat("é", 99) + `"}`:           `{"text": "` + strings.Repeat("é", 32) + `…"}`,
		`[[1,2],[3]]`: `[2 × [2 × 1]]`,
		`{}`:          `{}`,
	} {
		if got := shapeOf(document); got != want {
			t.Errorf("%s has the shape %s, want %s", document, got, want)
		}
	}
	var wide rawjson.Object
	for i := range 5000 {
		wide = append(wide, rawjson.Member{Name: strings.Repeat("k", i%90) + string(rune('a'+i)), Value: rawjson.Value(`{"a":[1]}`)})
	}
	if got := shapeOf(string(wide.Value())); len(got) > 2*maxShapeBytes {
		t.Errorf("a shape has %d bytes", len(got))
	}
}

func TestLongResults(t *testing.T) {
	list := "[" + strings.Repeat(`{"id":1},`, 9999) + `{"id":2}]`
	prose := strings.Repeat("word ", 20000)
	limits := Limits{Chars: 40000}
	previewing := Limits{Chars: 40000, SpillChars: 50000, PreviewChars: 2000}
	for name, c := range map[string]struct {
		result   rawjson.Object
		envelope bool
		path     string
		limits   Limits
		want     string
		longest  int
		held     string
	}{
		"JSON":             {plain(list), false, "", limits, `[10000 × {"id": 1}]`, 500, list},
		"a JSON file":      {wrapped(list), false, "", limits, `[10000 × {"id": 1}]`, 500, list},
		"a script's JSON":  {script(list, "careful"), true, "", limits, "stderr: careful", 500, list},
		"a text file":      {wrapped(prose), false, "", limits, "word word", 40000, prose},
		"a previewed text": {plain(prose), false, "", previewing, "word word", 2500, prose},
		"a miss":           {plain(list), false, "rows", Limits{}, `[10000 × {"id": 1}]`, 500, list},
	} {
		var store Store
		result, notes := store.Cut(c.result, c.envelope, c.limits)
		if c.path != "" {
			result, notes = store.Select(c.result, c.envelope, c.path, c.limits)
		}
		got := shown(result, notes)
		if !strings.Contains(got, c.want) || len(got) > c.longest || result.Has("structuredContent") {
			t.Errorf("%s gave %d bytes: %.600s", name, len(got), got)
		}
		_, rest, _ := strings.Cut(got, `"handle":"`)
		handle, _, _ := strings.Cut(rest, `"`)
		if data, err := store.Data(handle); data.Text != c.held {
			t.Errorf("%s holds %.40s, %v", name, data.Text, err)
		}
	}
}

func TestSelectNamesAnAbsentField(t *testing.T) {
	const items = `{"items":[{"id":1,"tags":[],"by":{"name":"a,b"}},{"id":2,"due":null}]}`
	for path, want := range map[string]string{
		`items.#.{id,titel}`:                            "select found nothing for titel",
		`items.0.[id,"who":by.nam,due]`:                 `select found nothing for "who":by.nam, due`,
		`items.#(by.name=="a,b")#.{id,body}`:            "select found nothing for body",
		`items.#.{id,tags,due,"who":by.{name},by.name}`: "<nil>",
		`items|@flatten:{"deep":true}`:                  "<nil>",
	} {
		if part, err := pick([]string{items}, path); part == "" || fmt.Sprint(err) != want {
			t.Errorf("%s gave %s, %v", path, part, err)
		}
	}
}

func TestAdviceNamesThePartThatWasCut(t *testing.T) {
	long := "[" + strings.Repeat(`{"a":1},`, 1000) + "0]"
	blocks := func(texts ...string) rawjson.Object { return mcp.WithNotes(plain(texts[0]), texts[1:]...) }
	for want, result := range map[string]rawjson.Object{
		"it is result(handle).json.":              blocks("Found 1,001.", long),
		"it is result(handle).structuredContent.": plain(`{"count":1}`).With("structuredContent", rawjson.Value(`{"rows":`+long+"}")),
		"one of result(handle).content.":          blocks(`{"count":1}`, long),
		"it is result(handle).text.":              wrapped(strings.Repeat("word ", 1000)),
	} {
		if got := shown(new(Store).Cut(result, false, Limits{Chars: 1000, Code: true})); !strings.Contains(got, want) {
			t.Errorf("want %q in %s", want, got)
		}
	}
	if got := DataOf(blocks("Found one.", "[1]"), false).JSON(); got != "[1]" {
		t.Errorf("JSON beside a note is %q", got)
	}
}
