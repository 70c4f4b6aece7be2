package recipe

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/lazy"
	"toolfunnel/internal/paths"
)

var marks = lazy.Regexp(`\{\{[\w.-]+\}\}`)

func replaceMarks(text string, replace func(key string) string) string {
	return marks().ReplaceAllStringFunc(text, func(found string) string { return replace(strings.Trim(found, "{}")) })
}

// word is a text as it is written, and as home.Pattern remembers it.
type word struct{ text, pattern string }

func literal(text string) word { return word{text, text} }

// valueOf gives an input's answer or default, or nothing.
func (p *Plan) valueOf(input *Input) (value string, isAnswer bool) {
	switch {
	case p.answers[input.Key] != "":
		return p.answers[input.Key], true
	case input.Default == "" && input.Required:
		return "<" + input.Key + ">", false
	case input.Format == Path && p.way.Kind != OCI:
		return paths.ExpandTilde(p.inFolder(input.Default)), false
	}
	return p.inFolder(input.Default), false
}

// inFolder is a text of the publisher's, for the folder that the bundle is really unpacked to.
func (p *Plan) inFolder(text string) string {
	return strings.ReplaceAll(text, p.way.dir(), bundleDir(p.folder))
}

// fill gives the nth form of a value: there are several if it has a repeated input. A negative n joins them.
func (p *Plan) fill(template string, n int) (filled word, whole bool) {
	whole = true
	forms := 1
	replace := func(asPattern bool) string {
		return replaceMarks(p.inFolder(template), func(key string) string {
			input := p.way.Input(key)
			if input == nil {
				return mark(key)
			}
			value, isAnswer := p.valueOf(input)
			whole = whole && value != ""
			if values := linesOf(value); input.Repeated && n < 0 {
				value = strings.Join(values, ",")
			} else if input.Repeated && len(values) > 0 {
				forms = max(forms, len(values))
				value = values[min(n, len(values)-1)]
			}
			if asPattern && isAnswer {
				return mark(key)
			}
			return value
		})
	}
	filled = word{replace(false), replace(true)}
	return filled, whole && n < forms
}

// holdsPlace reports whether an argument with an empty input must be given all the same,
// because without it a flag would take another value, or a later argument its position.
func (p *Plan) holdsPlace(slots []slot, at int) bool {
	s := slots[at]
	input := p.way.only(s.value)
	if s.name != "" || strings.HasPrefix(s.value, "-") || input != nil && input.Repeated {
		return false
	}
	isPositional := func(s slot) bool { return s.name == "" && !strings.HasPrefix(s.value, "-") }
	isGiven := func(s slot) bool {
		_, whole := p.fill(s.value, 0)
		return whole
	}
	followsFlag := at > 0 && slots[at-1].name == "" && isFlag(slots[at-1].value)
	if p.way.Kind == Bundle { // a manifest cannot declare an argument optional
		isMoved := func(later slot) bool { return isPositional(later) && isGiven(later) }
		return input == nil || followsFlag || slices.ContainsFunc(slots[at+1:], isMoved)
	}
	return slices.ContainsFunc(slots[at+1:], func(later slot) bool {
		return isGiven(later) && (followsFlag || isPositional(later) && marks().MatchString(later.value))
	})
}

// words leaves out each argument that has an input with no value, where that changes no other.
func (p *Plan) words(slots []slot) (words []word) {
	for at, s := range slots {
		for n := 0; ; n++ {
			value, whole := p.fill(s.value, n)
			if !whole && (n > 0 || !p.holdsPlace(slots, at)) {
				break
			}
			switch {
			case s.name == "":
				words = append(words, value)
			case s.isSwitch && (value.text == "true" || value.text == "false"):
				words = append(words, p.flagAlone(s, value)...)
			case strings.HasPrefix(value.text, "-") && strings.HasPrefix(s.name, "--"):
				words = append(words, word{s.name + "=" + value.text, s.name + "=" + value.pattern})
			default:
				words = append(words, literal(s.name), value)
			}
		}
	}
	return words
}

func (p *Plan) flagAlone(s slot, value word) []word {
	if answered := p.way.only(value.pattern); answered != nil {
		p.pattern.Switches[answered.Key] = value.text
	}
	if value.text == "true" {
		return []word{literal(s.name)}
	}
	if input := p.way.only(s.value); input != nil && input.Default == "true" {
		return []word{literal(s.name + "=false")}
	}
	return nil
}

func (p *Plan) pairs(slots []slot) (texts, patterns home.Values) {
	texts = home.Values{}
	patterns = home.Values{}
	for _, s := range slots {
		if value, whole := p.fill(s.value, -1); whole {
			texts[s.name] = value.text
			patterns[s.name] = value.pattern
		}
	}
	return texts, patterns
}

func (p *Plan) write() {
	w, u := p.way, &p.Upstream
	p.pattern.Switches = home.Values{}
	u.Transport = cmp.Or(w.transport, home.Stdio)
	u.Env, p.pattern.Env = p.pairs(w.env)
	u.Headers, p.pattern.Headers = p.pairs(w.headers)
	address, _ := p.fill(w.url, -1)
	u.URL = address.text
	p.pattern.URL = address.pattern
	command, _ := p.fill(w.command, -1)
	u.Command = command.text
	p.pattern.Command = command.pattern

	launcher, args := p.words(w.launcher), p.words(w.args)
	if w.Kind == OCI {
		for _, name := range slices.Sorted(maps.Keys(u.Env)) {
			launcher = append(launcher, literal("-e"), literal(name))
		}
	}
	launcher = append(launcher, p.words(fixed(w.spec...))...)
	if w.Kind == NuGet {
		launcher = append(launcher, literal("--yes"))
		if len(args) > 0 {
			args = slices.Insert(args, 0, literal("--"))
		}
	}
	u.Args = nil
	for _, arg := range launcher {
		u.Args = append(u.Args, arg.text)
		p.pattern.Launcher = append(p.pattern.Launcher, arg.pattern)
	}
	for _, arg := range args {
		u.Args = append(u.Args, arg.text)
		p.pattern.Args = append(p.pattern.Args, arg.pattern)
	}
	if w.Bundle != nil && (u.Cwd == "" || strings.HasPrefix(u.Cwd, home.OwnDir+"/"+home.BundlesDir)) {
		u.Cwd = bundleDir(p.folder) // its arguments may be relative to it
	}
}
