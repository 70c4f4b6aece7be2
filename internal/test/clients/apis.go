package clients

import (
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// messagesAPI is Anthropic's.
type messagesAPI struct{}

func (messagesAPI) serves(path string) bool { return path == "/v1/messages" }

func (messagesAPI) read(body gjson.Result, r *Request) {
	r.addContent("", body.Get("system"))
	referenced := map[string]bool{}
	for _, message := range body.Get("messages").Array() {
		r.addContent("", message.Get("content"))
		for _, block := range message.Get("content").Array() {
			switch block.Get("type").Str {
			case "tool_use":
				r.addText("", block.Get("name").Str+block.Get("input").Raw)
			case "tool_result":
				r.addContent(block.Get("tool_use_id").Str, block.Get("content"))
				for _, name := range block.Get("content.#.tool_name").Array() {
					referenced[name.Str] = true
				}
			}
		}
	}
	// The provider shows the model a deferred tool only once a search has referred to it.
	for _, tool := range body.Get("tools").Array() {
		if name := tool.Get("name").Str; !tool.Get("defer_loading").Bool() || referenced[name] {
			r.Tools[name] = tool
		}
	}
}

func (messagesAPI) write(w io.Writer, calls []Call) {
	usage := M{"input_tokens": 1, "output_tokens": 1}
	id := "msg_last"
	if len(calls) > 0 {
		id = "msg_" + calls[0].id
	}
	event(w, M{"type": "message_start", "message": M{
		"id": id, "type": "message", "role": "assistant", "model": "mock", "content": []M{}, "usage": usage,
	}})
	block := func(index int, start, delta M) {
		event(w, M{"type": "content_block_start", "index": index, "content_block": start})
		event(w, M{"type": "content_block_delta", "index": index, "delta": delta})
		event(w, M{"type": "content_block_stop", "index": index})
	}
	for i, call := range calls {
		block(i, M{"type": "tool_use", "id": call.id, "name": call.Tool, "input": M{}},
			M{"type": "input_json_delta", "partial_json": encode(call.Args)})
	}
	reason := "tool_use"
	if len(calls) == 0 {
		reason = "end_turn"
		block(0, M{"type": "text", "text": ""}, M{"type": "text_delta", "text": lastWord})
	}
	event(w, M{"type": "message_delta", "delta": M{"stop_reason": reason}, "usage": usage})
	event(w, M{"type": "message_stop"})
}

// responsesAPI is OpenAI's newer one.
type responsesAPI struct{}

func (responsesAPI) serves(path string) bool { return path == "/v1/responses" }

func (responsesAPI) read(body gjson.Result, r *Request) {
	r.addContent("", body.Get("instructions"))
	tools := body.Get("tools").Array()
	for _, item := range body.Get("input").Array() {
		tools = append(tools, item.Get("tools").Array()...)
		r.addContent("", item.Get("content"))
		r.addContent("", item.Get("input"))
		r.addContent("", item.Get("arguments"))
		r.addContent(item.Get("call_id").Str, item.Get("output"))
	}
	for _, tool := range tools {
		r.Tools[tool.Get("name").Str] = tool
	}
}

func (responsesAPI) write(w io.Writer, calls []Call) {
	event(w, M{"type": "response.created", "response": M{"id": "response"}})
	item := func(item M) { event(w, M{"type": "response.output_item.done", "item": item}) }
	for _, call := range calls {
		if call.Input != "" {
			item(M{"type": "custom_tool_call", "call_id": call.id, "name": call.Tool, "input": call.Input})
		} else {
			item(M{"type": "function_call", "call_id": call.id, "name": call.Tool, "arguments": encode(call.Args)})
		}
	}
	if len(calls) == 0 {
		item(M{"type": "message", "role": "assistant", "content": []M{{"type": "output_text", "text": lastWord}}})
	}
	event(w, M{"type": "response.completed", "response": M{"id": "response"}})
}

// geminiAPI is Google's.
type geminiAPI struct{}

func (geminiAPI) serves(path string) bool { return strings.HasSuffix(path, ":streamGenerateContent") }

func (geminiAPI) read(body gjson.Result, r *Request) {
	r.addContent("", body.Get("systemInstruction.parts"))
	for _, part := range body.Get("contents.#.parts|@flatten").Array() {
		r.addContent("", part)
		r.Images += len(part.Get("@dig:inlineData").Array())
		if call := part.Get("functionCall"); call.Exists() {
			r.addText("", call.Get("name").Str+call.Get("args").Raw)
		}
		r.addContent(part.Get("functionResponse.id").Str, part.Get("functionResponse.response.@values"))
	}
	for _, tool := range body.Get("tools.#.functionDeclarations|@flatten").Array() {
		r.Tools[tool.Get("name").Str] = tool
	}
}

func (geminiAPI) write(w io.Writer, calls []Call) {
	var parts []M
	for _, call := range calls {
		parts = append(parts, M{"functionCall": M{"id": call.id, "name": call.Tool, "args": call.Args}})
	}
	if len(calls) == 0 {
		parts = []M{{"text": lastWord}}
	}
	event(w, M{"candidates": []M{{"content": M{"role": "model", "parts": parts}, "finishReason": "STOP"}}})
}

// chatAPI is OpenAI's chat completions.
type chatAPI struct{}

func (chatAPI) serves(path string) bool { return path == "/v1/chat/completions" }

func (chatAPI) read(body gjson.Result, r *Request) {
	for _, message := range body.Get("messages").Array() {
		r.addContent(message.Get("tool_call_id").Str, message.Get("content"))
		for _, call := range message.Get("tool_calls.#.function").Array() {
			r.addText("", call.Get("name").Str+call.Get("arguments").Str)
		}
	}
	for _, tool := range body.Get("tools.#.function").Array() {
		r.Tools[tool.Get("name").Str] = tool
	}
}

func (chatAPI) write(w io.Writer, calls []Call) {
	delta, reason := M{"role": "assistant", "content": lastWord}, "stop"
	if len(calls) > 0 {
		var toolCalls []M
		for i, call := range calls {
			function := M{"name": call.Tool, "arguments": encode(call.Args)}
			toolCalls = append(toolCalls, M{"index": i, "id": call.id, "type": "function", "function": function})
		}
		delta = M{"role": "assistant", "tool_calls": toolCalls}
		reason = "tool_calls"
	}
	event(w, M{"choices": []M{{"index": 0, "delta": delta}}})
	event(w, M{"choices": []M{{"index": 0, "delta": M{}, "finish_reason": reason}}})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
