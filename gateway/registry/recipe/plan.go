package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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
	// Folder is where a bundle is unpacked, if not to that of Way.
	Folder string
	// Sandbox, if set, has the last word on a new server's sandbox. It is given the default, which may be nil,
	// and what the answers call for.
	Sandbox func(byDefault, proposed *home.Sandbox) (*home.Sandbox, error)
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
	folder  string
	// outgrown has the keys whose earlier answers the new version does not take, so that they must be given anew.
	outgrown []string
}

// Plan fills in the order. SecretName gives a free name in the secret store for an input's key.
func (o Order) Plan(secretName func(key string) string) (*Plan, error) {
	if o.Way.Problem != nil {
		return nil, o.Way.Problem
	}
	p := &Plan{Secrets: map[string]string{}, Notes: slices.Clone(o.Way.notes), way: o.Way, answers: map[string]string{}}
	p.folder = cmp.Or(o.Folder, o.Way.Folder)
	var own edits
	p.Upstream = home.Upstream{ID: o.ID, Description: o.Offer.Description}
	if o.Replaces != nil {
		var err error
		if had := o.Replaces.Installed.Folder; had != "" { // the user's values may name it
			o.Replaces = movedWithPattern(o.Replaces, had, p.folder)
		}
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
		isNeeded := input.Required && input.Default == "" || slices.Contains(p.outgrown, input.Key)
		if isNeeded && p.answers[input.Key] == "" {
			p.Missing = append(p.Missing, input)
		}
	}
	p.write()
	if err := cmp.Or(p.checkVariables(), p.checkEnvironment()); err != nil {
		return nil, err
	}
	p.Upstream.Installed = &home.Installed{
		Name: o.Offer.Name, Version: o.Offer.Version, Registry: o.Offer.Registry,
		Via: o.Way.Kind, Package: o.Way.Package, Folder: p.folder, Pattern: p.pattern,
	}
	if o.Replaces != nil {
		p.restore(own, o.Replaces, o.Answers)
	}
	p.noteRisks()
	return p, nil
}

// Values are what the inputs hold: the user's own answers, and the publisher's defaults for the rest.
func (p *Plan) Values() (answers, defaults []string) {
	answers = slices.Sorted(maps.Values(p.Secrets))
	for _, input := range p.way.Inputs {
		if value, isAnswer := p.valueOf(&input); isAnswer {
			answers = append(answers, linesOf(value)...)
		} else {
			defaults = append(defaults, linesOf(value)...)
		}
	}
	return answers, defaults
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
			if typed, token, found := strings.Cut(value, " "); found && !input.isReference(typed) {
				scheme = typed + " "
				value = token
			}
		}
		switch {
		case input.isReference(value):
		case input.inURL:
			value = strings.NewReplacer(" ", "%20", "?", "%3F", "#", "%23", "&", "%26").Replace(value)
		case !input.Secret && p.way.Kind != Remote:
			value = paths.ExpandTilde(value)
		}
		if input.Secret && !input.isReference(value) {
			name := secretName(key)
			p.Secrets[name] = value
			value = "${secret:" + name + "}"
		}
		values[i] = scheme + value
	}
	p.answers[key] = strings.Join(values, "\n")
	return nil
}

// isReference reports whether an answer has a variable of the user's. In a password, any other ${ is just text.
func (i *Input) isReference(value string) bool {
	if i.Secret {
		return matches(`\$\{(secret|env|file|cmd):[^}]+\}`, value)
	}
	return strings.Contains(value, "${")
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
	case i.isReference(value):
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
