package schema

import (
	"strings"
	"testing"

	"toolfunnel/internal/rawjson"
)

func TestConform(t *testing.T) {
	shape := ShapeOf(rawjson.Value(`{"type":"object","$defs":{"node":{"properties":{"on":{"type":"boolean"},"next":{"$ref":"#/$defs/node"}}}},
		"properties":{"b":{"type":"boolean"},"n":{"anyOf":[{"type":"integer"},{"type":"null"}]},"s":{"type":"string"},"either":{"type":["string","number"]},
		"l":{"type":"array","items":{"type":"number"}},"tree":{"$ref":"#/$defs/node"},"free":{},"level":{"enum":[1,2]},
		"o":{"type":"object","additionalProperties":{"type":"boolean"}}}}`))
	for args, want := range map[string]string{
		`{"b":"true","n":" 5","s":"5"}`:                              `{"b":true,"n":5,"s":"5"}`,
		`{"b":"False","level":"2"}`:                                  `{"b":false,"level":2}`,
		`{"n":"12345678901234567890"}`:                               `{"n":12345678901234567890}`,
		`{"l":"[\"1\", 2]","o":{"x":"true"}}`:                        `{"l":[1,2],"o":{"x":true}}`,
		`{"tree":{"next":{"next":{"on":"true"}}}}`:                   `{"tree":{"next":{"next":{"on":true}}}}`,
		`{ "either": "5", "free": "true", "b": null, "other": "1" }`: `{ "either": "5", "free": "true", "b": null, "other": "1" }`,
		`{"b":"yes"}`: "mistyped", `{"b":1}`: "mistyped", `{"n":"0x10"}`: "mistyped", `{"s":["x"]}`: "mistyped",
		`{"l":["a"]}`: "mistyped", `{"o":"{\"x\":true,\"x\":false}"}`: "mistyped",
		`{"B":true}`: "misspelt", `{"tree":{"On":"true"}}`: `{"tree":{"on":true}}`, `{"tree":{"On":true,"on":false}}`: "misspelt",
	} {
		conformed := shape.Conform(rawjson.Value(args), true)
		got := string(conformed.Args)
		if conformed.Mistyped != nil {
			got = "mistyped"
		}
		if conformed.Misspelt != nil {
			got = "misspelt"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestRepair(t *testing.T) {
	const sound = `{"properties":{"type":{"type":["string","null"]},"required":{"type":"boolean"}},"type":"object","x":1.0}`
	for schema, want := range map[string]string{
		sound: sound, ``: `{"type":"object"}`, `[]`: `{"type":"object"}`, `"{\"type\":\"dict\"}"`: `{"type":"object"}`,
		`{"properties":{"n":{"type":"int"},"s":"str"}}`:          `{"type":"object","properties":{"n":{"type":"integer"},"s":{"type":"string"}}}`,
		`{"type":"object","properties":{"a":{"required":true}}}`: `{"type":"object","properties":{"a":{}},"required":["a"]}`,
		`{"type":"object","properties":[],"required":null}`:      `{"type":"object","properties":{}}`,
		`{"type":"string"}`: "", `5`: "", `{"properties":{"a":{"type":"Person"}}}`: "",
	} {
		got, err := Repair(rawjson.Value(schema))
		if (err != nil) != (want == "") || err == nil && string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", schema, got, err, want)
		}
	}
}

func TestOnlyTheUnreadableKeywordIsDropped(t *testing.T) {
	for _, example := range []struct{ property, good, bad, dropped string }{
		{`{"type":"string","pattern":"^(?!x)"}`, `"x"`, `1`, "pattern"},
		{`{"pattern":"^[\\u0041-\\u005a]$"}`, `"B"`, `"b"`, ""},
		{`{"minimum":1,"exclusiveMinimum":true}`, `2`, `1`, ""},
		{`{"type":"int","maximum":"3"}`, `4`, `"4"`, "maximum"},
		{`{"type":"number","$ref":"https://example.com/x"}`, `4`, `"4"`, "$ref"},
		{`{"type":"number","multipleOf":0.01}`, `19.99`, `"4"`, ""},
	} {
		v := Compile(rawjson.Value(`{"type":"object","properties":{"a":` + example.property + `},"required":["a"]}`))
		if (v.Problem != nil) != (example.dropped != "") || v.Problem != nil && !strings.Contains(v.Problem.Error(), example.dropped) {
			t.Errorf("%s: %v", example.property, v.Problem)
		}
		good, bad := v.Check(rawjson.Value(`{"a":`+example.good+`}`)), v.Check(rawjson.Value(`{"a":`+example.bad+`}`))
		if good != nil || bad == nil || v.Check(rawjson.EmptyObject) == nil {
			t.Errorf("%s: the good value gave %v, and the bad one %v", example.property, good, bad)
		}
	}
}
