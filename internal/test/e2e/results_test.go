package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func textResult(text string) M { return M{"result": M{"content": []M{{"type": "text", "text": text}}}} }

func TestSelect(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	c := h.Connect()
	selecting := func(name string, args M, path string) harness.Result {
		return c.Call("toolfunnel_run_tool", M{"name": name, "args": args, "select": path})
	}
	rows := `{"rows":[{"id":9007199254740993,"name":"a"},{"id":2,"name":"b"}]}`
	structured := M{"result": M{"content": []M{{"type": "text", "text": "2 rows"}}, "structuredContent": harness.Raw(rows)}}
	for _, args := range []M{textResult(rows), structured} {
		harness.Equal(t, selecting("up_reply", args, "rows.#.id").Text(), "[9007199254740993,2]")
		harness.Lacks(t, selecting("up_reply", args, `rows.#(id==2).name`).Raw, "rows")
		harness.Contains(t, selecting("up_reply", args, "cols").OK().AllText(), `{"rows": [2 × {"id": 9007199254740993`, "whole result")
	}
	harness.Equal(t, selecting("echo", M{"a": M{"b": 1}}, "args.a").Text(), `{"b":1}`)
	harness.Contains(t, selecting("up_reply", textResult("plain"), "a").AllText(), "plain", "needs JSON")
	selecting("up_reply", M{"error": M{"code": 1, "message": "whole error"}}, "a").Fails("whole error")
	harness.Contains(t, selecting("up_reply", textResult(rows), "rows.#.ID").AllText(), "[]", "found no values", "handle")
	selecting("up_echo", nil, strings.Repeat("[@this,@this].", 40)+"0").Fails("too complex")
}

func TestCutResultsComeBackExactly(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withTools(h, "up", []M{{"name": "reply", "inputSchema": M{"type": "object"}, "outputSchema": M{"type": "object"}}}, M{"upstream": "up", "tool": "reply"})
	c := h.Connect()
	var rows []M
	for i := range 2000 {
		rows = append(rows, M{"id": i, "name": fmt.Sprint("naïve 😀 row ", i)})
	}
	whole := harness.JSON(M{"rows": rows})
	args := M{"result": M{"content": []M{{"type": "text", "text": whole}, {"type": "image", "data": "AAAA"}}, "structuredContent": harness.Raw(whole)}}
	harness.Equal(t, c.Call("up_reply", args).Text(), whole)

	h.Run("config", "set", "maxResultChars", "5000")
	harness.Lacks(t, c.Request("tools/list", M{}).Raw, "outputSchema")
	harness.Equal(t, c.Call("up_reply", textResult("short")).AllText(), "short")
	for _, result := range []M{
		{"content": []M{{"type": "text", "text": "done"}}, "structuredContent": harness.Raw(whole)},
		{"content": []M{{"type": "resource", "resource": M{"uri": "a:b", "text": whole}}}},
	} {
		harness.Lacks(t, c.Call("up_reply", M{"result": result}).Raw, "row 1999")
	}
	page := c.Call("up_reply", args)
	harness.Equal(t, harness.Join(page.Get("[content.#.type,structuredContent]")), `["text","image"]`)
	next := regexp.MustCompile(`\{"handle":"\w+","offset":\d+\}`)
	handle := gjson.Get(next.FindString(page.AllText()), "handle").Str
	harness.Contains(t, page.Text(), `{"rows": [2000 × {"id": 0, "name": "naïve 😀 row 0"}]}`)
	page = c.Run("toolfunnel_result", harness.Raw(next.FindString(page.AllText())))
	gathered := ""
	for {
		gathered += page.Text()
		if len([]rune(page.Text())) > 5000 {
			t.Fatalf("a page has %d characters", len([]rune(page.Text())))
		}
		more := next.FindString(page.AllText())
		if more == "" {
			break
		}
		page = c.Run("toolfunnel_result", harness.Raw(more)).OK()
	}
	harness.Equal(t, gathered, whole)

	harness.Equal(t, c.Run("toolfunnel_result", M{"handle": handle, "select": "rows.1999.id"}).Text(), "1999")
	var offset int
	if _, err := fmt.Sscanf(c.Run("toolfunnel_result", M{"handle": handle, "search": "ROW 1234"}).Text(), "offset %d:", &offset); err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, c.Run("toolfunnel_result", M{"handle": handle, "offset": offset}).Text()[:8], "row 1234")
	h.Connect().Run("toolfunnel_result", M{"handle": handle}).Fails("unknown")
}

