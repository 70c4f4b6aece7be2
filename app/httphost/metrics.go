package httphost

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"toolfunnel/gateway/pool"
	"toolfunnel/internal/version"
)

// exposition is a page in Prometheus's text format. The client library would
// cost every gateway 0.6 MiB, also the many that serve no HTTP.
type exposition struct {
	bytes.Buffer
	name string // of the family being written
}

func (e *exposition) family(name, kind, help string) {
	e.name = "toolfunnel_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// sample takes labels as names and values in turn.
func (e *exposition) sample(suffix string, value any, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+labelEscapes.Replace(strings.ToValidUTF8(pair[1], "\uFFFD"))+`"`)
	}
	e.WriteString(e.name + suffix)
	if len(pairs) > 0 {
		e.WriteString("{" + strings.Join(pairs, ",") + "}")
	}
	fmt.Fprintf(e, " %v\n", value)
}

func (e *exposition) gauge(name, help string, value any, labels ...string) {
	e.family(name, "gauge", help)
	e.sample("", value, labels...)
}

func (h *Host) serveMetrics(w http.ResponseWriter) {
	page := new(exposition)
	h.counters.expose(page)
	h.exposeUpstreams(page)
	snapshot := h.gateway.Home.Snapshot()
	paused := 0
	if snapshot.Settings.Paused {
		paused = 1
	}
	sessions, _ := h.endpoint.Stats()
	page.gauge("approvals_waiting", "Calls that wait for a person's answer.", h.gateway.WaitingApprovals())
	page.gauge("http_sessions", "Open sessions.", sessions)
	page.gauge("paused", "Whether every call is refused.", paused)
	page.gauge("broken_files", "Files of the config home that cannot be read.", len(snapshot.Broken))
	page.gauge("start_time_seconds", "When the listener started.", h.counters.startedAt.Unix())
	page.gauge("build_info", "The version that runs.", 1, "version", version.String())

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = page.WriteTo(w) // fails only if the client is gone
}

func (c *counters) expose(page *exposition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	page.family("calls_total", "counter", "Calls that have ended.")
	for _, key := range slices.SortedFunc(maps.Keys(c.calls), compareCalls) {
		page.sample("", c.calls[key],
			"tool", key.tool, "upstream", key.upstream, "decision", key.decision, "outcome", string(key.outcome))
	}
	page.family("call_duration_seconds", "histogram", "How long calls that reached their tool took, gate included.")
	for _, upstream := range slices.Sorted(maps.Keys(c.durations)) {
		total := 0
		for i, calls := range c.durations[upstream].buckets {
			bound := "+Inf"
			if i < len(durationBounds) {
				bound = fmt.Sprint(durationBounds[i])
			}
			total += calls
			page.sample("_bucket", total, "upstream", upstream, "le", bound)
		}
		page.sample("_sum", c.durations[upstream].seconds, "upstream", upstream)
		page.sample("_count", total, "upstream", upstream)
	}
	page.family("http_refusals_total", "counter", "Requests that auth turned away.")
	for _, status := range slices.Sorted(maps.Keys(c.refusals)) {
		page.sample("", c.refusals[status], "status", strconv.Itoa(status))
	}
}

func (h *Host) exposeUpstreams(page *exposition) {
	type key struct{ upstream, state string }
	sessions := map[key]int{}
	for _, client := range h.gateway.Clients() {
		for _, status := range client.Upstreams {
			sessions[key{status.ID, status.State}]++
		}
	}
	page.family("upstream_sessions", "gauge", "Sessions in which an upstream is in a state.")
	for _, id := range slices.Compact(slices.Sorted(slices.Values(h.gateway.Home.Snapshot().Servers.IDs()))) {
		for _, state := range []string{pool.Stopped, pool.Starting, pool.Running, pool.Failed, pool.SignIn} {
			page.sample("", sessions[key{id, state}], "upstream", id, "state", state)
		}
	}
}
