package httphost

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
)

// Names come from callers and upstreams, so only so many are told apart.
const (
	maxCountedTools     = 1000
	maxCountedUpstreams = 200

	unknownName = "(unknown)"
	otherName   = "(other)"
)

// durationBounds are the upper bounds of the histogram's buckets, in seconds.
var durationBounds = [...]float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120}

type toolKey struct{ tool, upstream string }

type callKey struct {
	toolKey
	decision string
	outcome  gate.Status
}

type histogram struct {
	buckets [len(durationBounds) + 1]int // each counts only its own
	seconds float64
}

// counters is what has happened since the listener started.
type counters struct {
	startedAt time.Time
	stop      func()

	mu        sync.Mutex // guards the fields below
	tools     map[toolKey]bool
	calls     map[callKey]int
	durations map[string]histogram // by upstream
	refusals  map[int]int          // of requests, by HTTP status
}

func watchCalls(g *gateway.Gateway) *counters {
	c := &counters{
		startedAt: time.Now().UTC(),
		tools:     map[toolKey]bool{}, calls: map[callKey]int{}, durations: map[string]histogram{}, refusals: map[int]int{},
	}
	c.stop = g.Observe(gateway.Observer{Called: c.countCall})
	return c
}

func decisionOf(record gate.Record) string {
	switch {
	case record.Status == gate.Denied:
		return "deny"
	case !record.Status.Reached():
		return "none"
	case record.Approved:
		return "approve"
	}
	return "allow"
}

func (c *counters) countCall(record gate.Record) {
	key := toolKey{record.Tool, record.Upstream}
	if record.Unknown {
		if record.Tool == refusedRequest {
			return
		}
		key = toolKey{tool: unknownName}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.tools[key] && len(c.tools) >= maxCountedTools {
		key = toolKey{otherName, otherName}
	}
	c.tools[key] = true
	c.calls[callKey{key, decisionOf(record), record.Status}]++
	if !record.Status.Reached() {
		return
	}
	upstream := record.Upstream
	if _, known := c.durations[upstream]; !known && len(c.durations) >= maxCountedUpstreams {
		upstream = otherName
	}
	seconds := record.DurationMs / 1000
	bucket, _ := slices.BinarySearch(durationBounds[:], seconds)
	durations := c.durations[upstream]
	durations.buckets[bucket]++
	durations.seconds += seconds
	c.durations[upstream] = durations
}

func (c *counters) countRefusal(status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusals[status]++
}

type count struct {
	Calls  int `json:"calls"`
	Errors int `json:"errors"`
}

func (c count) plus(outcome gate.Status, calls int) count {
	c.Calls += calls
	if outcome != gate.Ran {
		c.Errors += calls
	}
	return c
}

// summary is for /health, which leaves out calls of tools that do not exist.
func (c *counters) summary() rawjson.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	var total count
	byTool := map[string]count{}
	for key, calls := range c.calls {
		if key.tool != unknownName || key.outcome != gate.Refused {
			total = total.plus(key.outcome, calls)
			byTool[key.tool] = byTool[key.tool].plus(key.outcome, calls)
		}
	}
	return rawjson.Of("startedAt", c.startedAt.Format(time.RFC3339), "calls", total.Calls, "errors", total.Errors,
		"byTool", byTool)
}

func compareCalls(a, b callKey) int {
	return cmp.Or(cmp.Compare(a.tool, b.tool), cmp.Compare(a.upstream, b.upstream),
		cmp.Compare(a.decision, b.decision), cmp.Compare(a.outcome, b.outcome))
}
