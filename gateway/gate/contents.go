package gate

import (
	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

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
