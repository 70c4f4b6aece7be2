package mcp

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolfunnel/internal/rawjson"
)

func TestAnyTextSurvivesAHeader(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{encodedPrefix, encodedSuffix, " ", "\r\n", "plain"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "pieces"), "")
		value := EncodeHeader(text)
		if strings.ContainsFunc(value, unprintable) || strings.TrimSpace(value) != value {
			t.Fatalf("%q is not fit for a header", value)
		}
		if got, ok := DecodeHeader(value); !ok || got != text {
			t.Fatalf("%q came back as %q", text, got)
		}
	})
}

func TestWhereAnnotationsMayStand(t *testing.T) {
	const marked = `{"type":"string","x-mcp-header":"A"}`
	const refused = -1
	for schema, want := range map[string]int{
		`{"properties":{"a":` + marked + `}}`:                                 1,
		`{"properties":{"a":{"type":["integer","null"],"x-mcp-header":"A"}}}`: 1,
		`{"properties":{"x-mcp-header":{"type":"string"}}}`:                   0,
		`{"properties":{"a":{"default":` + marked + `}}}`:                     0,
		marked: refused,
		`{"properties":{"a":{"items":` + marked + `}}}`:                                refused,
		`{"oneOf":[{"properties":{"a":` + marked + `}}]}`:                              refused,
		`{"$defs":{"a":` + marked + `}}`:                                               refused,
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`:                    refused,
		`{"properties":{"a":` + marked + `,"b":{"type":"string","x-mcp-header":"a"}}}`: refused,
	} {
		mirrors, err := Mirrors(rawjson.Value(schema))
		if (err != nil) != (want == refused) || err == nil && len(mirrors) != want {
			t.Errorf("%s: %v, %v", schema, mirrors, err)
		}
	}
}

func TestHeadersAgreeWithNestedArguments(t *testing.T) {
	mirrors, err := Mirrors(rawjson.Value(`{"properties":{"a":{"properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}`))
	if err != nil || len(mirrors) != 1 {
		t.Fatal(mirrors, err)
	}
	for _, c := range []struct {
		arguments string
		header    []string
		agrees    bool
	}{
		{`{"a":{"n":42.0}}`, []string{"42"}, true},
		{`{"a":{"n":42}}`, []string{"42.0"}, true},
		{`{"a":{"n":null}}`, nil, true},
		{`{"a":{"n":42}}`, nil, false},
		{`{"a":{"n":42}}`, []string{"42", "43"}, false},
		{`{"n":42}`, []string{"42"}, false},
	} {
		if mirrors[0].Agrees(c.header, rawjson.Value(c.arguments)) != c.agrees {
			t.Errorf("%+v", c)
		}
	}
}
