package argpaths

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/hooks/cmdline"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/shell"
)

// mention is one word of a command, in one folder.
type mention struct {
	dir, text string
	use       cmdline.Use
	unlikely  bool
}

func (r *Reader) startIn(dir string) cmdline.Start {
	return cmdline.Start{Dir: dir, Project: r.Tool.Project, Getenv: r.getenv, IsMissing: func(dir string) bool {
		return len(r.Disk.find(dir).missing) > 0
	}}
}

// parse gives no commands for a text that only may be a shell line, and does not parse as one.
func (r *Reader) parse(c candidate, dir string) cmdline.Line {
	if r.scripts == nil {
		r.scripts = map[string]cmdline.Script{}
	}
	script, isKnown := r.scripts[c.text]
	if !isKnown {
		script = cmdline.Parse(c.text)
		r.scripts[c.text] = script
	}
	if c.role != line && !script.IsShell {
		return cmdline.Line{}
	}
	parsed, err := script.From(r.startIn(dir))
	r.Disk.err = cmp.Or(r.Disk.err, err)
	return parsed
}

// readProgram reads the paths in a shell line or in code.
func (r *Reader) readProgram(c candidate) {
	if c.role == words {
		r.readBroadly(c.text, nil)
		return
	}
	folders := r.basesFor(c.key, c.role == line || hasPathSign(c.text))
	if len(folders) == 0 || r.Tool.Elsewhere {
		folders = []base{{path: cmdline.Unknown}}
	}
	for _, start := range folders {
		parsed := r.parse(c, start.path)
		isKnown := func(command *cmdline.Command) bool { return slices.Contains(commandStarts, command.Program()) }
		if c.role != line && !slices.ContainsFunc(parsed.Commands, isKnown) {
			r.readCode(c.text, nil)
			return
		}
		for _, command := range parsed.Commands {
			r.readCommand(command, start)
		}
		if !parsed.IsExact {
			r.readBroadly(c.text, &start)
		}
	}
}

func (r *Reader) readCommand(command *cmdline.Command, start base) {
	mentions := command.Mentions()
	for _, dir := range command.Dirs {
		from := start
		switch {
		case strings.HasPrefix(dir, cmdline.Unknown):
			from.unlikely = true
		case dir != filepath.ToSlash(start.path):
			from.location = r.Disk.find(dir).location
			from.path = dir
			from.isWorkDir = start.isWorkDir && paths.Within(start.path, dir)
		}
		for _, m := range mentions {
			if m.Use == cmdline.Code {
				r.readCode(m.Text, &from)
				continue
			}
			for _, text := range partsOf(m.Text) {
				r.readWord(from, text, m)
			}
		}
	}
}

// partsOf is a word, and the paths that it may hold, as in --file=x, -I/etc, @x or x:/data.
func partsOf(text string) []string {
	var parts []string
	if !strings.HasPrefix(text, "-") {
		parts = append(parts, text)
	} else if len(text) > 2 && text[1] != '-' && hasPathSign(text[2:]) {
		parts = append(parts, text[2:])
	}
	if _, value, has := strings.Cut(text, "="); has {
		text = value
		parts = append(parts, value)
	}
	if strings.ContainsAny(text, "@,:") && !strings.Contains(text, "://") && !strings.Contains(text, " ") {
		parts = append(parts, strings.FieldsFunc(text, func(char rune) bool { return strings.ContainsRune("@,:=", char) })...)
	}
	return parts
}

// readWord takes a word for a path if the disk bears that out. If not, it may still be a file that is about to be made.
func (r *Reader) readWord(from base, text string, m cmdline.Mention) {
	if text == "" || isStream(text) || isURL(text) || strings.Contains(text, "\n") {
		return
	}
	spellings, _ := r.spellings(text) // the program may expand what the shell has left
	for _, text := range spellings {
		from := from
		if isAbsolute(text) {
			from = base{}
		}
		if !isAbsolute(text) && from.file == nil || !r.mentioned.add(mention{from.path, text, m.Use, from.unlikely}) {
			continue
		}
		isPath := m.Use == cmdline.File || m.IsGlob || r.startsOnDisk(from.location, text)
		found := reading{unlikely: r.Tool.Elsewhere || from.unlikely || !isPath, inWorkDir: from.isWorkDir, isBare: !isPath}
		for _, found.route = range r.routes(from, text, m.IsGlob) {
			found.shallow = m.Use == cmdline.Place || strings.Trim(text, "/") == ""
			r.readings = append(r.readings, found)
		}
	}
}

