package pack

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"toolfunnel/internal/rawjson"
)

// A line that holds this is its author's word that what looks like a secret there is none.
const notSecret = "not-a-secret"

// A shorter value turns up in files by chance.
const minKnownLength = 8

const secretWord = `(?:token|secret|passw(?:or)?d|passphrase|pwd|[_-]pass|[_-]pat|(?:api|access|private|secret|auth|` +
	`[_-])key|credentials?|authorization|cookie|[_-]dsn)`

type patterns struct{ name, shape, quoted, bare, word, identifier *regexp.Regexp }

var secretPatterns = sync.OnceValue(func() patterns {
	return patterns{
		name: regexp.MustCompile(`(?i)` + secretWord + `|^key$|(^|[_-])(pin|auth|otp)($|[_-])`),
		shape: regexp.MustCompile(strings.Join([]string{
			`\b(?:sk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|ntn|hf|npm|pypi|lin_api|shpat)[-_]([\w-]{16,})`,
			`\b(?:AKIA|ASIA)([A-Z0-9]{16})\b`, `\bAIza([\w-]{35})`, `\beyJ[\w-]{8,}\.eyJ[\w-]+\.([\w-]{8,})`,
			`PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]+: .*)*([A-Za-z0-9+/]{40,})`,
			`://[^\s/:@"']*:([^\s/@"'$%{<]{4,})@`,
			`hooks\.slack\.com/services/([\w/]{20,})`, `discord(?:app)?\.com/api/webhooks/([\w/-]{20,})`,
			`\s(?:-u|--user) +\\?["']?[\w.@-]+:([^\s"'$%\\]{6,})`,
		}, "|")),
		// TOKEN = "value", "apiKey": "value"
		quoted: regexp.MustCompile(`(?i)` + secretWord +
			`(?:\\?["'])?\s*(?::?=|:)\s*\\?["'\x60]([^\s"'\x60\\]{8,})\\?["'\x60]`),
		// API_KEY=value, X-Api-Key: value, --token value, Bearer value
		bare: regexp.MustCompile(`(?i)(?:` + secretWord + `(?:=|: )|--[\w-]*` + secretWord +
			`(?: +\\?["']?|",\s*")|\b(?:bearer|basic) )` +
			`([\w+/=-]{8,})(?:$|[\s"'\x60&;\\])`),
		word:       regexp.MustCompile(`^[A-Za-z-]{1,19}$`),
		identifier: regexp.MustCompile(`^[A-Za-z]+(?:[_.][A-Za-z]+)*$`),
	}
})

func namesSecret(name string) bool { return secretPatterns().name.MatchString(name) }

// findSecrets refuses a pack with a secret in a script, a command or any other
// text. Code cannot be rewritten safely, so its author has to take it out.
func (p *packer) findSecrets() {
	known := p.knownSecrets()
	userHome, _ := os.UserHomeDir()
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		data := p.files[name].data
		if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
			data = bytes.ReplaceAll(data, []byte{0}, nil) // UTF-16, as PowerShell writes; secrets are ASCII
		}
		isOwnText := !vendored(name) && bytes.IndexByte(data, 0) < 0
		at := indexOfAny(data, known)
		if at < 0 && isOwnText {
			at = indexOfLikelySecret(data)
		}
		if at >= 0 {
			p.refuse("%s seems to hold a secret: read it from an environment variable instead, or, if it is none, "+
				"write %s on that line", where(name, data, at), notSecret)
		} else if isOwnText && userHome != filepath.Dir(userHome) {
			if at := indexOfAny(data, []string{p.home.Dir, userHome + string(filepath.Separator)}); at >= 0 {
				p.warn("%s names a path of this computer", where(name, data, at))
			}
		}
	}
	if text := []byte(p.Description + "\n" + p.Author); indexOfAny(text, known) >= 0 || indexOfLikelySecret(text) >= 0 {
		p.refuse("the description or author seems to hold a secret: take it out")
	}
}

// knownSecrets are those of the upstreams, of the keychain and of our environment.
func (p *packer) knownSecrets() []string {
	known := slices.Clone(p.values.literals)
	stored, _ := p.home.Secrets().List() // without a keychain there is nothing in it to leak
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(stored, p.values.keychain...)))) {
		if value, err := p.home.Secrets().Get(name); err == nil {
			known = append(known, value)
		}
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if namesSecret(name) && !filepath.IsAbs(value) && strings.ContainsAny(value, "0123456789") {
			known = append(known, value)
		}
	}
	return slices.DeleteFunc(known, func(value string) bool { return len(value) < minKnownLength })
}

// indexOfAny also finds a value that is escaped for JSON.
func indexOfAny(data []byte, values []string) int {
	for _, value := range values {
		quoted := rawjson.Quote(value)
		for _, form := range [][]byte{[]byte(value), quoted[1 : len(quoted)-1]} {
			for from := 0; ; {
				at := bytes.Index(data[from:], form)
				if at < 0 {
					break
				}
				from += at
				if !excused(data, from) {
					return from
				}
				from += len(restOfLine(data, from)) + 1
				from = min(from, len(data))
			}
		}
	}
	return -1
}

func indexOfLikelySecret(data []byte) int {
	known := secretPatterns()
	for _, pattern := range []*regexp.Regexp{known.shape, known.quoted, known.bare} {
		for _, match := range pattern.FindAllSubmatchIndex(data, -1) {
			bounds := slices.DeleteFunc(match[2:], func(at int) bool { return at < 0 }) // one group takes part
			value := string(data[bounds[0]:bounds[1]])
			isProse := pattern == known.bare && known.word.MatchString(value)
			if !isProse && !isPlaceholder(value, pattern == known.shape) && !excused(data, match[0]) {
				return match[0]
			}
		}
	}
	return -1
}

// isPlaceholder tells a variable's name, a template or a sample from a value.
func isPlaceholder(value string, hasShape bool) bool {
	lower := strings.ToLower(value)
	isName := secretPatterns().identifier.MatchString(value) && (namesSecret(value) || strings.ContainsAny(value, "_."))
	return isName && (!hasShape || len(value) < 20) || strings.ContainsAny(value[:1], "$%{<[/~.^") ||
		strings.Contains(value, "${") ||
		slices.ContainsFunc([]string{"example", "your", "xxxx", "****", "redacted", "placeholder"}, func(word string) bool {
			return strings.Contains(lower, word)
		})
}

func restOfLine(data []byte, at int) []byte {
	rest, _, _ := bytes.Cut(data[at:], []byte("\n"))
	return rest
}

func excused(data []byte, at int) bool {
	return bytes.Contains(restOfLine(data, bytes.LastIndexByte(data[:at], '\n')+1), []byte(notSecret))
}

// where names a place by its line, or in a file that we laid out anew by its entry.
func where(name string, data []byte, at int) string {
	if !slices.Contains(rewritten, name) && strings.Contains(name, "/") {
		return fmt.Sprint(name, ":", bytes.Count(data[:at], []byte("\n"))+1)
	}
	entry := data[max(0, bytes.LastIndex(data[:at], []byte("\n    {"))):]
	if id := regexp.MustCompile(`\n {6}"id": (".*")`).FindSubmatch(entry); id != nil {
		return "the entry " + string(id[1]) + " of " + name
	}
	return name
}
