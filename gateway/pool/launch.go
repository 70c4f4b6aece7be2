package pool

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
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

func milliseconds(value float64, fallback time.Duration) time.Duration {
	if value <= 0 {
		return fallback
	}
	return time.Duration(min(value, 1e9) * float64(time.Millisecond))
}

// cacheKey is a hash of what is launched and what the client can do. It takes
// variables as written, so that it needs no keychain, and the project only
// where it is more than the working folder, so that a new project starts nothing.
func (p *Pool) cacheKey(u *home.Upstream) string {
	launch := rawjson.Marshal([]any{
		u.ID, u.Kind(), u.Command, u.Args, u.Env, u.URL, u.Headers, u.OAuth, u.LegacyPin, u.ModernOnly,
	})
	project := u.Project
	if strings.Contains(string(launch), home.ProjectDir) ||
		u.Cwd != "" && u.Cwd != home.ProjectDir && !filepath.IsAbs(u.Cwd) {
		project = cmp.Or(project, p.projectDir)
	}
	sum := sha256.Sum256(fmt.Appendf(launch, "%q %q %s", u.Cwd, project, p.shape))
	return hex.EncodeToString(sum[:16])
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

// Account is the sign-in of a remote upstream whose variables are expanded.
func Account(h *home.Home, u *home.Upstream) oauth.Account {
	account := oauth.Account{Home: h.Dir, UpstreamID: u.ID, URL: u.URL}
	if u.OAuth != nil {
		account.Settings = *u.OAuth
	}
	return account
}

// TakesSignIn says why an upstream has no sign-in, or returns nil.
func TakesSignIn(u *home.Upstream) error {
	if u.Problem != nil {
		return fmt.Errorf("the entry of %q in %s is faulty: %w", u.ID, home.ServersFile, u.Problem)
	}
	if u.Kind() == home.Stdio {
		return fmt.Errorf(`%q is a local program, with no sign-in: give it its key in "env"`, u.ID)
	}
	for name := range u.Headers {
		if strings.EqualFold(name, "Authorization") {
			return fmt.Errorf(`%q sends the Authorization in its "headers": remove that to sign in instead`, u.ID)
		}
	}
	return nil
}

// Command is the process of a stdio upstream whose variables are expanded.
func Command(u *home.Upstream) proc.Command {
	command := proc.Command{Program: u.Command, Args: u.Args, Dir: u.Cwd}
	for name, value := range u.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// launch starts the upstream and lists what it offers.
func (m *Member) launch(ctx context.Context) (*upstream.Conn, error) {
	config := m.Config()
	if config.Problem != nil {
		return nil, setupError{fmt.Errorf("its entry in %s is faulty: %w", home.ServersFile, config.Problem)}
	}
	u, hidden, err := m.pool.home.Expand(config, m.pool.projectDir)
	if err != nil {
		return nil, setupError{err}
	}
	m.hidden.Store(&hidden)
	m.workDir.Store(new(u.Cwd))
	limit := milliseconds(u.StartTimeoutMs, defaultStartTimeout)
	if u.Kind() != home.Stdio {
		limit = milliseconds(u.StartTimeoutMs, remoteStartTimeout)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("it was not ready after %v: raise its startTimeoutMs if it needs longer", limit))
	defer cancel()

	dial := upstream.Stdio(u.ID, Command(u))
	if u.Kind() != home.Stdio {
		dial = upstream.Remote{Account: Account(m.pool.home, u), Headers: u.Headers, SSE: u.Kind() == home.SSE}.Dial
	}
	conn, err := upstream.Connect(ctx, upstream.Config{
		Dial: dial, Era: m.era(u), Client: m.client, Shared: m.pool.shared, Ask: m.pool.ask, Congested: m.pool.congested,
		RequestTimeout: milliseconds(u.RequestTimeoutMs, defaultRequestTimeout),
		Notified:       m.notified,
	})
	if err != nil {
		return nil, err
	}
	if err := m.list(ctx, conn); err != nil {
		conn.Close()
		return nil, fmt.Errorf("listing its tools: %w", err)
	}
	return conn, nil
}

// WorkDir is the folder that the upstream was last started in.
func (m *Member) WorkDir() string {
	if dir := m.workDir.Load(); dir != nil {
		return *dir
	}
	return m.pool.home.Dir
}

func (m *Member) era(u *home.Upstream) upstream.Era {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch known := m.record.Listing; {
	case u.LegacyPin || u.Kind() == home.SSE:
		return upstream.LegacyOnly
	case u.ModernOnly:
		return upstream.ModernOnly
	case known != nil && !known.Server.Modern() && m.record.Failure == "":
		return upstream.LegacyFirst
	}
	return upstream.ModernFirst
}

// concealedError has a redacted text, and the original's type.
type concealedError struct {
	text  string
	cause error
}

func (e concealedError) Error() string { return e.text }
func (e concealedError) Unwrap() error { return e.cause }

func (m *Member) redact(text string) string {
	if hidden := m.hidden.Load(); hidden != nil {
		return hidden.Apply(text)
	}
	return text
}

// conceal takes the upstream's secrets out of an error. The server's own errors keep their code and data.
func (m *Member) conceal(err error) error {
	wire, ok := errors.AsType[*mcp.Error](err)
	if !ok {
		return concealedError{m.redact(err.Error()), err}
	}
	clean := &mcp.Error{Code: wire.Code, Message: m.redact(err.Error()), Data: wire.Data}
	if data := m.redact(string(wire.Data)); data != string(wire.Data) {
		clean.Data = rawjson.Value(data)
		if rawjson.Check(clean.Data) != nil {
			clean.Data = rawjson.Quote(data)
		}
	}
	return clean
}
