package history

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Only this much of a call's arguments is found by its words.
const maxIndexedBytes = 16 << 10

// text is what a search by words reads: the tool, the reason, and about limit bytes of the arguments.
func (c *Call) text(limit int) string {
	arguments := string(c.Arguments[:min(len(c.Arguments), limit)])
	// An escape would join the word behind it.
	return norm.NFC.String(c.Name + " " + c.Reason + " " + unescaped(arguments))
}

// unescaped is JSON, or its start, with its escapes undone.
func unescaped(text string) string {
	var plain strings.Builder
	for {
		before, escape, found := strings.Cut(text, `\`)
		plain.WriteString(before)
		if !found || escape == "" {
			return plain.String()
		}
		char, _, rest, err := strconv.UnquoteChar(text[len(before):], '"')
		if err != nil { // as for \/, or half of an emoji
			char = ' '
			rest = escape[1:]
			if escape[0] == 'u' {
				rest = escape[min(len("u0000"), len(escape)):]
			}
		}
		plain.WriteRune(char)
		text = rest
	}
}

// distinctWords is text with each word once, which is all that the index keeps of it.
// It also drops emoji, which the index would take for part of a word.
func distinctWords(text string) string {
	var words strings.Builder
	seen := make(map[string]bool, len(text)/16)
	for word := range strings.FieldsFuncSeq(spaced(text), separatesWords) {
		if !seen[word] {
			seen[word] = true
			words.WriteByte(' ')
			words.WriteString(word)
		}
	}
	return words.String()
}

// wordsOf splits a query as the index splits text. A word keeps the star that ends it.
func wordsOf(query string) (words []string) {
	query = strings.ReplaceAll(strings.ToLower(norm.NFC.String(query)), "*", "* ")
	for word := range strings.FieldsFuncSeq(query, func(char rune) bool {
		return char != '*' && separatesWords(char)
	}) {
		if word != "*" {
			words = append(words, word)
		}
	}
	return words
}

func separatesWords(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsNumber(char) }

// spaced makes a word of each character of the scripts that are written without spaces.
func spaced(text string) string {
	if !strings.ContainsFunc(text, isUnspaced) {
		return text
	}
	var result strings.Builder
	for _, char := range text {
		if isUnspaced(char) {
			result.WriteString(" " + string(char) + " ")
		} else {
			result.WriteRune(char)
		}
	}
	return result.String()
}

func isUnspaced(char rune) bool {
	return char > unicode.MaxLatin1 && unicode.In(char, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
