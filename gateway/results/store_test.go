package results

import (
	"regexp"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

func TestPagesJoinToTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.SampledFrom([]rune("ab é😀\n\\n,\"")), 30, 400, -1).Draw(t, "text")
		limit := rapid.IntRange(1, 29).Draw(t, "limit")
		var store Store
		limits := Limits{Chars: limit}
		page, notes := store.Cut(mcp.TextResult(text, false), false, limits)
		gathered := ""
		for {
			page = mcp.WithNotes(page, notes...)
			blocks := gjson.GetBytes(page.Get("content"), "#.text").Array()
			gathered += blocks[0].Str
			if len([]rune(blocks[0].Str)) > limit {
				t.Fatalf("the page %q is longer than %d", blocks[0].Str, limit)
			}
			next := regexp.MustCompile(`\{.*\}`).FindString(blocks[1].Str)
			if next == "" {
				break
			}
			var err error
			page, notes, err = store.Read(rawjson.Value(next), limits)
			if err != nil {
				t.Fatal(err)
			}
		}
		if gathered != text {
			t.Fatalf("got %q, want %q", gathered, text)
		}
	})
}
