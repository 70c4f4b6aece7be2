package ops

import (
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// scriptOnDisk is the text of a tool's file, or as much of a large one as matters here. It is "" if there is none.
func scriptOnDisk(dir string, entry *tools.Entry) string {
	const maxBytes = 256 << 10
	if !entry.HasFile() || entry.Builtin() != "" {
		return ""
	}
	file, err := os.Open(entry.ScriptPath(dir))
	if err != nil {
		return "" // ToolProblem reports it
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	return string(text)
}

// followHeader carries the edits of a script's header into its entry, whether this save makes them or another editor
// has. A field that was edited too stays.
func followHeader(tx *change, before, after *tools.Entry, script *Script) error {
	if !after.HasFile() {
		return nil
	}
	oldText, text := scriptOnDisk(tx.Dir, before), scriptOnDisk(tx.Dir, after)
	if script != nil {
		text = script.Text
	}
	old, oldErr := tools.FromScript(after.ScriptName(), oldText, after.ID)
	now, err := tools.FromScript(after.ScriptName(), text, after.ID)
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
	if !rawjson.Same(before.InputSchema, after.InputSchema) {
		return nil
	}
	edited := func(name string) bool {
		return !rawjson.Same(argumentIn(old.InputSchema, name), argumentIn(now.InputSchema, name))
	}
	changed := slices.Concat(argumentNames(old.InputSchema), argumentNames(now.InputSchema))
	changed = slices.DeleteFunc(changed, func(name string) bool { return !edited(name) })
	changed = append(changed, outdatedArguments(after.InputSchema, now.InputSchema, text)...)
	if len(changed) == 0 {
		return nil
	}
	after.InputSchema = takeArguments(after.InputSchema, now.InputSchema, changed)
	if names := argumentNames(after.InputSchema); len(names) > 0 {
		tx.note("Its arguments follow the header: %s.", strings.Join(names, ", "))
	} else {
		tx.note("It has no arguments now, as the header says.")
	}
	return nil
}

// argument is what a schema says of one.
type argument struct {
	Schema   rawjson.Object
	Required bool
}

func argumentIn(schema rawjson.Value, name string) *argument {
	properties := rawjson.Members(schema).Object("properties")
	if !properties.Has(name) {
		return nil
	}
	return &argument{properties.Object(name), slices.Contains(requiredOf(schema), name)}
}

// outdatedArguments names those on which an entry's schema contradicts its script's header. An argument with more than
// a header can say was written by hand, and so was one that only the schema has, if the script mentions it.
func outdatedArguments(schema, header rawjson.Value, script string) (names []string) {
	if header == nil {
		return nil
	}
	for _, name := range slices.Concat(argumentNames(header), argumentNames(schema)) {
		has, wants := argumentIn(schema, name), argumentIn(header, name)
		var isOutdated bool
		switch {
		case has == nil:
			isOutdated = true
		case len(has.Schema.Without("type", "description")) > 0:
		case wants == nil:
			isOutdated = has.Required && len(has.Schema) > 0 &&
				!regexp.MustCompile(`["'.]`+regexp.QuoteMeta(name)+`\b`).MatchString(script)
		default:
			kind, wanted := has.Schema.Text("type"), wants.Schema.Text("type")
			isOutdated = has.Required != wants.Required || kind != "" && wanted != "" && kind != wanted
		}
		if isOutdated && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// takeArguments makes the named arguments of schema as they are in header, and keeps the rest.
func takeArguments(schema, header rawjson.Value, names []string) rawjson.Value {
	merged := rawjson.Members(schema)
	properties := merged.Object("properties")
	required := requiredOf(schema)
	for _, name := range names {
		required = slices.DeleteFunc(required, func(other string) bool { return other == name })
		wanted := argumentIn(header, name)
		if wanted == nil {
			properties = properties.Without(name)
			continue
		}
		properties = properties.With(name, wanted.Schema.Value())
		if wanted.Required {
			required = append(required, name)
		}
	}
	return merged.With("type", rawjson.Quote("object")).With("properties", properties.Value()).
		With("required", rawjson.Marshal(required)).Value()
}

// HeaderProblem says so if a script's header has other arguments than its entry, as after an edit elsewhere.
func HeaderProblem(s *home.Snapshot, entry *tools.Entry) error {
	if entry.InputSchema == nil {
		return nil
	}
	text := scriptOnDisk(s.Dir, entry)
	header, _ := tools.FromScript(entry.ScriptName(), text, entry.ID) // a faulty one has no arguments
	names := outdatedArguments(entry.InputSchema, header.InputSchema, text)
	if len(names) == 0 {
		return nil
	}
	return problem.InField("inputSchema", "its script's header and its inputSchema differ on the argument %q", names[0]).
		WithAction(problem.ReplaceTool, entry.ID, entry.ScriptPath(s.Dir))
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
