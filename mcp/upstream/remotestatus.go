package upstream

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"

	"toolfunnel/internal/problem"
	"toolfunnel/mcp"
)

const maxErrorBytes = 1 << 20

// ErrRefused is within the error of a request that never got as far as a remote
// server's MCP. It has not run, and says nothing of the server's era.
var ErrRefused = errors.New("the request did not get through")

type refusedError struct{ error }

func (e refusedError) Is(target error) bool { return target == ErrRefused }
func (e refusedError) Unwrap() error        { return e.error }

// statusError is an HTTP failure, with the JSON-RPC error in its body if there was one.
type statusError struct {
	status int
	wire   *mcp.Error
}

func (e *statusError) Error() string { return e.problem().Error() }

func (e *statusError) problem() *problem.Error {
	failure := problem.New(problem.Failed, "it answered HTTP %d %s", e.status, http.StatusText(e.status))
	switch {
	case e.wire != nil:
		failure.Message += ": " + e.wire.Message
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return failure.WithField("headers").WithCure(`check the credentials in its "headers"`)
	case e.status == http.StatusNotFound, e.status == http.StatusMethodNotAllowed:
		return failure.WithField("url").WithCure(checkURL)
	case e.status == http.StatusTooManyRequests:
		return failure.WithCure("wait a while, and try again")
	}
	return failure
}

func (e *statusError) Unwrap() []error {
	switch {
	case e.status == http.StatusUnauthorized, e.status == http.StatusTooManyRequests:
		return []error{e.problem(), ErrRefused}
	case e.wire != nil:
		return []error{e.problem(), e.wire}
	}
	return []error{e.problem()}
}

// statusOf is the HTTP status within err, or 0.
func statusOf(err error) int {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.status
	}
	return 0
}

// failureOf consumes a response that is a failure.
func failureOf(resp *http.Response) error {
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status is enough without it
	failure := &statusError{status: resp.StatusCode}
	// An OAuth error body also has an "error", but it is no JSON-RPC message.
	if m, unreadable := mcp.ParseFromServer(body); unreadable == nil && bytes.Contains(body, []byte(`"jsonrpc"`)) {
		failure.wire = m.Error
	}
	return failure
}

const checkURL = `check that its "url" is the MCP endpoint`

// notMCPError is an answer that this transport cannot have had from an MCP server.
type notMCPError struct{ error }

func (e notMCPError) Unwrap() error { return e.error }

func notMCP(format string, args ...any) error {
	return notMCPError{problem.New(problem.Failed, format, args...).WithField("url").WithCure(checkURL)}
}

func wrongContent(resp *http.Response) error {
	return notMCP("it answered HTTP %d with content of type %q",
		resp.StatusCode, mcp.MediaType(resp.Header.Get("Content-Type")))
}

// notUnderstood reports whether err is what a server of another transport or era would give.
func notUnderstood(err error) bool {
	_, foreign := errors.AsType[notMCPError](err)
	return foreign || slices.Contains([]int{
		http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity,
	}, statusOf(err))
}

// permanent reports whether asking for a stream again is pointless.
func permanent(err error) bool {
	status := statusOf(err)
	passing := []int{0, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return notUnderstood(err) || status < http.StatusInternalServerError && !slices.Contains(passing, status)
}
