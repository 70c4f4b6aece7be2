package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// maxWordBytes keeps hashes and encoded blobs out of the vocabulary.
const maxWordBytes = 48

// class is a character's part in splitting text.
type class uint8

const (
	separator class = iota
	lower
	upper
	digit
	unspaced // a script that puts no spaces between words
)

func isLowerASCII(c byte) bool { return 'a' <= c && c <= 'z' }

func classAt(text string, i int) (class, int) {
	switch c := text[i]; {
	case isLowerASCII(c):
		return lower, 1
	case 'A' <= c && c <= 'Z':
		return upper, 1
	case '0' <= c && c <= '9':
		return digit, 1
	case c < utf8.RuneSelf:
		return separator, 1
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	switch {
	case 0x4E00 <= r && r <= 0x9FFF, r == 'ー', // common Han, for speed; the long vowel mark has no script
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai):
		return unspaced, size
	case unicode.IsUpper(r):
		return upper, size
	case unicode.IsLetter(r), unicode.IsMark(r):
		return lower, size
	}
	return separator, size
}

// eachWord yields the lower-case words of text. A camel-case word comes whole and in parts,
// so that "github" and "hub" both find "GitHub". Unspaced scripts come as overlapping pairs.
func eachWord(text string, yield func(word string)) {
	for i := 0; i < len(text); {
		switch c, size := classAt(text, i); c {
		case separator:
			i += size
		case unspaced:
			i = yieldPairs(text, i, yield)
		default:
			i = yieldSpacedWord(text, i, yield)
		}
	}
}

func yieldPairs(text string, start int, yield func(string)) (end int) {
	_, first := classAt(text, start)
	previous := start
	for end = start + first; end < len(text); {
		c, size := classAt(text, end)
		if c != unspaced {
			break
		}
		yield(text[previous : end+size])
		previous = end
		end += size
	}
	if previous == start {
		yield(text[start:end])
	}
	return end
}

func yieldSpacedWord(text string, start int, yield func(string)) (end int) {
	part := start
	previous := separator
	capitals := false
	emit := func(word string) {
		if len(word) > maxWordBytes {
			return
		}
		if capitals {
			word = strings.ToLower(word)
		}
		yield(word)
	}
	for end = start; end < len(text); {
		if isLowerASCII(text[end]) {
			previous = lower
			end++
			continue
		}
		c, size := classAt(text, end)
		if c == separator || c == unspaced {
			break
		}
		if c == upper {
			capitals = true
			if end > start && (previous != upper || startsLowerWord(text[end+size:])) {
				emit(text[part:end])
				part = end
			}
		}
		previous = c
		end += size
	}
	emit(text[part:end])
	if part > start {
		emit(text[start:end])
	}
	return end
}

// startsLowerWord tells "HTMLPage", which splits, from "URLs", which does not.
func startsLowerWord(rest string) bool {
	return len(rest) > 1 && isLowerASCII(rest[0]) && isLowerASCII(rest[1])
}

func stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// isStopWord reports English function words and the courtesies of a request.
func isStopWord(word string) bool {
	switch word {
	case "a", "about", "after", "also", "am", "an", "and", "any", "are", "as", "at",
		"be", "been", "being", "both", "but", "by", "can", "could", "d", "did", "do", "does",
		"e", "each", "etc", "for", "from", "g", "had", "has", "have", "he", "her", "here", "his", "how",
		"i", "if", "in", "into", "is", "it", "its", "just", "like", "ll", "m", "may", "me", "might", "must", "my",
		"need", "no", "not", "of", "on", "or", "our", "please", "re", "s", "she", "should", "so", "some", "such",
		"t", "than", "that", "the", "their", "them", "then", "there", "these", "they", "this", "those", "to",
		"us", "ve", "very", "via", "want", "was", "we", "were", "what", "when", "where", "which", "while",
		"who", "why", "will", "with", "would", "you", "your":
		return true
	}
	return false
}

func isVague(word string) bool {
	switch word {
	case "current", "data", "help", "information", "latest", "now", "platform", "service", "system", "tell", "today":
		return true
	}
	return false
}

// squash reduces a name to its lower-case letters and digits, which every spelling of it shares.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, strings.TrimPrefix(name, "mcp__"))
}
