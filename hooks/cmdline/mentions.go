package cmdline

import (
	"path"
	"slices"
	"strings"
)

// Use is what a command does with one of its words.
type Use int

const (
	// Operand may be a file, or a folder with all that lies in it.
	Operand Use = iota
	// Place is a folder that is entered, listed or added to, so that what it holds is left alone.
	Place
	// File is surely one, as in a redirection.
	File
	// Code is a program's source, which may hold paths anywhere.
	Code
)

// Mention is a word that may name a file.
type Mention struct {
	Word
	Use Use
}

const (
	interpreters = "python node nodejs deno bun perl ruby php lua osascript powershell pwsh"
	// These are given programs in other languages too.
	evaluators = "sqlite3 duckdb psql mysql awk gawk ed ex"
	// These only look at a folder that they are given. What find does to its results is a command of its own.
	lookers = "cd pushd ls du df stat test [ mkdir tree find git realpath dirname basename"
	// These take no file, unless another command reads one from their output.
	printers = "echo printf tr expr sleep exit which"
	// The first word after one of these is no file, though a folder may be called test, build or logs.
	withSubcommands = "git gh go cargo npm pnpm yarn pip uv poetry bundle brew apt docker kubectl terraform make " +
		"claude toolfunnel"
	// The word after one of these is a message, or names what the command leaves alone.
	dataOptions = "--message --body --title --subject --description --notes --grep --author --exclude --exclude-dir"
)

// shortDataOptions are more of those, which mean something else to other programs.
var shortDataOptions = map[string]string{
	"git": "-m -b -G", "gh": "-m -b -t", "glab": "-m -b", "hg": "-m", "svn": "-m", "zip": "-x", "tree": "-I",
}

// Mentions are the command's words, less those that are only data: messages, patterns and here-documents.
func (c *Command) Mentions() (mentions []Mention) {
	add := func(use Use, words ...Word) {
		for _, word := range words {
			mentions = append(mentions, Mention{word, use})
		}
	}
	add(File, slices.Concat(c.Reads, c.Writes)...)
	add(Place, c.Env...)
	for at, word := range c.Wrappers {
		isSubcommand := at > 0 && among(programOf(c.Wrappers[at-1]), withSubcommands)
		if !slices.Contains(c.starts, at) && !isSubcommand {
			add(Place, word)
		}
	}
	program := c.Program()
	isInstalled := program != "" && among(path.Base(path.Dir(c.Args[0].Text)), "bin sbin") && path.IsAbs(c.Args[0].Text)
	isScript := program != "" && (strings.Contains(c.Args[0].Text, "/") || len(path.Ext(program)) > 1) // as in uv run a.py
	if isScript && !isInstalled {
		add(Operand, c.Args[0])
	}
	if program == "" || c.isShell || among(program, printers) && (!c.isPiped || !among(program, "echo printf")) {
		return mentions
	}

	rest := c.Args[1:]
	takesCode := slices.ContainsFunc(c.Args, func(arg Word) bool {
		return among(programOf(arg), shells+" "+interpreters+" "+evaluators)
	})
	if takesCode {
		for _, source := range append([]*Command{c}, c.feeders...) {
			if source.input != nil && (source == c || c.readsCodeFromInput()) {
				add(Code, *source.input)
			}
		}
	}
	if among(program, withSubcommands) && len(rest) > 0 && !isOption(rest[0].Text) {
		rest = rest[1:]
	}
	use := Operand
	if among(program, lookers) || among(program, printers) {
		use = Place
	}
	switch program {
	case "find":
		if found := findOf(c); found.deletes {
			add(Operand, found.results...)
		}
		rest = withoutSkipped(rest)
	case "egrep", "fgrep":
		rest = searchedBy("grep", rest)
	case "grep", "rg", "sed", "jq":
		rest = searchedBy(program, rest)
	case "git":
		if len(c.Args) > 1 && c.Args[1].Text == "grep" {
			rest = searchedBy("grep", rest)
		}
	case "cp", "mv", "ln":
		if operands := argumentsOf(rest, "").operands; len(operands) > 1 && !argumentsOf(rest, "").has("tT", "") {
			into := operands[len(operands)-1]
			rest = operands[:len(operands)-1]
			add(Place, into)
			for _, source := range rest {
				add(Place, Word{Text: into.Text + "/" + path.Base(source.Text), IsGlob: into.IsGlob})
			}
			if slices.ContainsFunc(rest, func(w Word) bool { return w.IsGlob || path.Base(w.Text) == "." }) {
				add(Operand, into) // any name may arrive there
			}
		}
	}
	previous := ""
	beforeData := dataOptions + " " + shortDataOptions[program]
	for _, word := range rest {
		option, _, _ := strings.Cut(word.Text, "=")
		_, isData := readOption(previous, beforeData)
		switch {
		case isData || among(option, dataOptions):
		case (takesCode || isCodeOption(program, previous)) && strings.ContainsAny(word.Text, " \n'\"("):
			add(Code, word)
		default:
			add(use, word)
		}
		previous = word.Text
	}
	return mentions
}

// searchOptions are those that take a value which is no file.
var searchOptions = map[string]string{
	"grep": "-e --regexp -A -B -C -m --max-count --include --exclude --exclude-dir",
	"rg":   "-e --regexp -A -B -C -m --max-count -g --glob -t --type -T --type-not -r --replace",
	"sed":  "-e --expression",
	"jq":   "--indent",
}

// searchedBy is the files of a program such as grep, without the pattern that comes first.
func searchedBy(program string, rest []Word) []Word {
	args := argumentsOf(rest, searchOptions[program])
	files := args.operands
	hasPattern := args.has("f", "--regexp --expression --file --from-file --files") || program != "jq" && args.has("e", "")
	if len(files) > 0 && !hasPattern {
		files = files[1:]
	}
	if len(files) == 0 && (program == "rg" || program == "grep" && args.has("rR", "--recursive")) {
		files = []Word{{Text: "."}}
	}
	files = append(files, valuesOf(rest, "--file")...)
	// Files that are picked by a whole name are as good as named.
	for _, name := range valuesOf(rest, "--include --glob -g") {
		if len(files) > 0 && !strings.ContainsAny(name.Text, "!/") && !strings.HasPrefix(name.Text, "*") {
			files = append(files, Word{Text: files[0].Text + "/**/" + name.Text, IsGlob: true})
		}
	}
	return files
}

// ManagesHome reports whether c runs our own program in a way that may change the config home.
// What only looks is listed, so that a new subcommand counts as a change.
func (c *Command) ManagesHome() bool {
	if !among(c.Program(), "toolfunnel toolfunnel-desktop") {
		return false
	}
	args := c.arguments("--config-dir --profile")
	if len(args.operands) == 0 || args.has("", "--help -h") {
		return false
	}
	if len(args.operands) == 1 || among(args.first(), "help completion") {
		return !among(args.first(), "help completion version status doctor logs") || args.has("", "--fix")
	}
	return !among(args.operands[1].Text, "list show get search test rehearse")
}
