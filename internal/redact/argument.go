package redact

import (
	"slices"
	"strings"
)

// A text with none of these holds no secret by its place, and is spared the patterns.
var placeSigns = append([]string{"@", "-p", "-u ", "--user"}, slices.Concat(secretParts, secretWords)...)

// InArgument finds the secrets in one string of a call's arguments, by its name and by their places in it.
// It leaves those that have a shape to Shapes.
func InArgument(name, text string) []Span {
	if name == "key" { // mostly of a map, or of the keyboard
		name = ""
	}
	lower := strings.ToLower(text)
	hasSign := slices.ContainsFunc(placeSigns, func(sign string) bool { return strings.Contains(lower, sign) })
	if text == "" || text == Mark || (!hasSign || !strings.ContainsAny(text, "=: @")) && !NamesSecret(name) {
		return nil
	}
	masked := strings.ReplaceAll(text, Mark, strings.Repeat("*", len(Mark))) // which is a placeholder
	return ordered(append(Credentials(name, masked), InCode(masked)...))
}
