package catalog

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

type validator struct {
	schema  *jsonschema.Resolved // nil if there is nothing to check
	problem error
	keys    *keys
}

func (t *Tool) compiled() *validator {
	t.validatorOnce.Do(func() {
		t.validator = new(validator)
		members := rawjson.Members(t.InputSchema())
		t.validator.keys = keysOf(members, 0)
		if t.Entry == nil || len(members.Without("type", "$schema")) == 0 {
			return // an upstream checks its own
		}
		if dialect := members.Text("$schema"); strings.Contains(dialect, "/draft-0") {
			members = members.With("$schema", rawjson.Quote("http://json-schema.org/draft-07/schema#"))
		} else {
			members = members.Without("$schema")
		}
		var schema jsonschema.Schema
		t.validator.problem = json.Unmarshal(withoutFractionalSteps(members.Value()), &schema)
		if t.validator.problem == nil {
			t.validator.schema, t.validator.problem = schema.Resolve(nil) // with no loader, it fetches nothing
		}
	})
	return t.validator
}

// The library divides in binary, where 19.99 is no multiple of 0.01.
func withoutFractionalSteps(schema []byte) []byte {
	if !bytes.Contains(schema, []byte("multipleOf")) {
		return schema
	}
	return regexp.MustCompile(`"multipleOf"(\s*:\s*\d+[.eE])`).ReplaceAll(schema, []byte(`"x-multipleOf"$1`))
}

// SchemaProblem says why a local tool's inputSchema cannot be enforced, or is
// nil. Such a tool still runs, as it did in the Node version.
func (t *Tool) SchemaProblem() error { return t.compiled().problem }

// CheckArguments says how args misspell a key of any tool, or fail a local tool's inputSchema.
func (t *Tool) CheckArguments(args rawjson.Value) error {
	if err := t.compiled().keys.check(args); err != nil {
		return problem.InField("args", "wrong arguments for %s: %w", t.Name, err)
	}
	schema := t.compiled().schema
	if schema == nil {
		return nil
	}
	if members := rawjson.Members(args); t.Builtin != nil && members != nil { // models write null for "not given"
		args = slices.DeleteFunc(members, func(m rawjson.Member) bool { return rawjson.IsNull(m.Value) }).Value()
	}
	decoded, err := rawjson.Decode(args)
	if err == nil {
		err = schema.Validate(decoded)
	}
	if err == nil {
		return nil
	}
	return problem.InField("args", "wrong arguments for %s: %s. It takes %s", t.Name, plainReason(err), t.Signature())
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
