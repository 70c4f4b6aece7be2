package share

import (
	"context"
	"fmt"
	"slices"
	"time"

	"toolfunnel/mcp/upstream"
)

// A step is what must happen, outside the lock, before a request can try again to enter an instance.
type step func(context.Context) error

// enter finds or starts the instance that may serve the request, and waits until it is ready.
func (v *invocation) enter(ctx context.Context) error {
	for {
		first, err := v.tryEnter()
		if err != nil {
			return err
		}
		if first == nil {
			break
		}
		if err := first(ctx); err != nil {
			return err
		}
	}
	if err := await(ctx, v.instance.started); err != nil {
		return err
	}
	if wait := time.Until(v.notBefore); v.isCall && wait > 0 {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
	return v.instance.startErr
}

func (v *invocation) tryEnter() (first step, err error) {
	s, h := v.session, v.session.host
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case s.peer.ctx.Err() != nil || h.closed:
		return nil, errHostStopped
	case s.instance != nil && s.instance.ctx.Err() != nil:
		return nil, fmt.Errorf("%w, since the server had ended: %w", upstream.ErrRefused, context.Cause(s.instance.ctx))
	}
	in, usesRoots := h.findLocked(s.joining.Key, v.roots)
	switch {
	case usesRoots && !v.askedRoots:
		return v.askRoots, nil
	case in == nil && s.launch == nil:
		return s.askLaunch, nil
	case in == nil:
		in = h.startLocked(s, usesRoots, v.roots)
	case usesRoots && in.roots == nil && in.hasCallsLocked(): // the roots of those calls are about to bind it
		return func(ctx context.Context) error { return await(ctx, in.bound) }, nil
	case usesRoots && v.roots != nil:
		in.bindLocked(v.roots)
	}
	s.moveLocked(in)
	in.invocations[v] = struct{}{}
	in.invoking.Add(1)
	v.instance = in
	v.notBefore = in.rootsApplied
	return nil, nil
}

// findLocked prefers the instance that has the wanted roots to one that has been told none.
// It also reports whether the server is known to ask for them.
func (h *host) findLocked(key string, wanted *roots) (found *instance, usesRoots bool) {
	for _, in := range h.instances {
		if in.key != key || in.ctx.Err() != nil {
			continue
		}
		usesRoots = usesRoots || in.usesRoots
		if in.roots == nil && found == nil || in.roots.same(wanted) {
			found = in
		}
	}
	return found, usesRoots
}

func (s *session) askLaunch(ctx context.Context) error {
	reply, err := s.peer.request(ctx, &frame{Kind: kindLaunch}, nil)
	if err != nil {
		return err
	}
	l := new(launch)
	if err := reply.decode(l); err != nil {
		return err
	}
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.launch = l
	return nil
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
		s.peer.send(&frame{Kind: kindTokens, body: encode(to.launch.Handed)})
		if to.conn != nil {
			s.toldChanges = to.conn.ListChanges()
		}
	}
	if from == nil {
		return
	}
	s.toldChanges = unknownChanges
	from.sessions = slices.DeleteFunc(from.sessions, func(other *session) bool { return other == s })
	from.stopIfUnusedLocked()
	for _, in := range []*instance{from, to} {
		if in != nil && len(s.uris) > 0 {
			go in.syncSubscriptions()
		}
	}
}
