// Package visible makes text fit for a person to read, also a stranger's.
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

// Head is at most the first limit bytes of text, as valid UTF-8.
func Head(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// Brief is text, or its first chars characters and an ellipsis.
func Brief(text string, chars int) string {
	if start := fmt.Sprintf("%.*s", chars, text); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// Count is a number with its noun, such as "1 call" or "1,200 calls".
func Count(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return Number(count) + " " + noun + "s"
}

// Number has commas between its thousands.
func Number(count int) string {
	if count < 1000 {
		return fmt.Sprint(count)
	}
	return fmt.Sprintf("%s,%03d", Number(count/1000), count%1000)
}
