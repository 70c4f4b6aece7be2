// Package jsonfile reads and edits JSON files that people also edit. It accepts
// a byte order mark, CRLF, comments and trailing commas, and an edit changes no
// byte outside the value that it names.
package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	whitespace    = " \t\r\n"
)

// SyntaxError says where a file stops being readable. Line and Column count
// from 1, and Column counts characters, as editors do.
type SyntaxError struct {
	Line, Column int
	Reason       string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// Position turns a byte offset in data into a line and a column.
func Position(data []byte, offset int) (line, column int) {
	before := bytes.TrimPrefix(data[:min(max(offset, 0), len(data))], []byte(byteOrderMark))
	lastLine := before[bytes.LastIndexByte(before, '\n')+1:]
	return 1 + bytes.Count(before, []byte("\n")), 1 + utf8.RuneCount(lastLine)
}

// Standard returns data as plain JSON in which every value keeps its offset. A
// file that holds no value reads as {}. Duplicate keys are refused. The result
// may be data itself, which is never modified. An error is a *SyntaxError.
func Standard(data []byte) ([]byte, error) {
	plain, _, err := standard(data)
	return plain, err
}

func standard(data []byte) (plain []byte, blank bool, err error) {
	if _, reason := firstFault(data); reason == "" {
		return data, false, nil
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, false, syntaxError(data, 0, "the file is UTF-16; save it as UTF-8")
	}
	plain, err = blankExtensions(data)
	if err != nil {
		return nil, false, err
	}
	if skip(plain, 0, whitespace) == len(plain) {
		return []byte("{}"), true, nil
	}
	if offset, reason := firstFault(plain); reason != "" {
		return nil, false, syntaxError(data, offset, reason)
	}
	return plain, false, nil
}

func syntaxError(data []byte, offset int, reason string) error {
	line, column := Position(data, offset)
	return &SyntaxError{Line: line, Column: column, Reason: reason}
}

// newDecoder reads plain in place. It lets half a surrogate pair through, since
// JavaScript programs write those when they shorten a string.
func newDecoder(plain []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(plain), jsontext.AllowInvalidUTF8(true))
}

// firstFault gives an empty reason if plain is exactly one JSON value.
func firstFault(plain []byte) (offset int, reason string) {
	decoder := newDecoder(plain)
	_, err := decoder.ReadValue()
	var fault *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return len(bytes.TrimRight(plain, whitespace)), "the file ends early; a closing bracket or quote is missing"
	case errors.As(err, &fault) && errors.Is(err, jsontext.ErrDuplicateName):
		return int(fault.ByteOffset), fmt.Sprintf("duplicate key %q; keep only one", fault.JSONPointer.LastToken())
	case fault != nil:
		return int(fault.ByteOffset), fault.Err.Error()
	case err != nil:
		return 0, err.Error()
	}
	if end := skip(plain, int(decoder.InputOffset()), whitespace); end < len(plain) {
		return end, "unexpected text after the end of the value"
	}
	if !utf8.Valid(plain) {
		return bytes.IndexRune(plain, utf8.RuneError), "invalid UTF-8; save the file as UTF-8"
	}
	return 0, ""
}

// blankExtensions copies data with spaces in place of the byte order mark,
// comments and trailing commas.
func blankExtensions(data []byte) ([]byte, error) {
	plain := bytes.Clone(data)
	if bytes.HasPrefix(plain, []byte(byteOrderMark)) {
		copy(plain, "   ")
	}
	var previous byte // the last byte that was neither space nor comment
	comma := -1       // where previous is, if it is a comma that follows a value
	for i := 0; i < len(plain); i++ {
		c := plain[i]
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '/':
			length := commentLength(plain[i:])
			if length < 0 {
				return nil, syntaxError(data, i, "this comment is never closed; end it with */")
			}
			if length > 0 {
				blankOut(plain[i : i+length])
				i += length - 1
				continue
			}
		case '"':
			for i++; i < len(plain) && plain[i] != '"'; i++ {
				if plain[i] == '\\' {
					i++
				}
			}
		case '}', ']':
			if comma >= 0 {
				plain[comma] = ' '
			}
		}
		comma = -1
		if c == ',' && previous != '{' && previous != '[' && previous != ',' {
			comma = i
		}
		previous = c
	}
	return plain, nil
}

func blankOut(text []byte) {
	for i, c := range text {
		if c != '\n' && c != '\r' && c != '\t' {
			text[i] = ' '
		}
	}
}

// commentLength measures the comment that starts text: 0 if there is none, and
// -1 if it is never closed. A line comment stops before its line end.
func commentLength(text []byte) int {
	switch {
	case bytes.HasPrefix(text, []byte("//")):
		if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	case bytes.HasPrefix(text, []byte("/*")):
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + 4
		}
		return -1
	}
	return 0
}

// skip returns the first offset from start whose byte is not in set.
func skip(text []byte, start int, set string) int {
	return len(text) - len(bytes.TrimLeft(text[start:], set))
}

// skipBack returns the start of the run of bytes in set that ends at end.
func skipBack(text []byte, end int, set string) int {
	return len(bytes.TrimRight(text[:end], set))
}
