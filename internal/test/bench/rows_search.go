package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// labelledQuery is a line of queries.jsonl.
type labelledQuery struct {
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
	figures := []struct {
		line
		of func([]outcome) result
	}{
		{line{unit: inPercent, goal: atLeast(76.4)}, hitRate(5, "")},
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
