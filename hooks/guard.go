package hooks

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// IsGuard reports whether the command of a client's hook is our own guard.
func IsGuard(command string) bool {
	return strings.Contains(command, " guard --client ") && strings.Contains(command, " --config-dir ")
}

// notRunYet leaves out the hooks that were imported from Claude Code, if it has just run them on this call itself.
func (c *Call) notRunYet(commands []*Hook) []*Hook {
	if !c.InClaudeCode {
		return commands
	}
	own := sync.OnceValue(func() (all []Spec) {
		inProject := filepath.Join(c.Session.ProjectDir, ".claude", "settings")
		for _, file := range []string{"", inProject + ".json", inProject + ".local.json"} {
			specs, _, _ := ReadClaudeCode(file) // it runs none from a file that cannot be read
			all = append(all, specs...)
		}
		return all
	})
	return slices.DeleteFunc(slices.Clone(commands), func(h *Hook) bool {
		// Claude Code has other names for its own tools, so only a matcher for all is sure to have fitted.
		if h.Names != ClaudeCode || c.Tool.OfClient && !matchesAll(h.Matcher) {
			return false
		}
		return slices.ContainsFunc(own(), func(spec Spec) bool {
			return spec.Enabled && spec.Event == h.Event && spec.Matcher == h.Matcher && (spec.If == "" || spec.If == h.If) &&
				spec.Command == h.Command && slices.Equal(spec.Args, h.Args)
		})
	})
}
