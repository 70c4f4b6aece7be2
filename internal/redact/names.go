package redact

import (
	"slices"
	"strings"
	"unicode"

	"toolfunnel/internal/lazy"
)

var (
	// These mark a secret anywhere in a name,
	secretParts = []string{"token", "secret", "passw", "passphrase", "credential", "cookie", "authorization", "signature"}
	// and these as a word of it.
	secretWords = []string{"key", "auth", "pat", "pass", "pwd", "pw", "pin", "otp", "salt", "dsn", "sig", "jwt", "bearer"}
	// A name that ends so is about a secret, and holds none.
	settingEnds = []string{
		"file", "path", "dir", "url", "uri", "type", "mode", "method", "name", "user", "limit", "tokens", "sock",
		"region", "domain", "host", "issuer", "audience", "model", "algorithm", "version", "prefix", "arn", "endpoint",
		"fingerprint", "provider", "backend", "store", "scope", "scopes", "count", "email", "tenant", "address", "realm",
	}
	// A key of one of these kinds opens nothing.
	openKeys = []string{
		"public", "pub", "gpg", "project", "sort", "partition", "primary", "foreign", "cache", "object",
		"issue", "idempotency", "publishable",
	}
)

func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, char := range name {
		if unicode.IsLower(previous) && unicode.IsUpper(char) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(char))
		previous = char
	}
	return strings.FieldsFunc(spaced.String(), func(char rune) bool { return !unicode.IsLetter(char) })
}

// HintsAtSecret reports whether a variable, header or flag of this name has to do with a secret.
func HintsAtSecret(name string) bool {
	if !mayHintAtSecret(name) {
		return false
	}
	lower := strings.ReplaceAll(strings.ToLower(name), "tokeniz", "")
	return strings.HasSuffix(lower, "key") || strings.HasSuffix(lower, "pass") ||
		slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(lower, part) }) ||
		slices.ContainsFunc(wordsOf(name), func(word string) bool { return slices.Contains(secretWords, word) })
}

// mayHintAtSecret is a quick test that every name passes which hints at a secret.
func mayHintAtSecret(name string) bool {
	for at := range len(name) - 1 {
		switch string([]byte{name[at] | 0x20, name[at+1] | 0x20}) { // each of the parts and words has one of these
		case "ke", "au", "pa", "pw", "pi", "ot", "lt", "sn", "ig", "jw", "be", "cr", "ok":
			return true
		}
	}
	return false
}

// namesPassword reports whether the value under this name is a person's choice, and so may look like anything.
func namesPassword(name string) bool {
	return NamesSecret(name) && slices.ContainsFunc(wordsOf(name), func(word string) bool {
		return strings.Contains(word, "passw") || slices.Contains([]string{"passphrase", "pass", "pwd", "pw", "pin"}, word)
	})
}

// NamesSecret reports whether the value under this name is one: API_KEY, but not API_KEY_FILE.
func NamesSecret(name string) bool {
	if !HintsAtSecret(name) || name == "PWD" {
		return false
	}
	words := wordsOf(name)
	last := words[len(words)-1]
	if last == "key" && len(words) > 1 && slices.Contains(openKeys, words[len(words)-2]) {
		return false
	}
	return last != "id" && !slices.ContainsFunc(settingEnds, func(end string) bool { return strings.HasSuffix(last, end) })
}

var placeholder = lazy.Regexp(strings.Join([]string{
	`<[^<>]+>`, `^\[[\w -]+\]$`, `(^|[^$])\{\{?[\w .-]+\}\}?`, `\.\.\.|…|\*{3}`, `[xX]{4}`, `^[xX]{3}$`,
	`(?i:(^|[^a-z])(your|insert|paste|replace|enter)[-_ ]|(^|[-_ ])your[a-z]*$|[-_ ]here$|path[/\\]to[/\\])`,
	`(?i:change_?-?me|placeholder|redacted|^todo$|^(my|example|sample|dummy)[-_ ].*(key|token|secret|password)$)`,
	`^[A-Z][A-Z_]*_(KEY|TOKEN|SECRET|PASSWORD|PAT|ID|URL)$`, `^(?i:(api|access)?[-_ ]?(key|token))$`,
}, "|"))

// isPlaceholder reports whether value is, or holds, what a README writes where the reader's own value belongs.
func isPlaceholder(value string) bool { return placeholder().MatchString(value) }

// HoldsPlaceholder is isPlaceholder for an argument or a header, in which one may follow a name or a scheme.
func HoldsPlaceholder(text string) bool {
	parts := strings.FieldsFunc(blanked(text), func(char rune) bool { return strings.ContainsRune("=&", char) })
	for i, part := range parts {
		isName := i == 0 && len(parts) > 1 && !strings.Contains(part, "://")
		if !isName && isPlaceholder(WithoutScheme(part)) {
			return true
		}
	}
	return false
}
