// Package fakeregistry is a registry with the official API, on loopback, for tests and the benchmark.
package fakeregistry

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

type object = map[string]any

type version struct {
	server          object
	status, message string
	updated         time.Time
}

// Registry also serves files, for bundles.
type Registry struct {
	*httptest.Server

	mu        sync.Mutex // guards the fields below
	versions  []*version
	byName    map[string][]*version
	files     map[string][]byte
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Start returns an empty one. The caller must Close it.
func Start() *Registry {
	r := &Registry{byName: map[string][]*version{}, files: map[string][]byte{}}
	r.Server = httptest.NewServer(http.HandlerFunc(r.serve))
	return r
}

// Publish adds a server.json, as a server's latest version.
func (r *Registry) Publish(server map[string]any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := &version{server: server, status: "active", updated: time.Now()}
	name, _ := server["name"].(string)
	r.versions = append(r.versions, v)
	r.byName[name] = append(r.byName[name], v)
}

// Age makes all that has been published so far a week old.
func (r *Registry) Age() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.versions {
		v.updated = time.Now().AddDate(0, 0, -7)
	}
}

// Mark sets a version's status. As in the real one, the version that thereby becomes the latest is not touched.
func (r *Registry) Mark(name, number, status, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.byName[name] {
		if v.server["version"] == number {
			*v = version{server: v.server, status: status, message: message, updated: time.Now()}
		}
	}
}

// Host serves a file, and returns its address.
func (r *Registry) Host(name string, content []byte) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files["/"+name] = content
	return r.URL + "/" + name
}

// Intercept lets handle answer first. It reports whether it has.
func (r *Registry) Intercept(handle func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = handle
}

// Requests returns those since it was last called.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.URL.RequestURI())
	intercept := r.intercept
	r.mu.Unlock()
	if intercept != nil && intercept(w, request) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if content, isFile := r.files[request.URL.Path]; isFile {
		_, _ = w.Write(content)
	} else if answer := r.answer(request); answer != nil {
		_ = json.NewEncoder(w).Encode(answer)
	} else {
		http.NotFound(w, request)
	}
}

func (r *Registry) isLatest(v *version) bool {
	name, _ := v.server["name"].(string)
	for _, other := range slices.Backward(r.byName[name]) {
		if other.status != "deleted" {
			return other == v
		}
	}
	return false
}

func (r *Registry) show(v *version) object {
	official := object{"status": v.status, "statusMessage": v.message, "isLatest": r.isLatest(v)}
	return object{"server": v.server, "_meta": object{"io.modelcontextprotocol.registry/official": official}}
}

func (r *Registry) answer(request *http.Request) object {
	if request.URL.Path == "/v0.1/servers" {
		return r.list(request)
	}
	name, number, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/v0.1/servers/"), "/versions/")
	for _, v := range r.byName[name] {
		if v.status != "deleted" && (v.server["version"] == number || number == "latest" && r.isLatest(v)) {
			return r.show(v)
		}
	}
	return nil
}

func (r *Registry) list(request *http.Request) object {
	query := request.URL.Query()
	since, _ := time.Parse(time.RFC3339, query.Get("updated_since"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	at, _ := strconv.Atoi(query.Get("cursor"))
	servers := []object{}
	for ; at < len(r.versions) && len(servers) < limit; at++ {
		v := r.versions[at]
		name, _ := v.server["name"].(string)
		if !v.updated.Before(since) && (v.status != "deleted" || !since.IsZero()) &&
			strings.Contains(name, query.Get("search")) && (query.Get("version") == "" || r.isLatest(v)) {
			servers = append(servers, r.show(v))
		}
	}
	metadata := object{"count": len(servers)}
	if len(servers) == limit {
		metadata["nextCursor"] = strconv.Itoa(at)
	}
	return object{"servers": servers, "metadata": metadata}
}
