package home

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"toolfunnel/internal/rawjson"
)

// Mask stands in for a value that is not shown.
const Mask = "[hidden]"

// A shorter value is a flag or a port, and hiding it everywhere would garble messages.
const minSecretLength = 6

var (
	secretWords = []string{
		"token", "secret", "key", "pass", "pwd", "auth", "credential", "cookie", "bearer", "dsn", "signature",
	}
	// A secret's name and then its value: --token X, password=X, "key": "X" or Authorization: Bearer X.
	namedValue = sync.OnceValue(func() *regexp.Regexp {
		name := `[\w-]*(?:` + strings.Join(secretWords, "|") + `)[\w-]*`
		return regexp.MustCompile(`(?i)(?:(?:^|\s)-` + name + `\s+|` + name +
			`["']?\s*[=:]\s*)["']?(?:(?:bearer|basic|token)\s+)?([^\s"';&,-][^\s"';&,]*)`)
	})
	tokenShape = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|ntn|hf|npm)[-_][\w-]{12,}|` +
			`\beyJ[\w-]+\.[\w-]+\.[\w-]+|\b[A-Za-z0-9]{32,}\b`)
	})
)

func looksSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(name, word) })
}

// secretParts returns the parts of one field, as MapText gives it, that may be secret.
// Any variable or header may be; of an argument or URL, only what looks so.
func secretParts(field, key, text string) (parts []string) {
	switch field {
	case "command", "cwd":
		return nil
	case "env", "headers":
		_, credentials, _ := strings.Cut(text, " ") // after "Bearer"
		return slices.Concat(urlSecrets(text), []string{text, credentials}, strings.FieldsFunc(text, func(char rune) bool {
			return char == '\n' || char == '\r'
		}))
	case "oauth":
		if key == "clientSecret" {
			return []string{text}
		}
		return nil
	}
	if strings.HasPrefix(key, "-") && !strings.Contains(key, "=") && looksSecret(key) && !strings.HasPrefix(text, "-") {
		parts = append(parts, text)
	}
	if at := strings.IndexAny(text, "=:"); at > 0 && looksSecret(text[:at]) && !strings.ContainsAny(text[:at], " /{") {
		parts = append(parts, strings.TrimSpace(text[at+1:]))
	}
	if looksSecret(text) {
		for _, match := range namedValue().
			FindAllStringSubmatch(ReplaceVariables(text, func(string) (string, bool) { return ";", true }), -1) {
			parts = append(parts, match[1])
		}
	}
	for word := range strings.FieldsSeq(text) {
		word = strings.Trim(word, `"'`)
		if len(word) > 14 && !filepath.IsAbs(word) {
			parts = append(parts, tokenShape().FindAllString(word, -1)...)
		}
		parts = append(parts, urlSecrets(word)...)
	}
	return parts
}

func urlSecrets(text string) (parts []string) {
	_, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		return nil
	}
	authority, _, _ := strings.Cut(rest, "/")
	_, port, _ := strings.Cut(authority, ":")
	if !strings.Contains(authority, "@") && strings.Trim(port, "0123456789") != "" {
		authority = rest // a password with a slash in it
	}
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		parts = append(parts, cmp.Or(password, user))
	}
	_, query, _ := strings.Cut(rest, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); looksSecret(name) {
			parts = append(parts, value)
		}
	}
	return parts
}

// ReplaceSecrets returns a copy of the upstream in which replace has had every
// literal value that may be secret. References such as ${secret:NAME} stay.
func (u *Upstream) ReplaceSecrets(replace func(field, key, secret string) string) *Upstream {
	return u.MapText(func(field, key, text string) string {
		for _, part := range longestFirst(secretParts(field, key, text)) {
			if !onlyRefers(part) && !endsVariable(text, part) && strings.Contains(text, part) {
				text = strings.ReplaceAll(text, part, replace(field, key, part))
			}
		}
		return text
	})
}

// endsVariable reports whether part is just the NAME} of a reference that was cut at its colon.
func endsVariable(text, part string) bool {
	return strings.Contains(text, "${secret:"+part) ||
		strings.Contains(text, "${env:"+part) && !strings.Contains(part, ":-")
}

// onlyRefers reports whether text is variables and no more than an auth scheme or a path around them.
func onlyRefers(text string) bool {
	literal := ReplaceVariables(text, func(variable string) (string, bool) {
		_, fallback, _ := strings.Cut(variable, ":-")
		return fallback, true
	})
	rest := strings.ToLower(strings.TrimSpace(literal))
	return rest == "" || literal != text && (rest == "bearer" || rest == "basic" || rest == "token" || rest[0] == '/')
}

// Masked is the upstream as a model or a list may see it.
func (u *Upstream) Masked() *Upstream {
	return u.ReplaceSecrets(func(_, _, _ string) string { return Mask })
}

// MaskArgs hides what looks secret in a program's arguments, or in a shell line.
func MaskArgs(args ...string) []string { return (&Upstream{Args: args}).Masked().Args }

func longestFirst(values []string) []string {
	return slices.SortedFunc(slices.Values(values), func(a, b string) int { return len(b) - len(a) })
}

// Redactor is the values to take out of a message.
type Redactor []string

// Apply hides each value, also where it is escaped for JSON or a URL.
func (r Redactor) Apply(text string) string {
	for _, value := range longestFirst(r) {
		if len(value) < minSecretLength {
			break
		}
		quoted := rawjson.Quote(value)
		for _, form := range []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)} {
			text = strings.ReplaceAll(text, form, Mask)
		}
	}
	return text
}
