package cmdline

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// wrappers run the command that follows their options. These are their options that take a value.
var wrappers = map[string]string{
	"sudo": "-u -g -h -p -C -D -R -T -U --user --group", "doas": "-u -C", "env": "-u -C --unset --chdir",
	"timeout": "-s -k --signal --kill-after", "nice": "-n", "ionice": "-c -n", "stdbuf": "-i -o -e", "watch": "-n",
	"xargs": "-I -n -P -d -L -s -a -E", "time": "-f -o", "npx": "-p --package", "exec": "-a",
	"flock": "-w -E", "pkexec": "--user", "nohup": "", "setsid": "", "command": "", "builtin": "", "busybox": "",
	"caffeinate": "", "bunx": "", "uvx": "--from --with", "shx": "", "parallel": "-j -n -I",
	"npm exec": "-p --package -w --prefix", "pnpm exec": "", "pnpm dlx": "", "yarn dlx": "", "bundle exec": "",
	"poetry run": "", "uv run": "-p --python --with --project --directory --extra --group --env-file",
}

const (
	shells       = "sh bash zsh dash ksh ash fish"
	shellOptions = "-o" // that take a value
	// These run the line that follows -c.
	takeLines = shells + " su script"
)

// run adds a command, and follows what it does to the shell or hands to another.
func (r *reader) run(c *Command, args []Word, s *scope) {
	c.Args = args
	r.unwrap(c)
	if len(c.Args)+len(c.Wrappers)+len(c.Reads)+len(c.Writes) == 0 {
		return
	}
	r.commands = append(r.commands, c)
	if len(c.Args) == 0 {
		return
	}
	rest := c.Args[1:]
	switch program := c.Program(); {
	case c.Args[0].Text == s.function:
		c.isForkBomb = c.isPiped && len(rest) == 0 && s.function != ""
	case s.functions[c.Args[0].Text] != nil:
		caller := s.function
		s.function = c.Args[0].Text
		s.setParameters(rest)
		r.statement(s.functions[s.function], s)
		s.function = caller
	case among(program, "cd pushd"):
		r.changeDir(afterOptions(rest, ""), s)
	case program == "popd":
		s.dir = Unknown
	case program == "set":
		s.stopsOnError = s.stopsOnError || argumentsOf(rest, "").has("e", "")
		s.hasNoEmpty = s.hasNoEmpty || argumentsOf(rest, "").has("u", "")
	case among(program, "source ."):
		s.hasNoEmpty = true
	case program == "read":
		for _, name := range argumentsOf(rest, "-d -p -t -n").operands {
			s.variables[name.Text] = r.outputOf(c.feeders)
		}
	case program == "find":
		for _, args := range findOf(c).commands {
			r.run(&Command{Dirs: c.Dirs}, args, r.subshell(s))
		}
	case program == "eval":
		c.isShell = true
		r.script(join("", rest), s)
		s.hasNoEmpty = true
	default:
		r.followShell(c, s)
	}
}

// unwrap moves the wrappers from Args to Wrappers.
func (r *reader) unwrap(c *Command) {
	for {
		program, rest := wrapperOf(c)
		if program == "" || !r.spend(len(c.Args)) {
			return
		}
		options := c.Args[1 : len(c.Args)-len(rest)]
		if program == "command" && argumentsOf(options, "").has("vV", "") { // it only looks the name up
			return
		}
		for len(rest) > 0 && strings.Contains(rest[0].Text, "=") && !strings.Contains(rest[0].Text, " ") {
			rest = rest[1:]
		}
		if among(program, "timeout flock") && len(rest) > 0 {
			rest = afterOptions(rest[1:], "")
		}
		if program == "env" && len(options) > 1 && among(options[0].Text, "-C --chdir") {
			c.Dirs = []string{Resolve(c.Dirs[0], options[1].Text)}
		}
		c.starts = append(c.starts, len(c.Wrappers))
		c.Wrappers = append(c.Wrappers, c.Args[:len(c.Args)-len(rest)]...)
		c.Args = rest
		if among(program, "xargs parallel") && len(rest) > 0 {
			c.Args = withItems(rest, placeholderIn(options), itemsOf(r.outputOf(c.feeders)))
			c.feeders = nil
		}
	}
}

// wrapperOf returns the wrapper that a command starts with, or "", and what follows its options.
func wrapperOf(c *Command) (name string, rest []Word) {
	name = c.Program()
	if valued, isWrapper := wrappers[name]; isWrapper {
		return name, afterOptions(c.Args[1:], valued)
	}
	if len(c.Args) < 2 {
		return "", nil
	}
	name += " " + c.Args[1].Text
	if valued, isWrapper := wrappers[name]; isWrapper {
		return name, afterOptions(c.Args[2:], valued)
	}
	return "", nil
}

// placeholderIn is what xargs replaces with its items, or "" if it appends them.
func placeholderIn(options []Word) string {
	for i, option := range options {
		if attached, has := strings.CutPrefix(option.Text, "-I"); has && attached == "" && i+1 < len(options) {
			return options[i+1].Text
		} else if has {
			return attached
		}
	}
	return ""
}

