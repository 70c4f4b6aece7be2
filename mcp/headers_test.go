package mcp

import (
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/internal/rawjson"
)

func TestHeadersThatWeSetPassOurCheck(t *testing.T) {
	schema := rawjson.Value(`{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}`)
	pieces := rapid.OneOf(rapid.StringN(1, 9, -1), rapid.SampledFrom([]string{"=?base64?", "?=", " ", "\r\n", "plain"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces"), "")
		m := &Message{Method: "tools/call", Params: rawjson.Of("name", text, "arguments", rawjson.Of("a", text))}
		header := http.Header{}
		m.SetHeaders(header, schema)
		if len(header) != 3 || m.CheckHeaders(header) != nil || CheckParamHeaders(header, schema, m.Params) != nil {
			t.Fatalf("%q became %q", text, header)
		}
	})
}

func TestParamHeadersAgreeWithArguments(t *testing.T) {
	schema := rawjson.Value(`{"properties":{"a":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}`)
	for _, c := range []struct {
		params string
		header []string
		agrees bool
	}{
		{`{"arguments":{"a":{"n":42.0}}}`, []string{"42"}, true},
		{`{"arguments":{"a":{"n":42}}}`, []string{"42.0"}, true},
		{`{"arguments":{"a":{"n":null}}}`, nil, true},
		{`{"arguments":{"a":{"n":42}}}`, nil, false},
		{`{"arguments":{"a":{"n":42}}}`, []string{"42", "43"}, false},
		{`{"arguments":{"n":42}}`, []string{"42"}, false},
		{`{"arguments":{"a":{"n":1}},"Arguments":{"a":{"n":42}}}`, []string{"42"}, false},
	} {
		err := CheckParamHeaders(http.Header{"Mcp-Param-N": c.header}, schema, rawjson.Members(rawjson.Value(c.params)))
		if (err == nil) != c.agrees {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
