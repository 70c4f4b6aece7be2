// Package shell reads and writes command lines as sh does. It runs nothing.
package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"toolfunnel/internal/paths"
)

// ErrOpenQuote means that a line ends inside a quote.
var ErrOpenQuote = errors.New("a quote is left open: close it")

const (
	operators = "|&;<>()\n"
	// expanding are the characters to which sh may give a meaning inside a word.
	expanding = "$`*?[]{}~!"
)

// Word is one word or operator of a line.
type Word struct {
	Text       string // without its quotes; variables stay as they were written
	Start, End int    // where it stands in the line
	Operator   bool   // such as |, && or a line break
	Expands    bool   // the shell would put something else in its place
}

// Scan takes a line of sh apart. With an error it also returns what it could read.
func Scan(line string) ([]Word, error) { return scan(line, true) }

// ScanTyped is Scan for a line that a person typed on this system. On Windows a
// backslash belongs to a path, unless it ends a line.
func ScanTyped(line string) ([]Word, error) { return scan(line, runtime.GOOS != "windows") }

// Split gives a program and its arguments from a line that a person typed.
func Split(line string) ([]string, error) {
	words, err := ScanTyped(strings.TrimSpace(line))
	if err != nil {
		return nil, err
	}
	texts := make([]string, len(words))
	for i, word := range words {
		if word.Operator {
			return nil, fmt.Errorf("only a shell understands %q: put it in quotes, or start the line with sh -c", word.Text)
		}
		texts[i] = word.In(strings.TrimSpace(line))
	}
	return texts, nil
}

// In is the word as a program would get it from line, with a bare ~ filled in.
func (w Word) In(line string) string {
	if line[w.Start] == '~' {
		return paths.ExpandTilde(w.Text)
	}
	return w.Text
}

// Literal returns the words of a line that uses no more of sh than quotes, and otherwise nil.
func Literal(line string) (texts []string) {
	words, err := Scan(line)
	if err != nil || strings.ContainsAny(line, "\\\r") {
		return nil
	}
	for i, word := range words {
		assigns := i == 0 && strings.Contains(word.Text, "=")
		if word.Operator || word.Expands || assigns {
			return nil
		}
		texts = append(texts, word.Text)
	}
	return texts
}

type scanner struct {
	line    string
	at      int
	escapes bool
}

func scan(line string, escapes bool) (words []Word, err error) {
	s := scanner{line: line, escapes: escapes}
	for s.at < len(line) && err == nil {
		start := s.at
		switch char := line[s.at]; {
		case s.skipContinuation():
		case char == ' ' || char == '\t' || char == '\r':
			s.at++
		case char == '#':
			comment, _, _ := strings.Cut(line[s.at:], "\n")
			s.at += len(comment)
		case s.atOperator():
			for s.at < len(line) && line[s.at] == char {
				s.at++
			}
			words = append(words, Word{Text: line[start:s.at], Start: start, End: s.at, Operator: true})
		default:
			var word Word
			word, err = s.word()
			words = append(words, word)
		}
	}
	return words, err
}

// skipContinuation passes over a backslash at the end of a line. One at the very
// end is left from a line that was copied without the next.
func (s *scanner) skipContinuation() bool {
	rest, found := strings.CutPrefix(s.line[s.at:], `\`)
	startsWord := s.at == 0 || s.line[s.at-1] == ' ' || s.line[s.at-1] == '\t'
	if !found || !s.escapes && !startsWord {
		return false
	}
	if startsWord {
		rest = strings.TrimLeft(rest, " \t") // blanks that nobody can see
	}
	rest = strings.TrimPrefix(rest, "\r")
	if rest != "" && rest[0] != '\n' {
		return false
	}
	s.at = len(s.line) - len(strings.TrimPrefix(rest, "\n"))
	return true
}

func (s *scanner) atOperator() bool {
	return strings.IndexByte(operators, s.line[s.at]) >= 0 && s.placeholder() == 0
}

// placeholder is the length of a README's <your key> at this place, or 0.
func (s *scanner) placeholder() int {
	const longest = 80
	rest := s.line[s.at:min(s.at+longest, len(s.line))]
	end := strings.IndexByte(rest, '>')
	if rest[0] != '<' || end < 2 || rest[1] == ' ' || rest[end-1] == ' ' {
		return 0
	}
	if strings.ContainsAny(rest[1:end], "|&;<()\n\"'$") {
		return 0
	}
	return end + 1
}

func (s *scanner) word() (Word, error) {
	word := Word{Start: s.at}
	var text strings.Builder
	var quote byte
	take := func(count int) {
		text.WriteString(s.line[s.at : s.at+count])
		s.at += count
	}
	for s.at < len(s.line) {
		char := s.line[s.at]
		if quote == 0 && (char == ' ' || char == '\t' || char == '\r' || s.atOperator()) {
			break
		}
		switch {
		case quote != 0 && char == quote:
			quote = 0
			s.at++
		case quote == '\'':
			take(1)
		case s.escapes && s.skipContinuation():
		case s.escaped(quote):
			s.at++
			take(1)
		case char == '$' || char == '`':
			word.Expands = true
			take(s.expansion())
		case quote != 0:
			take(1)
		case char == '"' || char == '\'':
			quote = char
			s.at++
		case char == '<':
			word.Expands = true
			take(s.placeholder())
		default:
			word.Expands = word.Expands || strings.IndexByte(expanding, char) >= 0
			take(1)
		}
	}
	word.Text = text.String()
	word.End = s.at
	if quote != 0 {
		return word, ErrOpenQuote
	}
	return word, nil
}

// escaped reports whether a backslash stands here that makes the next character plain text.
func (s *scanner) escaped(quote byte) bool {
	if s.line[s.at] != '\\' || s.at+1 == len(s.line) {
		return false
	}
	next := s.line[s.at+1]
	switch {
	case !s.escapes: // as in {\"a\":1}, but not in "C:\dir\" at the end of a word
		return quote != 0 && next == '"' && s.at+2 < len(s.line) && s.line[s.at+2] != ' '
	case quote != 0:
		return strings.IndexByte("$`\"\\", next) >= 0
	}
	return true
}

// expansion is the length of the ${…}, $(…) or `…` at this place, which is one piece whatever it holds.
func (s *scanner) expansion() int {
	rest := s.line[s.at:]
	for _, pair := range [][2]string{{"${{", "}}"}, {"${", "}"}, {"$(", ")"}, {"`", "`"}} {
		inner, opened := strings.CutPrefix(rest, pair[0])
		if !opened {
			continue
		}
		const longest = 1024
		if end := strings.Index(inner[:min(len(inner), longest)], pair[1]); end >= 0 {
			return len(pair[0]) + end + len(pair[1])
		}
	}
	return 1
}
