package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"toolfunnel/internal/lazy"
)

// A position is a place in an argument, an address or a variable where a secret stands.
type position struct {
	needs   string // a text without this is not worth the pattern
	pattern func() *regexp.Regexp
	label   string // if empty, the group "name" must name a secret, and is the label
	// unless, if set, matches the texts that only look like this.
	unless func() *regexp.Regexp
}

const (
	namePart   = `(?P<name>[\w.-]+)`
	schemePart = `(?:(?i:bearer|basic|token)(?: +|%20))?`
)

// A package or an image at some version is written much like a login.
var versioned = lazy.Regexp(`^(npm|jsr|github|gitlab|mailto):|` +
	`@(v?\d+(\.[\dx]+){0,2}(-\S+)?|latest|next|beta|main|master|sha256:\w+)$`)

var positions = []position{
	afterName("=", `^-{0,2}`+namePart+`=`+schemePart+`(?P<value>[^;&]+$|[^;&\s]+)`),
	afterName(":", `^(?:-[\w-]+=)?`+namePart+`: *`+schemePart+`(?P<value>[^/].*)$`),
	afterName(`"`, `"`+namePart+`\\?"\s*:\s*\\?"`+schemePart+`(?P<value>(?:[^"\\]|\\[^"])+)`),
	afterName("=", `[?&;,=\s"']-{0,2}`+namePart+`=["']?`+schemePart+`(?P<value>[^&#;\s"']+)`),
	afterName(": ", `[\s"'{,]`+namePart+`'?: +'?`+schemePart+`(?P<value>[^\s"',}]+)`),
	afterName(" ", `(?:^|\s)-`+namePart+`\s+["']?`+schemePart+`(?P<value>[^\s"';&-][^\s"';&]*)`),
	inLogin("@", `://[^/:@\s]*:(?P<value>\d*[^\s\d/@"'][^\s"']*|\d+)@[^@\s]`, nil),
	inLogin("@", `(?:^|[\s="'])[\w.-]+:(?P<value>[^/\\\s@]\S*)@[\w(\[/]`, versioned),
	inLogin("@", `(?:^|[\s="':])\w+/(?P<value>[^/\s@:]+)@[\w/(]`, versioned), // as Oracle writes it
	inLogin(" ", `(?:^|\s)(?:-u|--user) +["']?[\w.@-]+:(?P<value>[^\s"']{6,})`, nil),
	inLogin("-p", `(?:^|\s)-p(?P<value>[^\s=][^\s]{3,})`, otherOption), // as MySQL takes it
}

var otherOption = lazy.Regexp(`(^|\s)-p([\d.:/]+|` +
	`(ort|ath|ro|re|lug|lat|ack|ar|as|oll|ol|ool|ub|id|ipe|ers|erm|ri|ython)[a-z-]*(=.*)?)(\s|$)`)

func afterName(needs, pattern string) position {
	return position{needs: needs, pattern: lazy.Regexp(pattern)}
}

func inLogin(needs, pattern string, unless func() *regexp.Regexp) position {
	return position{needs, lazy.Regexp(pattern), passwordPlace, unless}
}

// reference is a variable of ours, which stands for a value and is none.
var reference = lazy.Regexp(`\$\{[^}]*\}`)

// blanked has the same length as text, and nothing in its references that a pattern could take hold of.
func blanked(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return reference().ReplaceAllStringFunc(text, func(found string) string { return strings.Repeat("\x00", len(found)) })
}

// locate finds what stands in a secret's place in value, which goes under name.
func locate(name, value string, isSecretName func(string) bool) (spans []Span) {
	text := blanked(value)
	if isSecretName(name) && !strings.HasPrefix(text, "--") {
		return []Span{{len(value) - len(WithoutScheme(value)), len(value), name}}
	}
	if name == "-u" || name == "--user" {
		if user, password, _ := strings.Cut(text, ":"); strings.Trim(password, digits) != "" {
			spans = append(spans, Span{len(user) + 1, len(text), passwordPlace})
		}
	}
	for _, p := range positions {
		if !strings.Contains(text, p.needs) || p.unless != nil && p.unless().MatchString(text) {
			continue
		}
		pattern := p.pattern()
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			group := func(name string) []int { return match[2*pattern.SubexpIndex(name):][:2] }
			span := Span{group("value")[0], group("value")[1], p.label}
			if p.label == "" {
				span.Label = text[group("name")[0]:group("name")[1]]
			}
			if p.label != "" || isSecretName(span.Label) {
				spans = append(spans, span)
			}
		}
	}
	for _, span := range Shapes(text) {
		span.Label = cmp.Or(name, span.Label)
		spans = append(spans, span)
	}
	return spans
}

// WithoutScheme is a header's value without the word before its credentials, such as Bearer.
func WithoutScheme(value string) string {
	scheme, credentials, found := strings.Cut(value, " ")
	if found && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		return credentials
	}
	return value
}

// Credentials finds what surely is a secret in one value of a server's entry.
// name is the variable, header or flag that the value belongs to, if any.
func Credentials(name, value string) []Span {
	spans := slices.DeleteFunc(locate(name, value, NamesSecret), func(span Span) bool {
		found := value[span.Start:span.End]
		isSwitch := len(found) < minLength && span.Label != passwordPlace
		return isSwitch || strings.Contains(found, "${") || isPath(found) ||
			!looksRandom(found) && isPlaceholder(found)
	})
	for i := range spans {
		spans[i].Label = strings.TrimLeft(spans[i].Label, "-")
	}
	return ordered(spans)
}

var (
	urlUser = lazy.Regexp(`://([^/:@\s]+)@`)
	// Some servers' address is itself the key.
	urlPath   = lazy.Regexp(`https?://[^/\s]+(/\S*)`)
	keyInPath = lazy.Regexp(`[\w%+~-]{20,}=*`)
	longRun   = lazy.Regexp(`\b[A-Za-z0-9]{32,}\b`)
)

// Suspects is Credentials, and also what only may be a secret.
func Suspects(name, value string) []Span {
	spans := locate(name, value, HintsAtSecret)
	text := blanked(value)
	if strings.Contains(text, "://") {
		for _, match := range urlUser().FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, Span{match[2], match[3], "user"})
		}
		for _, path := range urlPath().FindAllStringSubmatchIndex(text, -1) {
			for _, key := range keyInPath().FindAllStringIndex(text[path[2]:path[3]], -1) {
				span := Span{path[2] + key[0], path[2] + key[1], "key"}
				if strings.ContainsAny(text[span.Start:span.End], digits) {
					spans = append(spans, span)
				}
			}
		}
	}
	if len(text) >= 32 && !isFilePath(text) && !strings.Contains(text, "@sha256:") {
		for _, run := range longRun().FindAllStringIndex(text, -1) {
			spans = append(spans, Span{run[0], run[1], "token"})
		}
	}
	return ordered(slices.DeleteFunc(spans, func(span Span) bool { return span.Start == span.End }))
}

// isFilePath goes by how text starts, on any system.
func isFilePath(text string) bool {
	onDrive := len(text) > 2 && text[1] == ':' && (text[2] == '\\' || text[2] == '/')
	return onDrive || slices.ContainsFunc([]string{"/", "./", "../", "~/", "\x00"}, func(start string) bool {
		return strings.HasPrefix(text, start)
	})
}
