package argpaths

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/internal/rawjson"
)

// role is what an argument's name says of its value.
type role int

const (
	unknown role = iota
	path
	prose // text to be written, sent or shown
	line  // a shell line
	code  // a program in any language, which may be the shell's
	words // a list of a command's arguments, or a patch
	word  // one part of any of those
	guess // a part that is probably no path
)

func roleOf(name string) role {
	if strings.ContainsAny(name, `/\`) { // the name is the file, so the value is its content
		return prose
	}
	switch lastWord(name) {
	case "path", "paths", "file", "files", "filename", "filenames", "filepath", "filepaths", "pathname", "dir", "dirs",
		"directory", "directories", "dirname", "folder", "folders", "cwd", "workdir", "root", "roots",
		"source", "sources", "src", "destination", "dest", "dst":
		return path
	case "content", "contents", "text", "body", "message", "description", "title", "comment", "summary", "note", "notes",
		"thought", "prompt", "question", "observation", "observations", "markdown", "html", "string", "str", "reason",
		"q", "search":
		return prose
	case "command", "commands", "cmd", "cmdline", "commandline", "shell":
		return line
	case "script", "code", "sql", "expression", "function", "program":
		return code
	case "args", "argv", "arguments", "patch":
		return words
	}
	return unknown
}

// lastWord is that of an argument's name, so that fileContent is prose and output_file_name a path.
func lastWord(name string) string {
	name = strings.TrimRightFunc(name, func(char rune) bool { return !unicode.IsLetter(char) })
	for _, filler := range []string{"Name", "_name", "-name", "Line", "_line"} {
		name = strings.TrimSuffix(name, filler)
	}
	start := 0
	previous := ' '
	for at, char := range name {
		if !unicode.IsLetter(previous) || unicode.IsLower(previous) && unicode.IsUpper(char) {
			start = at
		}
		previous = char
	}
	return strings.ToLower(name[start:])
}

// IsPath reports whether an argument is named like a path.
func IsPath(name string) bool { return roleOf(name) == path }

// IsProse reports whether an argument is named like text to be written, sent or shown.
func IsProse(name string) bool { return roleOf(name) == prose }

// A text that starts with one of these may be a command, whatever its argument is called.
var commandStarts = []string{
	"cat", "cd", "chmod", "cp", "curl", "dd", "echo", "find", "grep", "head", "ln", "ls", "mkdir", "mv", "printf", "rm",
	"rsync", "sed", "sudo", "tail", "tar", "tee", "touch", "sh", "bash", "zsh", "node", "python", "python3", "perl",
	"git", "source", "toolfunnel",
	"cmd", "del", "powershell", "pwsh", "Get-Content", "Set-Content", "Remove-Item", "ATTACH", "COPY", "SELECT",
}

func isCommand(text string) bool {
	first, _, hasMore := strings.Cut(strings.TrimSpace(text), " ")
	return hasMore && slices.Contains(commandStarts, first)
}

// candidate is a text that may be a path, or hold some.
type candidate struct {
	text string
	role role
	key  string // the name of its argument
}

const (
	// A longer text is a path only if its argument is named like one, or it is anchored or holds "..".
	maxGuessBytes = 4096
	maxJSONLayers = 3 // of JSON within a string
)

// collector sorts the texts among a call's arguments, each once.
type collector struct {
	paths     []candidate
	programs  []candidate // of the roles line, code and words, and unknown ones that start like a command
	sentences []candidate // further texts of an unknown role, which a terminal tool would run

	seen  set[candidate]
	prose []rawjson.Value
}

// set is empty, and takes no memory, as its zero value.
type set[T comparable] map[T]bool

// add reports whether the item is new.
func (s *set[T]) add(item T) bool {
	if *s == nil {
		*s = set[T]{}
	}
	isNew := !(*s)[item]
	(*s)[item] = true
	return isNew
}

func (c *collector) collectAll(args rawjson.Value) error {
	err := c.collect(args, 0)
	// Only a call whose command comes in parts is taken apart a second time.
	if err == nil && len(c.programs) > 1 {
		if joined, rest := joinCommand(rawjson.Members(args)); joined != "" {
			*c = collector{programs: []candidate{{text: joined, role: line}}}
			err = c.collect(rest.Value(), 0)
		}
	}
	// A tool that takes its paths in arguments of their own does not take one as its text.
	if !slices.ContainsFunc(c.paths, func(found candidate) bool { return found.role == path }) {
		for _, raw := range c.prose {
			c.add(candidate{text: rawjson.Text(raw), role: prose})
		}
	}
	return err
}

func (c *collector) collect(args rawjson.Value, layer int) error {
	return rawjson.EachString(args, func(found rawjson.Found) error {
		if found.IsName {
			if hasPathSign(string(found.Raw)) {
				c.add(candidate{text: rawjson.Text(found.Raw)})
			}
		} else if role := roleOf(found.Key); role != prose {
			return c.collectText(candidate{rawjson.Text(found.Raw), role, found.Key}, layer)
		} else if len(found.Raw) <= maxGuessBytes && bytes.ContainsAny(found.Raw, `/\`) {
			c.prose = append(c.prose, found.Raw)
		}
		return nil
	})
}

func hasPathSign(text string) bool { return strings.ContainsAny(text, `/\.~$%`) }

func (c *collector) collectText(found candidate, layer int) error {
	inner := rawjson.Value(strings.TrimSpace(found.text))
	if kind := inner.Kind(); (kind == '{' || kind == '[') && layer < maxJSONLayers && rawjson.IsValid(inner) {
		if err := c.collect(inner, layer+1); err != nil || found.role != path {
			return err
		}
	}
	switch {
	case found.role >= line || isCommand(found.text):
		c.programs = append(c.programs, found)
	case found.role == unknown && len(found.text) <= maxGuessBytes && strings.Contains(found.text, " "):
		c.sentences = append(c.sentences, found)
	}
	if found.role < line {
		c.add(found)
	}
	return nil
}

// joinCommand makes one line of a command that comes in parts, as in {command: "rm", args: ["-r", "x"]}
// or {command: ["rm", "-r", "x"]}. Rest is the other members. Any other call gives "".
func joinCommand(members rawjson.Object) (joined string, rest rawjson.Object) {
	var program, arguments string
	for _, member := range members {
		switch name, text := lastWord(member.Name), cmp.Or(rawjson.Text(member.Value), asLine(member.Value)); {
		case text != "" && program == "" && (name == "command" || name == "cmd"):
			program = text
		case text != "" && arguments == "" && roleOf(name) == words && name != "patch":
			arguments = text
		default:
			rest = append(rest, member)
		}
	}
	return strings.TrimSpace(program + " " + arguments), rest
}

// asLine quotes a list of arguments. One that starts with a whole line is a list of commands, and gives "".
func asLine(value rawjson.Value) string {
	var items []string
	for _, item := range rawjson.Items(value) {
		if item.Kind() == '{' || item.Kind() == '[' {
			return ""
		}
		items = append(items, cmp.Or(rawjson.Text(item), string(item)))
	}
	if len(items) == 0 || strings.Contains(items[0], " ") {
		return ""
	}
	for i, item := range items { // a tool may well hand them to a shell, so ~ and wildcards stay alive
		if strings.ContainsAny(item, " \t\n'\"\\;&|<>()#`") {
			items[i] = "'" + strings.ReplaceAll(item, "'", `'\''`) + "'"
		}
	}
	return strings.Join(items, " ")
}

func (c *collector) add(found candidate) {
	if found.text != "" && (found.role == path || mayBePath(found)) && c.seen.add(found) {
		c.paths = append(c.paths, found)
	}
}

// mayBePath rules out what is plainly something else, for an argument that is not named like a path.
func mayBePath(found candidate) bool {
	text := strings.TrimSpace(found.text)
	goesUp := strings.Contains(text, "../") || strings.Contains(text, `..\`)
	switch {
	case text == "" || found.role != unknown && !hasPathSign(text):
		return false
	case strings.Trim(text, "/") == "" || found.role == unknown && text == ".", isStream(text), isURL(text):
		return false
	case found.role == unknown && goesUp:
		return true
	}
	return !strings.Contains(text, "\n") && (len(text) <= maxGuessBytes || goesUp || hasPathSign(text[:1]))
}

func isStream(text string) bool {
	return slices.Contains([]string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty"}, text)
}

func isURL(text string) bool {
	scheme, _, has := strings.Cut(text, "://")
	return has && !strings.ContainsAny(scheme, `/\`) && !strings.HasSuffix(strings.ToLower(scheme), "file")
}
