package e2e

import (
	"fmt"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

const fixtureSays = "Fixture instructions."

func onSurface(h *harness.Home, surface, client string) *harness.Client {
	return h.Connect(harness.Options{Name: client, Args: []string{"--surface", surface}})
}

func instructionsOf(c *harness.Client) string { return c.Greeting.Get("result.instructions").Str }

func manyTools(count int) (tools []M) {
	for i := range count {
		tools = append(tools, M{"name": fmt.Sprint("tool", i), "description": strings.Repeat("word ", 100), "inputSchema": M{"type": "object"}})
	}
	return tools
}

func TestSurfaces(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Run("tools", "add", "--id", "mine", "--shell", "echo hello")
	h.Run("tools", "hot", "hash")
	lean, auto, direct := onSurface(h, "lean", ""), onSurface(h, "auto", ""), onSurface(h, "direct", "")
	harness.Lacks(t, lean.Tools(), "up_echo", "mine")
	harness.Contains(t, auto.Tools(), "toolfunnel_run_tool", "hash", "up_echo")
	harness.Equal(t, auto.Call("up_echo", M{"a": 1}).AllText(), `{"a":1}`)
	harness.Contains(t, direct.Tools(), "up_echo", "mine", "hash")
	harness.Lacks(t, direct.Tools(), "toolfunnel_", "tf_", "uuid")
	direct.Call("tf_list", M{"kind": "tools"}).Fails("Unknown tool")

	alwaysLoaded := func(c *harness.Client) string {
		return harness.Join(c.Request("tools/list", M{}).Get(`result.tools.#(_meta.anthropic/alwaysLoad==true)#.name`))
	}
	harness.Equal(t, alwaysLoaded(lean), lean.Tools())
	harness.Equal(t, alwaysLoaded(direct), "hash")

	withTools(h, "large", manyTools(40))
	harness.Equal(t, auto.Tools(), lean.Tools())

	h.Run("profiles", "set", "admin", "--surface", "direct", "--tools", "tf_list")
	harness.Equal(t, h.Connect(harness.Options{Args: []string{"--profile", "admin"}}).Tools(), "tf_list")
	harness.Contains(t, h.Connect(harness.Options{Args: []string{"--profile", "admin", "--surface", "lean"}}).Tools(), "toolfunnel_run_tool")
	harness.Contains(t, h.Try("--stdio", "--surface", "thin").Stderr, `"thin" is unknown`, "auto")
}

func TestTheLeanSurfaceStaysSmall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	for i := range 60 {
		h.Upstream(M{"id": fmt.Sprint("server-number-", i), "command": "unused"})
	}
	c := h.Connect()
	listed := c.Request("tools/list", M{}).Get("result").Raw
	if size := len(listed) + len(instructionsOf(c)); size >= 2500 {
		t.Errorf("tools/list and the instructions are %d bytes", size)
	}
	first, _, _ := strings.Cut(instructionsOf(c), "\n")
	harness.Contains(t, first[:min(len(first), 250)], "server-number-0, server-number-1", "more.")
}

func TestAnUpstreamsInstructionsArriveOnce(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	entry := h.FixtureEntry("up")
	entry["description"] = "The company handbook"
	h.Upstream(entry)

	c := h.Connect()
	harness.Lacks(t, instructionsOf(c)+c.Search("uuid").AllText(), fixtureSays)
	harness.Contains(t, c.Search("handbook").AllText(), "up_", fixtureSays)
	harness.Lacks(t, c.Search("handbook").AllText()+c.Call("toolfunnel_tool_instructions", M{"name": "up_echo"}).AllText(), fixtureSays)
	harness.Contains(t, c.Call("toolfunnel_tool_instructions", M{"name": "up"}).OK().Text(), "handbook", fixtureSays, "up_echo")
	harness.Contains(t, h.Connect().Call("toolfunnel_tool_instructions", M{"name": "up_echo"}).AllText(), fixtureSays)

	for _, surface := range []string{"auto", "direct"} {
		c = onSurface(h, surface, "")
		harness.Contains(t, instructionsOf(c), fixtureSays)
		harness.Equal(t, c.Call("up_echo", M{}).AllText(), "{}")
	}
	codex := onSurface(h, "direct", "codex-mcp-client")
	harness.Lacks(t, instructionsOf(codex), fixtureSays)
	harness.Contains(t, codex.Request("tools/list", M{}).Get("result.tools.0.description").Str, fixtureSays)

	h.Fixture("late")
	harness.Contains(t, c.Call("late_echo", M{}).AllText(), fixtureSays)
	harness.Equal(t, c.Call("late_echo", M{}).AllText(), "{}")
}

