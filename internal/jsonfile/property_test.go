package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/tailscale/hujson"
	"pgregory.net/rapid"

	"toolfunnel/internal/jsonfile/jsonfiletest"
)

func decode(t rapid.TB, plain []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %q", err, plain)
	}
	return value
}

func mustParse(t rapid.TB, file []byte) *Doc {
	doc, err := Parse(file)
	if err != nil {
		t.Fatalf("%v in %q", err, file)
	}
	return doc
}

// visit calls f with the path of every value, in a fixed order.
func visit(value any, path []any, f func(path []any, value any)) {
	f(slices.Clip(path), value)
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			visit(value[key], append(slices.Clip(path), key), f)
		}
	case []any:
		for i, element := range value {
			visit(element, append(slices.Clip(path), i), f)
		}
	}
}

// without is the model of Delete.
func without(value any, path []any) any {
	if list, isList := value.([]any); isList {
		i := path[0].(int)
		if len(path) == 1 {
			return slices.Delete(list, i, i+1)
		}
		list[i] = without(list[i], path[1:])
		return list
	}
	object, key := value.(map[string]any), path[0].(string)
	if len(path) == 1 {
		delete(object, key)
	} else {
		object[key] = without(object[key], path[1:])
	}
	return object
}

// checkInsertionsUndo adds to every container in turn, and deletes that again
// from a fresh parse, as a later process would.
func checkInsertionsUndo(t rapid.TB, file []byte) {
	visit(decode(t, mustParse(t, file).JSON()), nil, func(path []any, value any) {
		doc, added := mustParse(t, file), map[string]any{"x": []any{"<y>"}}
		var err error
		switch value := value.(type) {
		case map[string]any:
			if _, taken := value["added"]; taken {
				return
			}
			path = append(path, "added")
			err = doc.Set(added, path...)
		case []any:
			err = doc.Append(added, path...)
			path = append(path, len(value))
		default:
			return
		}
		edited := doc.Bytes()
		doc = mustParse(t, edited)
		if at, _, depth := doc.find(path); err != nil || depth < len(path) || !reflect.DeepEqual(decode(t, doc.plain[at.value:at.end]), added) {
			t.Fatalf("adding %v to %q gave %q, %v", path, file, edited, err)
		}
		if err := doc.Delete(path...); err != nil || !bytes.Equal(doc.Bytes(), file) {
			t.Fatalf("%v: %q became %q, then %q, %v", path, file, edited, doc.Bytes(), err)
		}
	})
}

func checkDeletions(t rapid.TB, file []byte) {
	plain := mustParse(t, file).JSON()
	visit(decode(t, plain), nil, func(path []any, _ any) {
		if len(path) == 0 {
			return
		}
		doc := mustParse(t, file)
		if err := doc.Delete(path...); err != nil || !reflect.DeepEqual(decode(t, doc.JSON()), without(decode(t, plain), path)) {
			t.Fatalf("deleting %v from %q gave %q, %v", path, file, doc.Bytes(), err)
		}
	})
}

func TestDeleteUndoesAnInsertion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkInsertionsUndo(t, jsonfiletest.Object(t)) })
}

func TestDeleteTakesOnlyItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkDeletions(t, jsonfiletest.Object(t)) })
}

func TestStandardAgreesWithHuJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := append(bytes.TrimPrefix(jsonfiletest.Object(t), []byte(byteOrderMark)), '\n')
		before := bytes.Clone(file)
		got, err := Standard(file)
		want, _ := hujson.Standardize(bytes.Clone(file))
		if err != nil || !bytes.Equal(got, want) || !bytes.Equal(file, before) {
			t.Fatalf("%q gave %q, %v; want %q", before, got, err, want)
		}
	})
}

func FuzzEdits(f *testing.F) {
	for _, seed := range []string{"", "{}", "\ufeff{\r\n}", `[1, /* a */ {"b":[],}, ] // c`, "{\n\t\"a\": {\n\t\t// none\n\t}\n}", `{"a" 1}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		plain, blank, err := standard(file)
		var syntax *SyntaxError
		switch {
		case err != nil && !errors.As(err, &syntax):
			t.Fatalf("got %v, want a syntax error", err)
		case err != nil || blank || len(file) > 500:
			return
		case len(plain) != len(file):
			t.Fatalf("%q has other offsets than %q", plain, file)
		}
		checkInsertionsUndo(t, file)
		checkDeletions(t, file)
	})
}
