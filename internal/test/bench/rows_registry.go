package main

import (
	"fmt"
	"strings"
	"time"

	"toolfunnel/internal/test/fakeregistry"
)

const registrySize = 30_000

// fillRegistry publishes servers of the usual shape, and returns a query and the name that it must find.
func fillRegistry(registry *fakeregistry.Registry) (query, name string) {
	prose := newProse()
	for i := range registrySize {
		short, description := prose.words(2, "-"), prose.words(13, " ")
		name = fmt.Sprintf("io.github.%s%d/%s-mcp", prose.words(1, ""), i, short)
		query = strings.ReplaceAll(short, "-", " ") + " " + strings.Join(strings.Fields(description)[:3], " ")
		variable := object{
			"name": strings.ToUpper(prose.words(2, "_")), "description": prose.words(10, " "), "isSecret": true,
		}
		registry.Publish(object{"name": name, "version": "1.0.0", "description": description, "packages": []object{{
			"registryType": "npm", "identifier": short, "version": "1.0.0", "transport": object{"type": "stdio"},
			"environmentVariables": []object{variable},
		}}})
	}
	return query, name
}

func registrySearch(t *trial) ([]line, error) {
	registry := fakeregistry.Start()
	defer registry.Close()
	query, name := fillRegistry(registry)
	registry.Publish(object{"name": "com.example/landmark", "version": "1.0.0", "remotes": []object{{"type": "sse"}}})
	h, c, err := t.open(ours, setup{})
	if err != nil {
		return nil, err
	}
	if _, err := h.commandProbe(registry.URL, "config", "set", "registryUrl", registry.URL)(0); err != nil {
		return nil, err
	}
	miss := h.search("zzyzx")
	withoutCopy := interleave(t.rounds, load(c, c.process, miss, 1))[0]
	fetch, err := h.commandProbe(name, "upstreams", "search", "--update", query)(0)
	if err != nil {
		return nil, err
	}
	told, err := texts(c, h.search("landmark"))
	if err != nil || !strings.Contains(fmt.Sprint(told), "com.example/landmark") {
		return nil, fmt.Errorf("a search should name the server in the registry, but gave %v, %w", told, err)
	}
	measured := interleave(t.rounds, h.commandProbe(name, "upstreams", "search", query), load(c, c.process, miss, 1))
	return []line{
		{title: "`upstreams search` among 30,000 servers", results: results{ours: measured[0]},
			goal: atMost((300 * time.Millisecond).Seconds())},
		{title: "The first fetch of those, from loopback", results: results{ours: result{rounds: []sample{fetch}}}},
		{title: "A model's search for a word that no tool has, with that copy", results: results{ours: measured[1]}},
		{title: "The same, with no copy", results: results{ours: withoutCopy}},
		{title: "PSS of the gateway after those searches", unit: inBytes, results: results{ours: pss(c.cmd.Process.Pid)}},
	}, nil
}
