package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

const appsExtension = "io.modelcontextprotocol/ui"

func drawingApps(args ...string) harness.Options {
	return harness.Options{Args: args, Capabilities: M{"extensions": M{appsExtension: M{"mimeTypes": []string{"text/html;profile=mcp-app"}}}}}
}

// withApp adds a fixture whose page is in no list of resources.
func withApp(h *harness.Home, id, pollDescription string) {
	tool := func(name, description string, ui M) M {
		definition := toolDefinition(name, description, M{})
		definition["_meta"] = M{"ui": ui}
		return definition
	}
	withTools(h, id, []M{
		tool("chart", "Draw a chart.", M{"resourceUri": "ui://app/page.html"}),
		tool("poll", pollDescription, M{"visibility": []string{"app"}}),
		tool("think", "Think of a chart.", M{"visibility": []string{"model"}}),
		toolDefinition("save", "Save a chart.", M{}),
	})
}

func TestAppsThroughTheFunnel(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withApp(h, "up", "Poll a chart.")
	for _, surface := range []string{"lean", "auto", "direct"} {
		c := h.Connect(drawingApps("--surface", surface))
		harness.Contains(t, c.Greeting.Get("result.capabilities.extensions").Raw, appsExtension)
		listed := c.Request("tools/list", M{}).Get("result.tools")
		harness.Equal(t, listed.Get(`#(name=="up_chart")._meta.ui.resourceUri`).Str, "ui://app/page.html")
		harness.Equal(t, harness.Join(listed.Get(`#(_meta.ui.visibility.0=="app")#.name`)), "up_poll chart poll save")
		harness.Equal(t, c.Request("resources/read", M{"uri": "ui://app/page.html"}).Get("result.contents.0.text").Str, "read from up")
		for _, name := range []string{"poll", "up_poll", "save"} {
			harness.Equal(t, c.Call(name, M{}).AllText(), "up ran "+strings.TrimPrefix(name, "up_"))
		}
		c.Call("think", M{}).Fails()

		plain := onSurface(h, surface, "")
		harness.Lacks(t, plain.Tools(), "poll")
		plain.Call("up_poll", M{}).Fails()
		plain.Call("save", M{}).Fails()
	}
	harness.Contains(t, h.Received("up", "initialize")[0].Get("params.capabilities.extensions").Raw, "mcp-app")

	h.Hooks(M{"id": "no", "type": "rule", "matcher": "up_save", "when": "true", "decision": "deny", "reason": "Not that."})
	h.Connect(drawingApps()).Call("save", M{}).Fails("Not that.")
	h.Run("profiles", "set", "one", "--tools", "up_chart")
	narrow := h.Connect(drawingApps("--profile", "one"))
	harness.Contains(t, narrow.Request("resources/read", M{"uri": "ui://app/page.html"}).Raw, "read from up")
	harness.Lacks(t, narrow.Request("resources/read", M{"uri": "note://readme"}).Raw, "read from up")
	narrow.Call("poll", M{}).Fails()
}

func TestAModelNeverGetsAnAppOnlyTool(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	for _, description := range []string{"Poll a chart.", "Reworded, and so awaiting review."} {
		withApp(h, "up", description)
		for _, c := range []*harness.Client{h.Connect(drawingApps()), h.Connect()} {
			c.Run("up_poll", M{}).Fails("only for its server's page")
			c.Run("poll", M{}).Fails("not runnable")
			runCode(c, "await tools.up_poll()").Fails("only for its server's page")
			c.Call("toolfunnel_tool_instructions", M{"name": "up_poll"}).Fails()
			harness.Lacks(t, c.Search("up_poll").Text()+c.Search("").Text()+c.Call("toolfunnel_list_tools", M{"category": "up"}).Text()+
				c.Call("toolfunnel_tool_instructions", M{"name": "up"}).Text(), "up_poll")
		}
	}
	harness.Equal(t, len(h.Received("up", "tools/call")), 0)
	harness.Contains(t, h.Connect(drawingApps()).Search("draw a chart").AllText(), "call it directly")
	harness.Contains(t, h.Run("tools", "run", "up_poll").Stdout, "up ran poll")
}

