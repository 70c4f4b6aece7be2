// Package visible makes a stranger's text safe for a person to read.
package visible

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Text spells out the characters that could hide or reorder what a person reads.
func Text(text string) string {
	var shown strings.Builder
	for _, char := range text {
		if char == '\n' || char == '\t' || !unicode.In(char, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			shown.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}

// Line is Text on one line.
func Line(text string) string { return Text(strings.Join(strings.Fields(text), " ")) }
