package rawjson

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
)

// TypeError says, in the terms of whoever wrote the JSON, that a value has the wrong type.
type TypeError struct {
	Path   string // like "invoke.path"; empty for the whole value
	Want   string
	Offset int
}

func (e *TypeError) Error() string {
	return fmt.Sprintf("%s must be %s", cmp.Or(e.Path, "the value"), e.Want)
}

// Unmarshal decodes data into v. Names match exactly, and unknown ones are skipped.
func Unmarshal(data []byte, v any) error {
	err := json.Unmarshal(data, v, lenient)
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	if !ok || mismatch.GoType == nil {
		return err
	}
	var path []string
	for name := range mismatch.JSONPointer.Tokens() {
		path = append(path, name)
	}
	return &TypeError{Path: strings.Join(path, "."), Want: describe(mismatch.GoType), Offset: int(mismatch.ByteOffset)}
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
