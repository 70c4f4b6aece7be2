package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func TestRestartingAnUpstreamThatIsStartingStartsItAgain(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	ready := filepath.Join(h.User, "ready")
	h.Fixture("up", "-wait-for", ready)
	c := h.Connect()
	_, wait := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_echo"}})
	starts := func(count int) func() bool { return func() bool { return len(h.Received("up", "start")) == count } }
	harness.Eventually(t, "it is starting", starts(1))
	restarted := make(chan harness.Output)
	go func() { restarted <- h.Try("upstreams", "restart", "up") }()
	harness.Eventually(t, "it is starting again", starts(2))
	h.Write(ready, "")
	harness.Contains(t, (<-restarted).Stdout, "running")
	wait()
	harness.Equal(t, c.Run("up_whoami", M{}).OK().JSON().Get("pid").Int(), h.Received("up", "start")[1].Get("pid").Int())
}

func TestAListingInTheBackgroundEndsNoCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	ready := filepath.Join(h.User, "ready")
	h.Write(ready, "")
	h.Fixture("up", "-wait-for", ready)
	h.Run("tools", "list")
	cached, _ := filepath.Glob(h.Path("cache/upstreams/*.json"))
	text := h.Read(cached[0])
	h.Write(cached[0], strings.Replace(text, gjson.Get(text, "listedAt").Str, "2020-01-01T00:00:00Z", 1))
	if err := os.Remove(ready); err != nil {
		t.Fatal(err)
	}

	c := h.Connect()
	c.Search("echo").OK()
	harness.Eventually(t, "it starts to be listed", func() bool { return len(h.Received("up", "start")) == 2 })
	_, wait := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_sleep", "args": M{"ms": 500}}})
	c.Run("echo", M{}).OK() // by now the other call is waiting
	h.Write(ready, "")
	if answer := wait(); !answer.Get("result").Exists() || answer.Get("result.isError").Bool() {
		t.Error(answer.Raw)
	}
}
