package redact

import (
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// InCode finds the likely secrets in a script or a settings file. There a name is mostly followed by
// another name, so only what is written like a literal counts. It reads the text once, without patterns.
func InCode(text string) []Span { return ordered(append(Shapes(text), placedInCode(text)...)) }

func placedInCode(text string) (spans []Span) {
	for at := range len(text) {
		var span Span
		switch text[at] {
		case '=', ':':
			span = assignedAt(text, at)
		case '@':
			span = passwordBefore(text, at)
		case '-':
			span = flagAt(text, at)
		case 'B':
			if strings.HasPrefix(text[at:], "Bearer ") {
				span = literalAt(text, at, "bearer")
			}
		default:
			continue
		}
		if span.End > span.Start {
			spans = append(spans, span)
		}
	}
	return spans
}

// No name or value in code is longer, which also keeps each look short.
const (
	maxNameBytes  = 64
	maxValueBytes = 2048
)

func isNameChar(char byte) bool { return isTokenChar(char) || char == '.' }
func isQuoting(char byte) bool  { return char == '"' || char == '\'' || char == '`' || char == '\\' }
func isBlank(char byte) bool    { return char == ' ' || char == '\t' }

// startOfRun is endOfRun backwards, for at most limit bytes.
func startOfRun(text string, at, limit int, belongs func(byte) bool) int {
	for first := max(at-limit, 0); at > first && belongs(text[at-1]); {
		at--
	}
	return at
}

// assignedAt reads TOKEN = "value", "apiKey": "value", API_KEY=value or X-Api-Key: value, from its sign.
func assignedAt(text string, sign int) Span {
	nameEnd := startOfRun(text, sign, 8, func(char byte) bool { return isBlank(char) || isQuoting(char) })
	name := text[startOfRun(text, nameEnd, maxNameBytes, isNameChar):nameEnd]
	if name == "key" || !mayHintAtSecret(name) {
		return Span{}
	}
	after := sign + 1
	if strings.HasPrefix(text[sign:], ":=") {
		after++
	}
	start := endOfRun(text, after, isBlank)
	isQuoted := start < len(text) && isQuoting(text[start])
	// Without quotes, only as a shell or a header writes it.
	if !isQuoted && (nameEnd != sign || (start == after) != (text[sign] == '=')) {
		return Span{}
	}
	return literalAt(text, start, name)
}

// flagAt reads --token value, "--token", "value" or -u user:password.
func flagAt(text string, dash int) Span {
	if dash > 0 && isTokenChar(text[dash-1]) {
		return Span{}
	}
	end := endOfRun(text, dash, isTokenChar)
	flag := text[dash:end]
	start := endOfRun(text, end, isBlank)
	if strings.HasPrefix(text[end:], `",`) {
		start = endOfRun(text, end+2, func(char byte) bool { return char <= ' ' })
	}
	switch {
	case start == end:
	case flag == "-u" || flag == "--user":
		user := endOfRun(text, start, func(char byte) bool { return isNameChar(char) || isQuoting(char) || char == '@' })
		if stop := endOfValue(text, user); strings.HasPrefix(text[user:], ":") && stop-user > minLength {
			return passwordIn(text, user+1, stop)
		}
	case strings.HasPrefix(flag, "--") && mayHintAtSecret(flag):
		return literalAt(text, start, flag[2:])
	}
	return Span{}
}

func endOfValue(text string, start int) int {
	return endOfRun(text[:min(len(text), start+maxValueBytes)], start, func(char byte) bool {
		return char > ' ' && !isQuoting(char)
	})
}

// literalAt reads the value that goes under a name, in quotes or without.
func literalAt(text string, start int, name string) Span {
	const shortest, shortestProse = 8, 20
	opened := endOfRun(text[:min(len(text), start+2)], start, isQuoting)
	isQuoted := opened > start
	head := text[opened:min(len(text), opened+len("Bearer  "))]
	start = opened + len(head) - len(WithoutScheme(head))
	end := endOfValue(text, start)
	if !isQuoted {
		end = start + strings.IndexAny(text[start:end]+"&", "&;")
	}
	value := text[start:end]
	isLiteral := strings.ContainsAny(value, digits) && looksRandom(value)
	isCode := strings.ContainsAny(value, "().,[]{}<>") && !isLiteral || strings.HasSuffix(value, ",") ||
		strings.Contains(value, "(") && strings.Contains(value, ")")
	isProse := len(value) < shortestProse && strings.Trim(value, lowerCase+upperCase+"-") == ""
	isClosed := end < len(text) && text[end] > ' '
	if len(value) < shortest || isQuoted && !isClosed || !isQuoted && (isCode || isProse) || !NamesSecret(name) ||
		standsForValue(value) || isPlain(value) {
		return Span{}
	}
	return Span{start, end, name}
}

// passwordBefore reads ://user:password@host or user:password@tcp(host), from its @.
func passwordBefore(text string, at int) Span {
	const shortest, longest = 4, 200
	start := startOfRun(text, at, longest, func(char byte) bool {
		return char > ' ' && !isQuoting(char) && char != '/' && char != '@'
	})
	colon := strings.IndexByte(text[start:at], ':')
	isLogin := strings.HasSuffix(text[:start], "://") || strings.HasPrefix(text[at:], "@tcp(") ||
		strings.HasPrefix(text[at:], "@unix(")
	if !isLogin || colon < 0 || at-start-colon <= shortest {
		return Span{}
	}
	return passwordIn(text, start+colon+1, at)
}

func passwordIn(text string, start, end int) Span {
	if standsForValue(text[start:end]) {
		return Span{}
	}
	return Span{start, end, passwordPlace}
}

var identifier = lazy.Regexp(`^[A-Za-z]+(?:[_.][A-Za-z]+)*$`)

// standsForValue tells a variable's name, a template or a sample from a value.
func standsForValue(value string) bool {
	isName := identifier().MatchString(value) && (HintsAtSecret(value) || strings.ContainsAny(value, "_."))
	isTemplate := slices.Contains([]byte("$%{<[~.^"), value[0]) || strings.Contains(value, "${")
	return isName || isTemplate || isPath(value) || isSample(value)
}

// isSample reports whether value is what a README writes. A real password may hold a brace or a dot too.
func isSample(value string) bool {
	const longest = 200
	lower := strings.ToLower(value)
	return strings.Contains(lower, "example") || strings.Contains(lower, "xxxxxx") ||
		len(value) < longest && !looksRandom(value) && isPlaceholder(value)
}
