package hooks

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"toolfunnel/internal/problem"
)

const matchTimeout = 250 * time.Millisecond

// Tool is every name by which a hook may know a tool.
type Tool struct {
	Name     string // tool_name: a local tool's display name, or the surfaced name
	ID       string // a local tool's id; an upstream tool's own name, where the client sees another than Default
	Default  string // <upstream>_<tool>, whatever the alias; a management function's own name
	Upstream string
	Original string // an upstream tool's own name
}

// ClaudeName is what Claude Code would call the tool if it were attached directly.
func (t Tool) ClaudeName() string {
	plain := func(name string) string {
		return strings.Map(func(char rune) rune {
			if isNameChar(char) {
				return char
			}
			return '_'
		}, name)
	}
	return "mcp__" + plain(cmp.Or(t.Upstream, "toolfunnel")) + "__" + plain(cmp.Or(t.Original, t.ID))
}

// Fits reports whether a glob fits one of the tool's names. A * stands for any text.
func (t Tool) Fits(glob string) bool {
	// path.Match would stop at the slash in resources/read.
	unslash := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	return slices.ContainsFunc([]string{t.Name, t.Default, t.ID}, func(name string) bool {
		fits, _ := path.Match(unslash(glob), unslash(name)) // a bad glob fits nothing
		return fits && name != ""
	})
}

func isNameChar(char rune) bool {
	return char == '_' || char == '-' || '0' <= char && char <= '9' || 'a' <= char && char <= 'z' ||
		'A' <= char && char <= 'Z'
}

// matcher with neither field matches everything.
type matcher struct {
	names   []string
	pattern *regexp2.Regexp
}

func matchesAll(text string) bool { return text == "" || text == "*" || text == ".*" }

var spacedBar = lazy(`([^\\ ]) *\| *`)

func compileMatcher(text string, unanchored bool) (*matcher, error) {
	text = strings.TrimSpace(text)
	if matchesAll(text) {
		return &matcher{}, nil
	}
	if !strings.ContainsFunc(text, func(char rune) bool {
		return !isNameChar(char) && !strings.ContainsRune(" ,|", char)
	}) {
		names := strings.Split(text, "|") // a display name may hold a comma
		for name := range strings.FieldsFuncSeq(text, func(char rune) bool { return char == '|' || char == ',' }) {
			names = append(names, strings.TrimSpace(name))
		}
		return &matcher{names: names}, nil
	}
	if strings.Contains(text, " ") {
		text = spacedBar().ReplaceAllString(text, "$1|")
	}
	pattern, err := regexp2.Compile(text, regexp2.ECMAScript)
	if err == nil && !unanchored {
		pattern, err = regexp2.Compile("^(?:"+text+")$", regexp2.ECMAScript)
	}
	if err != nil {
		return nil, problem.InField("matcher", "matcher is not a valid regular expression (%w)", err).
			WithCure("correct it, or list names with | between them")
	}
	pattern.MatchTimeout = matchTimeout
	return &matcher{pattern: pattern}, nil
}

func (m *matcher) matches(name string) (bool, error) {
	switch {
	case m.pattern == nil && m.names == nil:
		return true, nil
	case name == "":
		return false, nil
	case m.pattern == nil:
		return slices.Contains(m.names, name), nil
	}
	matched, err := m.pattern.MatchString(name)
	if err != nil {
		return false, problem.InField("matcher", "matcher took over %v on %q", matchTimeout, name).WithCure("simplify it")
	}
	return matched, nil
}

// Matches reports whether the hook concerns tool, whatever its event and switch.
func (h *Hook) Matches(tool Tool) (bool, error) {
	m, err := h.matcher()
	if err != nil {
		return false, err
	}
	names := []string{tool.Name, tool.Default}
	switch {
	case h.Names == Original:
		names = []string{Tool{Upstream: tool.Upstream}.ClaudeName() + cmp.Or(tool.Original, tool.ID)}
	case m.names != nil && h.Names != ClaudeCode: // a list may mix both kinds
		names = append(names, tool.ID, tool.ClaudeName())
	case h.UsesClaudeNames():
		names = []string{tool.ClaudeName()}
	}
	if h.skips(tool) {
		return false, nil
	}
	for _, name := range names {
		if matched, err := m.matches(name); matched || err != nil {
			return matched, err
		}
	}
	return false, nil
}

func (h *Hook) skips(tool Tool) bool {
	if h.If != "" {
		rule, _, _ := strings.Cut(h.If, "(")
		covered, _ := path.Match(rule, tool.ClaudeName())
		if !covered && !strings.HasPrefix(tool.ClaudeName(), rule+"__") {
			return true
		}
	}
	if h.ID == ProtectHome {
		return false
	}
	// An upstream tool's own name never excepts it: two upstreams may share one.
	return slices.ContainsFunc(h.Except, func(name string) bool {
		return name != "" &&
			(name == tool.Name || name == tool.Default || name == tool.ClaudeName() || name == tool.ID && tool.Upstream == "")
	})
}
