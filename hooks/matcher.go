package hooks

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"toolfunnel/internal/lazy"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

const matchTimeout = 250 * time.Millisecond

// matcher with neither field matches everything.
type matcher struct {
	globs   []string
	pattern *regexp2.Regexp
}

func matchesAll(text string) bool { return text == "" || text == "*" || text == ".*" }

var (
	listOfNames = lazy.Regexp(`^[\w ,|*-]*$`)
	spacedBar   = lazy.Regexp(`([^\\ ]) *\| *`)
)

func compileMatcher(spec Spec) (*matcher, error) {
	text := strings.TrimSpace(spec.Matcher)
	if matchesAll(text) {
		return &matcher{}, nil
	}
	// For Claude Code, a * makes it a regular expression.
	if listOfNames().MatchString(text) && (spec.Names != ClaudeCode || !strings.Contains(text, "*")) {
		names := strings.Split(text, "|") // a display name may hold a comma
		for name := range strings.FieldsFuncSeq(text, func(char rune) bool { return char == '|' || char == ',' }) {
			names = append(names, strings.TrimSpace(name))
		}
		return &matcher{globs: names}, nil
	}
	text = spacedBar().ReplaceAllString(text, "$1|")
	pattern, err := regexp2.Compile(text, regexp2.ECMAScript)
	if err == nil && !spec.UsesClaudeNames() {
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
	case m.pattern == nil && m.globs == nil:
		return true, nil
	case name == "":
		return false, nil
	case m.pattern == nil:
		return slices.ContainsFunc(m.globs, func(glob string) bool { return FitsGlob(glob, name) }), nil
	}
	matched, err := m.pattern.MatchString(name)
	if err != nil {
		return false, problem.InField("matcher", "matcher took over %v on %q", matchTimeout, name).WithCure("simplify it")
	}
	return matched, nil
}

// Matches reports whether the hook concerns tool, whatever its event and switch.
func (h *Hook) Matches(tool Tool) (bool, error) {
	if tool.OfClient && !h.ClientTools && h.ID != ProtectHome {
		return false, nil
	}
	m, err := h.matcher()
	if err != nil || h.skips(tool) {
		return false, err
	}
	names := []string{tool.Name, tool.Default}
	switch {
	case h.Names == Original:
		names = []string{Tool{Upstream: tool.Upstream}.ClaudeName() + cmp.Or(tool.Original, tool.ID)}
	case m.globs != nil && !h.UsesClaudeNames():
		names = append(names, tool.ID)
	case m.globs != nil && h.Names != ClaudeCode: // a list may mix both kinds
		names = append(names, tool.ID, tool.ClaudeName())
	case h.UsesClaudeNames():
		names = []string{tool.ClaudeName()}
	}
	for _, name := range names {
		if matched, err := m.matches(name); matched || err != nil {
			return matched, err
		}
	}
	return false, nil
}

// concerns is Matches for whoever does not care whether the matcher is broken.
func (h *Hook) concerns(tool Tool) bool {
	matched, _ := h.Matches(tool)
	return matched
}

func (h *Hook) skips(tool Tool) bool {
	if h.If != "" {
		rule, _, _ := strings.Cut(h.If, "(")
		if !FitsGlob(rule, tool.ClaudeName()) && !strings.HasPrefix(tool.ClaudeName(), rule+"__") {
			return true
		}
	}
	isExcepted := func(glob string) bool { return tool.Is(glob) || glob == tool.ClaudeName() }
	return h.ID != ProtectHome && slices.ContainsFunc(h.Except, isExcepted)
}

// Session is the client on whose behalf hooks run.
type Session struct {
	ID         string
	Client     string // the name that it gives itself
	ClientID   string // as `toolfunnel clients list` has it, such as claude-code; empty for one that we do not know
	InPlace    bool   // the gateway stands in for one of the client's own servers
	ProjectDir string
	Profile    string
	Subject    string // whom its token names
}

// Serves reports whether the hook is meant for the session's client and project.
func (s Spec) Serves(session Session) bool {
	isForClient := s.Client == "" || strings.EqualFold(s.Client, session.ClientID) ||
		strings.EqualFold(s.Client, session.Client)
	if !isForClient || !s.hasWholeProject() { // a hook with a faulty project is broken, and so concerns all
		return isForClient
	}
	return paths.Within(paths.Real(paths.ExpandTilde(s.Project)), paths.Real(session.ProjectDir))
}

func (s Spec) hasWholeProject() bool { return filepath.IsAbs(paths.ExpandTilde(s.Project)) }
