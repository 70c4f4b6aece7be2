package ops

import (
	"slices"
	"strings"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// followHeader carries the edits of a script's header into its entry. A field that was edited too stays.
func followHeader(tx *change, before, after *tools.Entry, script *Script) error {
	if script == nil || script.Base == nil {
		return nil
	}
	old, oldErr := tools.FromScript(after.ScriptName(), *script.Base, after.ID)
	now, err := tools.FromScript(after.ScriptName(), script.Text, after.ID)
	if err != nil && oldErr == nil {
		return problem.InField("script", "%w", err)
	}
	if err != nil {
		return nil //nolint:nilerr // its comment never was a header
	}
	for _, field := range []func(*tools.Entry) *string{
		func(e *tools.Entry) *string { return &e.Name },
		func(e *tools.Entry) *string { return &e.Summary },
		func(e *tools.Entry) *string { return &e.Category },
		func(e *tools.Entry) *string { return &e.Instructions },
	} {
		if *field(after) == *field(before) && *field(before) == *field(&old) {
			*field(after) = *field(&now)
		}
	}
	if same(before.InputSchema, after.InputSchema) && !same(old.InputSchema, now.InputSchema) {
		after.InputSchema = mergeArguments(after.InputSchema, old.InputSchema, now.InputSchema)
		if names := argumentNames(after.InputSchema); len(names) > 0 {
			tx.note("Its arguments follow the header: %s.", strings.Join(names, ", "))
		} else {
			tx.note("It has no arguments now, as the header says.")
		}
	}
	return nil
}

// mergeArguments changes in schema those arguments that differ between two headers, and keeps what was added by hand.
func mergeArguments(schema, oldHeader, newHeader rawjson.Value) rawjson.Value {
	merged := rawjson.Members(schema)
	properties := merged.Object("properties")
	required := requiredOf(schema)
	old := rawjson.Members(oldHeader).Object("properties")
	now := rawjson.Members(newHeader).Object("properties")
	for _, name := range slices.Concat(argumentNames(oldHeader), argumentNames(newHeader)) {
		if now.Get(name) == nil {
			properties = properties.Without(name)
		} else if !rawjson.Equal(old.Get(name), now.Get(name)) || properties.Get(name) == nil {
			properties = properties.With(name, now.Get(name))
		}
		required = slices.DeleteFunc(required, func(other string) bool { return other == name })
	}
	return merged.With("type", rawjson.Quote("object")).With("properties", properties.Value()).
		With("required", rawjson.Marshal(append(required, requiredOf(newHeader)...))).Value()
}

func requiredOf(schema rawjson.Value) []string {
	return slices.Collect(rawjson.Strings(rawjson.Members(schema).Get("required")))
}

func argumentNames(schema rawjson.Value) (names []string) {
	for _, property := range rawjson.Members(schema).Object("properties") {
		names = append(names, property.Name)
	}
	return names
}
