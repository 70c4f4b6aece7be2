package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const sharingClients = 4

func shareRows() []row {
	return []row{
		{"share-two", "PSS of all processes, four clients that use the same two of nine shared npm servers", sharingTwo},
		{"share-nine", "PSS of all processes, four clients that use all nine shared npm servers", sharingNine},
		{"share-second", "A second client's first call to a shared npm server", secondClient},
		{"share-call", "A whole 100 B call to a shared upstream (the peers: unshared)", loneSharedCall},
		{"share-http", "Serving HTTP: time added, 100 B, 64 handshake-era clients of a shared upstream", forwarding{
			route: served, size: small, inFlight: 64, added: true, shared: true, goal: timesLess(original, 1.2),
		}.run},
	}
}

// use has a gateway start one of the npm servers, with a call. If its tools would reach
// the network or open a browser, it reads about one of them, which starts the server too.
func (h *home) use(c client, u upstream) error {
	calls := map[string]struct {
		tool      string
		arguments object
	}{
		"everything": {"echo", object{"message": "hello"}},
		"filesystem": {"list_allowed_directories", object{}},
		"memory":     {"read_graph", object{}},
		"sequential-thinking": {"sequentialthinking", object{
			"thought": "Done.", "thoughtNumber": 1, "totalThoughts": 1, "nextThoughtNeeded": false,
		}},
	}
	if call, harmless := calls[u.id]; harmless {
		return h.trial.retry(func() error {
			_, err := texts(c, h.call(h.toolName(u.id, call.tool), call.arguments))
			return err
		})
	}
	_, err := texts(c, newCall("toolfunnel_tool_instructions", object{"name": h.toolName(u.id, u.landmark)}))
	return err
}

// hosts are the processes that run the home's shared upstreams. They are nobody's children.
func (h *home) hosts() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file)
		if words := strings.Split(string(line), "\x00"); slices.Contains(words, "share-host") &&
			slices.Contains(words, h.config) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// crowdMemory is the PSS of four clients' gateways, and all that runs for them, once each has used these servers.
func (t *trial) crowdMemory(s setup, used []upstream) result {
	h, err := t.usedHome(ours, s)
	if err != nil {
		return result{err: err}
	}
	var roots []int
	for range sharingClients {
		c, err := h.launch(s.upstreams...)
		if err != nil {
			return result{err: err}
		}
		defer c.stop()
		for _, u := range used {
			err = errors.Join(err, h.use(c, u))
		}
		if err := errors.Join(err, h.awaitRunning(len(roots)+1, len(used))); err != nil {
			return result{err: err}
		}
		roots = append(roots, c.cmd.Process.Pid)
	}
	return settledPSS(append(roots, h.hosts()...)...)
}

// awaitRunning reads back that each of so many clients has so many servers running.
func (h *home) awaitRunning(clients, servers int) error {
	return h.trial.retry(func() error {
		status, _ := h.trial.command(h.user, append(h.command, "status", "--json", "--config-dir", h.config)...).Output()
		states := stringsAt(string(status), "clients.#.upstreams.#.state|@flatten")
		running := len(slices.DeleteFunc(states, func(state string) bool { return state != "running" }))
		if running != clients*servers {
			return fmt.Errorf("%d clients have %d servers running between them, not %d each", clients, running, servers)
		}
		return nil
	})
}

func settledPSS(roots ...int) result {
	time.Sleep(5 * settled)
	var pids []int
	for _, root := range roots {
		pids = append(pids, family(root)...)
	}
	return pss(pids...)
}

// proxyMemory is the PSS of one mcpproxy-go that serves the four clients over HTTP. It runs all its servers anyway.
func (t *trial) proxyMemory(s setup, used []upstream) result {
	h, err := t.newHome(mcpproxy, s)
	if err != nil {
		return result{err: err}
	}
	listen := append(slices.Concat(h.command, h.stdioArguments(h.config)), "--listen", loopbackPrefix)
	proxy, url, err := t.serveHTTP(h.user, listen...)
	if err != nil {
		return result{err: err}
	}
	defer proxy.stop()
	var clients httpClients
	err = t.retry(func() (err error) {
		clients, err = t.connectHTTP(url, sharingClients, false)
		return err
	})
	if err == nil {
		err = h.awaitTools(clients, s.upstreams)
	}
	for _, c := range clients {
		for _, u := range used {
			err = errors.Join(err, h.use(httpClients{c}, u))
		}
	}
	if err != nil {
		return result{err: proxy.explain(err)}
	}
	proxy.awaitIdle(settled)
	return settledPSS(proxy.cmd.Process.Pid)
}

func sharingTwo(t *trial) ([]line, error) {
	upstreams, err := t.installServers()
	if err != nil {
		return nil, err
	}
	used := slices.DeleteFunc(slices.Clone(upstreams), func(u upstream) bool {
		return u.id != "filesystem" && u.id != "memory"
	})
	all := results{ours: t.crowdMemory(setup{upstreams: upstreams, shared: true}, used)}
	if t.commands[mcpproxy] != nil {
		all[mcpproxy] = t.proxyMemory(setup{upstreams: upstreams}, used)
	}
	return []line{{unit: inBytes, results: all, goal: timesLess(mcpproxy, 2.5)}}, nil
}

func sharingNine(t *trial) ([]line, error) {
	upstreams, err := t.installServers()
	if err != nil {
		return nil, err
	}
	unshared := t.crowdMemory(setup{upstreams: upstreams}, upstreams)
	shared := t.crowdMemory(setup{upstreams: upstreams, shared: true}, upstreams)
	thirdOfUnshared := func(line) (string, string) {
		return "3x less than unshared", judge(shared.value()*3 <= unshared.value(), shared, unshared)
	}
	return []line{
		{unit: inBytes, results: results{ours: shared}, goal: thirdOfUnshared},
		{title: "The same, unshared", unit: inBytes, results: results{ours: unshared}},
	}, nil
}

func secondClient(t *trial) ([]line, error) {
	upstreams, err := t.installServers()
	if err != nil {
		return nil, err
	}
	all := t.compare([]contender{ours}, nil, func(who contender) (probe, error) {
		h, err := t.usedHome(who, setup{upstreams: upstreams, shared: true})
		if err != nil {
			return nil, err
		}
		first, err := h.launch()
		if err != nil {
			return nil, err
		}
		return repeated(func() (sample, error) {
			c, err := h.launch()
			if err != nil {
				return sample{}, err
			}
			defer c.stop()
			start := time.Now()
			_, err = texts(c, h.call(h.toolName("memory", "read_graph"), object{}))
			return sample{value: time.Since(start).Seconds()}, err
		}), h.use(first, upstream{id: "memory"})
	})
	return []line{{results: all, goal: atMost((20 * time.Millisecond).Seconds())}}, nil
}

func loneSharedCall(t *trial) ([]line, error) {
	all := t.compare(everyone(), nil, func(who contender) (probe, error) {
		h, c, err := t.open(who, setup{upstreams: []upstream{t.plainFixture()}, shared: who == ours})
		if err != nil {
			return nil, err
		}
		calls, err := h.guardedCalls(c)
		return spaced(calls), err
	})
	return []line{{results: all, goal: timesLess(original, 1)}}, nil
}
