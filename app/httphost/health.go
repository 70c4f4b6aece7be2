package httphost

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/gateway"
	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// maxCountedTools bounds the counts by name, since a refused call can name anything.
const maxCountedTools = 10000

type count struct {
	Calls  int `json:"calls"`
	Errors int `json:"errors"`
}

func (c count) plus(event gate.Record) count {
	c.Calls++
	if event.Status != gate.Ran {
		c.Errors++
	}
	return c
}

type metrics struct {
	startedAt time.Time
	stop      func()

	mu     sync.Mutex // guards the fields below
	total  count
	byTool map[string]count
}

func watchCalls(g *gateway.Gateway) *metrics {
	m := &metrics{startedAt: time.Now().UTC(), byTool: map[string]count{}}
	m.stop = g.Observe(gateway.Observer{Called: func(event gate.Record) {
		if event.Unknown && event.Status == gate.Refused {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.total = m.total.plus(event)
		if sofar, known := m.byTool[event.Tool]; known || len(m.byTool) < maxCountedTools {
			m.byTool[event.Tool] = sofar.plus(event)
		}
	}})
	return m
}

func (m *metrics) report() rawjson.Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	return rawjson.Of("startedAt", m.startedAt.Format(time.RFC3339), "calls", m.total.Calls, "errors", m.total.Errors,
		"byTool", m.byTool)
}

func (h *Host) serveHealth(w http.ResponseWriter, cfg auth.Config) {
	w.Header().Set("Content-Type", mcp.MediaJSON)
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(append(h.health(cfg).Value(), '\n')) // fails only if the client is gone
}

func (h *Host) health(cfg auth.Config) rawjson.Object {
	snapshot := h.gateway.Home.Snapshot()
	if cmp.Or(h.options.Clients.Wrap, snapshot.State.Wrapped) != "" {
		return rawjson.Of("ok", len(snapshot.Broken) == 0) // a wrap does not give itself away
	}
	versions := spec.ValidProtocolVersions
	if !snapshot.Settings.ServeLegacy {
		versions = []string{spec.LATEST_PROTOCOL_VERSION}
	}
	curated := 0
	for _, row := range snapshot.Servers.Expose {
		if u, err := snapshot.Servers.Find(row.Upstream); err == nil && u.IsEnabled() && row.IsEnabled() {
			curated++
		}
	}
	connected, failed := h.upstreams()
	open := h.endpoint.Stats()
	return rawjson.Of(
		"ok", len(snapshot.Broken) == 0, "server", snapshot.Settings.ServerInfo(), "url", h.url,
		"paused", snapshot.Settings.Paused,
		"protocolVersion", spec.LATEST_PROTOCOL_VERSION, "protocolVersions", versions,
		"sessions", open.Sessions, "listenStreams", open.Streams,
		"upstreams", len(connected), "upstreamsConnected", len(connected), "connected", connected, "failed", failed,
		"toolsExposed", curated, "tools", len(names.MetaTools)+curated,
		"auth", rawjson.Of("enabled", cfg.Enabled), "metrics", h.metrics.report(),
	)
}

type failure struct {
	ID    string `json:"id"`
	Error string `json:"error"`
}

// upstreams sums up the sessions: an upstream has failed if it runs for none of them.
func (h *Host) upstreams() (connected []string, failed []failure) {
	connected = []string{}
	failed = []failure{}
	for _, client := range h.gateway.Clients() {
		for _, status := range client.Upstreams {
			if status.State == pool.Running && !slices.Contains(connected, status.ID) {
				connected = append(connected, status.ID)
			}
			if status.Problem != nil && !slices.ContainsFunc(failed, func(f failure) bool { return f.ID == status.ID }) {
				// What follows the first line is stderr, which may hold another client's output.
				cause, _, _ := strings.Cut(status.Problem.Error(), "\n")
				failed = append(failed, failure{status.ID, strings.TrimSuffix(cause, ". Its last stderr:")})
			}
		}
	}
	return connected, slices.DeleteFunc(failed, func(f failure) bool { return slices.Contains(connected, f.ID) })
}
