package share

import (
	"cmp"
	"context"
	"slices"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/timeout"
	"toolfunnel/mcp"
)

// A legacy server keeps the roots that it is told, and applies them to every call. So once
// it has asked, an instance is bound to one set of roots for life, and serves only the clients
// that have those. Until it asks, nobody's roots matter. A modern server asks within each call.

const (
	listRoots    = "roots/list"
	rootsChanged = "notifications/roots/list_changed"

	// rootsTimeout is how long a client may take to name its roots.
	rootsTimeout = 5 * time.Second
	// A modern client does not say when its roots change, so it is asked again after this long.
	rootsLifetime = time.Minute
)

type roots struct {
	answer rawjson.Object
	uris   []string // sorted
	// disputed roots are nobody's, so that every client leaves the instance that has them.
	disputed bool
	asOf     time.Time
}

func rootsIn(answer rawjson.Object) *roots {
	r := &roots{answer: answer, asOf: time.Now()}
	for _, root := range answer.Objects("roots") {
		r.uris = append(r.uris, root.Text("uri"))
	}
	slices.Sort(r.uris)
	return r
}

func noRoots() *roots { return rootsIn(rawjson.Of("roots", []string{})) }

func (r *roots) equal(other *roots) bool {
	return r != nil && other != nil && !r.disputed && slices.Equal(r.uris, other.uris)
}

// currentRoots asks within v if that is a call, and then never returns nil: a client
// that does not answer has none. Otherwise nil means that it cannot be asked yet.
func (s *session) currentRoots(ctx context.Context, v *invocation) *roots {
	s.host.mu.Lock()
	known, changes := s.roots, s.rootChanges
	s.host.mu.Unlock()
	within, isOld := 0, false
	if v != nil && v.isCall {
		within = v.frame.ID
		if s.join.Mixed { // the last caller was someone else
			known = nil
		}
		isOld = known != nil && v.Client().Modern() && time.Since(known.asOf) > rootsLifetime
	}
	if known != nil && !isOld {
		return known
	}

	ctx, cancel := timeout.Context(ctx, rootsTimeout, context.DeadlineExceeded)
	defer cancel()
	answer, err := s.ask(ctx, within, listRoots, rawjson.Object{})
	if err != nil && within != 0 {
		return cmp.Or(known, noRoots())
	}
	if err != nil {
		return nil
	}
	fresh := rootsIn(answer)
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.rootChanges == changes {
		s.roots = fresh
	}
	return fresh
}

// bindLocked does nothing if the roots are nil, or the instance has some.
func (in *instance) bindLocked(r *roots) {
	if in.roots == nil && r != nil {
		in.roots = r
		close(in.bound)
	}
}

// answerRoots answers the server's question, and binds the instance if it is the first.
func (in *instance) answerRoots() (rawjson.Object, error) {
	chosen := in.chooseRoots()
	in.host.mu.Lock()
	defer in.host.mu.Unlock()
	in.bindLocked(chosen)
	if in.roots == nil {
		return nil, mcp.ErrNoStream // the question then waits for the first call, which binds it
	}
	return in.roots.answer, nil
}

// chooseRoots gives those of the calls in flight, if they agree, or else those of the oldest client. It may give nil.
func (in *instance) chooseRoots() *roots {
	in.host.mu.Lock()
	in.usesRoots = true
	chosen, calls, sessions := in.roots, in.callsLocked(), slices.Clone(in.sessions)
	in.host.mu.Unlock()
	if chosen != nil {
		return chosen
	}
	if len(calls) == 0 && len(sessions) > 0 {
		return sessions[0].currentRoots(in.ctx, nil)
	}
	asked := map[int64]bool{}
	for _, v := range calls {
		if asked[v.clientID] {
			continue
		}
		asked[v.clientID] = true
		theirs := v.session.currentRoots(in.ctx, v)
		if chosen != nil && !chosen.equal(theirs) {
			return &roots{answer: noRoots().answer, disputed: true}
		}
		chosen = theirs
	}
	return chosen
}
