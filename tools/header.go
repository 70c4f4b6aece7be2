package tools

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/typo"
)

var argumentTypes = map[string]string{
	"string": "string", "str": "string", "number": "number", "float": "number", "integer": "integer", "int": "integer",
	"boolean": "boolean", "bool": "boolean", "array": "array", "list": "array", "object": "object", "dict": "object",
}

// FromScript makes an entry for a script. Its id, unless one is given, is the
// file's name. The rest comes from the comment or docstring that opens it:
//
//	# Count the words of a file.
//	# Any further lines are instructions.
//	# @arg path string The file to read
//	# @arg limit? integer Stop after this many
//
// @summary, @name and @category set those fields.
func FromScript(file, script, id string) (Entry, error) {
	extension := filepath.Ext(file)
	id = cmp.Or(id, strings.TrimSuffix(filepath.Base(file), extension))
	fileName := strings.NewReplacer("/", "_", `\`, "_").Replace(id) + extension
	entry := Entry{ID: id, Name: id, Category: "scripts", Invoke: Invoke{Type: "script", Path: "scripts/" + fileName}}
	if strings.ContainsRune(script, 0) { // a compiled program
		return entry, nil
	}
	var prose, required []string
	var properties rawjson.Object
	for _, line := range headerLines(script) {
		tag, rest := cutWord(line)
		switch strings.ToLower(tag) {
		case "@summary", "summary:", "@description", "description:":
			entry.Summary = rest
		case "@name":
			entry.Name = rest
		case "@category", "category:":
			entry.Category = rest
		case "@arg", "@param", "arg:":
			name, schema, optional := parseArgument(rest)
			if name == "" || properties.Has(name) {
				return entry, fmt.Errorf("the header line %q needs a name of its own: write @arg NAME TYPE DESCRIPTION", line)
			}
			if _, rest := cutWord(rest); mistypedType(rest) != "" {
				return entry, fmt.Errorf("the header line %q has no known type: did you mean %s?", line, mistypedType(rest))
			}
			properties = properties.With(name, schema.Value())
			if !optional {
				required = append(required, name)
			}
		default:
			prose = append(prose, line)
		}
	}
	entry.Instructions = strings.TrimSpace(strings.Join(prose, "\n"))
	if entry.Summary == "" {
		summary, more, _ := strings.Cut(entry.Instructions, "\n")
		entry.Summary = summary
		entry.Instructions = strings.TrimSpace(more)
	}
	if properties != nil {
		entry.InputSchema = rawjson.Of("type", "object", "properties", properties, "required", required).Value()
	}
	return entry, nil
}

func cutWord(text string) (word, rest string) {
	if at := strings.IndexFunc(text, unicode.IsSpace); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

// mistypedType gives the type that a text's first word is one slip away from, or "".
func mistypedType(text string) string {
	word, _ := cutWord(text)
	if argumentTypes[strings.ToLower(strings.TrimRight(word, "s:,.?"))] != "" {
		return ""
	}
	for _, kind := range []string{"string", "number", "integer", "boolean", "array", "object"} {
		if typo.Count(word, kind) <= 1 {
			return kind
		}
	}
	return ""
}

// parseArgument reads "name? type text", and JSDoc's "{type} [name] text".
func parseArgument(text string) (name string, schema rawjson.Object, optional bool) {
	name, rest := cutWord(text)
	kind, description := cutWord(rest)
	if strings.HasPrefix(name, "{") {
		name, kind = kind, name
	}
	optional = strings.ContainsAny(name, "?[")
	if known := argumentTypes[strings.ToLower(strings.Trim(kind, "{}():,"))]; known != "" {
		schema = rawjson.Of("type", known)
	} else if !strings.HasPrefix(kind, "{") {
		description = rest
	}
	description = strings.TrimLeft(description, "-: ")
	if description != "" {
		schema = schema.With("description", rawjson.Quote(description))
	}
	return strings.Trim(name, "?[]:"), schema, optional
}

var (
	blockComments = [][2]string{{`"""`, `"""`}, {"'''", "'''"}, {"/*", "*/"}, {"<#", "#>"}}
	lineComments  = []string{"#", "//", "--", "::", "REM ", "rem "}
	preambles     = []string{"#!", "'use strict'", `"use strict"`, "@echo off", "<?php", "# -*-", "# shellcheck"}
)

func headerLines(script string) (lines []string) {
	closer := ""
	script = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(script, "\uFEFF"))
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
		if closer == "" && lines == nil {
			if line == "" || slices.ContainsFunc(preambles, starts) {
				continue
			}
			if at := slices.IndexFunc(blockComments, func(pair [2]string) bool { return starts(pair[0]) }); at >= 0 {
				line = line[len(blockComments[at][0]):]
				closer = blockComments[at][1]
			}
		}
		if closer != "" {
			text, _, closed := strings.Cut(line, closer)
			lines = append(lines, strings.TrimSpace(strings.TrimLeft(text, "*")))
			if closed {
				break
			}
			continue
		}
		at := slices.IndexFunc(lineComments, starts)
		if at < 0 {
			break
		}
		lines = append(lines, strings.TrimSpace(strings.TrimLeft(line[len(lineComments[at]):], "#/-")))
	}
	return lines
}
