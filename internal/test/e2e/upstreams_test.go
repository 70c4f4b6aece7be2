package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func upstreamPID(c *harness.Client, id string) int {
	return int(c.Run(id+"_whoami", M{}).OK().JSON().Get("pid").Int())
}

func TestSecondLaunchStartsNothingUntilACall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(h.FixtureEntry("new", "-modern", "-extras"))
	h.Upstream(h.FixtureEntry("old", "-page", "3", "-banner"), M{"upstream": "old", "tool": "flood"})
	first := h.Connect()
	harness.Equal(t, first.Call("toolfunnel_list_tools", M{"category": "mcp:old"}).JSON().Get("#").Int(), 10)
	harness.Contains(t, first.Search("grandchild").Text(), "new_spawn", "old_spawn")
	first.Close()
	harness.Contains(t, first.Stderr(), "skipped a line")

	c := h.Connect()
	harness.Equal(t, c.Tools(), metaToolNames+" old_flood")
	harness.Contains(t, c.Search("grandchild").Text(), "new_spawn", "old_spawn")
	harness.Equal(t, harness.Join(c.Request("prompts/list", M{}).Get("result.prompts.#.name")), "new_greet")
	harness.Equal(t, len(h.Received("old", "start"))+len(h.Received("new", "start")), 2)

	harness.Equal(t, c.Run("old_whoami", M{}).JSON().Get("name").Str, "old")
	harness.Equal(t, len(h.Received("new", "start")), 1)
	harness.Equal(t, c.Run("new_whoami", M{}).JSON().Get("name").Str, "new")
	harness.Equal(t, len(h.Received("old", "server/discover")), 1) // its era is remembered
	harness.Contains(t, h.Received("new", "tools/call")[0].Raw, `protocolVersion":"2026-07-28"`)
}

func TestDayOldListingIsRefreshedInTheBackground(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	withTools(h, "up", []M{toolDefinition("first", "", M{})})
	h.Run("tools", "list")
	cached, _ := filepath.Glob(h.Path("cache/upstreams/*.json"))
	text := h.Read(cached[0])
	h.Write(cached[0], strings.Replace(text, gjson.Get(text, "listedAt").Str, "2020-01-01T00:00:00Z", 1))
	withTools(h, "up", []M{toolDefinition("second", "", M{})})
	c := h.Connect()
	harness.Eventually(t, "the new tool is found", func() bool { return strings.Contains(c.Search("second").Text(), "up_second") })
	awaitEnd(t, int(h.Received("up", "start")[1].Get("pid").Int()))
}

func TestOlderServersThatChokeOnDiscovery(t *testing.T) {
	t.Parallel()
	for _, habit := range []string{"exit", "ignore", "deaf"} {
		t.Run(habit, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			h.Fixture("up", "-probe", habit)
			h.Connect().Run("up_echo", M{}).OK()
			h.Connect().Run("up_echo", M{}).OK()
			harness.Equal(t, len(h.Received("up", "server/discover")), 1)
			harness.Equal(t, len(h.Received("up", "start")), 3)
		})
	}
}

func TestRepeatedCursor(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up", "-loop")
	c := h.Connect()
	harness.Equal(t, c.Call("toolfunnel_list_tools", M{"category": "up"}).JSON().Get("#").Int(), 10)
	harness.Contains(t, c.Stderr(), "repeat a cursor")
}

func TestOneBadUpstreamTouchesNoOther(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Upstream(M{"id": "missing", "command": "no-such-program"})
	h.Upstream(M{"id": "typo", "command": "x", "args": "not an array"})
	h.Upstream(M{"id": "unset", "command": "x", "env": M{"KEY": "${env:NOT_SET}"}})
	dying := h.FixtureEntry("dying", "-die", "bad key $API_KEY")
	dying["env"] = M{"API_KEY": "hunter2hunter2", "PORT": 80}
	h.Upstream(dying)
	h.Fixture("good")
	c := h.Connect()
	found := c.Search("grandchild").OK().AllText()
	harness.Contains(t, found, "good_spawn", `"no-such-program" was not found`, "args must be an array", "NOT_SET is not set", "bad key "+secretMark)
	c.Run("dying_echo", M{}).Fails("exit status 3", "bad key "+secretMark)
	c.Run("missing_echo", M{}).Fails("not runnable", "no-such-program")

	pid := upstreamPID(c, "good")
	h.Fixture("dying")
	c.Run("dying_echo", M{}).OK()
	h.Hooks()
	harness.Equal(t, upstreamPID(c, "good"), pid)
	h.Fixture("good", "-extras")
	if upstreamPID(c, "good") == pid {
		t.Error("an edited upstream kept its process")
	}
	awaitEnd(t, pid)
}

