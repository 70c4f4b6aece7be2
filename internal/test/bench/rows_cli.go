package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

func (h *home) subcommand(arguments ...string) *exec.Cmd {
	return h.trial.command(h.user, slices.Concat(h.command, arguments, []string{"--config-dir", h.config})...)
}

// commandProbe times a subcommand from start to exit. Its output must hold want.
func (h *home) commandProbe(want string, arguments ...string) probe {
	return repeated(func() (sample, error) {
		measured, output, err := timeCommand(h.subcommand(arguments...))
		if err != nil || !bytes.Contains(output, []byte(want)) {
			return sample{}, errors.Join(fmt.Errorf("%q should print %q, but printed %.400s", arguments, want, output), err)
		}
		return measured, nil
	})
}

func timeCommand(cmd *exec.Cmd) (measured sample, output []byte, err error) {
	start := time.Now()
	output, err = cmd.CombinedOutput()
	if err != nil {
		return sample{}, output, err
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return sample{time.Since(start).Seconds(), cpu.Seconds()}, output, nil
}

func toolCommands(t *trial) ([]line, error) {
	upstreams, err := t.generatedFixtures(10, 20, 0)
	if err != nil {
		return nil, err
	}
	h, err := t.usedHome(ours, setup{upstreams: upstreams})
	if err != nil {
		return nil, err
	}
	first := upstreams[0]
	titles := []string{"`tools list`", "`tools search`", "`tools run`, a built-in", "`tools run`, an upstream's tool"}
	var lines []line
	for i, measured := range interleave(t.rounds,
		h.commandProbe("tf_list", "tools", "list"),
		h.commandProbe(first.landmark, "tools", "search", first.landmark),
		h.commandProbe("hello", "tools", "run", "echo", `{"text":"hello"}`),
		h.commandProbe(payload(10), "tools", "run", h.toolName(first.id, payloadTool), `{"bytes":10}`),
	) {
		lines = append(lines, line{title: titles[i] + ", with 10 upstreams of 20 tools", results: results{ours: measured}})
	}
	return lines, nil
}

func listClients(t *trial) ([]line, error) {
	h, err := t.newHome(ours, setup{})
	if err != nil {
		return nil, err
	}
	if err := writeLargeClaudeFile(h.user); err != nil {
		return nil, err
	}
	measured := interleave(t.rounds, h.commandProbe(".claude.json", "clients", "list", "--json"))
	return []line{{results: results{ours: measured[0]}, goal: atMost((50 * time.Millisecond).Seconds())}}, nil
}

func writeLargeClaudeFile(user string) error {
	// Claude Code's file grows by the prompt history that it keeps for each project.
	prose, projects := newProse(), object{}
	for size := 0; size < 5e6; {
		var history []object
		for range 100 {
			history = append(history, object{"display": prose.words(30, " "), "pastedContents": object{}})
		}
		project := object{"allowedTools": []string{}, "history": history, "mcpServers": object{}}
		projects[fmt.Sprintf("/projects/%d", len(projects))] = project
		text, err := json.MarshalIndent(project, "    ", "  ")
		if err != nil {
			return err
		}
		size += len(text)
	}
	text, err := json.MarshalIndent(struct {
		Projects object `json:"projects"`
		Servers  object `json:"mcpServers"` // last, so that all before it must be read
	}{projects, object{"notes": object{"command": "notes-server"}}}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(user, ".claude.json"), text, 0o600)
}
