// Package mcp is the wire: JSON-RPC messages whose payloads stay raw bytes,
// and what both ends of a connection share.
//
// The protocol has two eras. Up to 2025-11-25 ("legacy") a connection opens
// with a handshake and either side may send requests. From 2026-07-28
// ("modern") every request describes its client, and a server asks by
// answering input_required.
package mcp

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"toolfunnel/internal/rawjson"
)

// Limits of one message, in either direction.
const (
	MaxMessageBytes = 128 << 20
	MaxNesting      = 10000 // jsontext's own
	MaxBatch        = 4096
)

// Message is a request, a notification or a response.
type Message struct {
	ID     rawjson.Value // nil in a notification
	Method string        // empty in a response
	Params rawjson.Object
	Result rawjson.Object
	Error  *Error

	meta       rawjson.Object
	line       []byte // as it was received
	isVerbatim bool
}

// Meta is the _meta of a received message's params.
func (m *Message) Meta() rawjson.Object { return m.meta }

// IsRequest reports whether the message wants an answer.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Outcome is a response's result, or its error.
func (m *Message) Outcome() (rawjson.Object, error) {
	if m.Error != nil {
		return nil, m.Error
	}
	return m.Result, nil
}

// Cancellation withdraws the request with the given id.
func Cancellation(id rawjson.Value) *Message {
	return &Message{Method: "notifications/cancelled", Params: rawjson.Of("requestId", id)}
}

// Sender delivers messages to the other end. It is safe for concurrent use.
type Sender interface {
	Send(*Message) error
}

// Response answers the request with the given id.
func Response(id rawjson.Value, result rawjson.Object, err error) *Message {
	if id == nil {
		id = rawjson.Null
	}
	if err != nil {
		return &Message{ID: id, Error: AsError(err)}
	}
	return &Message{ID: id, Result: result}
}

// ParseFromClient reads one message and refuses repeated keys at any depth:
// the gate and the tool could each believe a different one. The message points
// into data. With an error it still holds what id and method could be found.
func ParseFromClient(data []byte) (*Message, *Error) { return parse(data, true) }

// ParseFromServer is ParseFromClient without the check for repeated keys.
func ParseFromServer(data []byte) (*Message, *Error) { return parse(data, false) }

func parse(data []byte, unique bool) (*Message, *Error) {
	if !utf8.Valid(data) { // such bytes become U+FFFD, as they do in the SDKs
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	m := &Message{line: data}
	var version, method rawjson.Value
	err := rawjson.Scan(data, unique, func(s *rawjson.Scanner) error {
		return s.Fields(func(name string) (err error) {
			switch {
			case name == "params" && s.Kind() != 'n':
				m.Params, err = s.Object()
			case name == "result" && s.Kind() != 'n':
				m.Result, err = s.Object("content") // which is most of a large result
			case name == "error" && s.Kind() != 'n':
				m.Error, err = scanError(s)
			case name == "id":
				m.ID, err = s.Value()
			case name == "method":
				method, err = s.Value()
			case name == "jsonrpc":
				version, err = s.Value()
			default:
				_, err = s.Value()
			}
			return err
		})
	})
	if err != nil {
		return Salvage(data), explainSyntax(data, err)
	}
	m.Method = rawjson.Text(method)
	m.meta = m.Params.Object("_meta")
	switch {
	case method == nil && (m.Result != nil || m.Error != nil):
		return m, nil
	case m.ID != nil && m.ID.Kind() != '"' && m.ID.Kind() != '0':
		return &Message{}, Errorf(InvalidRequest, "the id must be a string or a number")
	case m.Method == "":
		return m, Errorf(InvalidRequest, "the message must have a method, a result that is an object, or an error")
	case string(version) != `"2.0"`:
		return m, Errorf(InvalidRequest, `the message must have "jsonrpc": "2.0"`)
	}
	return m, nil
}

func explainSyntax(data []byte, err error) *Error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, rawjson.ErrNotObject):
		return Errorf(InvalidRequest,
			"a message, its params and its result must each be a JSON object, and a batch must have 1 to %d messages", MaxBatch)
	case !isSyntax:
		return Errorf(ParseError, "the message is not valid JSON: %v", err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return Errorf(InvalidRequest, "duplicate key %q: send each key once", syntax.JSONPointer.LastToken())
	case rawjson.Depth(data) >= MaxNesting:
		return Errorf(InvalidRequest, "the message is nested deeper than the limit of %d levels", MaxNesting)
	}
	return Errorf(ParseError, "the message is not valid JSON: %v at byte %d", syntax.Err, syntax.ByteOffset)
}

// Salvage finds the id and method in the two ends of a message that cannot be
// parsed, so that its one call fails at once and not by a time-out.
func Salvage(data []byte) *Message {
	head := data[:min(len(data), salvageBytes)]
	tail := data[max(0, len(data)-salvageBytes):]
	m := &Message{Method: gjson.GetBytes(head, "method").Str}
	id := gjson.GetBytes(head, "id")
	if at := bytes.LastIndex(tail, []byte(`"id"`)); !id.Exists() && at >= 0 {
		// The TypeScript SDK writes the id last. It is the message's own if one brace follows.
		if last := append([]byte{'{'}, tail[at:]...); gjson.ValidBytes(last) {
			id = gjson.GetBytes(last, "id")
		}
	}
	if (id.Type == gjson.String || id.Type == gjson.Number) && gjson.Valid(id.Raw) {
		m.ID = rawjson.Value(id.Raw)
	}
	return m
}

const salvageBytes = 1024

// Size is about the length of the encoded message.
func (m *Message) Size() int { return m.Params.Size() + m.Result.Size() + 128 }

// AppendTo encodes the message onto dst, on one line and without a line end.
func (m *Message) AppendTo(dst []byte) []byte {
	if m.isVerbatim {
		return append(dst, m.line...)
	}
	start := len(dst)
	dst = slices.Grow(dst, m.Size())
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		dst = append(append(dst, `,"id":`...), m.ID...)
	}
	switch {
	case m.Method != "":
		dst = rawjson.AppendQuote(append(dst, `,"method":`...), m.Method)
		if m.Params != nil {
			dst = m.Params.AppendTo(append(dst, `,"params":`...))
		}
	case m.Error != nil:
		dst = append(append(dst, `,"error":`...), rawjson.Marshal(m.Error)...)
	default:
		dst = m.Result.AppendTo(append(dst, `,"result":`...))
	}
	// In valid JSON a raw line break can only be white space.
	blank(dst[start:], '\n')
	blank(dst[start:], '\r')
	return append(dst, '}')
}

func blank(data []byte, char byte) {
	for at := bytes.IndexByte(data, char); at >= 0; at = bytes.IndexByte(data, char) {
		data[at] = ' '
		data = data[at:]
	}
}
