package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

func toolDefinition(name, description string, properties M, required ...string) M {
	return M{"name": name, "description": description, "inputSchema": M{"type": "object", "properties": properties, "required": append([]string{}, required...)}}
}

// withTools adds a fixture that lists the given definitions. Calling it again changes them.
func withTools(h *harness.Home, id string, definitions any, expose ...M) {
	file := filepath.Join(h.User, id+"-tools.json")
	h.Write(file, definitions)
	h.Upstream(h.FixtureEntry(id, "-tools", file), expose...)
}

func TestSearchGivesEnoughToCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	text := M{"type": "string"}
	definitions := []M{
		toolDefinition("createIssue", "Open a new <issue> in a\nrepository && more.\nError Responses: "+strings.Repeat("More words. ", 50),
			M{"labels": M{"type": "array", "items": text}, "state": M{"enum": []string{"open", "draft"}}, "title": text}, "title"),
	}
	for i := range 30 {
		definitions = append(definitions, toolDefinition(fmt.Sprint("list_", i), "List each issue comment.", M{}))
	}
	withTools(h, "tracker", definitions)
	c := h.Connect()

	briefs := c.Search("create an issue").OK().JSON()
	harness.Equal(t, briefs.Get("#").Int(), 10)
	harness.Equal(t, harness.Join(briefs.Get("0.[name,category,args]")), `tracker_createIssue mcp:tracker {title: string, labels?: string[], state?: "open"|"draft"}`)
	harness.Equal(t, briefs.Get("0.summary").Str, "Open a new <issue> in a repository && more.")
	harness.Equal(t, briefs.Get("#.args|#").Int(), 3)
	harness.Equal(t, harness.Join(c.Search("sha256 digest").JSON().Get("0.[name,id]")), "Hash hash")
	harness.Contains(t, c.Search("qqqzzz").AllText(), "[]", "mcp:tracker (31)")

	seen := map[string]bool{}
	for page := 1; page <= 5; page++ {
		result := c.Call("toolfunnel_list_tools", M{"page": harness.Raw(fmt.Sprint(page, ".0"))})
		harness.Contains(t, result.AllText(), fmt.Sprintf("Page %d of 5, 48 tools", page))
		for _, name := range result.JSON().Get("#.name").Array() {
			seen[name.Str] = true
		}
	}
	harness.Equal(t, len(seen), 48)
	harness.Equal(t, c.Call("toolfunnel_list_tools", M{"category": "management"}).JSON().Get("#").Int(), 10)

	c.Run("tracker_createIsue", M{}).Fails("not runnable", "tracker_createIssue")
	c.Call("toolfunnel_tool_instructions", M{"name": "hsah"}).Fails("hash")
	c.Run("hash", M{"text": 5}).Fails("text", "string", "{text: string, algo?:")
	c.Run("hash", "not json").Fails("args is a string")
	c.Run("echo", `{"a":1,"a":2}`).Fails("each key once")
	c.Call("toolfunnel_run_tool", M{"name": "hash", "text": "x"}).Fails(`inside "args"`)
	c.Run("toolfunnel_run_tool", M{}).Fails("not runnable")
}

func TestToolListIsStrictAndStartsNothing(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	for i := range 40 {
		h.Fixture(fmt.Sprint("a-long-server-name-", i))
	}
	list := h.Connect().Request("tools/list", M{}).Get("result")
	harness.Contains(t, list.Get("tools.0.description").Str, "a-long-server-name-0", "more")
	for _, tool := range list.Get("tools").Array() {
		for name, property := range tool.Get("inputSchema.properties").Map() {
			if kind := property.Get("type").Str; kind == "" || kind == "array" && !property.Get("items.type").Exists() {
				t.Errorf("%s of %s has the type %q", name, tool.Get("name"), kind)
			}
		}
	}
	harness.Equal(t, len(h.Received("a-long-server-name-0", "start")), 0)
}

func TestInstructionsAndGuides(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withTools(h, "up", `[{"name":"make","description":"Make a page.","inputSchema":{"type":"object","properties":{"page":{"$ref":"#/$defs/page"}},
		"$defs":{"page":{"properties":{"by":{"$ref":"#/$defs/person"}}},"person":{"type":"string"},"unused":{"$ref":"#/$defs/alsoUnused"},"alsoUnused":{}}}}]`)
	h.Run("upstreams", "test", "up")
	c := h.Connect()
	text := c.Call("toolfunnel_tool_instructions", M{"name": "up_make"}).OK().Text()
	harness.Contains(t, text, "Make a page.", `"person":{"type":"string"}`, "toolfunnel_run_tool")
	harness.Lacks(t, text, "unused", "alsoUnused")
	harness.Eventually(t, "reading instructions has started the upstream", func() bool { return len(h.Received("up", "start")) == 2 })

	for _, topic := range []string{"create-tool", "add-mcp", "add-hook", "package", "wrap", "configure"} {
		harness.Contains(t, c.Call("toolfunnel_howto", M{"topic": topic}).OK().Text(), "# ", "tf_")
	}
	c.Call("toolfunnel_howto", M{"topic": "../x"}).Fails("create-tool")
}

