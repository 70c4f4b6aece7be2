package desktop

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// Bridge is the one binding that the page has. Every answer and error passes it, and it promises two things of them:
//
//   - A list or a map is never null, unless its field is left out when it is empty.
//   - Text has its hidden characters spelled out, since strangers write much of it.
//
// What the page sends back must stay as it is. So nothing is spelled out in a type that some method takes as an
// argument, in an answer that is one bare string, or in a field with the tag `page:"raw"`.
type Bridge struct {
	methods  map[string]reflect.Value
	sentBack map[reflect.Type]bool
}

func newBridge(bindings []any) *Bridge {
	b := &Bridge{methods: map[string]reflect.Value{}, sentBack: map[reflect.Type]bool{}}
	for _, binding := range bindings {
		tab := reflect.ValueOf(binding)
		for method, bound := range tab.Methods() {
			b.methods[tab.Type().Elem().Name()+"."+method.Name] = bound
			for parameter := range bound.Type().Ins() {
				if parameter.Kind() == reflect.Slice || parameter.Kind() == reflect.Pointer {
					parameter = parameter.Elem()
				}
				b.sentBack[parameter] = parameter.Kind() == reflect.Struct
			}
		}
	}
	return b
}

// Call runs a method, named like "Tools.List".
func (b *Bridge) Call(name string, args []json.RawMessage) (any, error) {
	method, found := b.methods[name]
	if !found || method.Type().NumIn() != len(args) {
		return nil, fmt.Errorf("there is no method %s with %d arguments", name, len(args))
	}
	var values []reflect.Value
	for i, arg := range args {
		value := reflect.New(method.Type().In(i))
		if err := json.Unmarshal(arg, value.Interface()); err != nil {
			return nil, fmt.Errorf("argument %d of %s: %w", i+1, name, err)
		}
		values = append(values, value.Elem())
	}
	var answer any
	for _, result := range method.Call(values) {
		if result.Type() != reflect.TypeFor[error]() {
			answer = b.forPage(result, reflect.Indirect(result).Kind() == reflect.String).Interface()
		} else if !result.IsNil() {
			return nil, result.Interface().(error)
		}
	}
	return answer, nil
}

// encodeProblem is how an error reaches the page. Wails passes on only a message, so the problem travels in it as JSON.
func encodeProblem(err error) any {
	return string(rawjson.Marshal(new(Bridge).forPage(reflect.ValueOf(problem.Of(err)), false).Interface()))
}

// forPage returns a copy, since the value may be part of a snapshot.
func (b *Bridge) forPage(value reflect.Value, raw bool) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	b.prepare(copied, raw)
	return copied
}

func (b *Bridge) prepare(value reflect.Value, raw bool) {
	kind := value.Type()
	switch {
	case kind.Implements(reflect.TypeFor[json.Marshaler]()):
	case kind.Kind() == reflect.String && !raw:
		value.SetString(visible.Text(strings.ReplaceAll(value.String(), "\r\n", "\n")))
	case kind.Kind() == reflect.Pointer && !value.IsNil():
		value.Set(b.forPage(value.Elem(), raw).Addr())
	case kind.Kind() == reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(kind, 0, value.Len()), value))
		for i := range value.Len() {
			b.prepare(value.Index(i), raw)
		}
	case kind.Kind() == reflect.Map:
		members := reflect.MakeMap(kind)
		for key, member := range value.Seq2() {
			members.SetMapIndex(key, b.forPage(member, raw))
		}
		value.Set(members)
	case kind.Kind() == reflect.Struct:
		for field, member := range value.Fields() {
			tag := field.Tag.Get("json")
			isSent := tag != "-" && (!strings.Contains(tag, ",omit") || !member.IsZero())
			if isSent && (member.CanSet() || field.Anonymous && member.Kind() == reflect.Struct) {
				b.prepare(member, raw || b.sentBack[kind] || field.Tag.Get("page") == "raw")
			}
		}
	}
}
