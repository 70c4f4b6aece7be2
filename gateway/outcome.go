package gateway

import (
	"slices"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// outcome is what came of running a tool. It implements hooks.Outcome.
type outcome struct {
	result   rawjson.Object
	err      error         // an upstream's protocol error; result then has its text
	envelope rawjson.Value // a local tool's {ok, code, stdout, stderr}
	absent   bool          // the tool gave no result
	final    bool          // it is not for the hooks: a reference's text, or a question to the client
	lean     bool
}

func (o *outcome) fail(err error) {
	o.result = mcp.TextResult(err.Error(), true)
	o.absent = true
}

func (o *outcome) Failed() bool { return o.result.IsTrue("isError") }

// Fields gives tool_response the shape that hooks written for the Node version,
// or for Claude Code, expect on each path.
func (o *outcome) Fields(claudeCode, checksAll bool) rawjson.Object {
	content := o.result.Get("content")
	response, structured := content, o.result.Get("structuredContent")
	switch {
	case claudeCode:
	case o.envelope != nil:
		response = o.envelope
	case !checksAll && (o.absent || o.lean && o.Failed()):
		response = nil
	case !o.lean:
		response = o.result.Value()
		structured = nil
	case soleText(content) != nil:
		response = soleText(content)
	}
	if response == nil {
		response = rawjson.Null
	}
	fields := rawjson.Of("tool_response", response, "structured_content", structured)
	if o.Failed() {
		fields = fields.With("error", rawjson.Quote(mcp.ResultText(o.result)))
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

// Replace takes a string, an array of content blocks, a whole result, or any
// other JSON, which becomes the text. Nothing of the old result survives that
// the hook did not see and hand back changed.
func (o *outcome) Replace(output rawjson.Value) {
	old, whole := o.result, rawjson.Members(output)
	content, structured := output, rawjson.Value(nil)
	failed := o.Failed()
	switch {
	case isContent(output):
	case isContent(whole.Get("content")):
		content = whole.Get("content")
		structured = whole.Get("structuredContent")
		if whole.Has("isError") {
			failed = whole.IsTrue("isError")
		}
	case output.Kind() == '"':
		content = rawjson.Array(mcp.TextBlock(rawjson.Text(output)))
	default:
		content = rawjson.Array(mcp.TextBlock(string(output)))
	}
	unchanged := rawjson.Equal(content, old.Get("content"))
	switch was := old.Get("structuredContent"); {
	case was == nil || unchanged && structured != nil:
	case structured == nil || rawjson.Equal(structured, was):
		structured = restructure(was, soleText(old.Get("content")), soleText(content))
	}
	o.result = rawjson.Of("content", content, "structuredContent", structured, "isError", failed)
	o.err = nil
	o.absent = false
	if o.envelope != nil {
		o.envelope = soleText(content)
		if o.envelope == nil {
			o.envelope = content
		} else if text := rawjson.Value(rawjson.Text(o.envelope)); rawjson.Members(text) != nil {
			o.envelope = text
		}
	}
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
