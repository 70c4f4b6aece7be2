// Package entry reads a server's entry in a client's file: what it starts, whether that is
// ToolFunnel, and the upstream that does the same. One reader serves every client and pasted
// snippets: their names for a field differ, but none gives another's name a different meaning.
package entry

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/serverlist"
	"toolfunnel/gateway/home"
	"toolfunnel/internal/rawjson"
)

// IsToolFunnel recognises any version of this gateway, under any name.
func IsToolFunnel(name string, entry gjson.Result) bool {
	command, args := CommandLine(entry)
	if strings.EqualFold(name, OurName) || startsUs(command, args) {
		return true
	}
	for _, word := range append(args, URL(entry)) {
		npmPackage, _, _ := strings.Cut(word, "@")
		address, err := url.Parse(word)
		if npmPackage == OurName && slices.Contains([]string{"npx", "bunx", "cmd"}, programName(command)) ||
			programName(word) == "toolfunnel.js" ||
			err == nil && address.Port() == strconv.Itoa(home.DefaultHTTPPort) &&
				slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, address.Hostname()) {
			return true
		}
	}
	return false
}

// First returns the first of these fields that has a value, in the entry or in
// the "transport" object that Cline may nest them in.
func First(entry gjson.Result, keys ...string) gjson.Result {
	for _, parent := range []gjson.Result{entry.Get("transport"), entry} {
		for _, key := range keys {
			if value := parent.Get(key); parent.IsObject() && value.Type != gjson.Null {
				return value
			}
		}
	}
	return gjson.Result{}
}

// text keeps a number as it was spelled.
func text(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.String()
}

// Texts reads a list, or one value, as texts.
func Texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, text(item))
	}
	return all
}

// CommandAt says where the entry keeps its command line.
func CommandAt(entry gjson.Result) serverlist.Command {
	for _, parent := range [][]any{{"transport"}, nil} {
		for _, key := range []any{"command", "cmd"} {
			at := append(slices.Clip(parent), key)
			switch value := serverlist.ValueAt(entry, at); {
			case value.IsArray():
				return serverlist.Command{Args: at}
			case value.IsObject():
				return serverlist.Command{Program: append(slices.Clip(at), "path"), Args: append(slices.Clip(at), "args")}
			case value.Type != gjson.Null:
				return serverlist.Command{Program: at, Args: append(slices.Clip(parent), "args")}
			}
		}
	}
	return serverlist.Command{Program: []any{"command"}, Args: []any{"args"}}
}

// CommandLine is what the entry starts, if anything.
func CommandLine(entry gjson.Result) (command string, args []string) {
	at := CommandAt(entry)
	words := Texts(serverlist.ValueAt(entry, at.Args))
	switch {
	case at.Program != nil:
		return serverlist.ValueAt(entry, at.Program).Str, words
	case len(words) == 0:
		return "", nil
	}
	return words[0], append(words[1:], Texts(entry.Get("args"))...)
}

// Words is the command line as one list.
func Words(entry gjson.Result) []string {
	command, args := CommandLine(entry)
	return append([]string{command}, args...)
}

// URL is the address that the entry dials, if any.
func URL(entry gjson.Result) string { return First(entry, urlKeys...).Str }

// Env is the entry's object of variables.
func Env(entry gjson.Result) gjson.Result { return First(entry, envKeys...) }

// EnvNames lists the variables that the entry sets or has its client hand on.
func EnvNames(entry gjson.Result) []string {
	return Union(slices.Collect(maps.Keys(Env(entry).Map())), passedNames(entry))
}

func passedNames(entry gjson.Result) (names []string) {
	for _, listed := range entry.Get(catalog.PassByList).Array() {
		names = append(names, cmp.Or(listed.Get("name").Str, listed.Str))
	}
	return names
}

// SwitchedOff reports whether the entry says so itself.
func SwitchedOff(entry gjson.Result) bool {
	says := func(kind gjson.Type, paths ...string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return entry.Get(path).Type == kind })
	}
	return says(gjson.True, "disabled", "disable") || says(gjson.False, "enabled", "active", "anythingllm.autoStart")
}

// PlainName is a name as clients put it into the name of a tool.
func PlainName(name string) string {
	return strings.Map(func(char rune) rune {
		if char == '-' || '0' <= char && char <= '9' || 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' {
			return char
		}
		return '_'
	}, name)
}

// IDFor keeps a name as clients spell it in their tools' names, so that hooks
// still know it. Of a name like a registry's path it takes the last part.
func IDFor(name string) string {
	const maxLength = 40 // leaves room for what a name clash adds
	id := strings.Trim(PlainName(path.Base(name)), "_-")
	if id == "" { // a name in another script
		id = fmt.Sprintf("server-%04x", crc32.ChecksumIEEE([]byte(name))&0xffff)
	}
	return id[:min(len(id), maxLength)]
}

// Overlay lays the fields of top over those of base.
func Overlay(base, top gjson.Result) gjson.Result {
	if !base.IsObject() || !top.IsObject() {
		return top
	}
	fields := rawjson.Members([]byte(base.Raw))
	for name, value := range top.ForEach {
		fields = fields.With(name.Str, []byte(Overlay(gjson.ParseBytes(fields.Get(name.Str)), value).Raw))
	}
	return gjson.ParseBytes(fields.Value())
}

// Union is the texts of all lists, sorted, and each of them once.
func Union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
