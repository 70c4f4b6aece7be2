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

// The labels of secrets that are known by their place or shape, and not by a name.
const (
	passwordPlace = "password"
	privateKey    = "private_key"
	webhook       = "webhook"
)

// Span is a secret's place in a text.
type Span struct {
	Start, End int
	Label      string // a word for what it is, such as "password" or its variable's name
}

// Replace returns text with each of the spans, which are in order, passed through replace.
func Replace(text string, spans []Span, replace func(label, secret string) string) string {
	if len(spans) == 0 {
		return text
	}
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

// Spellings are the ways in which value can stand in a text: as it is, in a JSON string and in a URL.
func Spellings(value string) []string {
	quoted := rawjson.Quote(value)
	return slices.Compact([]string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)})
}
