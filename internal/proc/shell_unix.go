//go:build unix

package proc

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// MaxEnvBytes is the longest value that one environment variable can safely hold.
const MaxEnvBytes = 128<<10 - 64

var shellWords = []string{
	".", ":", "[", "case", "cd", "command", "echo", "eval", "exec", "exit", "export", "false", "for", "if", "kill",
	"printf", "pwd", "read", "set", "source", "test", "time", "trap", "true", "umask", "unset", "until", "while",
}

// Program returns the program that a shell line starts with, if that is plain to see.
func Program(line string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	if words := plainWords(first); len(words) == 1 && !slices.Contains(shellWords, words[0]) {
		return words[0]
	}
	return ""
}

func (c Command) shellCommand() (cmd *exec.Cmd, widerPath string) {
	c.Program = Program(strings.TrimPrefix(c.line, waitForTurn))
	if c.Program != "" {
		var path string
		var err error
		path, widerPath, err = c.locate()
		// A line that only names a program and its arguments needs no shell, which
		// halves its cost. A script by path keeps one: it may lack a #! line.
		if words := plainWords(c.line); err == nil && words != nil && !isPath(c.Program) {
			return exec.Command(path, words[1:]...), widerPath
		}
	}
	return exec.Command("/bin/sh", "-c", c.line), widerPath
}

const waitForTurn = "read -r _ || exit; "

// waitingLine is the command's line behind a wait for one line of input, or "" if it would gain nothing by it.
// A line that only names a program is run without a shell.
func (c Command) waitingLine() string {
	if c.line == "" || Program(c.line) != "" && plainWords(c.line) != nil {
		return ""
	}
	return waitForTurn + c.line
}

// plainWords splits a line as sh would, or returns nil if it uses more of sh than quotes.
func plainWords(line string) (words []string) {
	var word []byte
	var quote byte
	for _, char := range []byte(line + " ") {
		switch {
		case quote != 0 && char == quote:
			quote = 0
		case quote == '\'' || quote == '"' && !strings.ContainsRune("$`\\", rune(char)):
			word = append(word, char)
		case char == '"' || char == '\'':
			quote = char
			word = append([]byte{}, word...) // even "" is a word
		case char == ' ':
			if word != nil {
				words = append(words, string(word))
				word = nil
			}
		case char < ' ' || strings.ContainsRune("$`\\|&;<>(){}[]*?~#!=", rune(char)):
			return nil
		default:
			word = append(word, char)
		}
	}
	if quote != 0 {
		return nil
	}
	return words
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

// quoteWithin writes text so that sh takes it literally inside the given quote, or none.
func quoteWithin(quote byte, text string) string {
	single := strings.ReplaceAll(text, "'", `'\''`)
	switch {
	case quote == '"':
		return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text)
	case quote == '\'' || slices.Equal(plainWords(text), []string{text}):
		return single
	}
	return "'" + single + "'"
}

const shellQuotes, shellEscape = `"'`, '\\'
