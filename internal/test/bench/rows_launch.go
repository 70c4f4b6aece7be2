package main

import (
	"fmt"
	"time"
)

// launches times a gateway from its start to a search that finds a tool of its last upstream.
func (h *home) launches() probe {
	return repeated(func() (sample, error) {
		start := time.Now()
		c, err := h.launch(h.upstreams[len(h.upstreams)-1])
		if err != nil {
			return sample{}, err
		}
		defer c.stop()
		return sample{time.Since(start).Seconds(), c.cpuSeconds()}, nil
	})
}

func secondLaunch(t *trial) ([]line, error) {
	upstreams, err := t.generatedFixtures(10, 20, 300*time.Millisecond)
	if err != nil {
		return nil, err
	}
	t.rounds = min(t.rounds, 5) // a peer takes seconds to start or to stop
	all := t.compare(everyone(), nil, func(who contender) (probe, error) {
		h, err := t.usedHome(who, setup{upstreams: upstreams})
		if err != nil {
			return nil, err
		}
		return h.launches(), nil
	})
	return []line{{results: all, goal: timesLess(mcpproxy, 5)}}, nil
}

// scale compares a home of the usual size with one ten times as large.
func scale(t *trial) ([]line, error) {
	usual, err := t.scaledProbes(20)
	if err != nil {
		return nil, err
	}
	tenfold, err := t.scaledProbes(200)
	if err != nil {
		return nil, err
	}
	var lines []line
	for i, step := range []struct {
		title  string
		growth float64
	}{{"Launch to first search hit", 10}, {"A search", 10}, {"A call", 2}} {
		pair := interleave(t.rounds, usual[i], tenfold[i])
		lines = append(lines,
			line{title: step.title + ": 1,000 tools, 20 upstreams, 100 hooks", results: results{ours: pair[0]}},
			line{title: step.title + ": 10,000 tools, 200 upstreams, 1,000 hooks", results: results{ours: pair[1]},
				goal: growsAtMost(step.growth, pair[0])})
	}
	return lines, nil
}

// scaledProbes returns a launch, a search and a call, on a home with 50 tools and 5 rules for each upstream.
func (t *trial) scaledProbes(upstreams int) (probes []probe, err error) {
	var s setup
	s.upstreams, err = t.generatedFixtures(upstreams, 50, 0)
	if err != nil {
		return nil, err
	}
	for _, u := range s.upstreams {
		for _, matcher := range []string{
			"%s_" + payloadTool, "%s_delete", "%[1]s_drop|%[1]s_purge", "%s_write_.*", "%s_.*_all",
		} {
			s.hooks = append(s.hooks, rule(len(s.hooks)+1, fmt.Sprintf(matcher, u.id)))
		}
	}
	h, err := t.usedHome(ours, s)
	if err != nil {
		return nil, err
	}
	c, err := h.launch()
	if err != nil {
		return nil, err
	}
	calls, err := h.guardedCalls(c)
	search := h.search(newProse().words(6, " "))
	search.minBytes = 500
	return []probe{h.launches(), load(c, c.process, search, 1), calls}, err
}
