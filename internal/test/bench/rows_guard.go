package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// guardProbe times the client's hook from start to exit. It must print want, or with "" nothing.
func (h *home) guardProbe(want, client, tool string, input object) probe {
	payload, err := json.Marshal(object{"tool_name": tool, "tool_input": input, "session_id": "one"})
	return orFailure(repeated(func() (sample, error) {
		cmd := h.subcommand("guard", "--client", client)
		cmd.Stdin = bytes.NewReader(payload)
		measured, output, err := timeCommand(cmd)
		if err != nil || !bytes.Contains(output, []byte(want)) || want == "" && len(output) > 0 {
			return sample{}, errors.Join(fmt.Errorf("%s should give %q, but gave %.400s", tool, want, output), err)
		}
		return measured, nil
	}), err)
}

// guardCost has the history on, and the ready-made rules that reach a client's own tools.
func guardCost(t *trial) ([]line, error) {
	h, err := t.newHome(ours, setup{upstreams: []upstream{t.plainFixture()}, history: true})
	if err != nil {
		return nil, err
	}
	if err := writeLargeClaudeFile(h.user); err != nil {
		return nil, err
	}
	for _, step := range []probe{
		h.commandProbe("guarded", "clients", "guard", "claude-code"),
		h.commandProbe("no-env-files", "hooks", "enable", "no-env-files"),
		h.guardProbe("confirm-irreversible", "claude-code", "Bash", object{"command": "git reset --hard"}),
	} {
		if _, err := step(0); err != nil {
			return nil, err
		}
	}
	patch := func(size int) probe {
		var text strings.Builder
		for prose := newProse(); text.Len() < size; {
			fmt.Fprintf(&text, "*** Add File: src/file%d.md\n", text.Len())
			for range 100 {
				fmt.Fprintf(&text, "+%s\n", prose.words(12, " "))
			}
		}
		return h.guardProbe("", "codex", "apply_patch", object{"command": text.String()})
	}
	measured := interleave(t.rounds,
		h.guardProbe("", "claude-code", "Bash", object{"command": "cd src && go test ./... | tail -n 20 > /tmp/out.txt"}),
		h.guardProbe("", "claude-code", "mcp__notes__search", object{"query": "plans"}),
		patch(large/10), patch(large))
	limit := atMost((15 * time.Millisecond).Seconds())
	return []line{
		{title: "The guard: a whole call for a command line, history on", results: results{ours: measured[0]}, goal: limit},
		{title: "The guard: a server's tool, with a 5 MB `.claude.json`", results: results{ours: measured[1]}, goal: limit},
		{title: "The guard: a patch of 100 KB", results: results{ours: measured[2]}},
		{title: "The guard: a patch of 1 MB", results: results{ours: measured[3]}, goal: growsAtMost(10, measured[2])},
	}, nil
}
