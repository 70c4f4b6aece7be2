package rawjson

import "testing"

func TestObjects(t *testing.T) {
	for input, want := range map[string]string{
		`[{"a":1.0}, {} ,{"b":[{"c":2}]}]`: `[{"a":1.0},{},{"b":[{"c":2}]}]`,
		`[1,"x",[{}],null,{"a":1}]`:        `[{"a":1}]`,
		`{"a":{}}`:                         `[]`,
		`[{"a":1},{"b":`:                   `[]`,
		``:                                 `[]`,
	} {
		var items []Value
		for _, object := range Objects(Value(input)) {
			items = append(items, object.Value())
		}
		if got := string(Array(items...)); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}
