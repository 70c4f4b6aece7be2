//go:build unix

package proc

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"toolfunnel/internal/shell"
)

// MaxEnvBytes is the longest value that one environment variable can safely hold.
const MaxEnvBytes = 128<<10 - 64

var shellWords = []string{
	".", ":", "[", "case", "cd", "command", "echo", "eval", "exec", "exit", "export", "false", "for", "if", "kill",
	"printf", "pwd", "read", "set", "source", "test", "time", "trap", "true", "umask", "unset", "until", "while",
}

// Program returns the program that a shell line starts with, if that is plain to see.
func Program(line string) string {
	words, _ := shell.Scan(strings.TrimSpace(line))
	if len(words) == 0 || words[0].Operator || words[0].Expands {
		return ""
	}
	if first := words[0].Text; !strings.Contains(first, "=") && !slices.Contains(shellWords, first) {
		return first
	}
	return ""
}

func (c Command) shellCommand() (cmd *exec.Cmd, widerPath string) {
	c.Program = Program(c.line)
	if c.Program != "" {
		var path string
		var err error
		path, widerPath, err = c.locate()
		// A line that only names a program and its arguments needs no shell, which
		// halves its cost. A script by path keeps one: it may lack a #! line.
		if words := shell.Literal(c.line); err == nil && words != nil && !isPath(c.Program) {
			return exec.Command(path, words[1:]...), widerPath
		}
	}
	return exec.Command("/bin/sh", "-c", c.line), widerPath
}

func programCommand(path string, args []string) (*exec.Cmd, error) {
	return exec.Command(path, args...), nil
}

// loginPath is the PATH of the user's login shell. A client started from the
// Dock or a launcher hands us a bare one, without Homebrew, nvm or ~/.local/bin.
var loginPath = sync.OnceValue(func() string {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-i", "-l", "-c", "echo; /usr/bin/env")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // an interactive shell must not take our terminal
	cmd.WaitDelay = time.Second                          // a profile may start an agent that keeps the pipe
	output, _ := cmd.Output()                            // a failing profile may still have set PATH
	_, rest, _ := strings.Cut(string(output), "\nPATH=")
	path, _, _ := strings.Cut(rest, "\n")
	return path
})

// isBare reports whether a PATH has only the system's own folders, as launchd's has.
func isBare(path string) bool {
	system := []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin"}
	return !slices.ContainsFunc(filepath.SplitList(path), func(dir string) bool { return !slices.Contains(system, dir) })
}
