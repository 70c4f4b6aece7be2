// Package httphost serves a gateway over HTTP: it listens, decides who may come
// in, and reports its health and metrics.
package httphost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/audit"
	"toolfunnel/gateway/auth"
	"toolfunnel/internal/oauthmeta"
	"toolfunnel/internal/visible"
	"toolfunnel/mcp/server"
)

// DefaultHost keeps the endpoint on this computer.
const DefaultHost = "127.0.0.1"

const (
	endpointPath = "/mcp"
	healthPath   = "/health"
	metricsPath  = "/metrics"

	// maxLogged bounds a stranger's text on its way to a log.
	maxLogged = 200

	// drainLimit is how long calls in flight may take once Close is called.
	drainLimit = 5 * time.Second
	// flushLimit is how long their answers may then take to leave.
	flushLimit = time.Second
)

// Options say where to listen, and what clients get.
type Options struct {
	Host string // DefaultHost if empty
	Port int    // 0 takes any free one
	// Clients may narrow what is served to a profile or a wrap.
	Clients gateway.Options
}

// Host is a listening endpoint.
type Host struct {
	gateway  *gateway.Gateway
	options  Options
	url      string
	loopback bool
	verifier *auth.Verifier
	endpoint *server.HTTP
	server   *http.Server
	counters *counters

	closeOnce sync.Once
	failed    chan error
}

// Start listens and serves until Close. It refuses to start with an auth file
// that cannot work, or beyond loopback without auth.
func Start(g *gateway.Gateway, options Options) (*Host, error) {
	options.Host = cmp.Or(strings.Trim(options.Host, "[]"), DefaultHost)
	options.Clients.Transport = "http"
	h := &Host{gateway: g, options: options, loopback: oauthmeta.Loopback(options.Host), verifier: auth.NewVerifier(),
		failed: make(chan error, 1)}
	if options.Port < 0 || options.Port > 65535 {
		return nil, fmt.Errorf("there is no port %d: choose one from 1 to 65535, or 0 for any", options.Port)
	}
	if _, err := h.policy(); err != nil {
		return nil, err
	}
	bind := options.Host
	if strings.EqualFold(bind, "localhost") {
		bind = DefaultHost // whatever the resolver makes of the name
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(bind, strconv.Itoa(options.Port)))
	if err != nil {
		return nil, fmt.Errorf("%w: choose another host or port, or stop the program that has this one", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	h.url = "http://" + net.JoinHostPort(options.Host, port) + endpointPath
	h.counters = watchCalls(g)
	h.endpoint = server.NewHTTP(func(method string) {
		audit.Write(g.Home.Snapshot(), "client", "event", "modern-header-reject", "method", visible.Head(method, maxLogged))
	})
	h.server = &http.Server{
		Handler:           http.HandlerFunc(h.route),
		ConnContext:       withOwnerCheck,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		IdleTimeout:       10 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	go func() {
		if err := h.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			h.failed <- err
		}
	}()
	return h, nil
}

// URL is the MCP endpoint's.
func (h *Host) URL() string { return h.url }

// Failed gets an error if the listener breaks. The Host must still be closed.
func (h *Host) Failed() <-chan error { return h.failed }

// Close stops listening, gives calls in flight a few seconds, and waits until
// every session's upstreams are gone.
func (h *Host) Close() {
	h.closeOnce.Do(func() {
		flush, giveUp := context.WithCancel(context.Background())
		defer giveUp()
		var closing sync.WaitGroup
		closing.Go(func() { _ = h.server.Shutdown(flush) }) // what it leaves is cut below

		drain, cancel := context.WithTimeout(context.Background(), drainLimit)
		defer cancel()
		h.endpoint.Close(drain)
		defer time.AfterFunc(flushLimit, giveUp).Stop()
		closing.Wait()
		_ = h.server.Close()
		h.counters.stop()
	})
}

func (h *Host) route(w http.ResponseWriter, r *http.Request) {
	policy, ok := h.admit(w, r)
	if !ok {
		return
	}
	path := strings.TrimSuffix(r.URL.Path, "/")
	reading := r.Method == http.MethodGet || r.Method == http.MethodHead
	if reading && (path == auth.MetadataPath || strings.HasPrefix(path, auth.MetadataPath+"/")) {
		auth.ServeMetadata(w, r, policy.Config)
		return
	}
	caller, ok := h.authorize(w, r, policy)
	switch {
	case !ok:
	case path == endpointPath:
		h.endpoint.Serve(w, r, h.peer(r, caller))
	case path == healthPath && reading:
		h.serveHealth(w, policy)
	case path == metricsPath && reading:
		h.serveMetrics(w)
	default:
		server.WriteError(w, http.StatusNotFound, "there is nothing at this path: the MCP endpoint is %s", endpointPath)
	}
}
