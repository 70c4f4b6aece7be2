package argpaths

import (
	"slices"
	"strings"
	"unicode"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
)

// role is what an argument's name says of its value.
type role int

const (
	unknown role = iota
	path
	prose   // text to be written, sent or shown
	command // a shell line or code, which may hold paths anywhere
	word    // one word of a command
)

var roles = map[role][]string{
	path: {
		"path", "paths", "file", "files", "filename", "filenames", "filepath", "filepaths", "pathname", "dir", "dirs",
		"directory", "directories", "dirname", "folder", "folders", "cwd", "workdir", "root", "roots",
		"source", "sources", "src", "destination", "dest", "dst",
	},
	prose: {
		"content", "contents", "text", "body", "message", "description", "title", "comment", "summary", "note", "notes",
		"thought", "prompt", "question", "observation", "observations", "markdown", "html", "string", "str", "reason",
	},
	command: {
		"command", "commands", "cmd", "cmdline", "commandline", "script", "code", "shell", "args", "argv", "arguments",
		"sql", "expression", "function", "program", "patch",
	},
}

// roleOf goes by the name's last word, so that fileContent is prose and output_file_name a path.
func roleOf(name string) role {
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
	last := strings.ToLower(name[start:])
	for role, names := range roles {
		if slices.Contains(names, last) {
			return role
		}
	}
	return unknown
}

// A text that starts with one of these is a command, whatever its argument is called.
var commandStarts = []string{
	"cat", "cd", "chmod", "cp", "curl", "dd", "echo", "find", "grep", "head", "ln", "ls", "mkdir", "mv", "printf", "rm",
	"rsync", "sed", "sudo", "tail", "tar", "tee", "touch", "sh", "bash", "zsh", "node", "python", "python3", "perl",
	"cmd", "del", "powershell", "pwsh", "Get-Content", "Set-Content", "Remove-Item", "ATTACH", "COPY", "SELECT",
}

func isCommand(text string) bool {
	first, _, hasMore := strings.Cut(strings.TrimSpace(text), " ")
	return hasMore && slices.Contains(commandStarts, first)
}

// candidate is a text that may be a path.
type candidate struct {
	text string
	role role
}

const (
	// A longer text is a path only if its argument is named like one, or it is anchored or holds "..".
	maxGuessBytes = 4096
	maxJSONLayers = 3 // of JSON within a string
)

// collector finds the candidates among a call's arguments, each once.
type collector struct {
	roles map[string]role
	seen  map[candidate]bool
	found []candidate
	prose []rawjson.Value
}

func candidatesIn(args rawjson.Value) ([]candidate, error) {
	c := collector{roles: map[string]role{}}
	if err := c.collect(args, 0); err != nil {
		return nil, err
	}
	// A tool that takes its paths in arguments of their own does not take one as its text.
	if !slices.ContainsFunc(c.found, func(found candidate) bool { return found.role == path }) {
		for _, raw := range c.prose {
			c.add(rawjson.Text(raw), prose)
		}
	}
	return c.found, nil
}

func (c *collector) collect(args rawjson.Value, layer int) error {
	return rawjson.EachString(args, func(found rawjson.Found) error {
		role := c.roleOf(found.Key)
		switch {
		case found.IsName && !hasPathSign(string(found.Raw)):
		case found.IsName:
			c.add(rawjson.Text(found.Raw), unknown)
		case role != prose:
			return c.collectText(rawjson.Text(found.Raw), role, layer)
		case len(found.Raw) <= maxGuessBytes && slices.ContainsFunc(found.Raw, isSlash):
			c.prose = append(c.prose, found.Raw)
		}
		return nil
	})
}

func isSlash(char byte) bool { return char == '/' || char == '\\' }

func hasPathSign(text string) bool { return strings.ContainsAny(text, `/\.~$%`) }

func (c *collector) roleOf(key string) role {
	role, known := c.roles[key]
	if !known {
		role = roleOf(key)
		if strings.ContainsAny(key, `/\`) { // the name is the file, so the value is its content
			role = prose
		}
		c.roles[key] = role
	}
	return role
}

func (c *collector) collectText(text string, role role, layer int) error {
	inner := rawjson.Value(strings.TrimSpace(text))
	if kind := inner.Kind(); (kind == '{' || kind == '[') && layer < maxJSONLayers && rawjson.IsValid(inner) {
		if err := c.collect(inner, layer+1); err != nil || role != path {
			return err
		}
	}
	if role == command || isCommand(text) {
		c.addWords(text)
	}
	if role != command {
		c.add(text, role)
	}
	return nil
}

// addWords takes a command apart as sh would, and also more crudely, for other shells and languages.
func (c *collector) addWords(text string) {
	c.add(text, word)            // it may be one item of an argument list
	words, _ := shell.Scan(text) // what can be read of a broken line still counts
	for _, w := range words {
		c.add(w.Text, word)
	}
	for quoted := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune("'\"`\n", char) }) {
		c.add(quoted, word)
		for part := range strings.FieldsFuncSeq(quoted, endsWord) {
			if len(part) > 2 && part[0] == '-' && part[1] != '-' { // as in -I/etc
				part = part[2:]
			}
			c.add(part, word)
		}
	}
}

func endsWord(char rune) bool {
	return unicode.IsSpace(char) || strings.ContainsRune("=,;|&<>()[]@", char)
}

func (c *collector) add(text string, role role) {
	found := candidate{text, role}
	if text == "" || role != path && !mayBePath(found) || c.seen[found] {
		return
	}
	if c.seen == nil {
		c.seen = map[candidate]bool{}
	}
	c.seen[found] = true
	c.found = append(c.found, found)
}

// mayBePath rules out what is plainly something else, for an argument that is not named like a path.
func mayBePath(found candidate) bool {
	text := strings.TrimSpace(found.text)
	climbs := strings.Contains(text, "../") || strings.Contains(text, `..\`)
	scheme, _, isURL := strings.Cut(text, "://")
	switch {
	case text == "" || found.role != unknown && !hasPathSign(text):
		return false
	case found.role == unknown && (text == "/" || text == "."), text == "/dev/null":
		return false
	case isURL && !strings.ContainsAny(scheme, `/\`) && !strings.EqualFold(scheme, "file"):
		return false
	case found.role == unknown && climbs:
		return true
	}
	return !strings.Contains(text, "\n") && (len(text) <= maxGuessBytes || climbs || hasPathSign(text[:1]))
}
