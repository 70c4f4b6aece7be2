package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolfunnel/internal/rawjson"
	"toolfunnel/tools"
)

// Summary is the description's first line, in at most limit characters.
func (t *Tool) Summary(limit int) string {
	text := strings.TrimSpace(t.Description())
	text = strings.Join(strings.Fields(firstLine(text[:min(len(text), 8*limit)])), " ")
	if utf8.RuneCountInString(text) <= limit {
		return t.ReviewNote() + text
	}
	text = string([]rune(text)[:limit])
	if end := strings.LastIndex(text, ". "); end > limit/4 {
		return t.ReviewNote() + text[:end+1]
	}
	if end := strings.LastIndex(text, " "); end > limit/2 {
		text = text[:end]
	}
	return t.ReviewNote() + text + "…"
}

// firstLine goes on past a heading, and past a break in the middle of a sentence.
func firstLine(text string) string {
	const minWords = 3
	end := 0
	for line := range strings.Lines(text) {
		start, _ := utf8.DecodeRuneInString(strings.TrimSpace(line))
		if !unicode.IsLower(start) && len(strings.Fields(text[:end])) >= minWords {
			break
		}
		end += len(line)
	}
	return text[:end]
}

// Instructions is all that a model needs to call the tool.
func (t *Tool) Instructions() string {
	var parts []string
	switch {
	case t.Entry == nil:
		parts = append(parts,
			fmt.Sprintf("%s is the tool %s of the upstream %s.", t.Name, t.Names.Original, t.Names.Upstream), t.Description())
		if t.Review != nil {
			parts = append(parts,
				t.ReviewNote()+
					"Its new wording is withheld. Tell the user to look at it in the app, or with `toolfunnel upstreams review`.")
		}
	case t.Builtin != nil:
		parts = append(parts, t.Entry.Summary, t.Builtin.Instructions)
	default:
		parts = append(parts, cmp.Or(t.Entry.Instructions, t.Entry.Summary, t.Name+" has no instructions."))
	}
	if schema := t.InputSchema(); schema != nil && (t.Entry == nil || t.Entry.Mode != tools.Reference) {
		parts = append(parts, "Input schema: "+string(rawjson.Compact(pruned(rawjson.Members(schema)).Value())),
			fmt.Sprintf("Call: toolfunnel_run_tool {name: %q, args: %s}", t.Name, t.Signature()))
	}
	if t.IsReadOnly() {
		parts = append(parts, "It is marked readOnly.")
	}
	// Many servers promise only their text again, as the one field of an object.
	output := t.Definition.Object("outputSchema")
	fields := output.Object("properties")
	if len(fields) > 1 || len(fields) == 1 && rawjson.Members(fields[0].Value).Text("type") != "string" {
		parts = append(parts, "Result, for select: "+signatureOf(output))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// pruned drops the definitions that nothing refers to. Some servers repeat all of theirs in every tool.
func pruned(schema rawjson.Object) rawjson.Object {
	blocks := schema.Only("$defs", "definitions")
	unused := map[string]rawjson.Value{}
	escape := strings.NewReplacer("~", "~0", "/", "~1").Replace
	for _, block := range blocks {
		for _, definition := range rawjson.Members(block.Value) {
			unused["#/"+block.Name+"/"+escape(definition.Name)] = definition.Value
		}
	}
	for queue := []rawjson.Value{schema.Without("$defs", "definitions").Value()}; len(queue) > 0; queue = queue[1:] {
		previous := ""
		for text := range rawjson.Strings(queue[0]) {
			if previous == "$dynamicRef" ||
				previous == "$ref" && (!strings.HasPrefix(text, "#/") && text != "#" || strings.Contains(text, "%")) {
				return schema // it refers in a way that we do not follow
			}
			if steps := strings.SplitN(text, "/", 4); len(steps) >= 3 && steps[0] == "#" {
				if pointer := strings.Join(steps[:3], "/"); unused[pointer] != nil {
					queue = append(queue, unused[pointer])
					delete(unused, pointer)
				}
			}
			previous = text
		}
	}
	for _, block := range blocks {
		kept := slices.DeleteFunc(rawjson.Members(block.Value), func(m rawjson.Member) bool {
			return unused["#/"+block.Name+"/"+escape(m.Name)] != nil
		})
		schema = schema.With(block.Name, kept.Value())
		if len(kept) == 0 {
			schema = schema.Without(block.Name)
		}
	}
	return schema.Without("$schema")
}
