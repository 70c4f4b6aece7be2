// Package markdown takes apart what a person has copied from a README.
package markdown

import (
	"regexp"
	"strings"
)

// Blocks returns the code blocks of text, and last the text round them.
func Blocks(text string) (found []string) {
	parts := regexp.MustCompile("(?m)^[ \t]*```.*\n?").Split(text, -1)
	var prose strings.Builder
	for i, part := range parts {
		if i%2 == 1 {
			found = append(found, part)
		} else {
			prose.WriteString(part)
		}
	}
	return append(found, prose.String())
}
