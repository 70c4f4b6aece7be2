package mcp

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	spec "github.com/mark3labs/mcp-go/mcp"

	"toolfunnel/internal/rawjson"
)

// The media types of Streamable HTTP.
const (
	MediaJSON   = "application/json"
	MediaEvents = "text/event-stream"
)

// MediaType returns a Content-Type without its parameters.
func MediaType(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// ReadBody reads an HTTP body of the declared length, or -1, into one
// allocation. A body past limit gives ErrTooLarge.
func ReadBody(body io.Reader, declared, limit int64) ([]byte, error) {
	if declared > limit {
		return nil, ErrTooLarge
	}
	if declared >= 0 {
		data := make([]byte, declared)
		_, err := io.ReadFull(body, data)
		return data, err
	}
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, ErrTooLarge
	}
	return data, err
}

// The header rules are mcp-go's. It is handed only the members that they are
// about: its decoder would read a whole payload, and take "Name" for "name".

// SetHeaders adds the headers that repeat parts of a modern request. The schema is that of the tool it calls, if any.
func (m *Message) SetHeaders(header http.Header, schema rawjson.Value) {
	target := m.Params.Only("name", "uri").Value()
	for name, value := range spec.StandardHeaders(spec.LATEST_PROTOCOL_VERSION, spec.MCPMethod(m.Method), []byte(target)) {
		header.Set(name, value)
	}
	if id, ok := spec.EncodeHeaderValue(m.Params.Text("taskId")); ok && strings.HasPrefix(m.Method, "tasks/") {
		header.Set(spec.HeaderName, id) // the tasks extension routes by it
	}
	if tool := withParamHeaders(schema); tool != nil {
		for name, value := range spec.GenerateParamHeaders(tool, []byte(m.Params.Only("arguments").Value())) {
			header.Set(name, value)
		}
	}
}

// CheckHeaders holds a modern request's Mcp-Method and Mcp-Name to its body.
func (m *Message) CheckHeaders(header http.Header) error {
	// A repeated header is read as a list, which matches nothing.
	get := func(name string) string { return strings.Join(header.Values(name), ", ") }
	return spec.ValidateStandardHeadersFunc(get, spec.LATEST_PROTOCOL_VERSION, spec.MCPMethod(m.Method),
		func() (string, bool) {
			if m.Method == "resources/read" {
				return m.Params.Text("uri"), true
			}
			return m.Params.Text("name"), true
		})
}

// CheckParamHeaders holds the Mcp-Param headers of a call to its arguments.
func CheckParamHeaders(header http.Header, schema rawjson.Value, params rawjson.Object) error {
	tool := withParamHeaders(schema)
	if tool == nil || spec.ValidateParamHeaderAnnotations(tool) != nil {
		return nil //nolint:nilerr,nolintlint // annotations that break the rules bind nobody
	}
	lookup := func(name string) (string, bool) {
		values := header.Values(name)
		return strings.Join(values, ", "), len(values) > 0
	}
	return spec.ValidateParamHeadersLookup(lookup, tool, []byte(params.Only("arguments").Value()))
}

// CheckHeaderAnnotations says why a tool with this input schema may not be used over HTTP, or returns nil.
func CheckHeaderAnnotations(schema rawjson.Value) error {
	return spec.ValidateParamHeaderAnnotations(withParamHeaders(schema))
}

// withParamHeaders returns nil for a schema without annotations, which is then never decoded.
func withParamHeaders(schema rawjson.Value) *spec.Tool {
	if !bytes.Contains(schema, []byte("x-mcp-header")) {
		return nil
	}
	return &spec.Tool{RawInputSchema: []byte(schema)}
}
