package pool

import (
	"context"
	"errors"
	"log/slog"

	"toolfunnel/gateway/share"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

// connection is an *upstream.Conn, a *share.Conn for a shared server, or a *relay.Run for one in place.
type connection interface {
	Call(context.Context, upstream.Call) (rawjson.Object, error)
	Notify(method string, params rawjson.Object)
	Server() mcp.Server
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

// join connects to the shared server. Without a host it returns nothing, and the client runs its own.
func (p *process) join(ctx context.Context, config upstream.Config) (*share.Conn, error) {
	m, u := p.member, p.launch.Upstream
	if p.after != nil {
		<-p.after // an order to stop must have reached the host, or a restart would join what it is to replace
	}
	config.Client.Capabilities = m.pool.relayed
	conn, err := share.Join(ctx, share.Config{
		Config: config, Home: m.pool.home.Dir, Key: p.launch.shareKey(), Tokens: p.launch.tokens, Suspects: u.Suspects(),
		MaxConcurrent: func() int { return m.Config().MaxConcurrent },
		Inherited:     m.pool.home.NoteTokens,
	})
	if errors.Is(err, share.ErrNoHost) {
		p.unshared = CannotShare(err)
		slog.Warn("this client runs its own copy of a shared upstream", "upstream", u.ID, "cause", err)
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