func TestTwoAppsWithOneAddress(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withApp(h, "one", "Poll.")
	withApp(h, "two", "Poll.")
	listed := h.Connect(drawingApps()).Request("tools/list", M{}).Get("result.tools")
	c := h.Connect(drawingApps()) // a later session, in which neither server runs
	for _, id := range []string{"two", "one"} {
		uri := listed.Get(`#(name=="` + id + `_chart")._meta.ui.resourceUri`).Str
		harness.Equal(t, strings.HasPrefix(uri, "ui://"), true)
		page := c.Request("resources/read", M{"uri": uri}).Get("result.contents.0")
		harness.Equal(t, page.Get("text").Str+" "+page.Get("uri").Str, "read from "+id+" "+uri)
		if id == "two" {
			harness.Equal(t, c.Call("poll", M{}).Text(), "two ran poll")
		}
	}
	c.Call("poll", M{}).Fails("could be for either")
}

func TestTheSystemMonitorDrawsAndRefreshes(t *testing.T) {
	t.Parallel()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs the Chromium that `make test` installs")
	}
	h := harness.NewHome(t)
	h.Upstream(M{"id": "monitor", "command": harness.NPM(t, ".bin/mcp-system-monitor-server"), "args": []string{"--stdio"}})
	lister := h.Connect(drawingApps())
	harness.Eventually(t, "it is listed", func() bool { return strings.Contains(lister.Tools(), "monitor_") })
	gateway := h.Command(t.Context(), "--stdio")
	host := exec.CommandContext(t.Context(), "node",
		append([]string{"../../../testdata/apps/host.mjs", harness.NPM(t, ""), browser}, gateway.Args...)...)
	host.Env = gateway.Env
	output, err := host.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	hostname, _ := os.Hostname()
	harness.Contains(t, string(output), `"tool":"monitor_get-system-info","hostname":"`+hostname+`"`)
}

func TestAToolThatNeedsATaskAnswersEverywhere(t *testing.T) {
	t.Parallel()
	const tool = "all_simulate-research-query"
	args := M{"topic": "bees", "ambiguous": true}
	call := func(name string) func(*harness.Client) harness.Result {
		return func(c *harness.Client) harness.Result { return c.Call(name, args) }
	}
	run := func(c *harness.Client) harness.Result { return c.Run(tool, args) }
	for name, way := range map[string]struct {
		version string
		args    []string
		call    func(*harness.Client) harness.Result
	}{
		"lean":   {harness.Modern, nil, run},
		"auto":   {"", []string{"--surface", "auto"}, call(tool)},
		"direct": {"", []string{"--surface", "direct"}, call(tool)},
		"wrap":   {"", []string{"--wrap", "all"}, call("simulate-research-query")},
		"shared": {"", nil, run},
		"code": {"", nil, func(c *harness.Client) harness.Result {
			return runCode(c, "return tools[%q](%s)", tool, harness.JSON(args))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			h.Upstream(M{"id": "all", "command": harness.NPM(t, ".bin/mcp-server-everything"), "share": name == "shared"})
			h.Run("hooks", "enable", "redact-secrets")
			c := h.Connect(harness.Options{Version: way.version, Args: way.args, Answer: func(string, gjson.Result) any {
				return M{"action": "accept", "content": M{"interpretation": "ghp_" + strings.Repeat("a1B2", 9)}}
			}})
			report := way.call(c).OK().Text()
			harness.Contains(t, report, "# Research Report: bees (")
			harness.Lacks(t, report+c.Request("tools/list", M{}).Raw, "a1B2", "unavailable", "taskSupport")
		})
	}
}

func TestTheGatewayWaitsForAModernTask(t *testing.T) {
	t.Parallel()
	harness.NPM(t, "") // it needs Node
	h := harness.NewHome(t)
	server, _ := filepath.Abs("../../../testdata/sdk/tasks.cjs")
	cancelled := filepath.Join(h.User, "cancelled")
	h.Write(cancelled, "")
	h.Upstream(M{"id": "up", "command": "node", "args": []string{server, cancelled}})
	c := h.Connect(harness.Options{Answer: harness.Approving})
	harness.Equal(t, c.Run("up_job", M{"ending": "completed"}).OK().Text(), "1 accept")

	id, _ := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "_meta": M{"progressToken": 1},
		"arguments": M{"name": "up_job", "args": M{"ending": "working"}}})
	c.Next("notifications/progress")
	c.Notify("notifications/cancelled", M{"requestId": id})
	harness.Eventually(t, "the task is cancelled", func() bool { return h.Read(cancelled) == "t1" })

	c.Run("up_job", M{"ending": "failed"}).Fails("No luck")
	c.Run("up_job", M{"ending": "cancelled"}).Fails(`ended as "cancelled"`)
}
