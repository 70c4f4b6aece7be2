package gateway

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"toolfunnel/gateway/clientrun"
	"toolfunnel/gateway/pool"
	"toolfunnel/hooks"
	"toolfunnel/internal/rawjson"
)

// SessionEnd hooks get this long, since the client that has left may kill us soon.
const farewellLimit = 3 * time.Second

// joinRun makes the session part of its client's run, if the client's entry has named it.
func (s *Session) joinRun() {
	if s.options.ClientID == "" || s.options.Transport != "stdio" {
		return
	}
	run, err := clientrun.Open(s.gateway.Home, s.options.ClientID)
	if err != nil {
		slog.Warn("this server is a session of its own, so rules do not see the client's other calls", "cause", err)
		return
	}
	s.run = run
}

// startGreeting fires SessionStart, unless another process of the client's run has.
func (s *Session) startGreeting(b *binding) {
	ctx, cancel := context.WithCancel(context.Background())
	start := func() string { return s.fire(ctx, hooks.SessionStart, b, rawjson.Of("source", "startup")) }
	s.endGreeting = cancel
	s.greeting = sync.OnceValue(func() string {
		if s.run == nil {
			return start()
		}
		return s.run.Enter(s.options.Wrap, start)
	})
	go s.greeting()
}

// farewell fires SessionEnd, unless the client's run has other processes, or has only probed this one.
func (s *Session) farewell(b *binding) {
	ctx, cancel := context.WithTimeout(context.Background(), farewellLimit)
	defer cancel()
	context.AfterFunc(ctx, s.endGreeting)
	s.greeting()
	if s.run == nil || s.isPastProbe.Load() && s.run.Leave() {
		s.fire(ctx, hooks.SessionEnd, b, rawjson.Of("reason", "other"))
	}
}

// noteRequest is told the method of each request.
func (s *Session) noteRequest(method string) {
	if method != "server/discover" {
		s.isPastProbe.Store(true)
	}
}

func (s *Session) fire(ctx context.Context, event string, b *binding, fields rawjson.Object) (added string) {
	fired := s.gateway.Home.Snapshot().Hooks.Fire(ctx, event, b.hooks, fields)
	for _, failure := range fired.Failures {
		slog.Warn("a hook failed", "event", event, "hook", failure.Hook, "cause", failure.Reason)
	}
	return fired.Context
}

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
