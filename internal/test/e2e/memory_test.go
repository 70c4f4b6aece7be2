package e2e

import (
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func TestReadingTheOpenWorldMakesOnlyThatSessionAsk(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("web")
	own := h.FixtureEntry("own")
	own["untrusted"] = false
	h.Upstream(own)
	h.Run("hooks", "enable", "confirm-after-untrusted")
	server := h.Serve()
	type runner interface {
		Run(string, any) harness.Result
	}
	for _, pair := range [][2]runner{
		{h.Connect(), h.Connect()},
		{server.Connect(harness.Options{}, ""), server.Connect(harness.Options{}, "")},
		{server.Connect(harness.Options{Version: harness.Modern, Name: "a"}, ""), server.Connect(harness.Options{Version: harness.Modern, Name: "b"}, "")},
	} {
		reader, other := pair[0], pair[1]
		reader.Run("own_echo", M{}).OK()
		reader.Run("danger", M{}).OK()
		reader.Run("web_echo", M{}).OK()
		reader.Run("danger", M{}).Fails("confirm-after-untrusted")
		other.Run("danger", M{}).OK()
	}
}

func TestARateLimitIsExactUnderABurst(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Fixture("up")
	h.Hooks(M{"type": "rule", "decision": "deny", "matcher": "up_.*", "when": `calls("up_*", "1h") >= 7`}, M{"command": "true"},
		M{"id": "order", "type": "rule", "decision": "deny", "matcher": "danger", "when": `!called("up_echo")`})
	c := h.Connect()
	c.Run("danger", M{}).Fails("order")
	var waits []func() gjson.Result
	for range 40 {
		_, wait := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_echo"}})
		waits = append(waits, wait)
	}
	for _, wait := range waits {
		wait()
	}
	harness.Equal(t, len(h.Received("up", "tools/call")), 7)
	c.Run("danger", M{}).OK()
}