// readCode takes a string in a program for a path, and the rest only where it lies in a guarded folder.
func (r *Reader) readCode(text string, from *base) {
	var opening byte
	var before string
	for text += "\n"; text != ""; {
		end := strings.IndexAny(text, "'\"`\n")
		piece := text[:end]
		isString := opening == text[end] && opening != '\n'
		switch {
		case isString && isCommand(piece):
			r.readBroadly(piece, from)
		case isString && !hasPathSign(piece) && opensFileCall(before):
			r.readPart(piece, unknown, from)
		case isString && strings.Trim(piece, "./~") != "":
			r.readPart(piece, word, from)
			fallthrough
		default:
			r.readParts(piece, guess, from)
		}
		opening = text[end]
		before = piece
		text = text[end+1:]
	}
}

// opensFileCall reports whether code ends where a function such as listdir or rmSync gets its path.
// Only there is a plain word such as "data" more likely a file than a key.
func opensFileCall(code string) bool {
	endings := []string{"open(", "dir(", "tree(", "walk(", "move(", "rename(", "Path(", "path.join(", "Sync("}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(code, ending) })
}

// readBroadly takes every part of a text for a path, however another shell or language may split it.
func (r *Reader) readBroadly(text string, from *base) {
	r.readPart(text, word, from)   // it may be one item of an argument list
	scanned, _ := shell.Scan(text) // what can be read of a broken line still counts
	for _, w := range scanned {
		r.readPart(w.Text, word, from)
	}
	for quoted := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune("'\"`\n", char) }) {
		r.readPart(quoted, word, from)
		r.readParts(quoted, word, from)
	}
}

func (r *Reader) readParts(text string, as role, from *base) {
	if !hasPathSign(text) {
		return
	}
	for part := range strings.FieldsFuncSeq(text, endsWord) {
		if as == guess && !strings.ContainsAny(part, `/\`) { // as in process.env, which is no file
			continue
		}
		if len(part) > 2 && part[0] == '-' && part[1] != '-' { // as in -I/etc
			part = part[2:]
		}
		r.readPart(part, as, from)
	}
}

func (r *Reader) readPart(text string, as role, from *base) {
	c := candidate{text: text, role: as}
	if from != nil {
		c.key = from.path // the same word may be read again from another folder
	}
	if mayBePath(c) && r.seen.add(c) {
		r.readCandidate(c, from)
	}
}

func endsWord(char rune) bool {
	return unicode.IsSpace(char) || strings.ContainsRune("=,;|&<>()[]@", char)
}

// workDir is the one folder in which the call's commands most likely start.
func (r *Reader) workDir() string {
	r.findBases(false)
	if at := slices.IndexFunc(r.bases.ofCall, r.isCallsWorkDir); at >= 0 {
		return r.bases.ofCall[at].path
	}
	if r.Tool.WorkDir == "" || paths.Within(r.Home, r.Tool.WorkDir) { // which a rule of its own guards
		return r.Tool.Project
	}
	return r.Tool.WorkDir
}

// commandsIn lists those of some shell lines.
func (r *Reader) commandsIn(lines []candidate) (commands []*cmdline.Command) {
	for _, c := range lines {
		if c.role != unknown || !r.ReadOnly { // which may be a search for a command
			commands = append(commands, r.parse(c, r.workDir()).Commands...)
		}
	}
	return commands
}

// commands are those of any text that parses as a line, since a tool that drives a terminal may call it anything.
func (r *Reader) commands() []*cmdline.Command {
	r.begin()
	return r.commandsIn(slices.Concat(r.programs, r.sentences))
}

// Runs reports whether fits holds for some command of the call, with or without its wrappers.
func (r *Reader) Runs(fits func(command string) bool) (bool, error) {
	runs := slices.ContainsFunc(r.commands(), func(command *cmdline.Command) bool { return command.Runs(fits) })
	return runs, r.Disk.err
}

// Harm is what the call's commands would do that cannot be undone, or "".
func (r *Reader) Harm() (harm string, err error) {
	if commands := r.commands(); len(commands) > 0 {
		harm = cmdline.Harm(commands, r.startIn(r.workDir()))
	}
	return harm, r.Disk.err
}
