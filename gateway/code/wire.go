package code

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

// A message between the gateway and a worker is a list of texts, of which the first is its kind.
// The gateway sends the program, and from then on only replies: once to each sayWait and sayHeld.
const (
	sayCall   = "call"   // id, tool, arguments
	sayHeld   = "held"   // handle
	sayLog    = "log"    // text
	sayWait   = "wait"   // milliseconds until its next timer, or ""
	sayReturn = "return" // "text", "json" or "" for nothing; the value
	sayThrow  = "throw"  // the error's text, its stack

	replyAnswer = "answer" // id, text, its JSON or sameAsText, structured content, content
	replyError  = "error"  // id, text
	replyTimer  = "timer"
)

// sameAsText stands for a result's JSON if that is its text.
const sameAsText = "="

const maxParts = 6

var errTooLong = errors.New("the message is too long")

// message always has maxParts texts, so that a short one cannot make its reader fail.
type message [maxParts]string

func (m message) write(w *bufio.Writer) error {
	for _, part := range m {
		// The writer keeps an error for Flush.
		_, _ = w.Write(binary.AppendUvarint(nil, uint64(len(part))))
		_, _ = w.WriteString(part)
	}
	return w.Flush()
}

func readMessage(r *bufio.Reader, maxBytes uint64) (m message, err error) {
	for i := range m {
		size, err := binary.ReadUvarint(r)
		if err != nil {
			return m, err
		}
		if size > maxBytes {
			return m, errTooLong
		}
		maxBytes -= size
		if size == 0 {
			continue
		}
		var part strings.Builder
		part.Grow(int(size))
		if _, err := io.CopyN(&part, r, int64(size)); err != nil {
			return m, err
		}
		m[i] = part.String()
	}
	return m, nil
}
