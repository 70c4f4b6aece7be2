// Package redact knows what a secret looks like: by its shape, by the name that
// it goes under, and by where it stands in an address or a command.
package redact

import (
	"net/url"
	"slices"
	"strings"

	"toolfunnel/internal/rawjson"
)

// Mask stands in for a value that is not shown.
const Mask = "[hidden]"

// A shorter value is a switch or a port, and hiding it everywhere would garble messages.
const minLength = 6

// Span is a secret's place in a text.
type Span struct {
	Start, End int
	Label      string // a word for what it is, such as "password" or its variable's name
}

// Replace returns text with each of the spans, which are in order, passed through replace.
func Replace(text string, spans []Span, replace func(label, secret string) string) string {
	var result strings.Builder
	at := 0
	for _, span := range spans {
		result.WriteString(text[at:span.Start])
		result.WriteString(replace(span.Label, text[span.Start:span.End]))
		at = span.End
	}
	return result.String() + text[at:]
}

// Hide returns text with Mask in place of each span.
func Hide(text string, spans []Span) string {
	return Replace(text, spans, func(_, _ string) string { return Mask })
}

// ordered sorts spans, and joins those that overlap.
func ordered(spans []Span) (joined []Span) {
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span.Start < joined[last].End {
			joined[last].End = max(joined[last].End, span.End)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

// Trivial reports whether value is too short or too common to be recognised as
// a secret in other text: it would turn up there by chance.
func Trivial(value string) bool {
	const shortest, longestWord, longestNumber = 8, 12, 10
	lower := strings.ToLower(value)
	isWord := strings.Trim(value[min(1, len(value)):], lowerCase) == "" || strings.Trim(value, upperCase) == ""
	switch {
	case len(value) < shortest, strings.Trim(value, value[:1]) == "":
		return true
	case isWord && len(value) <= longestWord, strings.Trim(value, digits+".:-") == "" && len(value) <= longestNumber:
		return true
	}
	return slices.Contains(commonValues, lower) || isPath(value) || IsPlaceholder(value)
}

var commonValues = []string{
	"password1", "password123", "passw0rd", "p@ssw0rd", "admin123", "test1234", "abcd1234", "qwerty123", "not-needed",
	"mysecretpassword", "administrator", "application/json", "host.docker.internal", "sk-no-key-required",
}

// Redactor is the values to take out of a message.
type Redactor []string

// Apply hides each value, also where it is escaped for JSON or a URL.
func (r Redactor) Apply(text string) string {
	for _, value := range LongestFirst(r) {
		if len(value) < minLength {
			break
		}
		for _, form := range Spellings(value) {
			text = strings.ReplaceAll(text, form, Mask)
		}
	}
	return text
}

// Spellings are the ways in which value can stand in a text: as it is, in a JSON string and in a URL.
func Spellings(value string) []string {
	quoted := rawjson.Quote(value)
	return slices.Compact([]string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)})
}

// LongestFirst orders values for replacing, so that one which holds another is still whole in its turn.
func LongestFirst(values []string) []string {
	return slices.SortedFunc(slices.Values(values), func(a, b string) int { return len(b) - len(a) })
}
