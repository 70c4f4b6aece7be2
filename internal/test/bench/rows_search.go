package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// labelledQuery is a line of queries.jsonl.
type labelledQuery struct {
	Task     int // queries of one task are sent together; 0 is none
	Query    string
	Split    string
	Relevant []struct{ Server, Tool string }
}

// outcome is how one search went.
type outcome struct {
	split   string
	rank    int // of the first relevant tool, from 0; -1 if there is none
	size    float64
	seconds float64
}

func (t *trial) loadSearchData() (upstreams []upstream, queries []labelledQuery, err error) {
	text, err := os.ReadFile(filepath.Join(t.searchData, "catalog.json"))
	if err != nil {
		return nil, nil, err
	}
	var catalogue struct {
		Servers []struct {
			ID    string
			Tools []tool
		}
	}
	if err := json.Unmarshal(text, &catalogue); err != nil {
		return nil, nil, fmt.Errorf("catalog.json: %w", err)
	}
	for _, server := range catalogue.Servers {
		if len(server.Tools) == 0 {
			continue
		}
		u, err := t.fixture(server.ID, server.Tools, 0)
		if err != nil {
			return nil, nil, err
		}
		upstreams = append(upstreams, u)
	}
	text, err = os.ReadFile(filepath.Join(t.searchData, "queries.jsonl"))
	if err != nil {
		return nil, nil, err
	}
	for lines := json.NewDecoder(bytes.NewReader(text)); lines.More(); {
		var q labelledQuery
		if err := lines.Decode(&q); err != nil {
			return nil, nil, fmt.Errorf("queries.jsonl, query %d: %w", len(queries)+1, err)
		}
		queries = append(queries, q)
	}
	return upstreams, queries, nil
}

func searchQuality(t *trial) ([]line, error) {
	if t.searchData == "" {
		return []line{{title: "Search: not run, since SEARCH_DATA is not set"}}, nil
	}
	upstreams, queries, err := t.loadSearchData()
	if err != nil {
		return nil, err
	}
	if len(queries) > 0 && queries[0].Task != 0 {
		return t.searchByTask(upstreams, queries)
	}
	figures := []struct {
		line
		of func([]outcome) result
	}{
		{line{unit: inPercent, goal: atLeast(77.7)}, hitRate(5, "")},
		{line{title: "Search: hit@5, `dev` queries", unit: inPercent}, hitRate(5, "dev")},
		{line{title: "Search: hit@5, `test` queries", unit: inPercent}, hitRate(5, "test")},
		{line{title: "Search: hit@1", unit: inPercent}, hitRate(1, "")},
		{line{title: "Search: median answer", unit: inBytes, goal: atMost(2000)},
			medianOf(func(o outcome) float64 { return o.size })},
		{line{title: "Search: median time"}, medianOf(func(o outcome) float64 { return o.seconds })},
	}
	lines := make([]line, len(figures))
	for i, figure := range figures {
		lines[i] = figure.line
	}
	for _, who := range t.given(everyone()) {
		outcomes, err := t.askAll(who, upstreams, queries)
		for i, figure := range figures {
			lines[i].results[who] = figure.of(outcomes)
			lines[i].results[who].err = err
		}
	}
	return lines, nil
}

func (t *trial) askAll(who contender, upstreams []upstream, queries []labelledQuery) (outcomes []outcome, err error) {
	h, c, err := t.open(who, setup{upstreams: upstreams})
	if err != nil {
		return nil, err
	}
	defer c.stop()
	c.awaitIdle(settled)
	for _, q := range queries {
		var relevant []string
		for _, label := range q.Relevant {
			relevant = append(relevant, h.toolName(label.Server, label.Tool))
		}
		start := time.Now()
		hits, size, err := h.find(c, q.Query)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, outcome{
			split: q.Split, size: float64(size), seconds: time.Since(start).Seconds(),
			rank: slices.IndexFunc(hits, func(hit string) bool { return slices.Contains(relevant, hit) }),
		})
	}
	return outcomes, nil
}

// hitRate is the share of a split's queries, or of all, with a relevant tool among the first hits.
func hitRate(first int, split string) func([]outcome) result {
	return func(outcomes []outcome) result {
		var asked, hit float64
		for _, o := range outcomes {
			if split == "" || o.split == split {
				asked++
				if 0 <= o.rank && o.rank < first {
					hit++
				}
			}
		}
		if asked == 0 {
			return result{}
		}
		return single(100 * hit / asked)
	}
}

func medianOf(field func(outcome) float64) func([]outcome) result {
	return func(outcomes []outcome) (r result) {
		for _, o := range outcomes {
			r.rounds = append(r.rounds, sample{value: field(o)})
		}
		return r
	}
}

// searchByTask sends each task's steps together, as a model does, and reads what it is offered.
func (t *trial) searchByTask(upstreams []upstream, steps []labelledQuery) ([]line, error) {
	h, c, err := t.open(ours, setup{upstreams: upstreams})
	if err != nil {
		return nil, err
	}
	defer c.stop()
	c.awaitIdle(settled)
	ask := func(queries ...string) (blocks []string) {
		blocks, failure := texts(c, newCall("toolfunnel_list_tools", object{"queries": queries}))
		err = errors.Join(err, failure)
		return append(blocks, "")
	}
	ask("anything") // waits for the upstreams' lists
	tasks := map[int][]string{}
	for _, step := range steps {
		tasks[step.Task] = append(tasks[step.Task], step.Query)
	}
	answers := map[int][]string{}
	var sizes, ready, offered []float64
	for task, queries := range tasks {
		answers[task] = ask(queries...)
		sizes = append(sizes, float64(len(strings.Join(answers[task], ""))))
	}
	for _, step := range steps {
		if len(step.Relevant) == 0 {
			offered = append(offered, float64(len(h.hits(ask(step.Query)[0]))))
			continue
		}
		signed, percent := stringsAt(answers[step.Task][0], "#(args)#.name"), 0.0
		for _, label := range step.Relevant {
			if slices.Contains(signed, h.toolName(label.Server, label.Tool)) {
				percent = 100
			}
		}
		ready = append(ready, percent)
	}
	return []line{
		{title: "Search: steps with a right tool, ready to call", unit: inPercent, results: mean(ready), goal: atLeast(98)},
		{title: "Search: mean answer to a task", unit: inBytes, results: mean(sizes), goal: atMost(1100)},
		{title: "Search: tools offered where none fits", unit: inItems, results: mean(offered), goal: atMost(1)},
	}, err
}

func mean(values []float64) results {
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return results{ours: single(sum / float64(max(1, len(values))))}
}
