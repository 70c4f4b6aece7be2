package clients

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Request is what the model was sent in one turn.
type Request struct {
	Body gjson.Result
	// Tools are the definitions that the model can read, by name.
	Tools map[string]gjson.Result
	// Texts are all else that it reads: the instructions and the conversation.
	Texts []string
	// Images counts the pictures in the conversation.
	Images int

	results map[string]string // by the id of the call
	// Results are those of the calls of the turn before, in their order.
	Results []string
}

// Text joins Texts.
func (r Request) Text() string { return strings.Join(r.Texts, "\n") }

// Result joins Results.
func (r Request) Result() string { return strings.Join(r.Results, "\n") }

// Call is the model's use of a tool.
type Call struct {
	Tool string
	Args M
	// Input, in place of Args, is the free text that Codex's exec takes.
	Input string

	id string
}

// Turn decides what the model calls, once it has read a request. An error fails the run.
// No calls at all leave the request to the next Turn.
type Turn func(Request) ([]Call, error)

// Do is a Turn that makes the same calls whatever it reads.
func Do(calls ...Call) Turn {
	return func(Request) ([]Call, error) { return calls, nil }
}

// api is one provider's wire format.
type api interface {
	// serves reports whether a path is that of a conversation.
	serves(path string) bool
	read(body gjson.Result, into *Request)
	// write streams the calls, or if there are none, a last word.
	write(w io.Writer, calls []Call)
}

const lastWord = "Done."

type model struct {
	api api

	mu        sync.Mutex // guards the fields below
	script    []Turn
	requests  []Request
	lastCalls []Call
	err       error
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost || !m.api.serves(r.URL.Path) {
		http.NotFound(w, r)
		return
	}
	request := Request{Body: gjson.ParseBytes(body), Tools: map[string]gjson.Result{}, results: map[string]string{}}
	m.api.read(request.Body, &request)
	w.Header().Set("Content-Type", "text/event-stream")
	if len(request.Tools) == 0 { // a side request, as for a title
		m.api.write(w, nil)
		return
	}
	m.api.write(w, m.next(request))
}

func (m *model) next(request Request) []Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, call := range m.lastCalls {
		request.Results = append(request.Results, request.results[call.id])
	}
	m.requests = append(m.requests, request)
	m.lastCalls = nil
	for len(m.script) > 0 && len(m.lastCalls) == 0 && m.err == nil {
		calls, err := m.script[0](request)
		if err != nil {
			m.err = fmt.Errorf("turn %d: %w", len(m.requests), err)
			return nil
		}
		m.script = m.script[1:]
		m.lastCalls = slices.Clone(calls)
	}
	for i := range m.lastCalls {
		m.lastCalls[i].id = fmt.Sprintf("call_%d_%d", len(m.requests), i)
	}
	return m.lastCalls
}

func (m *model) outcome() ([]Request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err == nil && (len(m.script) > 0 || len(m.lastCalls) > 0 || len(m.requests) == 0) {
		return m.requests, fmt.Errorf("the client ended after %d turns, before the script did", len(m.requests))
	}
	return m.requests, m.err
}

// addText records a text, and also files it under a call if it is part of that call's result.
func (r *Request) addText(callID, text string) {
	r.Texts = append(r.Texts, text)
	if callID != "" {
		r.results[callID] = strings.TrimPrefix(r.results[callID]+"\n"+text, "\n")
	}
}

// addContent reads a string, or a list of the text and image parts that most providers use.
func (r *Request) addContent(callID string, content gjson.Result) {
	for _, part := range content.Array() {
		switch {
		case part.Type == gjson.String:
			r.addText(callID, part.Str)
		case strings.Contains(part.Get("type").Str, "image"):
			r.Images++
		case part.Get("text").Exists():
			r.addText(callID, part.Get("text").Str)
		}
	}
}

func event(w io.Writer, data M) {
	if kind, named := data["type"]; named {
		fmt.Fprintf(w, "event: %s\n", kind)
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(data))
}
