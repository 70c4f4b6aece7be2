package ops

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/code"
	"toolfunnel/gateway/home"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/shell"
	"toolfunnel/tools"
)

// ToolProblem says why a local tool cannot run, without running it.
func ToolProblem(s *home.Snapshot, entry *tools.Entry) error {
	switch {
	case entry.Problem != nil || entry.Mode == tools.Reference || entry.Builtin() != "":
		return entry.Problem
	case entry.Invoke.Type == "shell":
		return programProblem(proc.Program(entry.Invoke.Command), s.Dir)
	case entry.Invoke.Type == tools.Code:
		return savedProgramProblem(entry.ScriptPath(s.Dir))
	}
	command, err := entry.Command(s.Dir)
	if err != nil {
		return err
	}
	return programProblem(command.Program, "")
}

func savedProgramProblem(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return cmp.Or(scriptProblem(path, "tool"), err)
	}
	if err := code.Check(string(source)); err != nil {
		return problem.InField("script", "%w", err)
	}
	return nil
}

func programProblem(program, dir string) error {
	if program == "" {
		return nil
	}
	_, err := proc.Command{Program: program, Dir: dir}.Locate()
	return err
}

func scriptProblem(path, owner string) error {
	if _, err := os.Stat(path); err != nil {
		return problem.New(problem.NotFound, "its script %s does not exist", path).WithField("script").
			WithCure("create it, or disable the %s", owner)
	}
	return nil
}

// HookProblem says why a hook cannot work, without running it.
func HookProblem(set *hooks.Set, hook *hooks.Hook) error {
	if err := hook.Problem(); err != nil || hook.IsRule() {
		return err
	}
	for _, script := range HookScripts(set, hook) {
		if err := scriptProblem(script, "hook"); err != nil {
			return err
		}
	}
	if hook.Args != nil && !strings.Contains(hook.Command, "${") {
		return programProblem(hook.Command, set.Home)
	}
	return programProblem(proc.Program(set.CommandLine(hook)), set.Home)
}

var scriptEndings = []string{".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".bash", ".ps1", ".rb", ".pl"}

// HookScripts are the scripts that a hook's command names by their whole paths, in the home or outside it.
func HookScripts(set *hooks.Set, hook *hooks.Hook) []string {
	return scriptsIn(set, hook, hook.Project)
}

// HookProblemIn says why a hook that runs a script of whichever project it is in would fail in this one.
func HookProblemIn(set *hooks.Set, hook *hooks.Hook, project string) error {
	if hook.Project != "" || hook.IsRule() || HookProblem(set, hook) != nil {
		return nil //nolint:nilerr // that is reported by itself
	}
	for _, script := range scriptsIn(set, hook, project) {
		if !paths.Exists(script) {
			return problem.New(problem.NotFound, "it runs %s, which is missing, and so may deny every call here", script).
				WithCure("give it a project, or a script with a whole path")
		}
	}
	return nil
}

func scriptsIn(set *hooks.Set, hook *hooks.Hook, project string) (scripts []string) {
	words := append([]string{hook.Command}, hook.Args...)
	if hook.Args == nil {
		words = nil
		scanned, _ := shell.Scan(set.CommandLine(hook)) // the shell itself reports a line that it cannot read
		for i, word := range scanned {
			isOutput := i > 0 && scanned[i-1].Operator && strings.Contains(scanned[i-1].Text, ">")
			if !isOutput {
				words = append(words, word.Text)
			}
		}
	}
	folders := []string{hooks.DirToken, set.Dir, "${HOME}/", "~/", "$HOME/", "~/"}
	if project != "" {
		folders = append(folders, "${CLAUDE_PROJECT_DIR}", project, "$CLAUDE_PROJECT_DIR", project)
	}
	for _, word := range words {
		path := filepath.Clean(paths.ExpandTilde(strings.NewReplacer(folders...).Replace(word)))
		isScript := filepath.Dir(path) == filepath.Join(set.Dir, "scripts") ||
			slices.Contains(scriptEndings, filepath.Ext(path))
		if isScript && filepath.IsAbs(path) && !strings.ContainsAny(path, "$*?`{") {
			scripts = append(scripts, path)
		}
	}
	return scripts
}