func itemsOf(output Word) (items []Word) {
	for text := range strings.FieldsSeq(strings.ReplaceAll(output.Text, fieldBreak, " ")) {
		items = append(items, Word{Text: text, IsGlob: output.IsGlob})
	}
	return items
}

// withItems puts items where a placeholder stands in args. Within a longer word, the first stands for all.
func withItems(args []Word, placeholder string, items []Word) (filled []Word) {
	if placeholder == "" || len(items) == 0 {
		return slices.Concat(args, items)
	}
	for _, arg := range args {
		switch before, after, has := strings.Cut(arg.Text, placeholder); {
		case arg.Text == placeholder:
			filled = append(filled, items...)
			items = items[:1]
		case has:
			filled = append(filled, Word{Text: before + items[0].Text + after, IsGlob: items[0].IsGlob})
		default:
			filled = append(filled, arg)
		}
	}
	return filled
}

func (s *scope) setParameters(args []Word) {
	s.variables["@"] = asList(args)
	for i, arg := range args {
		s.variables[strconv.Itoa(i+1)] = arg
	}
}

func (r *reader) changeDir(args []Word, s *scope) {
	target := r.variable("HOME", s)
	if len(args) > 0 {
		target = args[0]
	}
	next := Resolve(s.dir, target.Text)
	if target.Text == "-" {
		next = r.variable("OLDPWD", s).Text
	}
	switch {
	case !target.IsGlob && r.cannotEnter(s.dir, next):
		s.leaving = append(s.leaving, s.dir)
	case path.IsAbs(target.Text):
		s.stayed = nil
	}
	s.variables["OLDPWD"] = Word{Text: s.dir}
	s.dir = next
}

// cannotEnter reports whether a folder is missing, and no earlier command may have made it.
func (r *reader) cannotEnter(from, dir string) bool {
	if r.IsMissing == nil || strings.Contains(dir, Unknown) || !r.IsMissing(dir) || r.IsMissing(from) {
		return false
	}
	earlier := r.commands[:len(r.commands)-1]
	mentions := func(arg Word) bool { return strings.Contains(arg.Text, path.Base(dir)) }
	return r.spend(len(earlier)) &&
		!slices.ContainsFunc(earlier, func(c *Command) bool { return slices.ContainsFunc(c.Args, mentions) })
}

// followShell reads the code that a command hands to a shell, if it does.
func (r *reader) followShell(c *Command, s *scope) {
	program, rest := c.Program(), c.Args[1:]
	at := slices.IndexFunc(rest, func(arg Word) bool { return isCodeOption(program, arg.Text) })
	var code string
	var parameters []Word
	switch {
	case program == "trap" && len(rest) > 0:
		code = rest[0].Text
	case program == "git" && len(rest) > 2 && rest[1].Text == "foreach":
		code = join("", afterOptions(rest[2:], ""))
	case at >= 0 && among(program, "cmd powershell pwsh"):
		code = join("", rest[at+1:])
	case at >= 0 && among(program, takeLines):
		if operands := afterOptions(rest[at+1:], ""); len(operands) > 0 {
			code = operands[0].Text
			parameters = operands[1:]
		}
	case len(c.Wrappers) > 0 && len(rest) == 0 && strings.Contains(c.Args[0].Text, " "): // as in watch 'ls -l'
		code = c.Args[0].Text
	case program == "tmux":
		if at := slices.IndexFunc(rest, func(arg Word) bool { return strings.Contains(arg.Text, " ") }); at >= 0 {
			code = rest[at].Text
		}
	case !among(program, shells) || !c.readsCodeFromInput():
	case c.input != nil:
		code = c.input.Text
	default:
		code = r.outputOf(c.feeders).Text
	}
	if code == "" || code == Unknown {
		return
	}
	c.isShell = !among(program, "tmux script") // whose other words may be files
	child := r.subshell(s)
	child.feeders = nil
	if len(parameters) > 0 {
		child.variables["0"] = parameters[0]
		parameters = parameters[1:]
	}
	child.setParameters(parameters)
	r.script(code, child)
}

// isCodeOption reports whether the word after option is code for program to run.
func isCodeOption(program, option string) bool {
	if among(program, takeLines) {
		return isOption(option) && option[1] != '-' && strings.HasSuffix(option, "c")
	}
	return among(strings.ToLower(option), "-c -e -ne -pe --eval --command -command /c")
}

// readsCodeFromInput reports whether an interpreter has been given no code or file to run.
func (c *Command) readsCodeFromInput() bool {
	args := c.arguments(shellOptions)
	if among(c.Program(), shells) && args.has("s", "") {
		return true
	}
	hasCode := among(c.Program(), interpreters) && args.has("cem", "") // as in -mjson.tool
	return len(args.operands) == 0 && !hasCode || among(args.first(), "- /dev/stdin")
}
