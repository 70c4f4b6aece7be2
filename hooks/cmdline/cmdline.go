// Package cmdline works out what a shell line would run, and in which folder. It runs nothing.
package cmdline

import (
	"cmp"
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"toolfunnel/internal/shell"
)

// Unknown stands in a word for text that only running the line would tell.
const Unknown = "\uFFFD"

// Word is one argument, as its program would get it.
type Word struct {
	Text   string
	IsGlob bool // the shell would replace it with the files that it matches

	from []*Command // whose output it holds
}

// Command is one run of a program.
type Command struct {
	// Dirs are the folders that it may run in. There are several after a cd that may have failed.
	Dirs []string
	// Args are the program and its arguments, less wrappers such as sudo. A bare redirection has none.
	Args []Word
	// Wrappers are the words before Args, and Env the values of the variables that are set for it alone.
	Wrappers, Env []Word
	// Reads and Writes are the files of its redirections.
	Reads, Writes []Word

	input      *Word      // a here-document or a here-string
	feeders    []*Command // those before it in its pipe
	isPiped    bool       // another command gets its output
	isShell    bool       // its code has been read into further commands
	isForkBomb bool       // it is a function that pipes itself
	starts     []int      // where each wrapper begins in Wrappers
}

// Program is the command's name without its folder, in lower case. An interpreter's has no version.
func (c *Command) Program() string {
	if len(c.Args) == 0 {
		return ""
	}
	return programOf(c.Args[0])
}

func programOf(word Word) string {
	name := strings.TrimSuffix(strings.ToLower(path.Base(word.Text)), ".exe")
	if bare := strings.TrimRight(name, "0123456789."); bare != name && among(bare, interpreters) {
		return bare
	}
	return name
}

// Start is where a line begins to run.
type Start struct {
	Dir     string
	Project string
	Getenv  func(name string) string // it must know HOME
	// IsMissing, if set, reports whether there is no such folder, so that a cd to it fails.
	IsMissing func(dir string) bool
}

// Line is what a command line comes to.
type Line struct {
	// Commands include those in its substitutions, and in the code that it hands to a shell.
	Commands []*Command
	// IsExact is false if the line or such code does not parse. Its words are then only split at its operators.
	IsExact bool
}

var errTooInvolved = errors.New("a command line is too involved to be checked: split it")

// Script is a text that has been parsed, if it does parse.
type Script struct {
	text string
	file *syntax.File
	// IsShell is set if the text parses.
	IsShell bool
}

// Parse reads a text as Bash would.
func Parse(text string) Script {
	if runtime.GOOS == "windows" { // where a backslash is part of a path
		text = strings.ReplaceAll(text, `\`, "/")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	return Script{text, file, err == nil}
}

// From follows the script from a start.
func (s Script) From(start Start) (Line, error) {
	r := &reader{Start: start, isExact: true}
	r.follow(s, r.firstScope())
	if r.isSpent() {
		r = &reader{Start: start}
		r.split(s.text, r.firstScope())
	}
	if r.isSpent() {
		return Line{}, errTooInvolved
	}
	return Line{r.commands, r.isExact}, nil
}

// split reads what sh would refuse, such as a line for another shell.
func (r *reader) split(line string, s *scope) {
	r.isExact = false
	words, _ := shell.Scan(line) // what can be read of a broken line still counts
	var args []Word
	var piped []*Command
	for _, word := range append(words, shell.Word{Operator: true}) {
		if !word.Operator {
			text := word.Text
			for _, home := range []string{"~", "$HOME", "${HOME}"} {
				if rest, has := strings.CutPrefix(text, home); has {
					text = r.Getenv("HOME") + rest
				}
			}
			args = append(args, Word{Text: strings.ReplaceAll(text, "$", Unknown), IsGlob: word.Expands})
			continue
		}
		c := &Command{Dirs: s.dirs(), feeders: piped}
		r.run(c, args, s)
		args = nil
		piped = nil
		if word.Text == "|" {
			piped = append(slices.Clip(c.feeders[:min(len(c.feeders), 1)]), c) // the pipe's first, and its last
		}
	}
}

// Runs reports whether fits holds for the command as one line: with or without each of its
// wrappers, its program's folder, and the options that come before a subcommand.
func (c *Command) Runs(fits func(line string) bool) bool {
	all := slices.Concat(c.Wrappers, c.Args)
	for _, at := range append(slices.Clip(c.starts), len(c.Wrappers)) {
		if at == len(all) {
			break
		}
		program, rest := all[at], all[at+1:]
		subcommand := afterOptions(rest, globalOptions[programOf(program)])
		for _, name := range []string{program.Text, path.Base(program.Text)} {
			if fits(join(name, rest)) || fits(join(name, subcommand)) {
				return true
			}
		}
	}
	return false
}

// globalOptions are those that take a value, and may come before a program's subcommand.
var globalOptions = map[string]string{
	"git":     "-C -c --git-dir --work-tree --namespace",
	"kubectl": "-n --namespace --context --kubeconfig",
	"docker":  "-H --host -c --context",
}

func join(first string, rest []Word) string {
	return strings.Join(append([]string{first}, texts(rest)...), " ")
}

func texts(words []Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return texts
}

// among reports whether text is one of the words of list.
func among(text, list string) bool {
	for word := range strings.FieldsSeq(list) {
		if word == text {
			return true
		}
	}
	return false
}

// Resolve is where a path leads from dir, by its text alone. It starts with Unknown if that cannot be told.
func Resolve(dir, text string) string {
	hasDrive := runtime.GOOS == "windows" && len(text) > 1 && text[1] == ':'
	switch {
	case path.IsAbs(text) || hasDrive:
		return path.Clean(text)
	case strings.HasPrefix(dir, Unknown) || strings.HasPrefix(text, Unknown):
		return Unknown
	}
	return path.Join(cmp.Or(dir, Unknown), text)
}
