package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// invocation is one request of a session. If the gateway's call has a caller, it stands in for that.
type invocation struct {
	session  *session
	frame    *frame
	clientID int64
	// isCall is set for what does the server's work: it takes turns, and may ask the client.
	isCall bool

	instance   *instance // once it has entered
	roots      *roots    // of its client, if they matter and are known
	askedRoots bool
}

// invoke serves a join or a call.
func (s *session) invoke(ctx context.Context, f *frame) {
	if s.join == nil {
		s.peer.end(errors.New("no upstream has been joined"))
		return
	}
	defer s.host.served()
	v := &invocation{session: s, frame: f, clientID: s.clientID, isCall: mcp.TakesInput(f.Method)}
	if s.join.Mixed {
		v.clientID = s.host.lastClientID.Add(1)
	}
	reply := new(frame)
	err := v.run(ctx, reply)
	in := v.instance
	if in == nil {
		reply.Failure = failureOf(err, s.join)
		reply.Failure.Ending = errors.Is(err, upstream.ErrRefused)
		s.peer.reply(f, reply)
		return
	}
	reply.Failure = failureOf(err, in.starter)

	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if err != nil {
		reply.Failure.Ending = s.instance == in && in.hasEndedLocked()
	}
	s.peer.reply(f, reply)
	in.invocations = without(in.invocations, v)
	in.invoking.Done()
	in.stopIfUnusedLocked()
}

func (v *invocation) run(ctx context.Context, reply *frame) (err error) {
	if v.isCall {
		leave, err := v.session.queue.Enter(ctx, v.frame.Options.MaxConcurrent)
		if err != nil {
			return err
		}
		defer leave()
	}
	if err := v.enter(ctx); err != nil {
		return err
	}
	if v.frame.Kind == kindJoin {
		reply.Server = new(v.instance.conn.Server())
		reply.Server.Capabilities = reply.Server.Capabilities.Without("tasks")
		return nil
	}
	reply.body, err = v.call(ctx)
	return err
}

// enter finds or starts the instance that may serve the request, and waits until it is ready.
func (v *invocation) enter(ctx context.Context) error {
	for v.instance == nil {
		first, err := v.tryEnter()
		if first != nil {
			first(ctx)
		}
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	if err := chans.Wait(ctx, v.instance.started); err != nil {
		return err
	}
	return v.instance.startErr
}

// tryEnter sets v.instance, or returns what must happen outside the lock before it can.
func (v *invocation) tryEnter() (first func(context.Context), err error) {
	s, h := v.session, v.session.host
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case s.peer.ctx.Err() != nil || h.closed:
		return nil, errHostStopped
	case s.instance != nil && s.instance.ctx.Err() != nil:
		return nil, fmt.Errorf("%w, since the server had ended: %w", upstream.ErrRefused, context.Cause(s.instance.ctx))
	}
	in, usesRoots := h.findLocked(s.join.Key, v.roots)
	switch {
	case usesRoots && !v.askedRoots:
		v.askedRoots = true
		return func(ctx context.Context) { v.roots = s.currentRoots(ctx, v) }, nil
	case in == nil:
		in = h.startLocked(s.join, usesRoots)
	case !usesRoots || in.roots != nil:
	case len(in.callsLocked()) > 0: // the roots of those calls are about to bind it
		return func(ctx context.Context) { _ = chans.Wait(ctx, in.bound) }, nil
	case v.roots != nil && in.conn != nil: // its question has had to wait, and it may have given up on that
		go in.conn.Notify(rootsChanged, nil)
	}
	in.bindLocked(v.roots)
	s.moveLocked(in)
	in.invocations = append(in.invocations, v)
	in.invoking.Add(1)
	v.instance = in
	return nil, nil
}

func (v *invocation) call(ctx context.Context) (rawjson.Object, error) {
	f := v.frame
	call := upstream.Call{
		Method: f.Method, Params: f.body, Timeout: time.Duration(f.Options.Timeout), RelayInput: f.Options.RelayInput,
		ClientID: v.clientID, AwaitTask: f.Method == "tools/call",
	}
	if f.Options.Capabilities != nil {
		call.Caller = v
	}
	switch {
	case strings.HasPrefix(f.Method, "tasks/"):
		return nil, mcp.Errorf(mcp.MethodNotFound, "a shared upstream hands out no tasks, which all its clients could read")
	case f.Method == subscribe:
		return v.instance.subscribe(ctx, v.session, call)
	case f.Method == unsubscribe:
		v.session.follow(f.body.Text("uri"), false)
		v.instance.syncSubscriptions()
		return nil, nil
	}
	return v.instance.conn.Call(ctx, call)
}

// Client is what the gateway's caller can do.
func (v *invocation) Client() mcp.Client {
	return mcp.Client{Version: v.frame.Options.Version, Capabilities: v.frame.Options.Capabilities}
}

// LogLevel keeps one client from silencing a legacy server for the others. Each gateway filters for its own.
func (v *invocation) LogLevel() string {
	if level := v.frame.Options.LogLevel; level == "" || v.instance.conn.Server().Modern() {
		return level
	}
	return "debug"
}

// Notify sends progress or a log message to the one client whose call this is.
func (v *invocation) Notify(method string, params rawjson.Object) {
	v.session.peer.send(&frame{Kind: kindNotify, Within: v.frame.ID, Method: method, body: params})
}

// Ask puts a question to that client. A legacy server keeps the roots that it is told, so they bind it.
func (v *invocation) Ask(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	if method == listRoots && !v.instance.conn.Server().Modern() {
		return v.instance.answerRoots()
	}
	return v.session.ask(ctx, v.frame.ID, method, params)
}