func TestOneSearchIsEnough(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(M{"id": "memory", "command": harness.NPM(t, ".bin/mcp-server-memory")})
	h.Upstream(M{"id": "files", "command": harness.NPM(t, ".bin/mcp-server-filesystem"), "args": []string{h.Project}})
	c := h.Connect()
	harness.Eventually(t, "both are listed", func() bool { return !strings.Contains(c.Search("x").AllText(), "starting") })
	search := func(queries any) harness.Result { return c.Call("toolfunnel_list_tools", M{"queries": queries}) }

	harness.Equal(t, c.Search("remember a fact").JSON().Get("0.category").Str, "mcp:memory")
	for _, queries := range []any{[]string{"create entities", "write a file", "write file"}, `["create entities","write a file"]`} {
		hits := search(queries).OK().JSON()
		harness.Equal(t, hits.Get(`#(name=="memory_create_entities")#.args`).Raw, `["{entities: {name: string, entityType: string, observations: string[]}[]}"]`)
		harness.Equal(t, hits.Get(`#(name=="files_write_file")#.args`).Raw, `["{path: string, content: string}"]`)
	}
	harness.Contains(t, search("write a file").Text(), "files_write_file")
	harness.Contains(t, search([]string{"search slack", "zebra"}).AllText(), "No tool mentions slack", `Nothing matches "zebra"`)
	harness.Lacks(t, search([]string{"write a file"}).AllText(), "No tool mentions")
	absent := search([]string{"post message to Slack channel"})
	harness.Equal(t, absent.Text(), "[]")
	harness.Contains(t, absent.AllText(), "No tool mentions")
	first := search([]string{"read a file"}).JSON()
	harness.Equal(t, first.Get("#.args|#").Int(), first.Get("#").Int())
	further := c.Call("toolfunnel_list_tools", M{"queries": []string{"read a file"}, "page": 2})
	harness.Contains(t, further.Text(), "files_")
	harness.Lacks(t, further.Text(), first.Get("0.name").Raw)
	search([]int{1}).Fails("list of strings")
	search(strings.Fields(strings.Repeat("file ", 11))).Fails("more than 10")
}

func TestSignatures(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withTools(h, "up", []M{{"name": "plant", "inputSchema": harness.Raw(`{"type":"object","required":["tree"],"properties":{
		"tags":{"type":"array","items":{"enum":["a","b"]}},"kind":{"const":"oak"},"tree":{"$ref":"#/$defs/node"},"loop":{"$ref":"#/$defs/loop"}},
		"$defs":{"node":{"type":"object","properties":{"name":{"type":["string","null"]}}},"loop":{"$ref":"#/$defs/loop"}}}`)}})
	harness.Equal(t, h.Connect().Search("plant").JSON().Get("0.args").Str, `{tree: {name?: string}, tags?: ("a"|"b")[], kind?: "oak", loop?: …}`)
}

func TestAListedNameFitsItsClient(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	long := strings.Repeat("a", 60)
	h.Run("tools", "add", "--id", long, "--shell", "echo reached")
	harness.Equal(t, onSurface(h, "direct", "").Tools(), long)
	c := onSurface(h, "direct", "opencode")
	harness.Equal(t, len("toolfunnel_"+c.Tools()), 64)
	harness.Contains(t, c.Call(c.Tools(), M{}).OK().Text(), "reached")
}
