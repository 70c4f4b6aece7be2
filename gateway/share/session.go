package share

import (
	"context"
	"os"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// session is the host's end of one client's connection for one upstream.
type session struct {
	host     *host
	peer     *peer
	clientID int64
	// The gateway sends nothing that needs these two before its join is answered.
	join  *join
	queue *Queue

	// The fields below are guarded by host.mu.
	instance    *instance
	uris        map[string]bool // subscribed to
	roots       *roots          // nil if unknown
	rootChanges int
}

func (s *session) serve(ctx context.Context, f *frame, _ mcp.Caller) {
	switch f.Kind {
	case kindStatus:
		s.peer.reply(f, &frame{Status: s.status()})
	case kindStop:
		s.stopInstance()
		s.peer.reply(f, &frame{})
	case kindJoin:
		s.join = f.Join
		s.join.Target.RequestTimeout = time.Duration(f.Join.RequestTimeout)
		s.queue = s.host.queueOf(f.Join.Target.Name)
		s.invoke(ctx, f)
	case kindCall:
		s.invoke(ctx, f)
	}
}

func (s *session) status() *Status {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	now := &Status{Host: os.Getpid()}
	if in := s.instance; in != nil && in.conn != nil {
		now.PID = in.conn.Child().PID()
		now.Stderr = in.starter.secrets().HideInText(in.conn.Child().Stderr())
	}
	return now
}

func (s *session) stopInstance() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.instance != nil {
		s.instance.stop(ErrStopped)
	}
}

// notice takes a client's notification. New roots are not passed on: its next request finds their server.
func (s *session) notice(f *frame) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if f.Method == rootsChanged {
		s.roots = nil
		s.rootChanges++
	} else if s.instance != nil && s.instance.conn != nil {
		go s.instance.conn.Notify(f.Method, f.body)
	}
}

func (s *session) ask(ctx context.Context, within int, method string, params rawjson.Object) (rawjson.Object, error) {
	reply, err := s.peer.request(ctx, &frame{Kind: kindAsk, Within: within, Method: method, body: params}, nil)
	return reply.body, err
}

// moveLocked makes the session a client of another instance, or with nil of none. Its subscriptions follow.
func (s *session) moveLocked(to *instance) {
	from := s.instance
	if from == to {
		return
	}
	s.instance = to
	if to != nil {
		to.sessions = append(to.sessions, s)
		to.everJoined++
		s.peer.send(&frame{Kind: kindTokens, Tokens: to.starter.Tokens})
	}
	if from == nil {
		return
	}
	s.peer.send(&frame{Kind: kindChanged}) // the other process may have other tools
	from.sessions = without(from.sessions, s)
	from.stopIfUnusedLocked()
	for _, in := range []*instance{from, to} {
		if in != nil && len(s.uris) > 0 {
			go in.syncSubscriptions()
		}
	}
}
