package desktop

import (
	"sync"

	"toolfunnel/app/httphost"
	"toolfunnel/gateway"
)

// httpServer keeps the HTTP endpoint as the settings have it.
type httpServer struct {
	gateway *gateway.Gateway

	changing sync.Mutex // held while the endpoint starts or drains; guards host and port
	host     *httphost.Host
	port     int

	mu      sync.Mutex // guards the fields below
	url     string
	failure error
}

// follow starts, moves or stops the endpoint, and reports whether its state has changed.
// One that cannot start is tried again each time, so that it comes up once its port is free.
func (s *httpServer) follow() bool {
	s.changing.Lock()
	defer s.changing.Unlock()
	settings := s.gateway.Home.Snapshot().Settings
	if s.host != nil && (!settings.HTTPEnabled || settings.HTTPPort != s.port || len(s.host.Failed()) > 0) {
		s.host.Close()
		s.host = nil
	}
	var url string
	var failure error
	if s.host == nil && settings.HTTPEnabled {
		options := httphost.Options{Port: settings.HTTPPort}
		options.Clients.ProjectDir = projectDir()
		s.host, failure = httphost.Start(s.gateway, options)
		s.port = settings.HTTPPort
	}
	if s.host != nil {
		url = s.host.URL()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := url != s.url || (failure == nil) != (s.failure == nil)
	s.url = url
	s.failure = failure
	return changed
}

func (s *httpServer) state() (url string, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.url, s.failure
}

func (s *httpServer) close() {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.host != nil {
		s.host.Close()
	}
}
