package pool

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/share"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// connection is a server of the client's own, as an *upstream.Conn, or a shared one, as a *share.Conn.
type connection interface {
	Call(context.Context, upstream.Call) (rawjson.Object, error)
	List(ctx context.Context, method, field, key string, limit time.Duration) ([]rawjson.Object, error)
	Notify(method string, params rawjson.Object)
	Server() mcp.Server
	AccessToken() string
	ListChanges() int64
	Done() <-chan struct{}
	Err() error
	Close()
}

// NotShared is the problem of an upstream that is to be shared, but has no host.
const NotShared problem.Code = "not-shared"

// CannotShare words the error of share.Join or share.Check that has found no host.
func CannotShare(err error) *problem.Error {
	return problem.New(NotShared, "it is not shared, and each client runs a copy of its own, because %w", err)
}

// shareKey is the same for the launches that are alike. It leaves out what the
// client hands down unasked, which is never the same for two of them.
func (l *Launch) shareKey() string {
	return home.Key(l.Upstream.ID, l.Upstream.LaunchKey(), l.Upstream.SecretRevisions, l.sandbox)
}

// join connects to the shared server. Without a host it returns nothing, and the client runs its own.
func (p *process) join(ctx context.Context, config upstream.Config) (*share.Conn, error) {
	m, u := p.member, p.launch.Upstream
	if p.after != nil {
		<-p.after // an order to stop must have reached the host, or a restart would join what it is to replace
	}
	config.Client.Capabilities = m.pool.relayed
	conn, err := share.Join(ctx, share.Config{
		Config: config, Home: m.pool.home.Dir, Upstream: u.ID, Key: p.launch.shareKey(),
		Command: p.launch.command(), Tokens: p.launch.tokens, Suspects: u.Suspects(),
		MaxConcurrent: func() int { return m.Config().MaxConcurrent },
		Inherited:     m.pool.home.NoteTokens,
	})
	if errors.Is(err, share.ErrNoHost) {
		p.unshared = CannotShare(err)
		slog.Warn("running an own copy of a shared upstream", "upstream", u.ID, "cause", err)
		return nil, nil
	}
	return conn, err
}

// close ends the server. One that is shared runs on for its other clients, unless the user has stopped it.
func (p *process) close() {
	if shared, isShared := p.conn.(*share.Conn); isShared {
		shared.Leave(context.Cause(p.ctx))
	} else {
		p.conn.Close()
	}
}

// takeTurn waits while maxConcurrent calls run. For a shared server the host keeps the queue.
func (p *process) takeTurn(ctx context.Context, method string) (leave func(), err error) {
	limit := p.member.Config().MaxConcurrent
	if _, isShared := p.conn.(*share.Conn); isShared || !mcp.TakesInput(method) {
		limit = 0
	}
	return p.member.queue.Enter(ctx, limit)
}
