// Package jsonfiletest generates JSON files as people write them, for property tests.
package jsonfiletest

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// Object draws a file that holds one object, with any mix of a byte order mark,
// line ends, indentation, comments and trailing commas. Each of keys may be a
// top-level key, whose value is then an object too.
func Object(t *rapid.T, keys ...string) []byte {
	w := writer{
		t:       t,
		lineEnd: pick(t, "\n", "\r\n"),
		indent:  pick(t, "  ", "    ", "\t", ""),
	}
	w.WriteString(pick(t, "", "", "\ufeff"))
	w.gap(0)
	w.container("{", "}", 0, keys)
	w.gap(0)
	return []byte(w.String())
}

type writer struct {
	strings.Builder
	t               *rapid.T
	lineEnd, indent string
}

func pick(t *rapid.T, options ...string) string {
	return rapid.SampledFrom(options).Draw(t, "text")
}

func (w *writer) gap(depth int) {
	newLine := w.lineEnd + strings.Repeat(w.indent, depth)
	for range rapid.IntRange(0, 2).Draw(w.t, "gaps") {
		w.WriteString(pick(w.t, newLine, newLine, " ", w.lineEnd, ` // "a": {, */ `+newLine, "/* ], // é */",
			"/*"+newLine+"*/"))
	}
}

func (w *writer) container(opening, closing string, depth int, keys []string) {
	w.WriteString(opening)
	count := rapid.IntRange(0, 3).Draw(w.t, "count")
	for i := range count {
		w.gap(depth + 1)
		named := i < len(keys) && rapid.Bool().Draw(w.t, "named")
		switch {
		case named:
			fmt.Fprintf(w, "%q: ", keys[i])
		case opening == "{":
			fmt.Fprintf(w, `"k%d"%s`, i, pick(w.t, ": ", ":", " : ", ":"+w.lineEnd))
		}
		switch kind := pick(w.t, "scalar", "object", "array"); {
		case named || kind == "object" && depth < 2:
			w.container("{", "}", depth+1, nil)
		case kind == "array" && depth < 2:
			w.container("[", "]", depth+1, nil)
		default:
			w.WriteString(pick(w.t, "1.50", "null", "true", "9007199254740993", `"http://x/*"`, `"\\"`, `"\",}"`, `"zoë\u0027"`))
		}
		if rapid.IntRange(0, 5).Draw(w.t, "gap before comma") == 5 {
			w.gap(depth + 1)
		}
		if i < count-1 || rapid.Bool().Draw(w.t, "trailing comma") {
			w.WriteString(",")
		}
	}
	w.gap(depth)
	w.WriteString(closing)
}
