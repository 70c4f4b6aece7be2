package rawjson

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"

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

// JSON has one kind of number, so 2.0 is as whole as 2.
var decoding = sync.OnceValue(func() json.Options {
	return json.JoinOptions(lenient, json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, target *int) error {
		number, err := strconv.ParseFloat(string(data), 64)
		if IsNull(data) {
			return nil
		}
		if err != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
			return errors.New("not a whole number")
		}
		*target = int(number)
		return nil
	})))
})

// Unmarshal decodes data into v. Names match exactly, and unknown ones are skipped.
func Unmarshal(data []byte, v any) error {
	err := json.Unmarshal(data, v, decoding())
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

// UnmarshalFields is Unmarshal for an entry that is still shown if it is faulty: one wrong field costs no other.
func UnmarshalFields(data []byte, v any) error {
	err := Unmarshal(data, v)
	if err != nil {
		for _, field := range Members(data) {
			_ = Unmarshal(Object{field}.Value(), v) // err names the first that fails
		}
	}
	return err
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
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
