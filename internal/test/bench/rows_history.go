package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"toolfunnel/gateway/history"
	confighome "toolfunnel/gateway/home"
	"toolfunnel/hooks"
)

func inCPU(measure probe) probe {
	return func(length time.Duration) (sample, error) {
		s, err := measure(length)
		s.value = s.cpu
		return s, err
	}
}

func historyCost(t *trial) ([]line, error) {
	memory := map[bool]result{}
	var probes []probe
	for _, on := range []bool{false, true} {
		s := setup{upstreams: []upstream{t.plainFixture()}, history: on}
		var err error
		memory[on], err = t.memoryAfterCalls(ours, s)
		if err != nil {
			return nil, err
		}
	}
	for _, on := range []bool{false, true} {
		h, c, err := t.open(ours, setup{upstreams: []upstream{t.plainFixture()}, history: on})
		if err != nil {
			return nil, err
		}
		const sourceBytes = 60_000
		write := h.call(h.toolName(h.upstreams[0].id, payloadTool),
			object{"bytes": small, "content": newProse().words(sourceBytes/4, " ")[:sourceBytes]})
		probes = append(probes, orFailure(h.guardedCalls(c)), inCPU(load(c, c.process, write, 1)))
	}
	measured := interleave(t.rounds, probes...)
	return []line{
		{results: results{ours: measured[2].minus(measured[0])}, goal: atMost((50 * time.Microsecond).Seconds())},
		{
			title: "CPU added to a 60 KB call", results: results{ours: measured[3].minus(measured[1])},
			goal: atMost(time.Millisecond.Seconds()),
		},
		{
			title: "PSS added by the history, after 500 calls", unit: inBytes,
			results: results{ours: memory[true].minus(memory[false])}, goal: atMost(6 << 20),
		},
	}, nil
}

func largeHistory(t *trial) ([]line, error) {
	const (
		stored    = 1_000_000
		rehearsed = 100_000
	)
	h, err := t.newHome(ours, setup{history: true})
	if err != nil {
		return nil, err
	}
	newest := time.Now()
	if err := fillHistory(h.config, stored, newest); err != nil {
		return nil, err
	}
	since := newest.Add(-rehearsed * time.Second).Format(time.RFC3339)
	search, rehearsal := atMost((200 * time.Millisecond).Seconds()), atMost(time.Second.Seconds())
	lines := []line{
		{title: "`history search` of 1,000,000 calls, for a rare word", goal: search},
		{title: "The same, for a path of common words", goal: search},
		{title: "The same, by tool and client", goal: search},
		{title: "`hooks rehearse` on 100,000 calls, a rule on an argument", goal: rehearsal},
		{title: "The same, `stay-in-project`", goal: rehearsal},
	}
	for i, measured := range interleave(t.rounds,
		h.commandProbe("file4711", "history", "search", "--json", "file4711"),
		h.commandProbe("file12.go", "history", "search", "--json", "project/src/file12.go"),
		h.commandProbe("files_t7", "history", "search", "--tool", "files_t7", "--client", "codex"),
		h.commandProbe("Of 100,0", "hooks", "rehearse", "--since", since, "--deny", "--when",
			`tool_input.path contains "part7/"`),
		h.commandProbe("Of 100,0", "hooks", "rehearse", "--since", since, "stay-in-project"),
	) {
		lines[i].results[ours] = measured
	}
	return lines, nil
}

// fillHistory records one call for each second up to newest, through the gateway's own writer.
func fillHistory(config string, count int, newest time.Time) error {
	opened, err := confighome.Open(config)
	if err != nil {
		return err
	}
	writer := &history.Writer{Home: opened}
	random, prose := rand.New(rand.NewPCG(1, 1)), newProse()
	for i := range count {
		client := []string{"claude-code", "codex", "gemini"}[i%3]
		name := fmt.Sprint("files_t", random.IntN(50))
		call := &history.Call{
			ID: history.IDAt(newest.Add(-time.Duration(count-1-i) * time.Second)), Session: fmt.Sprint(client, i/600),
			Origin: &history.Origin{Client: client, Project: "/project"},
			Tool:   &history.Tool{Name: name, Upstream: "files", Facts: history.Facts{Names: hooks.Tool{Name: name}}},
			Arguments: encode(object{
				"path":    fmt.Sprintf("/project/src/part%d/file%d.go", random.IntN(100), random.IntN(5000)),
				"content": prose.words(8, " "),
			}),
			Flags: history.Flags{Judged: true}, Outcome: "ran",
			Verdicts: []hooks.Step{{Hook: hooks.ProtectHome, Decision: hooks.Allow}},
		}
		call.Facts.Paths.Project = call.Project
		writer.Add(call)
		if i%2000 == 0 {
			writer.Flush()
		}
	}
	writer.Flush()
	if failure := writer.Problem(); failure != nil {
		return failure
	}
	return nil
}
