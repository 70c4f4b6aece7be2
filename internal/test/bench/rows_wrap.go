package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"toolfunnel/internal/test/clients"
)

func wrapRows() []row {
	return []row{
		{"wrap-call", "A whole 100 B call", wrappedCall},
		clientRow("wrap-", "Nine servers in place", clients.ClaudeCode, wrappedInClaudeCode),
	}
}

// wrappedCall sets a call to a server in place beside the same call through the funnel.
func wrappedCall(t *trial) ([]line, error) {
	h, err := t.newHome(ours, setup{upstreams: []upstream{t.plainFixture()}})
	if err != nil {
		return nil, err
	}
	launch := slices.Concat(h.command, h.stdioArguments(h.config), []string{"--client", "bench"})
	funnelled, err := t.connectStdio(h.user, launch...)
	if err != nil {
		return nil, err
	}
	throughFunnel, err := h.payloadCall(funnelled, small)
	if err != nil {
		return nil, err
	}
	wrap := slices.Concat(launch, []string{"--wrap", "own", "--"}, t.plainFixture().command)
	wrapped, err := t.connectStdio(h.user, wrap...)
	if err != nil {
		return nil, err
	}
	inPlace := newCall(payloadTool, payloadArguments(small))
	measured := interleave(t.rounds,
		spaced(load(funnelled, funnelled.process, throughFunnel, 1)), spaced(load(wrapped, wrapped.process, inPlace, 1)))
	return []line{
		{title: "A whole 100 B call, funnelled", results: results{ours: measured[0]}},
		{title: "The same, in place", results: results{ours: measured[1]}, goal: growsAtMost(1, measured[0])},
	}, nil
}

// clientLaunch is what one run of a client has cost by the time of its model's first turn.
type clientLaunch struct{ seconds, memory, mostPrivate result }

func wrappedInClaudeCode(t *trial) ([]line, error) {
	servers, err := t.taskServers()
	if err != nil {
		return nil, err
	}
	sides := map[string]*pair{}
	for _, side := range []string{"attached", "wrapped", "crowded"} {
		run, err := t.newRun(side)
		if err == nil && side == "crowded" {
			err = writeLargeClaudeFile(run.User)
		}
		sides[side] = &pair{trial: t, client: clients.ClaudeCode, through: run}
		err = errors.Join(err, clients.ClaudeCode.Attach(run, servers))
		if err == nil && side != "attached" {
			err = sides[side].command("setup", "--yes")
		}
		if err == nil {
			err = sides[side].launch(new(clientLaunch)) // the first fills the caches
		}
		if err != nil {
			return nil, err
		}
	}
	var attached, wrapped, crowded clientLaunch
	if err := t.uncache(ours); err != nil {
		return nil, err
	}
	for range min(t.rounds, 3) {
		if err := errors.Join(sides["attached"].launch(&attached), sides["wrapped"].launch(&wrapped)); err != nil {
			return nil, err
		}
	}
	err = sides["crowded"].launch(&crowded)
	const mostPrivate = 5 << 20
	return []line{
		{title: "Claude Code's first request, nine servers attached", results: results{ours: attached.seconds}},
		{title: "The same, in place", results: results{ours: wrapped.seconds}, goal: timesBelow(3, attached.seconds)},
		{title: "PSS of the nine, attached and unused", unit: inBytes, results: results{ours: attached.memory}},
		{title: "The same, in place, with our own entry", unit: inBytes, results: results{ours: wrapped.memory},
			goal: timesBelow(6, attached.memory)},
		{title: "Private memory of the largest wrap", unit: inBytes, results: results{ours: wrapped.mostPrivate},
			goal: atMost(mostPrivate)},
		{title: "The same, beside a 5 MB `.claude.json`", unit: inBytes, results: results{ours: crowded.mostPrivate},
			goal: atMost(mostPrivate)},
	}, err
}

func timesBelow(times float64, above result) goal {
	return func(l line) (string, string) {
		us := l.results[ours]
		return fmt.Sprintf("%gx less than the line above (is %sx)", times, rounded(above.value()/us.value())),
			judge(us.value()*times <= above.value(), us, above)
	}
}

// launch runs the client for one turn, and adds a round to each figure.
func (p *pair) launch(figures *clientLaunch) error {
	const settling = 3 * time.Second
	add := func(r *result, value float64) { r.rounds = append(r.rounds, sample{value: value}) }
	run := p.through
	began := time.Now()
	run.Prompt = greeting.prompt
	run.Script = []clients.Turn{func(r clients.Request) ([]clients.Call, error) {
		add(&figures.seconds, time.Since(began).Seconds())
		time.Sleep(settling)
		servers := serversOfClaudeCode()
		add(&figures.memory, pss(servers...).value())
		var most float64
		for _, pid := range servers {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "--wrap") {
				most = max(most, memoryOf(pid, "Private_Dirty")+memoryOf(pid, "Private_Clean"))
			}
		}
		add(&figures.mostPrivate, most)
		for _, server := range clients.NPMServers() {
			if !strings.Contains(r.Text(), p.client.ToolName(server.ID, server.Landmark)) {
				return nil, fmt.Errorf("the model was not told of %s", server.Landmark)
			}
		}
		return nil, nil
	}}
	_, err := p.client.Converse(p.trial.ctx, run)
	return err
}

// serversOfClaudeCode are the descendants of the one Claude Code that we run.
func serversOfClaudeCode() []int {
	for _, pid := range family(os.Getpid()) {
		if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); strings.HasPrefix(filepath.Base(program), "claude") {
			return family(pid)[1:]
		}
	}
	return nil
}
