package cmdline

import (
	"path"
	"slices"
	"strings"
)

// Fetches reports whether the command is one that downloads from an address.
func (c *Command) Fetches() bool {
	return among(c.Program(), "curl wget fetch http https aria2c iwr irm invoke-webrequest invoke-restmethod")
}

// downloads are the files that a line has fetched so far.
type downloads map[string]bool

// areRunBy must see a line's commands in order, since it notes the files that they save.
func (d downloads) areRunBy(c *Command) bool {
	for _, file := range savedBy(c) {
		d[Resolve(c.Dirs[0], file.Text)] = true
	}
	isFetched := func(word Word) bool {
		isOutput := strings.HasPrefix(word.Text, Unknown)
		return isOutput && slices.ContainsFunc(word.from, (*Command).Fetches) || !isOutput && d[Resolve(c.Dirs[0], word.Text)]
	}
	givesFetched := func(feeder *Command) bool {
		return feeder.Fetches() || feeder.Program() == "cat" && slices.ContainsFunc(feeder.Args, isFetched)
	}
	program := c.Program()
	if !among(program, shells+" "+interpreters+" su source . eval iex invoke-expression") {
		return program != "" && strings.ContainsAny(c.Args[0].Text, "/"+Unknown) && isFetched(c.Args[0])
	}
	switch args := c.arguments(shellOptions); {
	case args.has("", "-n"): // with which a shell only checks it
		return false
	case program == "deno" && args.first() == "run":
		return len(args.operands) > 1 && strings.Contains(args.operands[1].Text, "://")
	case !c.readsCodeFromInput():
		return len(args.operands) > 0 && isFetched(args.operands[0])
	case c.input != nil:
		return isFetched(*c.input)
	}
	return slices.ContainsFunc(c.feeders, givesFetched) || slices.ContainsFunc(c.Reads, isFetched)
}

// evaluatesDownload finds PowerShell's iex (irm URL), which comes to us split at its brackets.
func evaluatesDownload(commands []*Command) bool {
	at := slices.IndexFunc(commands, func(c *Command) bool {
		return among(c.Program(), "iex invoke-expression") && len(c.Args) == 1 && len(c.feeders) == 0
	})
	return at >= 0 && slices.ContainsFunc(commands[at:], func(c *Command) bool {
		return c.Fetches() || c.Program() == ".downloadstring"
	})
}

// savedBy is the files in which a command may save a download.
func savedBy(c *Command) []Word {
	if c.Program() == "tee" && slices.ContainsFunc(c.feeders, (*Command).Fetches) {
		return c.arguments("").operands
	}
	if !c.Fetches() {
		return nil
	}
	files, folder := slices.Clip(c.Writes), "."
	keepsName := c.Program() != "curl" || c.arguments("").has("O", "--remote-name")
	if at := slices.IndexFunc(c.Args, func(arg Word) bool { return among(arg.Text, "-P --output-dir") }); at > 0 {
		folder = c.Args[min(at+1, len(c.Args)-1)].Text
	}
	for i, arg := range c.Args[1:] {
		option := c.Args[i].Text
		switch _, value, _ := strings.Cut(arg.Text, "="); {
		case strings.Contains(arg.Text, "://") && keepsName:
			address, _, _ := strings.Cut(arg.Text, "?")
			files = append(files, Word{Text: path.Join(folder, path.Base(address))})
		case strings.HasPrefix(arg.Text, "--output") && value != "":
			files = append(files, Word{Text: value})
		case isOption(option) && (strings.HasSuffix(strings.ToLower(option), "o") || among(option, "--output -OutFile")):
			files = append(files, arg)
		}
	}
	return files
}
