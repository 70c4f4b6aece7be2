package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// rowLimit ends a row in which something hangs.
	rowLimit = 12 * time.Minute
	// readyLimit is how long a gateway may take to reach one upstream.
	readyLimit = 45 * time.Second
)

// trial is one run of one row. It owns a temporary folder and every process that the row starts.
type trial struct {
	options
	ctx       context.Context
	self      string
	folder    string
	processes []*process
}

func runTrial(ctx context.Context, opts options, r row) (lines []line, err error) {
	ctx, cancel := context.WithTimeout(ctx, rowLimit)
	defer cancel()
	t := &trial{options: opts, ctx: ctx}
	t.self, err = os.Executable()
	if err != nil {
		return nil, err
	}
	t.folder, err = os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(t.folder)
	defer func() {
		var stopping sync.WaitGroup
		for _, p := range t.processes {
			stopping.Go(p.stop)
		}
		stopping.Wait()
	}()
	lines, err = r.run(t)
	for i := range lines {
		lines[i].title = cmp.Or(lines[i].title, r.title)
	}
	return lines, err
}

func everyone() []contender { return []contender{ours, original, mcpproxy} }

// given filters out the peers that this run does not have.
func (t *trial) given(wanted []contender) []contender {
	return slices.DeleteFunc(wanted, func(who contender) bool { return t.commands[who] == nil })
}

// compare interleaves the probes of some contenders and an optional baseline, which it subtracts.
func (t *trial) compare(wanted []contender, baseline probe, prepare func(contender) (probe, error)) (all results) {
	probes := make([]probe, contenders)
	for _, who := range t.given(wanted) {
		probes[who] = orFailure(prepare(who))
	}
	measured := interleave(t.rounds, append(probes, baseline)...)
	for who := range all {
		all[who] = measured[who]
		if baseline != nil {
			all[who] = all[who].minus(measured[contenders])
		}
	}
	return all
}

// home is one gateway's configuration, inside a user's home folder of its own.
type home struct {
	dialect
	setup
	who          contender
	trial        *trial
	command      []string
	user, config string
}

func (t *trial) newHome(who contender, s setup) (*home, error) {
	user, err := os.MkdirTemp(t.folder, "user")
	if err != nil {
		return nil, err
	}
	h := &home{who.dialect(), s, who, t, slices.Clip(t.commands[who]), user, filepath.Join(user, "config")}
	for name, content := range h.files(h.config, s) {
		path := filepath.Join(h.config, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, encode(content), 0o600))
		if err != nil {
			return nil, err
		}
	}
	return h, nil
}

// open makes a home and launches its gateway, which then knows every upstream's tools.
func (t *trial) open(who contender, s setup) (*home, *stdioClient, error) {
	h, err := t.newHome(who, s)
	if err != nil {
		return nil, nil, err
	}
	c, err := h.launch(s.upstreams...)
	return h, c, err
}

// usedHome makes a home in which the gateway has run once, and so has filled its caches.
func (t *trial) usedHome(who contender, s setup) (*home, error) {
	h, c, err := t.open(who, s)
	if err == nil {
		c.awaitIdle(settled)
		c.stop()
	}
	return h, err
}

// launch starts the gateway on stdio and searches until it finds a tool of each awaited upstream.
func (h *home) launch(awaited ...upstream) (*stdioClient, error) {
	c, err := h.trial.connectStdio(h.user, append(h.command, h.stdioArguments(h.config)...)...)
	if err != nil {
		return nil, err
	}
	if err := h.awaitTools(c, awaited); err != nil {
		return nil, c.explain(err)
	}
	return c, nil
}

func (h *home) awaitTools(c client, awaited []upstream) error {
	for _, u := range awaited {
		err := h.trial.retry(func() error {
			hits, _, err := h.find(c, u.landmark)
			if want := h.toolName(u.id, u.landmark); err == nil && !slices.Contains(hits, want) {
				return fmt.Errorf("a search for %s found only %q", want, hits)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// find returns a search's hits in order, and the size of its text.
func (h *home) find(c client, query string) (hits []string, size int, err error) {
	blocks, err := texts(c, h.search(query))
	for _, text := range blocks {
		hits = append(hits, h.hits(text)...)
		size += len(text)
	}
	return hits, size, err
}

// retry is for what a gateway refuses while it is still reaching an upstream.
func (t *trial) retry(attempt func() error) error {
	for start := time.Now(); ; time.Sleep(max(time.Millisecond, time.Since(start)/50)) {
		err := attempt()
		if err == nil || errors.Is(err, errGone) || t.ctx.Err() != nil || time.Since(start) > readyLimit {
			return err
		}
	}
}
