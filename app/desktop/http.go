package desktop

import (
	"sync"
	"sync/atomic"

	"toolfunnel/app/httphost"
	"toolfunnel/gateway"
)

// httpServer keeps the HTTP endpoint as the settings have it.
type httpServer struct {
	gateway *gateway.Gateway

	mu   sync.Mutex // held while the endpoint starts or drains; guards host and port
	host *httphost.Host
	port int

	status atomic.Value // an httpStatus, which can be read while the endpoint drains
}

type httpStatus struct {
	url     string // empty unless it is being served
	failure error
}

// follow starts, moves or stops the endpoint, and reports whether its state has changed.
// One that cannot start is tried again each time, so that it comes up once its port is free.
func (s *httpServer) follow() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	settings := s.gateway.Home.Snapshot().Settings
	if s.host != nil && (!settings.HTTPEnabled || settings.HTTPPort != s.port || len(s.host.Failed()) > 0) {
		s.host.Close()
		s.host = nil
	}
	var now httpStatus
	if s.host == nil && settings.HTTPEnabled {
		options := httphost.Options{Port: settings.HTTPPort}
		options.Clients.ProjectDir = projectDir()
		s.host, now.failure = httphost.Start(s.gateway, options)
		s.port = settings.HTTPPort
	}
	if s.host != nil {
		now.url = s.host.URL()
	}
	was, _ := s.status.Swap(now).(httpStatus)
	return now.url != was.url || message(now.failure) != message(was.failure)
}

func (s *httpServer) state() (url string, failure error) {
	now, _ := s.status.Load().(httpStatus)
	return now.url, now.failure
}

func (s *httpServer) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.host != nil {
		s.host.Close()
	}
}
