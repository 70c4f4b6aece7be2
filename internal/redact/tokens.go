package redact

import (
	"os"
	"slices"
	"strings"
	"sync"

	"toolfunnel/internal/lazy"
)

// This file says which values are tokens, and so are hidden wherever they turn up.

// Inherited lists the tokens in our own environment, which every child inherits.
var Inherited = sync.OnceValue(func() (tokens []string) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		tokens = append(tokens, tokensInVariable(name, value)...)
	}
	return tokens
})

// tokensInVariable looks for a login only where there is a sign of one, since flags such as -pedantic resemble one.
func tokensInVariable(name, value string) []string {
	isAddress := strings.Contains(value, "://") && strings.ContainsAny(value, "@?")
	hasSecretField := strings.ContainsAny(value, `=" `) && HintsAtSecret(value) // as a connection string may
	if NamesSecret(name) || isAddress || hasSecretField {
		return Tokens(name, value)
	}
	return tokensAt(value, Shapes(value))
}

// Tokens are those in the value of a variable, a header or a flag. Name may be empty.
func Tokens(name, value string) []string {
	return tokensAt(value, slices.Concat(Credentials(name, value), Credentials("", value)))
}

// TokensInCode are those in a script or a settings file.
func TokensInCode(text string) []string { return tokensAt(text, InCode(text)) }

func tokensAt(text string, spans []Span) (tokens []string) {
	for _, span := range spans {
		value := text[span.Start:span.End]
		shapes := Shapes(value)
		switch {
		case span.Label == privateKey || strings.Contains(value, "\n"):
			tokens = append(tokens, randomLines(value)...)
		case span.Label == webhook || len(shapes) == 1 && shapes[0].End-shapes[0].Start == len(value):
			tokens = append(tokens, value)
		case Trivial(value) || isPlain(value):
		case looksRandom(value), span.Label == passwordPlace, isTokenByName(span.Label, value):
			tokens = append(tokens, value)
		}
	}
	return tokens
}

// sureName ends in a word that leaves no doubt. A token or a secret in small letters may be a parser's or a game's.
var sureName = lazy.Regexp(`(?i:pass(word|wd|phrase)|(^|[-_])(pass|pwd?|pin)|(api|access|secret)[-_]?key)$|` +
	`(TOKEN|SECRET|_PAT)$`)

// isTokenByName reports whether value is a token under this name, though it does not look random.
func isTokenByName(name, value string) bool {
	const long = 13
	switch {
	case !sureName().MatchString(name):
		return false
	case !isSlug(value):
		return len(value) >= long || strings.ContainsAny(value, digits)
	}
	return len(value) >= long && !strings.HasSuffix(name, "SECRET") // which often names one in a store
}

// Declared are the tokens in a value that the user keeps as a secret under name. It need not look random.
func Declared(name, value string) []string {
	value = strings.TrimSpace(value)
	tokens := slices.Concat(TokensInCode(value), Tokens("", value))
	const longestSlug = 20
	switch {
	case strings.Contains(value, "\n"):
		return append(tokens, randomLines(value)...)
	case strings.Contains(value, "://"): // some addresses are themselves the key
		return append(tokens, tokensAt(value, Suspects("", value))...)
	case Trivial(value) || isPlain(value), isSlug(value) && len(value) < longestSlug && !NamesSecret(name):
		return tokens
	}
	return append(tokens, WithoutScheme(value))
}

