package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"toolfunnel/internal/redact"
)

// manyPaths times the whole call, so the gate's share is less.
func manyPaths(t *trial) ([]line, error) {
	h, c, err := t.open(ours, setup{upstreams: []upstream{t.plainFixture()}})
	if err != nil {
		return nil, err
	}
	if _, err := h.commandProbe("stay-in-project", "hooks", "enable", "stay-in-project")(0); err != nil {
		return nil, err
	}
	var files []string
	for i := range 1000 {
		files = append(files, fmt.Sprintf("src/part%d/file%d.go", i%40, i))
	}
	tool := h.toolName(h.upstreams[0].id, payloadTool)
	text := newProse().words(large/4, " ")[:large]
	arguments := func(paths ...string) object { return object{"bytes": small, "paths": paths, "content": text} }
	if _, err := texts(c, h.call(tool, arguments(append(files, "../elsewhere")...))); err == nil {
		return nil, errors.New("the rule let a path outside the project through")
	}
	measured := interleave(t.rounds, load(c, c.process, h.call(tool, arguments(files...)), 1))
	return []line{{results: results{ours: measured[0]}, goal: atMost((20 * time.Millisecond).Seconds())}}, nil
}

// guardedWork is what grows with a call's size, at a usual one.
var guardedWork = []struct {
	title string
	usual int
	call  func(tool string, size int) toolCall
}{
	{"100 KB of arguments", 100_000, func(tool string, size int) toolCall {
		return funnelDialect{}.call(tool, object{"bytes": small, "content": newProse().words(size/4, " ")[:size]})
	}},
	{"A result of 200 KB, cut", 200_000, func(tool string, size int) toolCall {
		return funnelDialect{}.call(tool, object{"bytes": size})
	}},
	{"`select` on 300 issues", 300, func(tool string, size int) toolCall {
		return newCall("toolfunnel_run_tool", object{"name": tool, "args": object{"issues": size}, "select": "#.number"})
	}},
	{"A program of 20 calls", 20, func(tool string, size int) toolCall {
		const source = "for (let i = 0; i < %d; i++) await tools.%s({bytes: 100}); return 'done'"
		return newCall("toolfunnel_run_code", object{"code": fmt.Sprintf(source, size, tool)})
	}},
}

// stoppedBy has the rules that read whole calls, each with arguments that prove it to be in force.
var stoppedBy = map[string]object{
	"stay-in-project":      {"path": "../elsewhere"},
	"no-secrets-out":       {"note": "ghp_" + strings.Repeat("aB3", 12)},
	"deny-dangerous-shell": {"command": "mkfs.ext4 /dev/sdz1"},
	"redact-secrets":       {"note": redact.Mark},
}

// guardedGrowth times that work behind those rules, and again at ten times the size.
func guardedGrowth(t *trial) (lines []line, err error) {
	t.rounds = min(t.rounds, 7) // there are sixteen probes
	h, err := t.newHome(ours, setup{upstreams: []upstream{t.plainFixture()}, history: true})
	if err != nil {
		return nil, err
	}
	for name := range stoppedBy {
		if _, err := h.commandProbe(name, "hooks", "enable", name)(0); err != nil {
			return nil, err
		}
	}
	tool := h.toolName(h.upstreams[0].id, payloadTool)
	for via, transport := range []string{piped: "stdio", served: "HTTP"} {
		c, gateway, err := forwarding{route: route(via), inFlight: 1}.connect(h)
		if err != nil {
			return nil, err
		}
		for name, arguments := range stoppedBy {
			if _, err := texts(c, h.call(tool, arguments)); err == nil || !strings.Contains(err.Error(), name) {
				return nil, errors.Join(fmt.Errorf("%s did not stop its call", name), err)
			}
		}
		for _, work := range guardedWork {
			measured := interleave(t.rounds,
				load(c, gateway, work.call(tool, work.usual), 1), load(c, gateway, work.call(tool, 10*work.usual), 1))
			lines = append(lines,
				line{title: work.title + ", over " + transport, results: results{ours: measured[0]}},
				line{title: "Ten times that", results: results{ours: measured[1]}, goal: growsAtMost(15, measured[0])})
		}
	}
	return lines, nil
}
