package httphost

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/gateway/auth"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

func (h *Host) serveHealth(w http.ResponseWriter, policy auth.Policy) {
	w.Header().Set("Content-Type", mcp.MediaJSON)
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(append(h.health(policy).Value(), '\n')) // fails only if the client is gone
}

func (h *Host) health(policy auth.Policy) rawjson.Object {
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
	sessions, streams := h.endpoint.Stats()
	return rawjson.Of(
		"ok", len(snapshot.Broken) == 0, "server", snapshot.Settings.ServerInfo(), "url", h.url,
		"paused", snapshot.Settings.Paused,
		"protocolVersion", spec.LATEST_PROTOCOL_VERSION, "protocolVersions", versions,
		"sessions", sessions, "listenStreams", streams,
		"upstreams", len(connected), "upstreamsConnected", len(connected), "connected", connected, "failed", failed,
		"toolsExposed", curated, "tools", len(names.MetaTools)+curated,
		"auth", rawjson.Of("enabled", policy.Required()), "metrics", h.counters.summary(),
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