// randomLines are those of a key. Each is hidden by itself, since line ends are spelled in many ways.
func randomLines(text string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(text, `\n`, "\n")) {
		line = strings.TrimSpace(line)
		if len(line) >= minPiece && endOfRun(line, 0, isEncoded) == len(line) && looksRandom(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Trivial reports whether value is too short or too common to be recognised as
// a secret in other text: it would turn up there by chance.
func Trivial(value string) bool {
	const shortest, longestWord, longestNumber = 8, 12, 10
	isWord := strings.Trim(value[min(1, len(value)):], lowerCase) == "" || strings.Trim(value, upperCase) == ""
	switch {
	case len(value) < shortest, strings.Trim(value, value[:1]) == "":
		return true
	case isWord && len(value) <= longestWord, strings.Trim(value, digits+".:-") == "" && len(value) <= longestNumber:
		return true
	}
	return slices.Contains(commonValues, strings.ToLower(value)) || isPath(value) || isSample(value)
}

var commonValues = []string{
	"password1", "password123", "passw0rd", "p@ssw0rd", "admin123", "test1234", "abcd1234", "qwerty123", "not-needed",
	"mysecretpassword", "administrator", "application/json", "sk-no-key-required",
}

var plainValue = lazy.Regexp(`^(?:` + strings.Join([]string{
	`(?:[\w.+-]+@)?(?:[a-z\d-]{1,30}\.)+[a-z]{2,12}(?::\d+)?`, // a host, or a mail address
	`[\d.]+(?:[:/]\d+)?`, `\[?[[:xdigit:]]{0,4}(?::[[:xdigit:]]{0,4}){2,7}\]?(?::\d+)?`, `[a-z]+:\d+`, // an address
	`[a-z][a-z\d+.-]*://[^@\s]*`,         // a URL with no password
	`arn:aws\S+`,                         // which names a secret, and holds none
	`\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?`, // a date
}, "|") + `)$`)

// isPlain reports whether value is a host, an address, a URL with no password, a path or a date.
func isPlain(value string) bool {
	const longestNumber = 15
	if strings.Trim(value, digits) == "" {
		return len(value) <= longestNumber
	}
	return isPath(value) || plainValue().MatchString(value)
}

// A key in base64 may have slashes too, but no such start or end.
var pathLike = lazy.Regexp(`^(?:(?:~|\.\.?)[/\\]|[A-Za-z]:[/\\]|/(?:[a-z._-]{2,}|[A-Z][a-z]{3,})(?:/|$))|` +
	`^[\w .-]+(?:[/\\][\w .-]+)+\.[a-z][a-z\d]{0,6}$`)

func isPath(value string) bool {
	return strings.ContainsAny(value, `/\`) && pathLike().MatchString(value)
}

// isSlug reports whether value is words with signs between them, such as us-east-1.
func isSlug(value string) bool {
	return strings.ContainsAny(value, "-_/") && !looksRandom(value) &&
		endOfRun(value, 0, func(char byte) bool { return isTokenChar(char) || char == '/' || char == '.' }) == len(value)
}

// looksRandom reports whether text goes back and forth between small letters, capitals, digits
// and signs as no name does, or has too few vowels to be spoken.
func looksRandom(text string) bool {
	const shortest, shortestHex = 8, 24
	isHex := strings.Trim(text, "abcdef-"+digits) == "" && strings.ContainsAny(text, "abcdef") &&
		strings.ContainsAny(text, digits)
	if isHex && len(text) >= shortestHex { // a digest or a UUID, which may switch seldom
		return true
	}
	switches, length := 0, 0
	for part := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune("-_./: ", char) }) {
		if len(text) >= shortest && (isMixed(part) || isUnspoken(part)) {
			return true
		}
		switches += switchesIn(part)
		length += len(part)
	}
	return length >= shortest && 3*switches >= length || switches >= 5 && 5*switches >= length
}

// switchesIn counts the changes from one class of character to another, but for those that a word in camelCase has.
func switchesIn(word string) (count int) {
	for at := 1; at < len(word); at++ {
		from, to := classOf(word[at-1]), classOf(word[at])
		startsWord := to == 'A' && endOfRun(word, at+1, func(char byte) bool { return classOf(char) == 'a' }) > at+3
		if from != to && (from != 'A' || to != 'a') && !startsWord {
			count++
		}
	}
	return count
}

// isMixed asks less of a long word, since names are seldom written without a sign between their parts.
func isMixed(word string) bool {
	const short, long = 8, 14
	switches := switchesIn(word)
	if !strings.ContainsAny(word, digits) {
		return len(word) >= short && 3*switches >= len(word) || len(word) >= long && switches >= 3
	}
	hasBothCases := strings.ContainsAny(word, lowerCase) && strings.ContainsAny(word, upperCase)
	return len(word) >= short && switches >= 3 ||
		switches >= 2 && (len(word) >= long || hasBothCases && 3*switches > len(word))
}

func isUnspoken(word string) bool {
	const shortest, fewestConsonants = 16, 7
	if len(word) < shortest {
		return false
	}
	vowels, consonants := 0, map[rune]bool{}
	for _, char := range strings.ToLower(word) {
		if strings.ContainsRune("aeiouy", char) {
			vowels++
		} else if 'a' <= char && char <= 'z' {
			consonants[char] = true
		}
	}
	return 4*vowels < len(word) && len(consonants) >= fewestConsonants
}

// classOf gives a for a small letter, A for a capital, 0 for a digit, and ! for anything else.
func classOf(char byte) byte {
	switch {
	case 'a' <= char && char <= 'z':
		return 'a'
	case 'A' <= char && char <= 'Z':
		return 'A'
	case '0' <= char && char <= '9':
		return '0'
	}
	return '!'
}
