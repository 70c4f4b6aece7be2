package main

import (
	"strings"
	"time"
)

// tokenCheck compares a gateway that wants a token with one that serves its own OS user.
func tokenCheck(t *trial) ([]line, error) {
	all := t.compare([]contender{ours}, orFailure(t.servedCalls(false)), func(contender) (probe, error) {
		return t.servedCalls(true)
	})
	return []line{{results: all, goal: atMost((20 * time.Microsecond).Seconds())}}, nil
}

func (t *trial) servedCalls(withToken bool) (probe, error) {
	h, err := t.newHome(ours, setup{upstreams: []upstream{t.plainFixture()}})
	if err != nil {
		return nil, err
	}
	c, gateway, err := forwarding{route: served, inFlight: 1, stateless: true}.connect(h)
	if err != nil {
		return nil, err
	}
	if withToken {
		token, err := t.command(h.user, append(h.command, "--config-dir", h.config, "tokens", "add", "bench")...).Output()
		if err != nil {
			return nil, err
		}
		c.(httpClients)[0].token = strings.TrimSpace(string(token))
	}
	call, err := h.payloadCall(c, small)
	return load(c, gateway, call, 1), err
}
