package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/redact"
	"toolfunnel/internal/shell"
	"toolfunnel/internal/visible"
)

// Order is what the user wants of an offer.
type Order struct {
	Offer   *Offer
	Way     *Way
	ID      string
	Answers map[string]string // by the inputs' keys; an empty one is none
	// Replaces is the entry to upgrade, if any. Its values answer what Answers leaves open.
	Replaces *home.Upstream
}

// Plan is what an order would write.
type Plan struct {
	Upstream home.Upstream
	// Secrets are the values to store, by the names under which Upstream refers to them.
	Secrets map[string]string
	// Missing are the required inputs that have no answer. Each stands in Upstream as <KEY>.
	Missing []Input
	// Kept has the keys that the replaced entry has answered.
	Kept  []string
	Notes []string

	way     *Way
	answers map[string]string
	pattern home.Pattern
}

// Plan fills in the order. SecretName gives a free name in the secret store for an input's key.
func (o Order) Plan(secretName func(key string) string) (*Plan, error) {
	if o.Way.Problem != nil {
		return nil, o.Way.Problem
	}
	p := &Plan{Secrets: map[string]string{}, Notes: slices.Clone(o.Way.notes), way: o.Way, answers: map[string]string{}}
	var own edits
	p.Upstream = home.Upstream{ID: o.ID, Description: o.Offer.Description}
	if o.Replaces != nil {
		var err error
		own, err = editsOf(o.Replaces)
		if err != nil {
			return nil, err
		}
		p.Upstream = *o.Replaces
		p.keep(own, o.Answers)
	}
	for _, key := range slices.Sorted(maps.Keys(o.Answers)) {
		if err := p.answer(key, o.Answers[key], secretName); err != nil {
			return nil, err
		}
	}
	for _, input := range o.Way.Inputs {
		if input.Required && input.Default == "" && p.answers[input.Key] == "" {
			p.Missing = append(p.Missing, input)
		}
	}
	p.write()
	if err := cmp.Or(p.checkVariables(), p.checkEnvironment()); err != nil {
		return nil, err
	}
	p.Upstream.Installed = &home.Installed{
		Name: o.Offer.Name, Version: o.Offer.Version, Registry: o.Offer.Registry,
		Via: o.Way.Kind, Package: o.Way.Package, Folder: o.Way.Folder, Pattern: p.pattern,
	}
	if o.Replaces != nil {
		p.restore(own, o.Replaces, o.Answers)
	}
	p.noteRisks()
	return p, nil
}

// AnswerField is the Field of a problem with an answer.
func AnswerField(key string) string { return "values." + key }

func (p *Plan) answer(key, value string, secretName func(string) string) error {
	input := p.way.Input(key)
	if input == nil {
		var keys []string
		for _, input := range p.way.Inputs {
			keys = append(keys, input.Key)
		}
		return problem.InField("values", "it has no input %.100q", key).
			WithCure("its inputs are: %s", cmp.Or(strings.Join(keys, ", "), "none"))
	}
	values := []string{strings.TrimSpace(value)}
	if input.Repeated {
		values = linesOf(value)
	}
	if len(values) == 0 || values[0] == "" {
		return nil
	}
	for i, value := range values {
		if err := input.check(value); err != nil {
			return err
		}
		var scheme string
		if input.isAuthorization {
			scheme = "Bearer "
			if typed, token, found := strings.Cut(value, " "); found && !strings.Contains(typed, "${") {
				scheme = typed + " "
				value = token
			}
		}
		switch {
		case strings.Contains(value, "${"): // the user's own reference
		case input.inURL:
			value = strings.NewReplacer(" ", "%20", "?", "%3F", "#", "%23", "&", "%26").Replace(value)
		case !input.Secret && p.way.Kind != Remote:
			value = paths.ExpandTilde(value)
		}
		if input.Secret && !strings.Contains(value, "${") {
			name := secretName(key)
			p.Secrets[name] = value
			value = "${secret:" + name + "}"
		}
		values[i] = scheme + value
	}
	p.answers[key] = strings.Join(values, "\n")
	return nil
}

func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line := strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// check never quotes the value, which may be a secret.
func (i *Input) check(value string) error {
	number, err := strconv.ParseFloat(value, 64)
	var want string
	switch {
	case strings.Contains(value, "${"):
	case len(i.Choices) > 0 && !slices.Contains(i.Choices, value):
		want = "one of " + strings.Join(i.Choices, ", ")
	case i.Format == Boolean && value != "true" && value != "false":
		want = "true or false"
	case i.Format == Number && err != nil:
		want = "a number"
	case i.Format == Number && i.least != nil && number < *i.least:
		want = fmt.Sprint("at least ", *i.least)
	case i.Format == Number && i.most != nil && number > *i.most:
		want = fmt.Sprint("at most ", *i.most)
	}
	if want != "" {
		return problem.InField(AnswerField(i.Key), "%s must be %s", i.Key, want)
	}
	return nil
}

var marks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{[\w.-]+\}\}`) })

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
		return paths.ExpandTilde(input.Default), false
	}
	return input.Default, false
}

// fill gives the nth form of a value: there are several if it has a repeated input. A negative n joins them.
func (p *Plan) fill(template string, n int) (filled word, whole bool) {
	whole = true
	forms := 1
	replace := func(asPattern bool) string {
		return replaceMarks(template, func(key string) string {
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

// words leaves out each argument that has an input with no value.
func (p *Plan) words(slots []slot) (words []word) {
	for _, s := range slots {
		for n := 0; ; n++ {
			value, whole := p.fill(s.value, n)
			if !whole {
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
		u.Cwd = w.dir() // its arguments may be relative to it
	}
}

func (p *Plan) note(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, sentence) {
		p.Notes = append(p.Notes, sentence)
	}
}

// Command is exactly what would run, or be connected to, without any secret's value.
func (p *Plan) Command() string {
	u := p.Upstream.ReplaceCredentials(func(_, _ string) string { return redact.Mask })
	var lines []string
	if u.Kind() != home.Stdio {
		lines = append(lines, u.URL)
		for _, name := range slices.Sorted(maps.Keys(u.Headers)) {
			lines = append(lines, name+": "+u.Headers[name])
		}
	} else {
		for _, name := range slices.Sorted(maps.Keys(u.Env)) {
			lines = append(lines, name+"="+shell.Join([]string{u.Env[name]}))
		}
		lines = append(lines, shell.Join(append([]string{u.Command}, u.Args...)))
	}
	for i, line := range lines { // so that no value can push the rest out of sight
		lines[i] = strings.ReplaceAll(visible.Text(line), "\n", `\n`)
	}
	return strings.Join(lines, "\n")
}
