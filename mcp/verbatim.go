package mcp

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/rawjson"
)

// Verbatim returns a received message that is sent on as the very bytes that came, whatever becomes of its fields.
func (m *Message) Verbatim() *Message {
	same := *m
	same.isVerbatim = m.line != nil
	return &same
}

// WithID returns the message under another id. A verbatim one keeps all its other bytes.
func (m *Message) WithID(id rawjson.Value) *Message {
	if bytes.Equal(m.ID, id) {
		return m
	}
	changed := *m
	changed.ID = id
	if m.isVerbatim {
		changed.line = splice(m.line, "id", id)
	}
	return &changed
}

// WithSubscription returns a verbatim notification for another subscriptions/listen request.
func (m *Message) WithSubscription(id rawjson.Value) *Message {
	changed, _ := ParseFromServer(splice(m.line, `params._meta.io\.modelcontextprotocol/subscriptionId`, id))
	return changed.Verbatim()
}

// WithResult returns a verbatim response with another result in the same envelope.
func (m *Message) WithResult(result rawjson.Object) *Message {
	changed, _ := ParseFromServer(splice(m.line, "result", result.Value()))
	return changed.Verbatim()
}

func splice(line []byte, path string, value rawjson.Value) []byte {
	old := gjson.GetBytes(line, path)
	if !old.Exists() {
		return line
	}
	return slices.Concat(line[:old.Index], []byte(value), line[old.Index+len(old.Raw):])
}
