package gate

import (
	"bytes"
	"errors"
	"slices"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// response is what a tool gave, as the hooks after the call read and rewrite it. It implements hooks.Response.
type response struct {
	result     rawjson.Object
	err        error         // why the tool gave no result; result then has its text
	envelope   rawjson.Value // a local tool's {ok, code, stdout, stderr}
	lean       bool
	method     string // resources/read or prompts/get, whose results are not shaped like a tool's
	unreviewed bool   // it is not for the hooks: a reference's text, or a question to the client
}

func (r *response) Failed() bool { return r.result.IsTrue("isError") }

func (r *response) content() rawjson.Value {
	if r.method != "" {
		return contentOf(r.method, r.result)
	}
	return r.result.Get("content")
}

// Fields gives tool_response the shape that hooks written for the Node version,
// or for Claude Code, expect on each path.
func (r *response) Fields(claudeCode bool) rawjson.Object {
	content := r.content()
	shown, structured := content, r.result.Get("structuredContent")
	switch {
	case claudeCode:
	case r.envelope != nil:
		shown = r.envelope
	case !r.lean && r.method == "":
		shown = r.result.Value()
		structured = nil
	case soleText(content) != nil:
		shown = soleText(content)
	}
	if shown == nil {
		shown = rawjson.Null
	}
	fields := rawjson.Of("tool_response", shown, "structured_content", structured)
	if r.Failed() {
		fields = fields.With("error", rawjson.Quote(mcp.ResultText(r.result)))
	}
	return fields
}

// soleText returns the text of content that is one text block, still encoded, or nil.
func soleText(content rawjson.Value) rawjson.Value {
	if blocks := rawjson.Items(content); len(blocks) == 1 {
		if block := rawjson.Members(blocks[0]); block.Text("type") == "text" {
			return block.Get("text")
		}
	}
	return nil
}

var blockTypes = []string{"text", "image", "audio", "resource", "resource_link"}

func isContent(value rawjson.Value) bool {
	return value.Kind() == '[' && !slices.ContainsFunc(rawjson.Items(value), func(item rawjson.Value) bool {
		return !slices.Contains(blockTypes, rawjson.Members(item).Text("type"))
	})
}

// asResult reads a hook's output: a string, an array of content blocks, a whole
// result, or any other JSON, which becomes the text.
func asResult(output rawjson.Value) rawjson.Object {
	switch whole := rawjson.Members(output); {
	case isContent(output):
		return rawjson.Of("content", output)
	case isContent(whole.Get("content")):
		return whole
	case output.Kind() == '"':
		return rawjson.Of("content", rawjson.Array(mcp.TextBlock(rawjson.Text(output))))
	}
	return rawjson.Of("content", rawjson.Array(mcp.TextBlock(string(output))))
}

// Replace takes a hook's output. Nothing of the old result survives that the hook did not see and hand back changed.
func (r *response) Replace(output rawjson.Value) {
	next := asResult(output)
	content, structured := next.Get("content"), next.Get("structuredContent")
	if r.method != "" {
		r.result = withContent(r.method, r.result, content)
		return
	}
	failed := r.Failed()
	if next.Has("isError") {
		failed = next.IsTrue("isError")
	}
	unchanged := rawjson.Equal(content, r.result.Get("content"))
	switch was := r.result.Get("structuredContent"); {
	case was == nil || unchanged && structured != nil:
	case structured == nil || rawjson.Equal(structured, was):
		structured = restructure(was, soleText(r.result.Get("content")), soleText(content))
	}
	r.result = rawjson.Of("content", content, "structuredContent", structured, "isError", failed)
	if !unchanged || !failed { // an upstream's own error passes only as the hooks have read it
		r.err = nil
	}
	if r.envelope != nil {
		r.envelope = envelopeIn(content)
	}
}

// envelopeIn is what the next hook gets of a local tool's result that one has rewritten.
func envelopeIn(content rawjson.Value) rawjson.Value {
	text := soleText(content)
	if text == nil {
		return content
	}
	if decoded := rawjson.Value(rawjson.Text(text)); rawjson.Members(decoded) != nil {
		return decoded
	}
	return text
}

// restructure makes structuredContent anew from a rewritten text, or gives nil if the text does not tell how.
func restructure(was, oldText, newText rawjson.Value) rawjson.Value {
	if members := rawjson.Members(was); len(members) == 1 && newText != nil && rawjson.Equal(members[0].Value, oldText) {
		return rawjson.Of(members[0].Name, newText).Value()
	}
	if text := rawjson.Value(rawjson.Text(newText)); rawjson.Members(text) != nil {
		return rawjson.Compact(text)
	}
	return nil
}

// Rewrite keeps the result's form, and so also an upstream's own error.
func (r *response) Rewrite(change func(rawjson.Value) rawjson.Value) bool {
	before := r.result.Value()
	after := change(before)
	if bytes.Equal(before, after) {
		return false
	}
	r.result = rawjson.Members(after)
	if r.envelope != nil {
		r.envelope = envelopeIn(r.result.Get("content"))
	}
	if answer, answered := errors.AsType[*mcp.Error](r.err); answered {
		message := rawjson.Text(change(rawjson.Quote(answer.Message)))
		r.err = &mcp.Error{Code: answer.Code, Message: message, Data: change(answer.Data)}
	}
	return true
}

// contentOf shows the result of resources/read or prompts/get as a tool's content
// blocks, so that a hook that was written for tools works on it.
func contentOf(method string, result rawjson.Object) rawjson.Value {
	var blocks []rawjson.Value
	if method == "prompts/get" {
		for _, message := range rawjson.Items(result.Get("messages")) {
			if block := rawjson.Members(message).Get("content"); block != nil {
				blocks = append(blocks, block)
			}
		}
		return rawjson.Array(blocks...)
	}
	for _, item := range rawjson.Items(result.Get("contents")) {
		if resource := rawjson.Members(item); resource.Has("text") {
			blocks = append(blocks, mcp.TextBlock(resource.Text("text")))
		} else {
			blocks = append(blocks, rawjson.Of("type", "resource", "resource", item).Value())
		}
	}
	return rawjson.Array(blocks...)
}

// withContent is the reverse. Each block takes the role, or the URI, of the part in its place, or of the last one.
func withContent(method string, result rawjson.Object, content rawjson.Value) rawjson.Object {
	field, fallback := "contents", rawjson.Of("uri", "")
	if method == "prompts/get" {
		field = "messages"
		fallback = rawjson.Of("role", "user")
	}
	old := rawjson.Items(result.Get(field))
	var parts []rawjson.Value
	for i, item := range rawjson.Items(content) {
		place := fallback
		if len(old) > 0 {
			place = rawjson.Members(old[min(i, len(old)-1)])
		}
		switch block := rawjson.Members(item); {
		case method == "prompts/get":
			parts = append(parts, place.Only("role").With("content", item).Value())
		case block.Has("resource"):
			parts = append(parts, block.Get("resource"))
		default:
			parts = append(parts, place.Only("uri", "mimeType").With("text", rawjson.Quote(block.Text("text"))).Value())
		}
	}
	return result.Only("ttlMs", "cacheScope").With(field, rawjson.Array(parts...))
}