func TestGuideExamplesWork(t *testing.T) {
	t.Parallel()
	c := harness.NewHome(t).Connect(harness.Options{Answer: harness.Approving})
	for _, topic := range []string{"create-tool", "add-hook"} {
		_, example, _ := strings.Cut(c.Call("toolfunnel_howto", M{"topic": topic}).Text(), "```json")
		example, _, _ = strings.Cut(example, "```")
		c.Call("toolfunnel_run_tool", harness.Raw(example)).OK()
	}
	harness.Equal(t, c.Run("word-count", M{"text": "one two three"}).Stdout().Int(), 3)
}

func TestDials(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(h.FixtureEntry("up"), M{"upstream": "up", "tool": "echo", "as": "say"}, M{"upstream": "up", "tool": "big", "as": "gone", "enabled": false})
	c := h.Connect()
	harness.Equal(t, c.Tools(), metaToolNames+" say")
	harness.Equal(t, c.Request("tools/list", M{}).Get("result.tools.6.[description,annotations]").Raw, `["[up] Give back the arguments, byte for byte.",{"readOnlyHint":true}]`)
	c.Run("up_echo", M{}).Fails(`it is called "say"`)
	c.Run("up_big", M{"bytes": 1}).OK()
	c.Call("hash", M{"text": ""}).Fails("cannot be called directly", "toolfunnel_run_tool")

	h.Write("tools/tools.state.json", M{"hash": M{"hot": true, "hidden": true}, "up_whoami": M{"hot": true}, "toolfunnel_howto": M{"hot": false}})
	c.Next("notifications/tools/list_changed")
	harness.Equal(t, c.Tools(), strings.Replace(metaToolNames, "toolfunnel_howto", "hash say up_whoami", 1))
	c.Call("hash", M{"text": ""}).OK()
	c.Call("Hash", M{"text": ""}).OK()
	harness.Equal(t, c.Call("toolfunnel_howto", M{"topic": "wrap"}).Fails().Text(), `Unknown tool "toolfunnel_howto".`)
	harness.Contains(t, c.Search("hash").Text(), `"Hash"`)
	harness.Lacks(t, c.Run("tf_list", M{"kind": "tools"}).Stdout().Raw, `"hash"`)
	harness.Contains(t, c.Run("tf_list", M{"kind": "tools", "includeHidden": true}).Stdout().Raw, `"hash"`)

	// A tool that was switched off under its default name stays off under an alias.
	off := M{"enabled": false, "hot": true}
	h.Write("tools/tools.state.json", M{"hash": off, "up_echo": off, "up_whoami": off})
	harness.Equal(t, c.Tools(), metaToolNames)
	for _, name := range []string{"hash", "Hash", "say", "up_whoami"} {
		c.Run(name, M{"text": ""}).Fails("disabled")
		c.Call(name, M{"text": ""}).Fails("disabled")
		harness.Lacks(t, c.Search(name).Text(), `"`+name+`"`)
	}
	harness.Equal(t, len(h.Received("up", "tools/call")), 1)
}

func TestModernClientHearsOfChangesOnlyByListening(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Connect(harness.Options{Version: harness.Modern})
	id, _ := c.Begin("subscriptions/listen", M{"notifications": M{"toolsListChanged": true}})
	c.Next("notifications/subscriptions/acknowledged")
	h.Fixture("up")
	harness.Contains(t, c.Next("notifications/tools/list_changed").Raw, fmt.Sprintf(`subscriptionId":%d`, id))
	c.Close()
	harness.Equal(t, len(c.Unasked("notifications/prompts/list_changed")), 0)
}

