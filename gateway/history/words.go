package history

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"toolfunnel/internal/rawjson"
)

// Only this much of a call's arguments is found by its words.
const maxIndexedBytes = 16 << 10

// text is what a search by words reads: the tool, the reason, and about limit bytes of the arguments.
func (c *Call) text(limit int) string {
	arguments := string(c.Arguments)
	if strings.Contains(arguments, `\`) { // an escape would join the word behind it
		var decoded strings.Builder
		rest := rawjson.MapStrings(c.Arguments, func(_, text string) string {
			decoded.WriteString(text + "\n")
			return ""
		})
		arguments = string(rest) + decoded.String()
	}
	return norm.NFC.String(c.Name + " " + c.Reason + " " + arguments[:min(len(arguments), limit)])
}

// wordsOf splits a query as the index splits text. A word keeps the star that ends it.
func wordsOf(query string) (words []string) {
	query = strings.ReplaceAll(strings.ToLower(norm.NFC.String(query)), "*", "* ")
	for word := range strings.FieldsFuncSeq(query, func(char rune) bool {
		return char != '*' && !unicode.In(char, unicode.L, unicode.N)
	}) {
		if word != "*" {
			words = append(words, word)
		}
	}
	return words
}

// spaced makes a word of each character of the scripts that are written without spaces. It also
// puts a space for each emoji and other sign, which the index would take for part of a word.
func spaced(text string) string {
	if !strings.ContainsFunc(text, func(char rune) bool { return char > unicode.MaxLatin1 }) {
		return text
	}
	var result strings.Builder
	for _, char := range norm.NFC.String(text) {
		switch {
		case char > unicode.MaxLatin1 && !unicode.In(char, unicode.L, unicode.N):
			result.WriteByte(' ')
		case isUnspaced(char):
			result.WriteString(" " + string(char) + " ")
		default:
			result.WriteRune(char)
		}
	}
	return result.String()
}

func isUnspaced(char rune) bool {
	return char > unicode.MaxLatin1 && unicode.In(char, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
