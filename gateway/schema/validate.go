package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"toolfunnel/internal/rawjson"
)

// Validator checks arguments against as much of a schema as can be enforced.
type Validator struct {
	// Problem names what is not enforced, or is nil.
	Problem error

	resolved *jsonschema.Resolved // nil if there is nothing to check
}

// Compile drops a keyword that cannot be read, and keeps the rest.
func Compile(schema rawjson.Value) *Validator {
	top := rawjson.Members(schema)
	if len(top.Without("type", "$schema")) == 0 {
		return &Validator{}
	}
	if strings.Contains(top.Text("$schema"), "/draft-0") {
		top = top.With("$schema", rawjson.Quote("http://json-schema.org/draft-07/schema#"))
	} else {
		top = top.Without("$schema")
	}
	var dropped []string
	readable := rewrite(top.Value(), 0, func(members rawjson.Object) rawjson.Object {
		members, unreadable := enforceable(members, top)
		dropped = append(dropped, unreadable...)
		return members
	})

	v := new(Validator)
	var parsed jsonschema.Schema
	err := json.Unmarshal(readable, &parsed)
	if err == nil {
		v.resolved, err = parsed.Resolve(nil) // with no loader, it fetches nothing
	}
	slices.Sort(dropped)
	switch {
	case err != nil:
		v.Problem = fmt.Errorf("its inputSchema is not enforced, since it cannot be read: %w", err)
	case dropped != nil:
		v.Problem = fmt.Errorf("its inputSchema is enforced without its %s, which cannot be read",
			strings.Join(slices.Compact(dropped), " and "))
	}
	return v
}

// enforceable is one schema without the keywords that the library would fail on, which it also names.
func enforceable(schema, top rawjson.Object) (kept rawjson.Object, dropped []string) {
	schema, err := repairKeywords(schema)
	if err != nil {
		schema = schema.Without("type")
		dropped = append(dropped, "type")
	}
	kept = rawjson.Object{}
	for _, keyword := range schema {
		if keyword.Name == "pattern" && keyword.Value.Kind() == '"' {
			keyword.Value = rawjson.Quote(withGoEscapes(rawjson.Text(keyword.Value)))
		}
		switch {
		case keyword.Name == "multipleOf" && strings.ContainsAny(string(keyword.Value), ".eE"):
			// The library divides in binary, where 19.99 is no multiple of 0.01.
		case isReadable(keyword, top):
			kept = append(kept, keyword)
		default:
			dropped = append(dropped, keyword.Name)
		}
	}
	if slices.Contains(dropped, "patternProperties") { // their properties would now count as additional
		kept = kept.Without("additionalProperties")
	}
	return kept, dropped
}

func withGoEscapes(pattern string) string {
	if !strings.Contains(pattern, `\u`) {
		return pattern
	}
	return regexp.MustCompile(`\\u\{?([[:xdigit:]]{4})\}?`).ReplaceAllString(pattern, `\x{$1}`)
}

func isReadable(keyword rawjson.Member, top rawjson.Object) bool {
	compiles := func(pattern string) bool {
		_, err := regexp.Compile(pattern)
		return err == nil
	}
	switch {
	case keyword.Name == "pattern":
		return keyword.Value.Kind() == '"' && compiles(rawjson.Text(keyword.Value))
	case keyword.Name == "patternProperties":
		return !slices.ContainsFunc(rawjson.Members(keyword.Value), func(m rawjson.Member) bool { return !compiles(m.Name) })
	case keyword.Name == "$ref":
		reference := rawjson.Text(keyword.Value)
		return strings.HasPrefix(reference, "#") && (!strings.HasPrefix(reference, "#/") || Follow(top, reference) != nil)
	case slices.Contains(SubKeywords, keyword.Name) || slices.Contains(MapKeywords, keyword.Name):
		return strings.ContainsRune("{[tf", rune(keyword.Value.Kind())) // what is within has had its turn
	}
	return json.Unmarshal(rawjson.Object{keyword}.Value(), new(jsonschema.Schema)) == nil
}

// Follow finds the schema that a reference such as #/$defs/Page names, or returns nil.
func Follow(top rawjson.Object, reference string) rawjson.Object {
	pointer, isLocal := strings.CutPrefix(reference, "#")
	if !isLocal {
		return nil
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~").Replace
	target := top.Value()
	for _, step := range strings.Split(pointer, "/")[1:] {
		target = stepInto(target, unescape(step))
	}
	return rawjson.Members(target)
}

func stepInto(value rawjson.Value, step string) rawjson.Value {
	for i, item := range rawjson.Items(value) {
		if fmt.Sprint(i) == step {
			return item
		}
	}
	return rawjson.Members(value).Get(step)
}

// Check says how args fail the schema, or returns nil.
func (v *Validator) Check(args rawjson.Value) error {
	if v.resolved == nil {
		return nil
	}
	decoded, err := rawjson.Decode(args)
	if err == nil {
		err = v.resolved.Validate(decoded)
	}
	if err != nil {
		return errors.New(plainReason(err))
	}
	return nil
}

// plainReason keeps the innermost of the library's "validating /properties/x: " prefixes.
func plainReason(err error) string {
	reason, where := err.Error(), ""
	for strings.HasPrefix(reason, "validating ") {
		where, reason, _ = strings.Cut(strings.TrimPrefix(reason, "validating "), ": ")
	}
	if len(reason) > 400 { // it quotes the value
		reason = strings.ToValidUTF8(reason[:200]+" … "+reason[len(reason)-200:], "")
	}
	if name := strings.TrimPrefix(strings.ReplaceAll(where, "/properties/", "."), "."); name != "root" {
		return name + ": " + reason
	}
	return reason
}