func TestSlowStartDelaysOnlyOneSearch(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	downloaded := filepath.Join(h.User, "downloaded")
	h.Fixture("slow", "-wait-for", downloaded)
	h.Fixture("quick")
	hasty := h.FixtureEntry("hasty", "-wait-for", downloaded)
	hasty["startTimeoutMs"] = 200
	h.Upstream(hasty)
	c := h.Connect()
	harness.Equal(t, c.Tools(), metaToolNames)
	harness.Contains(t, c.Search("grandchild").AllText(), "quick_spawn", `"slow" is still starting`, "startTimeoutMs")
	harness.Contains(t, h.Connect().Search("grandchild").AllText(), "Earlier, the upstream \"slow\" was not ready")

	h.Write(downloaded, "")
	harness.Eventually(t, "it is listed", func() bool { return strings.Contains(c.Search("grandchild").Text(), "slow_spawn") })
	harness.Equal(t, upstreamPID(c, "slow"), int(h.Received("slow", "start")[0].Get("pid").Int()))
}

func TestCrashRestartsAndBacksOff(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	c := h.Connect()
	c.Run("up_crash", M{}).Fails("exit status 7", "told to crash", "not repeated")
	harness.Equal(t, len(h.Received("up", "tools/call")), 1)
	c.Run("up_echo", M{}).OK()
	harness.Eventually(t, "it backs off", func() bool {
		return strings.Contains(c.Run("up_crash", M{}).Fails("told to crash").Text(), "keeps failing")
	})
	harness.Eventually(t, "it serves again", func() bool { return !c.Run("up_echo", M{}).Get("isError").Bool() })
}

func TestTimeoutFailsOneCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	entry := h.FixtureEntry("up")
	entry["timeoutMs"] = 1500
	h.Upstream(entry)
	c := h.Connect()
	pid := upstreamPID(c, "up")
	c.Run("up_sleep", M{"ms": 600000}).Fails("timed out after 1.5s", "timeoutMs")
	harness.Equal(t, upstreamPID(c, "up"), pid)
	harness.Equal(t, len(h.Received("up", "initialize")), 1)
}

func TestNoProcessOutlivesItsGateway(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Client){
		"end of input": func(c *harness.Client) { c.Close() },
		"interrupt":    func(c *harness.Client) { _ = c.Cmd.Process.Signal(os.Interrupt) },
		"kill":         func(c *harness.Client) { _ = c.Cmd.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			h.Fixture("up", "-stubborn")
			c := h.Connect()
			child := upstreamPID(c, "up")
			grandchild := int(c.Run("up_spawn", M{}).JSON().Int())
			harness.Equal(t, harness.Alive(grandchild), true)
			end(c)
			awaitEnd(t, child, grandchild)
		})
	}
}

func TestUpstreamGainsATool(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{}, {"-modern"}} {
		h := harness.NewHome(t)
		h.Fixture("up", flags...)
		c := h.Connect()
		c.Run("up_grow", M{"name": "zebras"}).OK()
		harness.Equal(t, c.Search("zebras").JSON().Get("0.name").Str, "up_zebras")
		c.Next("notifications/tools/list_changed")
		harness.Equal(t, c.Run("up_zebras", M{}).Text(), "up ran zebras")
	}
}

func TestVariablesAndFolders(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "GREETING=hello")
	entry := h.FixtureEntry("up")
	entry["env"] = M{"V": "${env:GREETING} ${env:ABSENT:-you} ${PROJECT_DIR} ${other}"}
	entry["cwd"] = "${PROJECT_DIR}"
	h.Upstream(entry)
	h.Fixture("plain")
	for id, project := range map[string]string{"here": h.Project, "elsewhere": h.User} {
		bound := h.FixtureEntry(id)
		bound["project"] = project
		h.Upstream(bound)
	}
	c := h.Connect()
	harness.Equal(t, harness.Join(c.Run("up_whoami", M{"variable": "V"}).JSON().Get("[dir,value]")), h.Project+" hello you "+h.Project+" ${other}")
	harness.Equal(t, c.Run("plain_whoami", M{}).JSON().Get("dir").Str, h.Dir)
	c.Run("here_echo", M{}).OK()
	c.Run("elsewhere_echo", M{}).Fails("not runnable")
}

func TestIdleUpstreamStopsAndComesBack(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	kept := h.FixtureEntry("kept")
	kept["idleStopSeconds"] = 0
	h.Upstream(kept)
	h.Run("config", "set", "idleStopSeconds", "0.3")
	c := h.Connect()
	keptPID := upstreamPID(c, "kept")
	pid := upstreamPID(c, "up")
	awaitEnd(t, pid)
	harness.Equal(t, c.Run("up_sleep", M{"ms": 1200}).Text(), "slept")
	harness.Equal(t, upstreamPID(c, "kept"), keptPID)
}

func TestDemoUpstream(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("upstreams", "add", "demo", "--", harness.Binary(t), "demo-upstream")
	c := h.Connect()
	harness.Equal(t, c.Run("demo_ping", nil).Text()+c.Run("demo_add", M{"a": 1.5, "b": 2}).Text()+c.Run("demo_echo", M{"text": "!"}).Text(), "pong3.5!")
}
