package hooks

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
)

// DirToken stands for the hooks folder in a hook's command.
const DirToken = "${HOOKS_DIR}"

const (
	defaultTimeout = 60 * time.Second
	maxOutputBytes = 128 << 20 // a rewrite may be as large as a message
	maxParallel    = 8
)

// running bounds the hooks that run at once, over all calls.
var running = make(chan struct{}, 64)

// CommandLine is the hook's command as the shell gets it.
func (s *Set) CommandLine(h *Hook) string {
	if h.Names == ClaudeCode {
		return shell.Sh.Substitute(h.Command, DirToken, filepath.ToSlash(s.Dir))
	}
	return shell.System().Substitute(h.Command, DirToken, s.Dir)
}

func (s *Set) command(h *Hook, projectDir string) (command proc.Command, err error) {
	switch {
	case h.Args != nil:
		expand := strings.NewReplacer(DirToken, s.Dir, projectToken, projectDir).Replace
		command.Program = expand(h.Command)
		for _, arg := range h.Args {
			command.Args = append(command.Args, expand(arg))
		}
	case h.Names == ClaudeCode:
		command, err = proc.ClaudeCodeShell(s.CommandLine(h))
	default:
		command = proc.Shell(s.CommandLine(h))
	}
	command.Dir = cmp.Or(strings.ReplaceAll(h.Cwd, projectToken, projectDir), s.Home)
	command.Env = []string{"PYTHONUTF8=1"}
	for name, value := range h.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Env = append(command.Env, "HOOKS_DIR="+s.Dir, "TOOLFUNNEL_HOME="+s.Home, "CLAUDE_PROJECT_DIR="+projectDir)
	return command, err
}

// projectFor is the project that a hook works for. One that was imported from a project keeps that one.
func (s *Set) projectFor(h *Hook, session Session) string {
	switch {
	case h.Names == ClaudeCode && filepath.IsAbs(h.Cwd):
		return h.Cwd
	case h.UsesClaudeNames():
		return session.ProjectDir
	}
	return s.Home
}

// run starts one command hook on an event with the given fields, which beat the common ones.
func (s *Set) run(ctx context.Context, h *Hook, session Session, fields rawjson.Object) reply {
	projectDir := s.projectFor(h, session)
	command, err := s.command(h, projectDir)
	if err != nil {
		return reply{failure: err}
	}
	event := rawjson.Of("session_id", session.ID, "transcript_path", "", "cwd", projectDir,
		"permission_mode", "default", "hook_event_name", h.Event)
	for _, field := range fields.Without("hook_event_name") {
		event = event.With(field.Name, field.Value)
	}
	limits := proc.Limits{Time: defaultTimeout, Output: maxOutputBytes, Slots: running}
	if h.Timeout > 0 {
		limits.Time = time.Duration(min(h.Timeout, 1e6) * float64(time.Second))
	}
	output, err := proc.Run(ctx, command, event.Value(), limits)
	if err != nil {
		return reply{failure: fmt.Errorf("it did not finish: %w", err)}
	}
	r := readReply(output)
	if r.systemMessage != "" {
		slog.Info(r.systemMessage, "hook", h.ID)
	}
	return r
}

// runAll runs hooks side by side, and returns their replies in order.
func runAll(hooks []*Hook, run func(*Hook) reply) []reply {
	replies := make([]reply, len(hooks))
	var group sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for i, h := range hooks {
		slots <- struct{}{}
		group.Go(func() {
			replies[i] = run(h)
			<-slots
		})
	}
	group.Wait()
	return replies
}
