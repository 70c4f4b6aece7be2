package share

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// session is the host's end of one client's connection for one upstream.
type session struct {
	host     *host
	peer     *peer
	clientID int64
	// The gateway sends nothing that needs these two before its join is answered.
	joining joining
	queue   *Queue

	// The fields below are guarded by host.mu.
	instance    *instance
	launch      *launch         // nil until it was needed
	uris        map[string]bool // subscribed to
	toldChanges int64           // the instance's ListChanges that the gateway knows of
	roots       *roots          // nil if unknown
	rootsAt     time.Time
	rootChanges int
}

// invocation is one request of a session. If the gateway's call has a caller, it stands in for that.
type invocation struct {
	session  *session
	frame    *frame
	clientID int64
	// isCall is set for what does the server's work: it takes turns, and may ask the client.
	isCall bool

	instance   *instance // once it has entered
	notBefore  time.Time
	roots      *roots // of its client, if they matter and are known
	askedRoots bool
}

var errNoTasks = mcp.Errorf(mcp.MethodNotFound,
	"a shared upstream hands out no tasks, which all its clients could read")

func (s *session) serve(ctx context.Context, f *frame, _ mcp.Caller) {
	switch f.Kind {
	case kindHello, kindStatus:
		s.peer.reply(f, encode(s.status()), nil)
	case kindStop:
		s.stopInstance()
		s.peer.reply(f, nil, nil)
	default:
		s.serveRequest(ctx, f)
		s.host.served()
	}
}

func (s *session) status() status {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	now := status{Host: os.Getpid()}
	if in := s.instance; in != nil && in.conn != nil {
		now.PID = in.conn.Child().PID()
		now.Stderr = in.launch.Handed.hider().HideInText(in.conn.Child().Stderr())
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

func (s *session) serveRequest(ctx context.Context, f *frame) {
	v := &invocation{session: s, frame: f, clientID: s.clientID, isCall: f.Options != nil && mcp.TakesInput(f.Method)}
	body, err := v.run(ctx)
	in := v.instance
	if in == nil {
		failed := failureOf(err, handed{})
		failed.Ending = errors.Is(err, upstream.ErrRefused)
		s.peer.reply(f, nil, failed)
		return
	}
	failed := failureOf(err, in.launch.Handed)

	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.instance == in {
		s.tellChangesLocked() // a change that came before the result must be known with it
		if failed != nil {
			failed.Ending = in.hasEndedLocked()
		}
	}
	s.peer.reply(f, body, failed)
	in.exitLocked(v)
}

func (v *invocation) run(ctx context.Context) (rawjson.Object, error) {
	s, f := v.session, v.frame
	if f.Kind == kindJoin {
		if err := s.join(f); err != nil {
			return nil, err
		}
	}
	if s.queue == nil {
		return nil, errors.New("no upstream has been joined")
	}
	if s.joining.Mixed {
		v.clientID = s.host.lastClientID.Add(1)
	}
	if v.isCall {
		leave, err := s.queue.Enter(ctx, f.Options.MaxConcurrent)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	if err := v.enter(ctx); err != nil {
		return nil, err
	}
	switch f.Kind {
	case kindJoin:
		server := v.instance.conn.Server()
		server.Capabilities = server.Capabilities.Without("tasks")
		return encode(server), nil
	case kindList:
		return v.list(ctx)
	}
	return v.call(ctx)
}

func (s *session) join(f *frame) error {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if err := f.decode(&s.joining); err != nil {
		return err
	}
	s.queue = s.host.queueLocked(s.joining.Upstream)
	return nil
}

func (v *invocation) list(ctx context.Context) (rawjson.Object, error) {
	var wanted listing
	if err := v.frame.decode(&wanted); err != nil {
		return nil, err
	}
	items, err := v.instance.conn.List(ctx, v.frame.Method, wanted.Field, wanted.Key, milliseconds(wanted.LimitMs))
	values := make([]rawjson.Value, len(items))
	for i, item := range items {
		values[i] = item.Value()
	}
	return rawjson.Object{{Name: "items", Value: rawjson.Array(values...)}}, err
}

func (v *invocation) call(ctx context.Context) (rawjson.Object, error) {
	f := v.frame
	call := upstream.Call{
		Method: f.Method, Params: f.body, Timeout: milliseconds(f.Options.TimeoutMs), RelayInput: f.Options.RelayInput,
		ClientID: v.clientID, AwaitTask: f.Method == "tools/call",
	}
	if f.Options.Capabilities != nil {
		call.Caller = v
	}
	switch {
	case strings.HasPrefix(f.Method, "tasks/"):
		return nil, errNoTasks
	case f.Method == subscribe:
		return v.instance.subscribe(ctx, v.session, call)
	case f.Method == unsubscribe:
		v.instance.unsubscribe(v.session, f.body.Text("uri"))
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
		return v.instance.answerRoots(ctx)
	}
	return v.session.ask(ctx, v.frame.ID, method, params)
}

func (s *session) ask(ctx context.Context, within int, method string, params rawjson.Object) (rawjson.Object, error) {
	reply, err := s.peer.request(ctx, &frame{Kind: kindAsk, Within: within, Method: method, body: params}, nil)
	return reply.body, err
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

// unknownChanges has the gateway list again, when it has moved to another instance.
const unknownChanges = -1

func (s *session) tellChangesLocked() {
	if conn := s.instance.conn; conn != nil && s.toldChanges != conn.ListChanges() {
		s.toldChanges = conn.ListChanges()
		s.peer.send(&frame{Kind: kindNotify, Method: "notifications/tools/list_changed"}) // it lists them all
	}
}
