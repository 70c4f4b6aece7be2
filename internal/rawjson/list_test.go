package rawjson

import (
	"slices"
	"strings"
	"testing"
)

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

func TestAListThatWasSplitEarlyIsLikeAnyOther(t *testing.T) {
	for _, array := range []string{
		`[]`, `[ {"a":[1]} ,2,{"b":"]"}]`, `{"a":1}`, `null`, "[" + strings.Repeat(`{"a":1},`, 2*maxSplitEarly) + `{"z":1}]`,
	} {
		var object Object
		err := Scan([]byte(`{"x":1,"list" :`+"\r\n\t"+array+` ,"y":[{}]}`), false, func(s *Scanner) (err error) {
			object, err = s.Object("list")
			return err
		})
		if err != nil || string(object.Get("list")) != array {
			t.Fatalf("%.40s: read %.40s, %v", array, object.Get("list"), err)
		}
		if got := object.Objects("list"); !slices.EqualFunc(got, Objects(Value(array)), Object.Identical) {
			t.Errorf("%.40s: got %d other objects", array, len(got))
		}
		object[1].Value = Value(`[{"new":true}]`)
		if got := object.Objects("list"); len(got) != 1 || !got[0].IsTrue("new") {
			t.Errorf("%.40s: its objects outlived it", array)
		}
	}
}
