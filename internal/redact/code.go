package redact

import (
	"regexp"
	"slices"
	"strings"
)

// In a program, a name is mostly followed by another name, so only what is written like a literal counts.
var (
	// TOKEN = "value", "apiKey": "value"
	quotedInCode = lazy(namePart + `(?:\\?["'])?\s*(?::?=|:)\s*\\?["'\x60]` + schemePart +
		`([^\s"'\x60\\]{8,})\\?["'\x60]`)
	// API_KEY=value, X-Api-Key: value, --token value, Bearer value
	bareInCode = lazy(`(?:` + namePart + `(?:=|: )` + schemePart + `|--([\w-]+)(?: +\\?["']?|",\s*")|\b((?i:bearer)) )` +
		`([\w+/=-]{8,})(?:$|[\s"'\x60&;\\])`)
	loginInCode = lazy(`://[^\s/:@"']*:([^\s/@"'$%{<]{4,})@|\b\w+:([^\s/@"'$%{<]{4,})@(?:tcp|unix)\(|` +
		`\s(?:-u|--user) +\\?["']?[\w.@-]+:([^\s"'$%\\]{6,})`)
	identifier = lazy(`^[A-Za-z]+(?:[_.][A-Za-z]+)*$`)
)

// InCode finds the likely secrets in a script or a settings file.
func InCode(text string) []Span {
	spans := slices.DeleteFunc(Shapes(text), func(span Span) bool { return isSample(text[span.Start:span.End]) })
	for _, match := range loginInCode().FindAllStringSubmatchIndex(blanked(text), -1) {
		if bounds := groupsOf(match); !standsForValue(text[bounds[0]:bounds[1]]) {
			spans = append(spans, Span{bounds[0], bounds[1], "password"})
		}
	}
	for i, pattern := range []func() *regexp.Regexp{quotedInCode, bareInCode} {
		for _, match := range pattern().FindAllStringSubmatchIndex(text, -1) {
			bounds := groupsOf(match)
			name, value := text[bounds[0]:bounds[1]], text[bounds[2]:bounds[3]]
			isProse := i == 1 && len(value) < 20 && strings.Trim(value, lowerCase+upperCase+"-") == ""
			if NamesSecret(name) && name != "key" && !isProse && !standsForValue(value) {
				spans = append(spans, Span{bounds[2], bounds[3], name})
			}
		}
	}
	return ordered(spans)
}

// groupsOf returns the bounds of the groups that took part in a match.
func groupsOf(match []int) []int {
	return slices.DeleteFunc(match[2:], func(at int) bool { return at < 0 })
}

// standsForValue tells a variable's name, a template or a sample from a value.
func standsForValue(value string) bool {
	isName := identifier().MatchString(value) && (HintsAtSecret(value) || strings.ContainsAny(value, "_."))
	return isName || strings.ContainsAny(value[:1], "$%{<[/~.^") || strings.Contains(value, "${") || isSample(value)
}

func isSample(value string) bool {
	return strings.Contains(strings.ToLower(value), "example") || len(value) < 200 && IsPlaceholder(value)
}
