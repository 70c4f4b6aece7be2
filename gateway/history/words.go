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
	// An escape would join the word behind it, so the arguments are decoded as one string, as far as they go.
	arguments := asOneString.Replace(string(c.Arguments[:min(len(c.Arguments), limit)]))
	return norm.NFC.String(c.Name + " " + c.Reason + " " + rawjson.Text(rawjson.View(`"`+arguments+`"`)))
}

// A slash is sound in a string, after a backslash too.
var asOneString = strings.NewReplacer(`"`, "/", "\n", " ", "\r", " ", "\t", " ")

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
