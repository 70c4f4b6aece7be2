package share

import (
	"context"
	"slices"
	"sync"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// instance is one process of an upstream, from its start to its end.
type instance struct {
	host   *host
	key    string
	launch *launch
	ctx    context.Context
	stop   context.CancelCauseFunc // called under host.mu, so that nobody enters after it

	started  chan struct{} // closed when conn and startErr are final
	startErr error
	bound    chan struct{} // closed when roots is final
	asked    chan struct{} // closed when the server has asked for them
	gone     chan struct{} // closed when the process has ended
	invoking sync.WaitGroup

	subscribing sync.Mutex // held while the server's subscriptions change; guards subscribed
	subscribed  map[string]bool

	// The fields below are guarded by host.mu.
	conn         *upstream.Conn
	sessions     []*session // oldest first
	everJoined   int
	invocations  map[*invocation]struct{}
	usesRoots    bool
	roots        *roots
	rootsApplied time.Time
}

// startLocked starts an instance in the way that s would. Its roots may be nil.
func (h *host) startLocked(s *session, usesRoots bool, r *roots) *instance {
	in := &instance{
		host: h, key: s.joining.Key, launch: s.launch, usesRoots: usesRoots,
		started: make(chan struct{}), bound: make(chan struct{}), asked: make(chan struct{}), gone: make(chan struct{}),
		subscribed: map[string]bool{}, invocations: map[*invocation]struct{}{},
	}
	in.ctx, in.stop = context.WithCancelCause(context.Background())
	if r != nil {
		in.bindLocked(r)
	}
	ending := slices.DeleteFunc(slices.Clone(h.instances), func(other *instance) bool {
		return other.key != in.key || other.ctx.Err() == nil
	})
	h.instances = append(h.instances, in)
	h.running.Go(func() {
		for _, other := range ending { // it may still hold a port or a profile
			<-other.gone
		}
		in.end(in.run(s.joining.Upstream, r != nil))
	})
	return in
}

// run returns why the server ends.
func (in *instance) run(name string, hasRoots bool) error {
	conn, err := upstream.Connect(in.ctx, upstream.Config{
		Dial: upstream.Stdio(name, in.launch.Command), Era: in.launch.Era, Shared: true,
		Client:         mcp.Client{Info: in.launch.ClientInfo, Capabilities: rawjson.Value(Capabilities)},
		RequestTimeout: milliseconds(in.launch.RequestTimeoutMs), Notified: in.notified, Ask: in.askOutsideCall,
	})
	if err == nil && hasRoots {
		in.awaitRootsQuestion()
	}
	in.host.mu.Lock()
	in.conn = conn
	in.startErr = err
	close(in.started)
	in.host.mu.Unlock()
	if err != nil {
		return err
	}
	select {
	case <-conn.Done():
	case <-in.ctx.Done():
	}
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

	h.mu.Lock()
	for _, s := range in.sessions {
		s.peer.send(&frame{Kind: kindEnded, Failure: failureOf(context.Cause(in.ctx), in.launch.Handed)})
	}
	h.mu.Unlock()
	closing.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.instances = slices.DeleteFunc(h.instances, func(other *instance) bool { return other == in })
	close(in.gone)
}

func (in *instance) hasEndedLocked() bool {
	return in.ctx.Err() != nil || in.startErr != nil || in.conn != nil && in.conn.Err() != nil
}

func (in *instance) hasCallsLocked() bool {
	for v := range in.invocations {
		if v.isCall {
			return true
		}
	}
	return false
}

func (in *instance) exitLocked(v *invocation) {
	delete(in.invocations, v)
	in.invoking.Done()
	in.stopIfUnusedLocked()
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
		if isListChange(method) {
			s.tellChangesLocked()
		} else if isTheirs {
			s.peer.send(&frame{Kind: kindNotify, Method: method, body: params})
		}
	}
}

// askOutsideCall gets the questions that cannot be tied to the calls of one client.
func (in *instance) askOutsideCall(ctx context.Context, method string, _ rawjson.Object) (rawjson.Object, error) {
	if method == listRoots {
		return in.answerRoots(ctx)
	}
	return nil, mcp.Errorf(mcp.InternalError, "this server is shared, and %s cannot be tied to one client's call: "+
		`call again, or give the upstream "maxConcurrent": 1`, method)
}
