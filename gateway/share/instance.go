package share

import (
	"context"
	"slices"
	"sync"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// instance is one process of an upstream, from its start to its end.
type instance struct {
	host    *host
	starter *join // of the client that it was started for
	ctx     context.Context
	stop    context.CancelCauseFunc // called under host.mu, so that nobody enters after it

	started  chan struct{} // closed when conn and startErr are final
	startErr error
	bound    chan struct{} // closed when roots is final
	gone     chan struct{} // closed when the process has ended
	invoking sync.WaitGroup

	subscribing sync.Mutex // held while the server's subscriptions change; guards subscribed
	subscribed  map[string]bool

	// The fields below are guarded by host.mu.
	conn        *upstream.Conn
	sessions    []*session // oldest first
	everJoined  int
	invocations []*invocation
	usesRoots   bool
	roots       *roots
}

// startLocked starts an instance, once those that it replaces have ended.
func (h *host) startLocked(starter *join, usesRoots bool) *instance {
	in := &instance{
		host: h, starter: starter, usesRoots: usesRoots, subscribed: map[string]bool{},
		started: make(chan struct{}), bound: make(chan struct{}), gone: make(chan struct{}),
	}
	in.ctx, in.stop = context.WithCancelCause(context.Background())
	ending := slices.DeleteFunc(slices.Clone(h.instances), func(other *instance) bool {
		return other.starter.Key != starter.Key || other.ctx.Err() == nil
	})
	h.instances = append(h.instances, in)
	h.running.Go(func() {
		for _, other := range ending { // it may still hold a port or a profile
			<-other.gone
		}
		in.end(in.run(usesRoots))
	})
	return in
}

// run returns why the server ends.
func (in *instance) run(usesRoots bool) error {
	conn, err := upstream.Connect(in.ctx, upstream.Config{
		Target: in.starter.Target, Shared: true, ListChanged: in.listChanged, Notified: in.notified, Ask: in.askOutsideCall,
	})
	if err == nil && usesRoots {
		// A client lists before it calls, and by then a server has asked for its roots. So no call overtakes them.
		_, _ = conn.Call(in.ctx, upstream.Call{Method: "tools/list", Timeout: in.starter.Target.RequestTimeout})
	}
	in.host.mu.Lock()
	in.conn = conn
	in.startErr = err
	close(in.started)
	in.host.mu.Unlock()
	if err != nil {
		return err
	}
	_ = chans.Wait(in.ctx, conn.Done()) // if it is stopped, that is the cause which end keeps
	return conn.Err()
}

// end tells the clients after the last replies, and without waiting for a stubborn process.
func (in *instance) end(cause error) {
	h := in.host
	h.mu.Lock()
	in.stop(cause)
	h.mu.Unlock()
	var closing sync.WaitGroup
	if in.conn != nil {
		closing.Go(in.conn.Close)
	}
	in.invoking.Wait()
	in.tellAll(frame{Kind: kindEnded, Failure: failureOf(context.Cause(in.ctx), in.starter)})
	closing.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.instances = without(h.instances, in)
	close(in.gone)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

func (in *instance) tellAll(f frame) {
	in.host.mu.Lock()
	defer in.host.mu.Unlock()
	for _, s := range in.sessions {
		s.peer.send(new(f))
	}
}

func (in *instance) listChanged() { in.tellAll(frame{Kind: kindChanged}) }

func (in *instance) hasEndedLocked() bool {
	return in.ctx.Err() != nil || in.startErr != nil || in.conn != nil && in.conn.Err() != nil
}

func (in *instance) callsLocked() []*invocation {
	return slices.DeleteFunc(slices.Clone(in.invocations), func(v *invocation) bool { return !v.isCall })
}

func (in *instance) stopIfUnusedLocked() {
	if len(in.sessions) == 0 && len(in.invocations) == 0 {
		in.stop(ErrStopped)
	}
}

// notified hands out what belongs to no call. What could be anybody's, such as
// a log message, goes only to a client that has had the server to itself.
func (in *instance) notified(method string, params rawjson.Object) {
	in.host.mu.Lock()
	defer in.host.mu.Unlock()
	for _, s := range in.sessions {
		isTheirs := in.everJoined == 1
		if method == resourceUpdated {
			isTheirs = s.followsLocked(params.Text("uri"))
		}
		if isTheirs {
			s.peer.send(&frame{Kind: kindNotify, Method: method, body: params})
		}
	}
}

// askOutsideCall gets the questions that cannot be tied to the calls of one client.
func (in *instance) askOutsideCall(_ context.Context, method string, _ rawjson.Object) (rawjson.Object, error) {
	if method == listRoots {
		return in.answerRoots()
	}
	return nil, mcp.Errorf(mcp.InternalError, "this server is shared, and %s cannot be tied to one client's call: "+
		`call again, or give the upstream "maxConcurrent": 1`, method)
}
