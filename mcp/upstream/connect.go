package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	spec "github.com/mark3labs/mcp-go/mcp"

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

// Connect dials the server and finds the era to speak to it in.
func Connect(ctx context.Context, config Config) (*Conn, error) {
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
			err = c.explain(context.Cause(ctx))
		}
		c.Close()
		return nil, err
	}
	if c.server.Modern() {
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
	if child := c.Child(); child != nil {
		child.ForgetStderr()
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
	c.setServer(result, result.Object("_meta").Get(spec.MetaKeyServerInfo), spec.LATEST_PROTOCOL_VERSION)
	return nil
}

func offersModern(versions rawjson.Value) bool {
	var offered []string
	_ = rawjson.Unmarshal(versions, &offered) // any other shape offers nothing
	return slices.Contains(offered, spec.LATEST_PROTOCOL_VERSION)
}

func (c *Conn) watchProbe(ctx context.Context, giveUp context.CancelCauseFunc) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for since := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		limit := blindProbeSilence
		if child := c.Child(); child != nil {
			if waits, known := child.InputWaits(); waits {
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
	result, err := c.exchange(ctx, Call{Method: "initialize", Params: rawjson.Object{
		{Name: "protocolVersion",
			Value: rawjson.Quote(spec.NegotiateLegacyVersion(cmp.Or(c.config.Client.Version,
				spec.LATEST_LEGACY_PROTOCOL_VERSION)))},
		{Name: "capabilities", Value: c.config.Client.Capabilities},
		{Name: "clientInfo", Value: c.config.Client.Info},
	}}, "")
	if err != nil {
		return err
	}
	version := result.Text("protocolVersion")
	if mcp.IsModern(version) {
		return mcp.Errorf(mcp.UnsupportedVersion, "it answered the handshake with protocol %q, which has none", version)
	}
	c.setServer(result, result.Get("serverInfo"), version)
	return c.transport.Send(ctx, Outgoing{Message: &mcp.Message{Method: "notifications/initialized"}, Version: version})
}

func (c *Conn) setServer(result rawjson.Object, info rawjson.Value, version string) {
	c.server = mcp.Server{
		Info: info, Capabilities: result.Object("capabilities"), Instructions: result.Text("instructions"), Version: version,
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version = version
}

func (c *Conn) request(ctx context.Context, method string, params rawjson.Object) (rawjson.Object, error) {
	return c.Call(ctx, Call{Method: method, Params: params, Timeout: c.config.RequestTimeout})
}

// Bounds of one list, far above any real server's.
const (
	maxListPages = 10000
	maxListBytes = 256 << 20
)

// ErrCursorLoop comes with the items of a list whose pages led back to an earlier one.
var ErrCursorLoop = errors.New("its pages repeat a cursor")

// List reads every page of a list. Of items with the same key, the first is kept.
// A limit other than 0 replaces RequestTimeout for each page.
func (c *Conn) List(ctx context.Context, method, field, key string, limit time.Duration) ([]rawjson.Object, error) {
	return ReadList(method, field, key, func(params rawjson.Object) (rawjson.Object, error) {
		return c.Call(ctx, Call{Method: method, Params: params, Timeout: cmp.Or(limit, c.config.RequestTimeout)})
	})
}

// ReadList is List for any way of getting a page.
func ReadList(
	method, field, key string, getPage func(params rawjson.Object) (rawjson.Object, error),
) ([]rawjson.Object, error) {
	items := []rawjson.Object{}
	seen, cursors := map[string]bool{}, map[string]bool{}
	var params rawjson.Object
	for size := 0; len(cursors) < maxListPages && size < maxListBytes; {
		page, err := getPage(params)
		if err != nil {
			return nil, err
		}
		size += page.Size()
		for _, raw := range rawjson.Items(page.Get(field)) {
			item := rawjson.Members(raw)
			if name := item.Text(key); name != "" && !seen[name] {
				seen[name] = true
				items = append(items, item)
			}
		}
		cursor := page.Text("nextCursor")
		if cursor == "" {
			return items, nil
		}
		if cursors[cursor] {
			return items, ErrCursorLoop
		}
		cursors[cursor] = true
		params = rawjson.Object{{Name: "cursor", Value: page.Get("nextCursor")}}
	}
	return nil, fmt.Errorf("its %s passed the limit of %d pages or %d MiB", method, maxListPages, maxListBytes>>20)
}
