package mcp

import (
	"strings"
	"testing"
)

func TestWhyAMessageIsRefused(t *testing.T) {
	nested := func(depth int) string { // the message and its params are two levels
		return `{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":` +
			strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}}`
	}
	for _, example := range []struct{ message, want string }{
		{nested(MaxNesting), ""},
		{nested(MaxNesting + 1), "nested deeper than the limit"},
		{`{"jsonrpc":"2.0","id":1,"method":"m","params":{"depth":1,}}`, "not valid JSON"},
		{`{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":{"b":1,"b":2}}}`, `duplicate key "b"`},
		{`{"jsonrpc":"2.0","id":1,"method":"m","params":[]}`, "must each be a JSON object"},
		{`{"id":1,"method":"m"}`, `"jsonrpc": "2.0"`},
	} {
		m, err := ParseFromClient([]byte(example.message))
		if (err == nil) != (example.want == "") || err != nil && !strings.Contains(err.Message, example.want) {
			t.Errorf("%.80s gave %v, want %q", example.message, err, example.want)
		}
		if string(m.ID) != "1" {
			t.Errorf("%.80s lost its id", example.message)
		}
	}
}
