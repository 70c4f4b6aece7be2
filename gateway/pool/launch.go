package pool

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolfunnel/gateway/confine"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/listings"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/sandbox"
	"toolfunnel/mcp"
	"toolfunnel/mcp/oauth"
	"toolfunnel/mcp/upstream"
)

// Time limits of an upstream that sets none.
const (
	defaultCallTimeout    = 120 * time.Second
	defaultRequestTimeout = 10 * time.Second
	defaultStartTimeout   = 300 * time.Second // a first run of npx or docker downloads
	remoteStartTimeout    = 45 * time.Second  // so that the client, which gives up at 60 s, hears why
)

// longestLimit stands for none.
const longestLimit = 1e9 * time.Millisecond

// timeLimit is one of an upstream's limits, given in milliseconds. A wrapped server has only its client's.
func timeLimit(u *home.Upstream, milliseconds float64, fallback time.Duration) time.Duration {
	switch {
	case u.Wrapped || milliseconds > float64(longestLimit.Milliseconds()):
		return longestLimit
	case milliseconds <= 0:
		return fallback
	}
	return time.Duration(milliseconds * float64(time.Millisecond))
}

// setupError is a failure that started nothing and that the user can mend at
// any moment, so the next call need not wait before it tries again.
type setupError struct{ error }

func (e setupError) Unwrap() error { return e.error }

func isSetup(err error) bool {
	_, setup := errors.AsType[setupError](err)
	_, missing := errors.AsType[*proc.NotFoundError](err)
	return setup || missing || NeedsSignIn(err)
}

// NeedsSignIn reports whether err is cured by `toolfunnel upstreams login`.
func NeedsSignIn(err error) bool {
	_, ok := errors.AsType[*oauth.SignInError](err)
	return ok
}

// Launch is how an upstream was started.
type Launch struct {
	// Upstream is its entry with the variables filled in, so it must not be shown.
	Upstream *home.Upstream

	sandbox *sandbox.Policy // nil if it has none
	tokens  []string        // that it has been handed
	known   *redact.Known
}

func (m *Member) prepare(ctx context.Context) (*Launch, error) {
	config := m.Config()
	if config.Problem != nil {
		return nil, fmt.Errorf("its entry in %s is faulty: %w", home.ServersFile, config.Problem)
	}
	if err := m.pool.home.AwaitUpgrade(ctx, config); err != nil {
		return nil, err
	}
	expanded := config
	if !config.Wrapped {
		var err error
		expanded, err = m.pool.home.Expand(ctx, config, m.pool.options.ProjectDir)
		if err != nil {
			return nil, err
		}
	}
	if m.pool.options.ForPerson {
		expanded = confine.WithoutProject(expanded, m.pool.options.ProjectDir)
	}
	policy, err := confine.Policy(ctx, m.pool.home, expanded, m.pool.options.ProjectDir)
	if err != nil {
		return nil, err
	}
	return &Launch{Upstream: expanded, sandbox: policy, tokens: m.pool.home.NoteHanded(expanded), known: m.tokens()}, nil
}

// command is the process of a local upstream, in its sandbox if it has one.
func (l *Launch) command() proc.Command {
	u := l.Upstream
	command := proc.Command{Program: u.Command, Args: u.Args, Dir: u.Cwd, Sandbox: l.sandbox}
	command.Isolated = u.InheritEnv != nil && !*u.InheritEnv
	for name, value := range u.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

func (l *Launch) requestLimit() time.Duration {
	return timeLimit(l.Upstream, l.Upstream.RequestTimeoutMs, defaultRequestTimeout)
}

func (l *Launch) startLimit() time.Duration {
	if l.Upstream.Kind() != home.Stdio {
		return timeLimit(l.Upstream, l.Upstream.StartTimeoutMs, remoteStartTimeout)
	}
	return timeLimit(l.Upstream, l.Upstream.StartTimeoutMs, defaultStartTimeout)
}

// connect's connection is of no use if there is an error.
func (p *process) connect(ctx context.Context) (connection, error) {
	m, u := p.member, p.launch.Upstream
	options, known := m.pool.options, m.store.Known()
	config := upstream.Config{
		Target: upstream.Target{
			Name: u.ID, Command: p.launch.command(), Era: eraFor(u, known), Client: m.client,
			RequestTimeout: p.launch.requestLimit(),
		},
		Shared: options.Shared, Congested: options.Congested, Ask: m.pool.ask, ListChanged: p.listChanged,
		Notified: func(method string, params rawjson.Object) { options.Events.Notified(m.id, method, params) },
	}
	switch {
	case options.Relay != nil:
		return options.Relay.Connect(ctx, config)
	case u.Share:
		if conn, err := p.join(ctx, config); p.unshared == nil {
			return conn, err
		}
	}
	if u.Kind() != home.Stdio {
		config.Remote = &upstream.Remote{Account: m.pool.home.Account(u), Headers: u.Headers, SSE: u.Kind() == home.SSE}
		if known.Listing != nil {
			config.Remote.SSE = known.Listing.Server.SSE
		}
	}
	return upstream.Connect(ctx, config)
}

// ask puts a server's question that belongs to no call to the client.
func (p *Pool) ask(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	switch {
	case p.options.Shared: // it must not wait for the next call, which may be someone else's
		return nil, fmt.Errorf("%s cannot be tied to exactly one call, so there is no client to put it to", method)
	case p.options.Ask == nil:
		return nil, mcp.ErrNoStream
	}
	return p.options.Ask(ctx, method, params)
}

func eraFor(u *home.Upstream, known listings.Known) upstream.Era {
	switch {
	case u.LegacyPin:
		return upstream.LegacyOnly
	case u.ModernOnly:
		return upstream.ModernOnly
	case known.Listing != nil && known.Listing.Server.Modern():
		return upstream.ModernFirst
	case u.Kind() != home.Stdio:
		// A probe breaks some old remotes, and for all their clients. One that has both eras is so spoken to in the older.
		return upstream.LegacyFirst
	case known.Listing != nil && known.Failure == nil:
		return upstream.LegacyFirst
	}
	return upstream.ModernFirst
}

func (m *Member) tokens() *redact.Known { return m.pool.home.KnownSecrets(m.pool.home.Snapshot()) }

// conceal is a failure to start or to go on, fit to be logged, stored and shown. It may quote a whole
// entry, and nothing works with its text, so it also loses the values that only may be secrets. The launch may be nil.
func (l *Launch) conceal(err error) *problem.Error {
	if l == nil {
		return problem.Of(err)
	}
	return problem.Of(redact.KnownOf(l.Upstream.Suspects()...).HideInError(l.known.HideInError(problem.Of(err))))
}
