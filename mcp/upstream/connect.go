package upstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/chans"
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// Some legacy servers never answer a method that they do not know. Their
// silence counts from when they have read the probe, since a first download can
// take minutes. Where the system cannot tell us that, it counts from the start.
const (
	probeSilence      = 2 * time.Second
	blindProbeSilence = 15 * time.Second
)

var errSilent = errors.New("it did not answer server/discover")

// Connect starts or reaches the server. If a remote one does not understand the
// selected transport, it tries the other. The connection's Server says which it was.
func Connect(ctx context.Context, config Config) (*Conn, error) {
	c, err := connect(ctx, config)
	if config.Remote == nil || !notUnderstood(err) || ctx.Err() != nil {
		return c, err
	}
	other := *config.Remote
	other.SSE = !other.SSE
	config.Remote = &other
	c, otherErr := connect(ctx, config)
	if otherErr == nil || errors.Is(otherErr, ErrRefused) && !notUnderstood(otherErr) {
		return c, otherErr
	}
	return nil, err
}

// connect dials the server and finds the era to speak to it in.
func connect(ctx context.Context, config Config) (*Conn, error) {
	c, err := dial(ctx, config)
	if err != nil {
		return nil, err
	}
	if config.Era == LegacyFirst || config.Era == LegacyOnly {
		err = c.initialize(ctx)
	} else {
		err = c.discover(ctx)
	}
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, ErrRefused):
	case config.Era == ModernFirst:
		c, err = c.tryOtherEra(ctx, err, (*Conn).initialize)
	case config.Era == LegacyFirst && wasRefusal(err):
		first := err
		c, err = c.tryOtherEra(ctx, first, (*Conn).discover)
		aboutEra := mcp.HasCode(first, mcp.MethodNotFound) || mcp.HasCode(first, mcp.UnsupportedVersion)
		if wasRefusal(err) && !aboutEra { // a legacy server's word on the handshake says more than that on a probe
			err = first
		}
	}
	if c == nil {
		return nil, err
	}
	if err != nil {
		if ctx.Err() != nil {
			err = c.child.Explain(context.Cause(ctx))
		}
		c.Close()
		return nil, err
	}
	if c.Server().Modern() {
		c.listen(ctx, "", false)
	}
	return c, nil
}

// wasRefusal reports whether the server answered, and so is still fit for another request.
func wasRefusal(err error) bool {
	_, answered := errors.AsType[*mcp.Error](err)
	return answered || notUnderstood(err)
}

// tryOtherEra follows a first attempt that failed. It returns the connection that it used, or nil if there is none.
func (c *Conn) tryOtherEra(
	ctx context.Context, failure error, greet func(*Conn, context.Context) error,
) (*Conn, error) {
	if wasRefusal(failure) {
		// What an old server prints about our probe is the cause of nothing. It may come before its answer or after.
		c.forgetStderr()
		err := greet(c, ctx)
		if err == nil {
			c.forgetStderr()
		}
		if err == nil || c.Err() == nil { // else it refused the probe and then died of it
			return c, err
		}
	}
	c.Close()
	fresh, err := dial(ctx, c.config)
	if err != nil {
		return nil, err
	}
	return fresh, greet(fresh, ctx)
}

func (c *Conn) forgetStderr() {
	if c.child != nil {
		c.child.ForgetStderr()
	}
}

func (c *Conn) discover(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if c.config.Era == ModernFirst {
		go c.watchProbe(ctx, stop)
	}
	probe := Call{Method: "server/discover"}
	result, err := c.exchange(ctx, probe, spec.LATEST_PROTOCOL_VERSION)
	if mcp.HasCode(err, mcp.UnsupportedVersion) && offersModern(rawjson.Members(mcp.AsError(err).Data).Get("supported")) {
		// A client retries with a version that the refusal lists, as during a rolling upgrade.
		result, err = c.exchange(ctx, probe, spec.LATEST_PROTOCOL_VERSION)
	}
	if err != nil {
		return err
	}
	if !offersModern(result.Get("supportedVersions")) {
		return mcp.Errorf(mcp.UnsupportedVersion, "it does not offer protocol %s", spec.LATEST_PROTOCOL_VERSION)
	}
	c.setServer(probe.Method, result)
	return nil
}

func offersModern(versions rawjson.Value) bool {
	var offered []string
	_ = rawjson.Unmarshal(versions, &offered) // any other shape offers nothing
	return slices.Contains(offered, spec.LATEST_PROTOCOL_VERSION)
}

func (c *Conn) watchProbe(ctx context.Context, giveUp context.CancelCauseFunc) {
	for since := time.Now(); chans.Sleep(ctx, 100*time.Millisecond) == nil; {
		limit := blindProbeSilence
		if c.child != nil {
			if waits, known := c.child.InputWaits(); waits {
				since = time.Now()
			} else if known {
				limit = probeSilence
			}
		}
		if time.Since(since) > limit {
			giveUp(errSilent)
		}
	}
}

func (c *Conn) initialize(ctx context.Context) error {
	client := c.config.Client
	offered := spec.NegotiateLegacyVersion(cmp.Or(client.Version, spec.LATEST_LEGACY_PROTOCOL_VERSION))
	params := rawjson.Of("protocolVersion", offered, "capabilities", client.Capabilities, "clientInfo", client.Info)
	result, err := c.exchange(ctx, Call{Method: "initialize", Params: params}, "")
	if err != nil {
		return err
	}
	version := result.Text("protocolVersion")
	if mcp.IsModern(version) {
		return mcp.Errorf(mcp.UnsupportedVersion, "it chose protocol %q in a handshake, but that version has none", version)
	}
	c.setServer("initialize", result)
	return c.transport.send(ctx, initialized(version))
}

func initialized(version string) outgoing {
	return outgoing{Message: &mcp.Message{Method: "notifications/initialized"}, version: version}
}

func (c *Conn) setServer(method string, result rawjson.Object) {
	server := mcp.ServerOf(method, result)
	server.SSE = c.config.Remote != nil && c.config.Remote.SSE
	c.server.Store(&server)
}
