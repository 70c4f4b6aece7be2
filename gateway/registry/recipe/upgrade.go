package recipe

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// edits is all of an installed entry that is the user's: the answers, as they stand in it now, and whatever was added.
type edits struct {
	answers        map[string]string
	command, url   string // if they were changed
	launcher, args []string
	env, headers   home.Values
}

// movedWithPattern is Moved, for an entry that editsOf is to read.
func movedWithPattern(u *home.Upstream, from, to string) *home.Upstream {
	moved := Moved(u, from, to)
	installed := *u.Installed
	pattern := strings.ReplaceAll(string(rawjson.Marshal(installed.Pattern)), bundleDir(from), bundleDir(to))
	installed.Pattern = home.Pattern{}
	_ = rawjson.Unmarshal([]byte(pattern), &installed.Pattern) // only a plain name has changed
	moved.Installed = &installed
	return moved
}

// editsOf compares an entry with the pattern that it was installed by.
func editsOf(u *home.Upstream) (edits, error) {
	pattern := u.Installed.Pattern
	e := edits{answers: map[string]string{}}
	maps.Copy(e.answers, pattern.Switches)
	if !e.read(pattern.Command, u.Command) {
		e.command = u.Command
	}
	if !e.read(pattern.URL, u.URL) {
		e.url = u.URL
	}
	e.env = e.readPairs(pattern.Env, u.Env)
	e.headers = e.readPairs(pattern.Headers, u.Headers)
	expected := slices.Concat(pattern.Launcher, pattern.Args)
	next := 0
	for _, arg := range u.Args {
		switch {
		case next < len(expected) && e.read(expected[next], arg):
			next++
		case next < len(pattern.Launcher):
			e.launcher = append(e.launcher, arg)
		default:
			e.args = append(e.args, arg)
		}
	}
	if next < len(expected) {
		return e, problem.InField("args", "%s has been edited, and no longer has the argument %.100q", u.ID, expected[next]).
			WithCure("put that back, or change its version yourself")
	}
	return e, nil
}

// read takes the answers from a text, if it fits the pattern.
func (e *edits) read(pattern, text string) (fits bool) {
	literals := marks().Split(pattern, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	shape, err := regexp.Compile(`(?s)^` + strings.Join(literals, "(.*)") + `$`)
	if err != nil || !shape.MatchString(text) {
		return false
	}
	values := shape.FindStringSubmatch(text)[1:]
	for i, found := range marks().FindAllString(pattern, -1) {
		key := strings.Trim(found, "{}")
		if earlier := e.answers[key]; earlier == "" {
			e.answers[key] = values[i]
		} else if earlier != values[i] && !slices.Contains(linesOf(earlier), values[i]) {
			e.answers[key] += "\n" + values[i]
		}
	}
	return true
}

// readPairs returns the variables or headers that the user has added or rewritten.
func (e *edits) readPairs(patterns, now home.Values) home.Values {
	own := home.Values{}
	for name, value := range now {
		if pattern, installed := patterns[name]; !installed || !e.read(pattern, value) {
			own[name] = value
		}
	}
	return own
}

// keep takes over the earlier answers that the new version still asks for.
func (p *Plan) keep(own edits, fresh map[string]string) {
	answers := maps.Clone(own.answers)
	for _, s := range slices.Concat(p.way.env, p.way.headers) { // it may now ask for what the user had added
		if input, value := p.way.only(s.value), own.env[s.name]+own.headers[s.name]; input != nil && value != "" {
			answers[input.Key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(answers)) {
		input := p.way.Input(key)
		if input == nil || answers[key] == "" || strings.TrimSpace(fresh[key]) != "" {
			continue
		}
		var refusal error
		for _, value := range linesOf(answers[key]) {
			refusal = cmp.Or(refusal, input.check(value))
		}
		if refusal != nil {
			p.outgrown = append(p.outgrown, key)
			p.note("This version does not take your present value: %s.", refusal)
			continue
		}
		p.answers[key] = answers[key]
		p.Kept = append(p.Kept, key)
	}
}

// restore lays the user's other edits over the new entry.
func (p *Plan) restore(own edits, old *home.Upstream, fresh map[string]string) {
	u, before := &p.Upstream, old.Installed.Pattern
	if own.command != "" {
		u.Command = own.command
	}
	if own.url != "" {
		u.URL = own.url
	}
	if old.Installed.Package != p.way.Package {
		p.note("It was %.200s, and is now %.200s.", old.Installed.Package, p.way.Package)
	}
	unasked := func(pattern string) (keys []string) {
		replaceMarks(pattern, func(key string) string {
			if p.way.Input(key) == nil {
				keys = append(keys, key)
			}
			return ""
		})
		return keys
	}
	restorePairs := func(target, added, now, patterns, newPatterns home.Values) (left []string) {
		for _, name := range slices.Sorted(maps.Keys(now)) {
			_, isAdded := added[name]
			_, isWritten := target[name]
			if input := p.way.only(newPatterns[name]); isAdded && (input == nil || fresh[input.Key] == "") {
				target[name] = now[name]
			} else if !isWritten && unasked(patterns[name]) != nil {
				target[name] = now[name]
				left = append(left, name)
				p.note("This version does not list %s. Your value stays.", name)
			}
		}
		return left
	}
	restorePairs(u.Headers, own.headers, old.Headers, before.Headers, p.pattern.Headers)
	for _, name := range restorePairs(u.Env, own.env, old.Env, before.Env, p.pattern.Env) {
		if p.way.Kind == OCI {
			own.launcher = append(own.launcher, "-e", name)
		}
	}
	lost := unasked(strings.Join(slices.Concat(before.Launcher, before.Args, []string{before.URL}), " "))
	for _, key := range append(lost, slices.Sorted(maps.Keys(before.Switches))...) {
		if p.way.Input(key) == nil {
			p.note("This version does not take %s, so your value for it goes.", key)
		}
	}
	packageAt := slices.Index(u.Args, slices.Concat(p.way.spec, []string{""})[0])
	u.Args = append(slices.Insert(u.Args, max(packageAt, 0), own.launcher...), own.args...)
}
