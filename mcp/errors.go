package mcp

import (
	"errors"
	"fmt"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
)

// Error codes of JSON-RPC and MCP.
const (
	ParseError         = spec.PARSE_ERROR
	InvalidRequest     = spec.INVALID_REQUEST
	MethodNotFound     = spec.METHOD_NOT_FOUND
	InvalidParams      = spec.INVALID_PARAMS
	InternalError      = spec.INTERNAL_ERROR
	ResourceNotFound   = spec.RESOURCE_NOT_FOUND // legacy only; the modern era says InvalidParams
	HeaderMismatch     = spec.HEADER_MISMATCH
	MissingCapability  = spec.MISSING_REQUIRED_CLIENT_CAPABILITY
	UnsupportedVersion = spec.UNSUPPORTED_PROTOCOL_VERSION
)

// ErrNoStream means that the client can only be asked in the course of one of its own requests.
var ErrNoStream = errors.New("the client cannot be asked outside a call")

// Error is a JSON-RPC error.
type Error struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Data    rawjson.Value `json:"data,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// MapTexts returns a copy whose message and data have been passed through change.
func (e *Error) MapTexts(change func(string) string) error {
	data := rawjson.MapStrings(e.Data, func(_, text string) string { return change(text) })
	return &Error{Code: e.Code, Message: change(e.Message), Data: data}
}

// Errorf makes an Error without data.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError returns the protocol error within err, or an internal error with its text.
func AsError(err error) *Error {
	if wire, ok := errors.AsType[*Error](err); ok {
		return wire
	}
	return &Error{Code: InternalError, Message: err.Error()}
}

// HasCode reports whether err is a protocol error with the given code.
func HasCode(err error, code int) bool {
	wire, ok := errors.AsType[*Error](err)
	return ok && wire.Code == code
}

func scanError(s *rawjson.Scanner) (*Error, error) {
	value, err := s.Value()
	if err != nil {
		return nil, err
	}
	wire := new(Error)
	if rawjson.Unmarshal(value, wire) != nil {
		return Errorf(InternalError, "%s", value), nil
	}
	return wire, nil
}
