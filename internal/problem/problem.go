// Package problem is the error that a caller can act on without reading its words.
package problem

import (
	"errors"
	"fmt"
	"strings"
)

// Code is the kind of a problem. A package may declare codes of its own.
type Code string

// The codes that many packages share.
const (
	Failed   Code = "failed"    // nothing more is known
	Invalid  Code = "invalid"   // a value cannot be used; Field says which
	NotFound Code = "not-found" // a name names nothing
	Exists   Code = "exists"    // a name is taken
	Stale    Code = "stale"     // what was edited has changed since it was read
)

// Error is a problem. It crosses the link and the bindings as JSON, whole.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`         // what went wrong
	Field   string `json:"field,omitzero"`  // the input at fault, by its name in JSON
	Cure    string `json:"cure,omitzero"`   // what to do about it
	Stderr  string `json:"stderr,omitzero"` // the last words of a child process
	// Action is set if ToolFunnel can carry out the cure. Cure then names its command.
	Action *Action `json:"action,omitzero"`

	cause error
}

// New formats a message as fmt.Errorf does, so %w keeps a cause.
func New(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

// WithField names the input at fault.
func (e Error) WithField(field string) *Error {
	e.Field = field
	return &e
}

// WithCure says what to do, as the rest of a sentence.
func (e Error) WithCure(format string, args ...any) *Error {
	e.Cure = fmt.Sprintf(format, args...)
	e.Action = nil
	return &e
}

// WithStderr adds what a child process said.
func (e Error) WithStderr(stderr string) *Error {
	e.Stderr = strings.TrimSpace(stderr)
	return &e
}

func (e *Error) Error() string { return e.Message + e.details() }

func (e *Error) Unwrap() error { return e.cause }

// MapTexts returns a copy whose texts have been passed through change, as have those of a cause that has any.
func (e Error) MapTexts(change func(string) string) error {
	e.Message = change(e.Message)
	e.Cure = change(e.Cure)
	e.Stderr = change(e.Stderr)
	type withTexts interface {
		error
		MapTexts(func(string) string) error
	}
	if cause, has := errors.AsType[withTexts](e.cause); has {
		e.cause = errors.Join(cause.MapTexts(change), e.cause) // the first is found first
	}
	return &e
}

func (e *Error) details() (text string) {
	if e.Cure != "" {
		text = ": " + e.Cure
	}
	if e.Stderr != "" {
		text += ". Its last stderr:\n" + e.Stderr
	}
	return text
}

// Of gives any error as a problem, or nil for nil. Whatever context was wrapped
// around a problem becomes part of the message, and its other fields stay apart.
func Of(err error) *Error {
	if err == nil {
		return nil
	}
	inner, typed := errors.AsType[*Error](err)
	if !typed {
		return &Error{Code: Failed, Message: err.Error(), cause: err}
	}
	whole := *inner
	whole.Message = strings.Replace(err.Error(), inner.Error(), inner.Message, 1)
	whole.cause = err
	return &whole
}

// Is reports whether the outermost problem in err has the given code.
func Is(err error, code Code) bool {
	found, typed := errors.AsType[*Error](err)
	return typed && found.Code == code
}

// InField says that the value of a field, named as in JSON, cannot be used.
func InField(field, format string, args ...any) *Error {
	return New(Invalid, format, args...).WithField(field)
}