func TestNamesArePortableAndNeverCross(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	long := strings.Repeat("long", 30)
	withTools(h, "a_b", []M{toolDefinition("c", "Second.", M{})})
	withTools(h, "a", `[{"name":"b_c"},{"name":"x.y","inputSchema":{"properties":{"n":{"maximum":9007199254740993}}}},{"name":"x:y","inputSchema":{"type":"object","oneOf":[{"required":["n"]}]}},{"name":"`+long+`"}]`)
	h.Write("toolfunnel.json", M{"profiles": M{"all": M{"surface": "direct", "upstreams": []string{"a", "a_b"}}}})
	harness.Equal(t, h.Connect().Run("a_b_c", M{}).Text(), "a_b ran c")

	c := h.Connect(harness.Options{Args: []string{"--profile", "all"}})
	list := c.Request("tools/list", M{}).Get("result.tools")
	var answers []string
	for _, name := range list.Get("#.name").Array() {
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(name.Str) {
			t.Errorf("%q is not portable", name.Str)
		}
		answers = append(answers, c.Call(name.Str, M{}).Text())
	}
	harness.Equal(t, strings.Join(answers, ", "), "a_b ran c, a ran b_c, a ran x.y, a ran x:y, a ran "+long)
	harness.Equal(t, list.Get("2.inputSchema").Raw, `{"type":"object","properties":{"n":{"maximum":9007199254740993}}}`)
	harness.Equal(t, list.Get("3.inputSchema").Raw, `{"type":"object","oneOf":[{"required":["n"]}]}`)
}

func TestProfiles(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	for _, id := range []string{"in", "part", "out"} {
		h.Fixture(id, "-extras")
	}
	h.Run("profiles", "set", "work", "--upstreams", "in", "--tools", "hash,part_who*")
	c := h.Connect(harness.Options{Args: []string{"--profile", "work"}})
	for _, name := range []string{"in_echo", "part_whoami", "hash"} {
		c.Run(name, M{"text": ""}).OK()
	}
	for _, name := range []string{"out_echo", "part_echo", "uuid", "tf_list"} {
		c.Run(name, M{}).Fails("not runnable")
		c.Call("toolfunnel_tool_instructions", M{"name": name}).Fails()
		harness.Lacks(t, c.Search(name).Text(), name)
	}
	harness.Equal(t, harness.Join(c.Request("prompts/list", M{}).Get("result.prompts.#.name")), "in_greet")
	harness.Equal(t, c.Request("prompts/get", M{"name": "part_greet"}).Get("error.code").Int(), -32602)
	harness.Equal(t, c.Request("resources/list", M{}).Get("result.resources.#").Int(), 1)
	harness.Equal(t, c.Request("resources/read", M{"uri": "note://pages/1"}).Get("result.contents.0.text").Str, "read from in")
	harness.Equal(t, len(h.Received("out", "start"))+len(h.Received("part", "resources/read")), 0)

	wrapped := h.Connect(harness.Options{Args: []string{"--profile", "work", "--wrap", "part"}})
	harness.Equal(t, wrapped.Tools()+wrapped.Request("prompts/list", M{}).Get("result.prompts").Raw, "whoami[]")
	harness.Equal(t, wrapped.Request("resources/read", M{"uri": "note://readme"}).Get("error").Exists(), true)

	h.Run("profiles", "set", "work", "--tools", "hash,part_whoami", "--surface", "direct")
	harness.Equal(t, c.Tools(), "hash part_whoami")
	c.Run("hash", M{"text": ""}).Fails("Unknown tool")
	h.Run("profiles", "remove", "work")
	c.Call("hash", M{"text": ""}).Fails(`no profile "work"`)
	refused := h.Try("--stdio", "--profile", "work")
	harness.Equal(t, refused.Code, 1)
	harness.Contains(t, refused.Stderr, `no profile "work"`)
}

func TestDisabledToolStaysOffUnderEveryName(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withTools(h, "git", `[{"name":"hub_push"}]`)
	withTools(h, "git_hub", `[{"name":"push"},{"name":"wipe"}]`, M{"upstream": "git_hub", "tool": "wipe", "as": "erase"})
	spare := h.Run("tools", "list", "--json", "--category", "git_hub").JSON().Get("0.id").Str
	c := h.Connect()
	h.Run("tools", "enable", "erase")
	h.Run("tools", "disable", "git_hub_wipe", spare)
	c.Run("erase", nil).Fails("disabled")
	c.Run("git_hub_push", nil).OK()

	withTools(h, "git_hub", `[{"name":"push"},{"name":"wipe"}]`, M{"upstream": "git_hub", "tool": "wipe", "as": "erase", "enabled": false})
	c.Run("git_hub_wipe", nil).Fails("disabled")
	h.Connect(harness.Options{Args: []string{"--wrap", "git_hub"}}).Call("push", M{}).Fails("disabled")
	h.Run("upstreams", "remove", "git")
	c.Run("git_hub_push", nil).Fails("disabled")
	harness.Equal(t, len(h.Received("git_hub", "tools/call")), 0)

	h.Run("tools", "enable", "git_hub_wipe", "git_hub_push")
	harness.Equal(t, c.Run("git_hub_wipe", nil).Text()+", "+c.Run("git_hub_push", nil).Text(), "git_hub ran wipe, git_hub ran push")
}
