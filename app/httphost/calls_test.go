package httphost

import (
	"fmt"
	"strings"
	"testing"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
)

func TestLabelsAreBoundedAndStayText(t *testing.T) {
	c := watchCalls(gateway.New(nil))
	c.countCall(gate.Record{Tool: "a\"} 1\nb\\", Status: gate.Ran, DurationMs: 1})
	for i := range 3 * maxCountedTools {
		c.countCall(gate.Record{Tool: fmt.Sprint("typo", i), Unknown: true, Status: gate.Refused})
		c.countCall(gate.Record{Tool: fmt.Sprint("tool", i), Upstream: fmt.Sprint("up", i), Status: gate.Ran})
	}
	page := new(exposition)
	c.expose(page)
	if len(c.calls) != maxCountedTools+1 || len(c.durations) != maxCountedUpstreams+1 {
		t.Errorf("%d series of calls, %d of durations", len(c.calls), len(c.durations))
	}
	for _, want := range []string{
		`{tool="a\"} 1\nb\\",upstream="",decision="allow",outcome="ran"} 1`,
		`{tool="(unknown)",upstream="",decision="none",outcome="refused"} 3000`,
		`_bucket{upstream="",le="0.001"} 1`,
	} {
		if !strings.Contains(page.String(), want+"\n") {
			t.Errorf("no line ends in %s", want)
		}
	}
}