func TestAFreshHomeCutsOnlyOnTheLeanPath(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(h.FixtureEntry("up"), M{"upstream": "up", "tool": "big"})
	c := h.Connect()
	harness.Equal(t, len(c.Run("up_big", M{"bytes": 40000}).AllText()), 40000)
	cut := c.Run("up_big", M{"bytes": 200000}).AllText()
	harness.Contains(t, cut, "handle")
	if len(cut) > 40000 {
		t.Errorf("a cut result has %d characters", len(cut))
	}
	harness.Equal(t, len(c.Call("up_big", M{"bytes": 200000}).AllText()), 200000)
	harness.Equal(t, len(h.Run("tools", "run", "up_big", "bytes:=200000").Stdout), 200001)
	if preview := h.Connect(harness.Options{Name: "claude-code"}).Run("up_big", M{"bytes": 200000}).Text(); len(preview) != 2000 {
		t.Errorf("Claude Code got %d characters, where it would itself show 2000", len(preview))
	}

	list := harness.JSON(slices.Repeat([]M{{"id": 1}}, 2000))
	missed := c.Call("toolfunnel_run_tool", M{"name": "up_reply", "args": textResult(list), "select": "rows"}).OK().AllText()
	harness.Contains(t, missed, "matches nothing", `[2000 × {"id": 1}]`, "handle")
	harness.Lacks(t, missed, list[:100])

	h.Run("config", "set", "maxResultChars", "0")
	harness.Equal(t, len(c.Run("up_big", M{"bytes": 200000}).AllText()), 200000)
}

func TestNotesReachAModelThatSeesOnlyStructuredContent(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	closed := M{"type": "object", "properties": M{"n": M{}}, "additionalProperties": false}
	withTools(h, "up", []M{{"name": "reply", "inputSchema": M{"type": "object"}, "outputSchema": closed}}, M{"upstream": "up", "tool": "reply"})
	args := M{"result": M{"content": []M{{"type": "text", "text": "one"}}, "structuredContent": M{"n": 1}}}
	c := h.Connect(harness.Options{Name: "claude-code"})
	harness.Equal(t, c.Call("up_reply", args).Get("structuredContent").Raw, `{"n":1}`)
	missed := c.Call("toolfunnel_run_tool", M{"name": "up_reply", "args": args, "select": "m"})
	harness.Contains(t, missed.Get("structuredContent").Raw, `"n":1`, "matches nothing")

	h.Hooks(M{"id": "remind", "type": "command", "matcher": "up_reply", "command": `echo '{"hookSpecificOutput":{"additionalContext":"Mind the gap."}}'`})
	harness.Lacks(t, c.Request("tools/list", M{}).Raw, "outputSchema")
	for _, result := range []harness.Result{c.Call("up_reply", args), c.Run("up_reply", args)} {
		harness.Contains(t, result.Get("structuredContent").Raw, `"n":1`, "Mind the gap.")
		harness.Contains(t, result.AllText(), "one", "Mind the gap.")
	}
}

func TestGeminiGetsAnObjectBesideJSONThatIsNone(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	gemini := h.Connect(harness.Options{Name: "gemini-cli-mcp-client"})
	for text, want := range map[string]string{"[1]": "{}", "\t42\r\n": "{}", `"a"`: "{}", "null": "{}", `{"a":1}`: "", "[1": ""} {
		harness.Equal(t, gemini.Run("up_reply", textResult(text)).Get("structuredContent").Raw, want)
	}
	harness.Equal(t, gemini.Search("echo").Get("structuredContent").Raw, "{}")
	harness.Equal(t, h.Connect().Search("echo").Get("structuredContent").Raw, "")
}
