package gateway

import (
	"slices"

	"toolfunnel/gateway/pool"
)

// HoldsProcesses reports whether a local upstream runs for this client.
func (s *Session) HoldsProcesses() bool { return len(s.localProcesses()) > 0 }

// StopProcesses stops them, or leaves those that are shared. Each starts again with its next call.
func (s *Session) StopProcesses() {
	for _, m := range s.localProcesses() {
		m.Release()
	}
}

func (s *Session) localProcesses() []*pool.Member {
	b := s.binding.Load()
	if b == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(b.pool.Members()), func(m *pool.Member) bool { return m.Status().PID == 0 })
}
