package serverlist

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/jsonfile"
)

const byteOrderMark = "\xef\xbb\xbf"

// quote spells text as a string that JSON, TOML and YAML all read alike.
func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return strings.TrimSpace(quoted.String())
}

// bareKey spells a TOML or YAML key, with quotes only if it needs them.
func bareKey(key string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if key != "" && strings.Contains(letters, key[:1]) && strings.Trim(key, letters+"0123456789-") == "" {
		return key
	}
	return quote(key)
}

// inline spells a value on one line, in TOML or YAML by the sign after a key.
func inline(value gjson.Result, sign string) string {
	switch {
	case value.IsObject():
		return "{" + strings.Join(fields(value, sign), ", ") + "}"
	case value.IsArray():
		var items []string
		for _, item := range value.Array() {
			items = append(items, inline(item, sign))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case value.Type == gjson.String:
		return quote(value.Str)
	}
	return value.Raw
}

func fields(object gjson.Result, sign string) (lines []string) {
	for key, value := range object.ForEach {
		lines = append(lines, bareKey(key.Str)+sign+inline(value, sign))
	}
	return lines
}

func splice(data []byte, start, end int, text string) []byte {
	return slices.Concat(data[:start], []byte(text), data[end:])
}

// textStart is where the text begins, after any byte order mark.
func textStart(data []byte) int {
	return len(data) - len(bytes.TrimPrefix(data, []byte(byteOrderMark)))
}

func lineStart(data []byte, offset int) int {
	return max(bytes.LastIndexByte(data[:offset], '\n')+1, textStart(data))
}

// nextLine is the start of the line after the one that holds offset.
func nextLine(data []byte, offset int) int {
	if i := bytes.IndexByte(data[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(data)
}

// insertLines adds lines at the start of a line or at the end of the file. A
// file that ends without a line end still does afterwards.
func insertLines(data []byte, at int, lines []string) []byte {
	lineEnd := jsonfile.LineEnd(data)
	if at > textStart(data) && data[at-1] != '\n' {
		return splice(data, at, at, lineEnd+strings.Join(lines, lineEnd))
	}
	return splice(data, at, at, strings.Join(lines, lineEnd)+lineEnd)
}

// removeLines is the inverse of insertLines.
func removeLines(data []byte, start, end int) []byte {
	if data[end-1] != '\n' && start > textStart(data) {
		start = len(bytes.TrimSuffix(data[:start-1], []byte("\r")))
	}
	return splice(data, start, end, "")
}

// removeItem takes data[start:end] out of a bracketed list, with the comma that
// follows it or, for the last item, the one before.
func removeItem(data []byte, start, end int) []byte {
	const blank = " \t\r\n"
	if rest, found := bytes.CutPrefix(bytes.TrimLeft(data[end:], blank), []byte(",")); found {
		end = len(data) - len(bytes.TrimLeft(rest, " "))
	} else if before, found := bytes.CutSuffix(bytes.TrimRight(data[:start], blank), []byte(",")); found {
		start = len(before)
	}
	return splice(data, start, end, "")
}

// removeBraced tries each stretch from start to a later } as an item, since parsers do not say where one ends.
func removeBraced(data []byte, start int) (attempts [][]byte) {
	const maxAttempts = 16 // one for each pair of braces inside the item
	for end := start; end < len(data) && len(attempts) < maxAttempts; end++ {
		if data[end] == '}' {
			attempts = append(attempts, removeItem(data, start, end+1))
		}
	}
	return attempts
}

// linesOf splits text, less the empty lines round it.
func linesOf(text []byte) []string {
	return strings.Split(strings.Trim(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), "\n")
}
