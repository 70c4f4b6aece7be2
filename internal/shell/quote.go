package shell

import (
	"runtime"
	"strings"
)

// Join writes words as a line that Split takes apart into the same words.
// Variables such as ${secret:NAME} stay readable.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !standsBare(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// standsBare reports whether word is read back as it is, whatever follows it.
func standsBare(word string) bool {
	again, err := Split(word + " x}} ')`'")
	return err == nil && len(again) == 3 && again[0] == word && !strings.ContainsAny(word, "<\r")
}

// Dialect is the way in which a shell quotes.
type Dialect struct {
	quotes string
	escape byte
	// within writes text so that it is literal inside the given quote, or outside any.
	within func(quote byte, text string) string
}

// The shells whose lines we write into.
var (
	Sh  = Dialect{`"'`, '\\', withinSh}
	Cmd = Dialect{`"`, '^', withinCmd}
)

// System is the dialect of this system's own shell.
func System() Dialect {
	if runtime.GOOS == "windows" {
		return Cmd
	}
	return Sh
}

// Substitute replaces token in a line with a path, quoted to suit the place
// where it stands, so that spaces and symbols in the path stay text.
func (d Dialect) Substitute(line, token, path string) string {
	var result strings.Builder
	var quote byte
	for at := 0; at < len(line); at++ {
		char := line[at]
		switch {
		case strings.HasPrefix(line[at:], token):
			result.WriteString(d.within(quote, path))
			at += len(token) - 1
			continue
		case char == d.escape && quote != '\'' && at+1 < len(line) && !strings.HasPrefix(line[at+1:], token):
			result.WriteByte(char)
			at++
		case char == quote:
			quote = 0
		case quote == 0 && strings.IndexByte(d.quotes, char) >= 0:
			quote = char
		}
		result.WriteByte(line[at])
	}
	return result.String()
}

func withinSh(quote byte, text string) string {
	single := strings.ReplaceAll(text, "'", `'\''`)
	words := Literal(text)
	switch {
	case quote == '"':
		return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text)
	case quote == '\'' || len(words) == 1 && words[0] == text:
		return single
	}
	return "'" + single + "'"
}

func withinCmd(quote byte, text string) string {
	if quote == 0 && strings.ContainsAny(text, " &()^,;=") {
		return `"` + text + `"`
	}
	return text
}
