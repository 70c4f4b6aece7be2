package share

import (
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
	// A 2026-07-28 client does not say when they change, so it is asked again after this long.
	rootsLifetime = time.Minute
	// A server applies its roots some time after it has read them, and never says when.
	rootsApplyDelay = 100 * time.Millisecond
	// questionTimeout is how long after its handshake a server is expected to ask, if it does so outside calls.
	questionTimeout = time.Second
	// A server whose question has been open for this long may have given up on it.
	staleQuestion = 10 * time.Second
)

type roots struct {
	answer rawjson.Object
	uris   []string // sorted
	// disputed roots are nobody's, so that every client leaves the instance that has them.
	disputed bool
}

func rootsIn(answer rawjson.Object) *roots {
	r := &roots{answer: answer}
	for _, root := range rawjson.Items(answer.Get("roots")) {
		r.uris = append(r.uris, rawjson.Members(root).Text("uri"))
	}
	slices.Sort(r.uris)
	return r
}

func noRoots() *roots { return rootsIn(rawjson.Of("roots", []string{})) }

func (r *roots) same(other *roots) bool {
	return r != nil && other != nil && !r.disputed && slices.Equal(r.uris, other.uris)
}

func (v *invocation) askRoots(ctx context.Context) error {
	v.roots = v.session.currentRoots(ctx, v)
	v.askedRoots = true
	return context.Cause(ctx)
}

// currentRoots asks within v if that is a call, and then never returns nil: a client
// that does not answer has none. Otherwise nil means that it cannot be asked yet.
func (s *session) currentRoots(ctx context.Context, v *invocation) *roots {
	isCall := v != nil && v.isCall
	s.host.mu.Lock()
	known, changes := s.roots, s.rootChanges
	isOld := isCall && mcp.IsModern(v.frame.Options.Version) && time.Since(s.rootsAt) > rootsLifetime
	if s.joining.Mixed && isCall { // the last caller was someone else
		known = nil
	}
	s.host.mu.Unlock()
	if known != nil && !isOld {
		return known
	}

	within := 0
	if isCall {
		within = v.frame.ID
	}
	ctx, cancel := timeout.Context(ctx, rootsTimeout, context.DeadlineExceeded)
	defer cancel()
	answer, err := s.ask(ctx, within, listRoots, rawjson.Object{})
	if err != nil && known == nil && isCall {
		return noRoots()
	}
	if err != nil {
		return known
	}
	fresh := rootsIn(answer)
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.rootChanges == changes {
		s.roots = fresh
		s.rootsAt = time.Now()
	}
	return fresh
}

func (in *instance) bindLocked(r *roots) {
	if in.roots == nil {
		in.roots = r
		in.rootsApplied = time.Now().Add(rootsApplyDelay)
		close(in.bound)
	}
}

// answerRoots answers the server's question, and binds the instance if it is the first.
func (in *instance) answerRoots(ctx context.Context) (rawjson.Object, error) {
	since := time.Now()
	if chosen := in.chooseRoots(); chosen != nil {
		in.host.mu.Lock()
		in.bindLocked(chosen)
		in.host.mu.Unlock()
	}
	if err := await(ctx, in.bound); err != nil { // the first call binds it, if no client could be asked
		return nil, err
	}
	in.host.mu.Lock()
	defer in.host.mu.Unlock()
	if time.Since(since) > staleQuestion && in.conn != nil {
		go in.conn.Notify(rootsChanged, nil)
	}
	return in.roots.answer, nil
}

// chooseRoots gives those of the calls in flight, if they agree, or else those of the oldest client. It may give nil.
func (in *instance) chooseRoots() (chosen *roots) {
	in.host.mu.Lock()
	in.usesRoots = true
	select {
	case <-in.asked:
	default:
		close(in.asked)
	}
	calls := map[int64]*invocation{}
	for v := range in.invocations {
		if v.isCall {
			calls[v.clientID] = v
		}
	}
	sessions := slices.Clone(in.sessions)
	chosen = in.roots
	in.host.mu.Unlock()

	if chosen != nil || len(sessions)+len(calls) == 0 {
		return chosen
	}
	if len(calls) == 0 {
		return sessions[0].currentRoots(in.ctx, nil)
	}
	for _, v := range calls {
		theirs := v.session.currentRoots(in.ctx, v)
		if chosen != nil && !chosen.same(theirs) {
			return &roots{answer: noRoots().answer, disputed: true}
		}
		chosen = theirs
	}
	return chosen
}

// awaitRootsQuestion keeps the call that an instance was started for from overtaking its roots.
func (in *instance) awaitRootsQuestion() {
	ctx, cancel := context.WithTimeout(in.ctx, questionTimeout)
	defer cancel()
	_ = await(ctx, in.asked) // if it has not asked, it will within a call
}
