package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// route is the transports on the two sides of a gateway.
type route int

const (
	piped  route = iota // stdio on both
	served              // HTTP from the client
	remote              // HTTP to the upstream
)

// forwarding is a row that times calls through a gateway to the fixture.
type forwarding struct {
	route     route
	size      int
	inFlight  int
	added     bool // subtract the time of the same calls made straight to the fixture
	cut       bool // a large result is cut, as it is by default
	audit     bool
	shared    bool
	stateless bool // the HTTP clients speak 2026-07-28
	goal      goal
}

func payloadArguments(size int) object { return object{"bytes": size, "note": payload(small)} }

// firstPage is a little less than what is left of a result that is cut.
const firstPage = 39_000

// payloadCall asks the first upstream for size bytes, once it has seen them arrive unchanged.
func (h *home) payloadCall(c client, size int) (toolCall, error) {
	call := h.call(h.toolName(h.upstreams[0].id, payloadTool), payloadArguments(size))
	want := payload(size)
	if h.who == ours && !h.whole {
		want = want[:min(size, firstPage)]
	}
	call.minBytes = len(want)
	var blocks []string
	err := h.trial.retry(func() (err error) {
		blocks, err = texts(c, call)
		return err
	})
	isWanted := func(block string) bool {
		return strings.HasPrefix(block, want) && strings.HasPrefix(payload(size), block)
	}
	if err == nil && !slices.ContainsFunc(blocks, isWanted) {
		err = fmt.Errorf("the result arrived changed: %.200q", blocks)
	}
	return call, err
}

func (f forwarding) run(t *trial) ([]line, error) {
	s := setup{upstreams: []upstream{t.plainFixture()}, audit: f.audit, whole: f.size == large && !f.cut}
	direct, url, err := f.connectDirectly(t)
	if err != nil {
		return nil, err
	}
	var baseline probe
	if f.added {
		call := newCall(payloadTool, payloadArguments(f.size))
		baseline = load(direct, nil, call, f.inFlight)
	}
	wanted := []contender{ours, original}
	if f.route == remote {
		s.upstreams[0].url = url
		wanted = []contender{ours} // the original has no remote upstreams
	}
	// mcpproxy-go spends seconds on each large result, which would take up most of a run.
	if f.size == small && f.route != served && !f.audit {
		wanted = append(wanted, mcpproxy)
	}
	return []line{{goal: f.goal, results: t.compare(wanted, baseline, func(who contender) (probe, error) {
		return f.prepare(t, who, s)
	})}}, nil
}

func (f forwarding) connectDirectly(t *trial) (c client, url string, err error) {
	if f.route == piped {
		c, err = t.connectStdio(t.folder, t.self, fixtureCommand)
		return c, "", err
	}
	_, url, err = t.serveHTTP(t.folder, t.self, fixtureCommand, "-port")
	if err != nil {
		return nil, "", err
	}
	c, err = t.connectHTTP(url, f.inFlight, f.stateless)
	return c, url, err
}

func (f forwarding) prepare(t *trial, who contender, s setup) (probe, error) {
	s.shared = f.shared && who == ours
	h, err := t.newHome(who, s)
	if err != nil {
		return nil, err
	}
	c, gateway, err := f.connect(h)
	if err != nil {
		return nil, err
	}
	call, err := h.payloadCall(c, f.size)
	if err == nil && f.audit {
		err = t.retry(func() error {
			_, err := os.Stat(filepath.Join(h.config, auditLog))
			return err
		})
	}
	return load(c, gateway, call, f.inFlight), err
}

func (f forwarding) connect(h *home) (client, *process, error) {
	if f.route != served {
		c, err := h.launch(h.upstreams...)
		if err != nil {
			return nil, nil, err
		}
		return c, c.process, nil
	}
	gateway, url, err := h.trial.serveHTTP(h.user, append(h.command, "--http", "--config-dir", h.config, "--port")...)
	if err != nil {
		return nil, nil, err
	}
	c, err := h.trial.connectHTTP(url, f.inFlight, f.stateless)
	return c, gateway, err
}

// Every guard denies a call whose note is forbidden, which proves that it is in force.
const forbidden = "forbidden"

const shellGuard = "read -r call; case $call in *" + forbidden + "*) exit 2;; esac"

func shellHook() object {
	return object{
		"id": "pre-tool-use/shell", "event": "PreToolUse", "matcher": "*", "type": "command", "enabled": true,
		"command": shellGuard,
	}
}

func rule(n int, matcher string) object {
	return object{
		"id": fmt.Sprintf("pre-tool-use/rule-%d", n), "event": "PreToolUse", "matcher": matcher, "type": "rule",
		"when":     fmt.Sprintf("tool_input.note == %q || tool_input.bytes == %d", forbidden, -n),
		"decision": "deny", "reason": "Not allowed.", "enabled": true,
	}
}

// guardedCalls times small calls through a gateway that has passed through the guards of its home.
func (h *home) guardedCalls(c *stdioClient) (probe, error) {
	call, err := h.payloadCall(c, small)
	if err != nil {
		return nil, err
	}
	denied := h.call(h.toolName(h.upstreams[0].id, payloadTool), object{"bytes": small, "note": forbidden})
	if _, err := texts(c, denied); err == nil && len(h.hooks) > 0 {
		return nil, errors.New("the guard let a forbidden call through")
	}
	return load(c, c.process, call, 1), nil
}

func (t *trial) behind(who contender, hooks ...object) (probe, error) {
	h, c, err := t.open(who, setup{upstreams: []upstream{t.plainFixture()}, hooks: append([]object{}, hooks...)})
	if err != nil {
		return nil, err
	}
	return h.guardedCalls(c)
}

func behindHook(t *trial) ([]line, error) {
	all := t.compare([]contender{ours, original}, nil, func(who contender) (probe, error) {
		return t.behind(who, shellHook())
	})
	return []line{{results: all, goal: timesLess(original, 1.7)}}, nil
}

// loneCall times calls as a model makes them, on a fresh home.
func loneCall(t *trial) ([]line, error) {
	all := t.compare(everyone(), nil, func(who contender) (probe, error) {
		h, c, err := t.open(who, setup{upstreams: []upstream{t.plainFixture()}})
		if err != nil {
			return nil, err
		}
		calls, err := h.guardedCalls(c)
		return spaced(calls), err
	})
	return []line{{results: all, goal: timesLess(original, 2)}}, nil
}

func behindRule(t *trial) ([]line, error) {
	all := t.compare([]contender{ours, original}, nil, func(who contender) (probe, error) {
		if who == original {
			return t.behind(who, shellHook())
		}
		return t.behind(who, rule(1, "*"))
	})
	return []line{{results: all, goal: timesLess(original, 10)}}, nil
}

func behindManyRules(t *trial) ([]line, error) {
	var rules []object
	for n := range 100 {
		rules = append(rules, rule(n+1, "*"))
	}
	all := t.compare([]contender{ours}, orFailure(t.behind(ours)), func(who contender) (probe, error) {
		return t.behind(who, rules...)
	})
	return []line{{results: all, goal: atMost((50 * time.Microsecond).Seconds())}}, nil
}

func listManagement(t *trial) ([]line, error) {
	all := t.compare([]contender{ours, original}, nil, func(who contender) (probe, error) {
		h, c, err := t.open(who, setup{})
		if err != nil {
			return nil, err
		}
		call := h.call("tf_list", object{"kind": "tools"})
		call.minBytes = 1000 // the seeded tools, and not a complaint
		return load(c, c.process, call, 1), nil
	})
	return []line{{results: all, goal: timesLess(original, 100)}}, nil
}
