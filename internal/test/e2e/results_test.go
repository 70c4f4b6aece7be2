package e2e

import (
	"fmt"
	"regexp"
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
		harness.Contains(t, selecting("up_reply", args, "cols").OK().AllText(), `the keys ["rows"]`, "whole result")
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
	harness.Equal(t, harness.Join(page.Get("[content.#.type,structuredContent]")), `["text","image","text"]`)
	next := regexp.MustCompile(`\{"handle":"\w+","offset":\d+\}`)
	handle := gjson.Get(next.FindString(page.AllText()), "handle").Str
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
