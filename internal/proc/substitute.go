package proc

import "strings"

// Substitute replaces token in a shell line with a path, quoted to suit the
// place where it stands, so that spaces and symbols in the path stay text.
func Substitute(line, token, path string) string {
	var result strings.Builder
	var quote byte
	for at := 0; at < len(line); at++ {
		char := line[at]
		switch {
		case strings.HasPrefix(line[at:], token):
			result.WriteString(quoteWithin(quote, path))
			at += len(token) - 1
			continue
		case char == shellEscape && quote != '\'' && at+1 < len(line) && !strings.HasPrefix(line[at+1:], token):
			result.WriteByte(char)
			at++
		case char == quote:
			quote = 0
		case quote == 0 && strings.IndexByte(shellQuotes, char) >= 0:
			quote = char
		}
		result.WriteByte(line[at])
	}
	return result.String()
}
