package clients_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

// afterAMove moves the filesystem server out of a real client, which then runs with its own habit of asking.
// With nobody there, what it would ask about does not run.
func afterAMove(t *testing.T, id string, arrange func(h *harness.Home, server string), flags ...string) conversation {
	client := clients.All[slices.IndexFunc(clients.All, func(c *clients.Client) bool { return c.ID == id })]
	h := harness.NewHome(t)
	h.Plain = true
	ctx, run := newRun(t, h)
	arrange(h, harness.NPM(t, ".bin/mcp-server-filesystem"))
	harness.Contains(t, h.Run(append([]string{"clients", "import", id, "--move"}, flags...)...).Stdout, "moved to files")

	wrapper := filepath.Join(h.User, "bin", client.Program)
	h.Write(wrapper, fmt.Sprintf(`#!/bin/sh
for word; do shift; case $word in --dangerously-*|mcp__*) ;; *) set -- "$@" "$word";; esac; done
exec '%s' "$@"`, filepath.Join(run.Programs, client.Program)))
	harness.Equal(t, os.Chmod(wrapper, 0o700), nil)
	run.Programs = filepath.Dir(wrapper)
	return conversation{clients.Actor{Client: client}, h, t, ctx, run}
}

var edit = clients.Tool{Server: "files", Name: "edit_file", Query: "edit file"}

// editAndWrite uses a tool that the client had allowed, and one that it asked about.
func (c conversation) editAndWrite() (edited, written bool) {
	c.Write(c.file("old.txt"), "before")
	c.play(append(c.Find(edit, write),
		c.Using(edit, M{"path": c.file("old.txt"), "edits": []M{{"oldText": "before", "newText": "after"}}}),
		c.Using(write, M{"path": c.file("new.txt"), "content": "hello"}),
	)...)
	return c.Read(c.file("old.txt")) == "after", c.Exists(c.file("new.txt"))
}

func TestAfterAMoveClaudeCodeRunsOnlyWhatItHadAllowed(t *testing.T) {
	c := afterAMove(t, "claude-code", func(h *harness.Home, server string) {
		h.Write(filepath.Join(h.User, ".claude.json"), M{"mcpServers": M{"files": M{"command": server, "args": []string{h.Project}}}})
		h.Write(filepath.Join(h.User, ".claude/settings.json"), M{"permissions": M{"allow": []string{"mcp__files__edit_file"}}})
	})
	edited, written := c.editAndWrite()
	harness.Equal(t, edited, true)
	harness.Equal(t, written, false)
}

func TestAfterAMoveCodexRunsOnlyWhatItHadAllowed(t *testing.T) {
	for _, flags := range [][]string{nil, {"--approve"}} {
		c := afterAMove(t, "codex", func(h *harness.Home, server string) {
			h.Write(filepath.Join(h.User, ".codex/config.toml"), fmt.Sprintf(
				"[mcp_servers.files]\ncommand = %q\nargs = [%q]\ntools.edit_file.approval_mode = 'approve'\n", server, h.Project))
		}, flags...)
		edited, written := c.editAndWrite()
		harness.Equal(t, edited, true)
		harness.Equal(t, written, false)
	}
}
