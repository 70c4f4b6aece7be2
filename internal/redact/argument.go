package redact

import (
	"bytes"
	"slices"
	"strings"

	"toolfunnel/internal/rawjson"
)

// InArgument finds the secrets in one string of a call's arguments, by its name and by their places in it.
// It leaves those that have a shape to Shapes. It errs towards hiding, so it is for records and not for results.
func InArgument(name, text string) []Span {
	const longestLine = 1024
	if text == "" || text == Mark {
		return nil
	}
	// "key" is mostly that of a map, or of the keyboard.
	if name != "key" && NamesSecret(name) && (namesPassword(name) || !isPlain(text) && len(text) >= minLength) {
		return []Span{{len(text) - len(WithoutScheme(text)), len(text), name}}
	}
	masked := strings.ReplaceAll(text, Mark, strings.Repeat("*", len(Mark))) // which is a placeholder
	spans := placedInCode(masked)
	// A command or an address gets the slow patterns too.
	hasSign := len(text) <= longestLine && strings.ContainsAny(text, "=: @") &&
		(HintsAtSecret(text) || strings.Contains(text, "@") || strings.Contains(text, "-p"))
	if hasSign {
		spans = append(spans, Credentials("", masked)...)
	}
	return ordered(spans)
}

// In a form's field or a header, one of the first says what one of the second is.
var (
	labelKeys = []string{"name", "key", "label", "element", "selector", "field", "header", "type", "id"}
	valueKeys = []string{"value", "values", "text"}
)

// MapArguments passes each string of a call's arguments through change, with the name that it goes under.
// That is a secret's name also for all that lies within it, and for the value in {name: "password", value}.
func MapArguments(args rawjson.Value, change func(name, text string) string) rawjson.Value {
	return mapWithin(args, "", 0, change)
}

func mapWithin(value rawjson.Value, name string, depth int, change func(name, text string) string) rawjson.Value {
	const maxDepth = 8 // each level reads its text again
	switch kind := value.Kind(); {
	case kind == '0' && namesPassword(name):
		return rawjson.Quote(change(name, string(value)))
	case kind == '"':
		text := rawjson.Text(value)
		if changed := change(name, text); changed != text {
			return rawjson.Quote(changed)
		}
		return value
	case kind == '[' && depth < maxDepth:
		items := rawjson.Items(value)
		for i, item := range items {
			items[i] = mapWithin(item, name, depth+1, change)
		}
		return rawjson.Array(items...)
	case kind == '{' && depth < maxDepth:
		members := rawjson.Members(value)
		label, isChanged := labelOf(members), false
		for i, member := range members {
			under := member.Name
			if isValue := slices.Contains(valueKeys, member.Name); isValue && label != "" {
				under = label
			} else if namesPassword(name) || isValue && NamesSecret(name) {
				under = name
			}
			members[i] = rawjson.Member{Name: change("", member.Name), Value: mapWithin(member.Value, under, depth+1, change)}
			isChanged = isChanged || members[i].Name != member.Name || !bytes.Equal(members[i].Value, member.Value)
		}
		if isChanged {
			return members.Value()
		}
		return value
	}
	return rawjson.MapStrings(value, func(key, text string) string {
		if key == "" || namesPassword(name) {
			key = name
		}
		return change(key, text)
	})
}

// labelOf is the secret's name that one member of an object gives to another, or "".
func labelOf(members rawjson.Object) string {
	for _, member := range members.Only(labelKeys...) {
		if len(member.Value) <= 2*maxNameBytes && NamesSecret(rawjson.Text(member.Value)) {
			return rawjson.Text(member.Value)
		}
	}
	return ""
}
