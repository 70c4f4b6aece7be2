package hooks

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"toolfunnel/hooks/cmdline"
	"toolfunnel/internal/lazy"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
)

// The ways in which a hook that works may still guard nothing.
const (
	// Mistaken cannot be what was meant. It is refused when it is written, and pointed out when it is found.
	Mistaken problem.Code = "mistaken"
	// Doubtful is only pointed out.
	Doubtful problem.Code = "doubtful"
)

// Known is the tools that a home has, and the clients that it may serve.
type Known struct {
	Tools []Tool
	// Arguments are the names that each tool's schema declares.
	Arguments map[Tool][]string
	// Unlisted are the upstreams whose tools nobody has seen yet.
	Unlisted []string
	// Clients are the ids of `toolfunnel clients list`. Without them, no client is doubted.
	Clients []string
	// Profiles are the names of the home's profiles.
	Profiles []string
	// Nearest picks at most count of names that are most like name.
	Nearest func(name string, names []string, count int) []string
}

var (
	entryVariable = lazy.Regexp(
		`\$\{(PROJECT_DIR|CLAUDE_PROJECT_DIR|TOOLFUNNEL_HOME|HOOKS_DIR|HOME|(env|secret|file|cmd):[^}]+)\}`)
	groupedNumber   = lazy.Regexp(`\b\d+(,\d+)+\b`)
	looksLikePath   = lazy.Regexp(`^\^?(~?/[\w.]|~$|[A-Za-z]:[\\/])`)
	looksLikeRegexp = lazy.Regexp(`^\^|\\[sb]|\w\.[*+][ -]`)
	variableName    = lazy.Regexp(`[\w.]+`)
)

// adviser collects the advice on one hook.
type adviser struct {
	*Hook
	Known
	advice []*problem.Error
}

// Advice says why a hook probably does not do what its writer meant. Each has the code Mistaken or Doubtful.
func (h *Hook) Advice(known Known) []*problem.Error {
	if h.Problem() != nil {
		return nil
	}
	a := &adviser{Hook: h, Known: known}
	if h.lacksSwitch {
		a.add(Doubtful, "enabled", `it has no "enabled", so it is off`, `write "enabled": false`)
		a.advice[0] = a.advice[0].WithAction(problem.EnableHook, h.ID)
	}
	if h.ID == ProtectHome && len(h.Except) > 0 {
		a.add(Doubtful, "except", "no tool can be excepted from this rule", "remove its except")
	}
	if h.Project != "" && !paths.Exists(paths.ExpandTilde(h.Project)) {
		a.add(Doubtful, "project", "its project "+h.Project+" does not exist", "correct the folder, or leave it out")
	}
	a.checkClient("client", comparison{"client", "==", strings.ToLower(h.Client)})
	if !IsLifecycle(h.Event) {
		a.checkMatcher()
	}
	h.eachNode(a.checkNode)
	for _, c := range h.comparisons() {
		a.checkComparison(c)
	}
	a.checkArguments()
	return a.advice
}

func (a *adviser) add(code problem.Code, field, message, cure string) {
	if !slices.ContainsFunc(a.advice, func(other *problem.Error) bool { return other.Message == message }) {
		a.advice = append(a.advice, problem.New(code, "%s", message).WithField(field).WithCure("%s", cure))
	}
}

// checkMatcher looks at each alternative by itself, since one that fits would hide another that does not.
func (a *adviser) checkMatcher() {
	alternatives := []string{a.Matcher}
	if !strings.ContainsAny(a.Matcher, `([\`) {
		alternatives = strings.Split(a.Matcher, "|")
	}
	for _, text := range alternatives {
		text = strings.TrimSpace(text)
		alone := New(Spec{Matcher: text, Names: a.Names, ClientTools: a.ClientTools})
		isClaudeCodes := a.Names == ClaudeCode && !strings.Contains(text, "mcp") // such as Bash or Write
		if !matchesAll(text) && !isClaudeCodes && !slices.ContainsFunc(a.Tools, alone.concerns) && !a.mayBeUnlisted(text) {
			a.add(Doubtful, "matcher", fmt.Sprintf("the matcher %q matches no tool", text), a.guessTool(text))
		}
	}
}

func (k Known) mayBeUnlisted(text string) bool {
	return slices.ContainsFunc(k.Unlisted, func(id string) bool {
		return strings.Contains(text, id+"_") || MayFitToolOf(text, id)
	})
}

// checkClient lets a client's name for itself pass if that starts with an id, as codex-mcp-client does.
func (a *adviser) checkClient(field string, c comparison) {
	fits := func(id string) bool { return c.picks("client", id) || strings.HasPrefix(c.text, id+"-") }
	if c.text != "" && a.Clients != nil && !slices.ContainsFunc(a.Clients, fits) {
		a.add(Doubtful, field, fmt.Sprintf("no known client fits %q, so only one that calls itself so would", c.text),
			didYouMean(a.Nearest(c.text, a.Clients, 3), "see their ids with `toolfunnel clients list`"))
	}
}

const comparesPath = "it compares a path as text, which a relative path, .., ~ or a link gets round"

func (a *adviser) checkComparison(c comparison) {
	picksNoTool := func() bool {
		return !slices.ContainsFunc(a.Tools, func(tool Tool) bool { return a.picksTool(c, tool) })
	}
	switch {
	case c.text == "" && !slices.Contains([]string{"==", "!=", "in", calledGlob}, c.operator):
		a.add(Mistaken, "when", "every text "+c.operator+` "", so the test always holds`, "give the text to look for")
	case c.text == "":
	case c.subject == "client":
		a.checkClient("when", c)
	case c.subject == "upstream" && picksNoTool():
		var upstreams []string
		for _, tool := range a.Tools {
			upstreams = append(upstreams, tool.Upstream)
		}
		a.add(Doubtful, "when", fmt.Sprintf("no upstream fits %q", c.text),
			didYouMean(a.Nearest(c.text, upstreams, 3), "see `toolfunnel upstreams list`"))
	case c.subject == "profile" && !c.picks("profile", a.Profiles...):
		a.add(Doubtful, "when", fmt.Sprintf("no profile fits %q", c.text),
			didYouMean(a.Nearest(c.text, a.Profiles, 3), "see `toolfunnel profiles list`"))
	case c.subject == "tool_name" && picksNoTool() && !a.mayBeUnlisted(c.text):
		a.add(Doubtful, "when", fmt.Sprintf("no tool fits %q", c.text), a.guessTool(c.text))
	case c.subject == "project_dir" && strings.HasPrefix(c.text, "~"):
		a.add(Doubtful, "when", "project_dir is a whole path, so it never equals a text that starts with ~",
			"give the rule a project instead, with --project "+c.text)
	case c.subject == "harm" && !c.picks("harm", cmdline.Harms...):
		a.add(Doubtful, "when", fmt.Sprintf("harm is never %q", c.text), "use one of "+strings.Join(cmdline.Harms, ", "))
	case readsInput(c.subject) && looksLikePath().MatchString(c.text):
		a.add(Doubtful, "when", comparesPath, "use touches(FOLDER) or outside(FOLDER)")
	}
}

func readsInput(source string) bool {
	return strings.Contains(source, "tool_input") || source == "input_text"
}

// checkArguments points out each argument that the condition reads, and that none of the hook's tools declares.
func (a *adviser) checkArguments() {
	var declared []string
	for _, tool := range a.Tools {
		if a.IsRule() && a.concerns(tool) {
			declared = append(declared, a.Arguments[tool]...)
		}
	}
	if len(declared) == 0 {
		return
	}
	slices.Sort(declared)
	isUnsure := len(a.Unlisted) > 0 && matchesAll(a.Matcher) || a.mayBeUnlisted(a.Matcher)
	r, _ := a.rule() // it has no Problem
	for _, read := range r.reads {
		name, isArgument := strings.CutPrefix(read, "tool_input.")
		if !isArgument || slices.Contains(declared, name) {
			continue
		}
		if meant := a.Nearest(name, declared, 3); !isUnsure || len(meant) > 0 {
			a.add(Doubtful, "when", fmt.Sprintf("none of its tools declares the argument %q", name),
				didYouMean(meant, "see their arguments with `toolfunnel tools show`"))
		}
	}
}

func didYouMean(names []string, otherwise string) string {
	if len(names) == 0 {
		return otherwise
	}
	return "did you mean " + strings.Join(names[:min(len(names), 3)], " or ") + "?"
}

// guessTool says what a matcher probably meant.
func (k Known) guessTool(text string) string {
	var names, meant []string
	for _, tool := range k.Tools {
		names = append(names, tool.Name)
		fitsGlob, _ := path.Match(strings.ToLower(strings.ReplaceAll(text, ".*", "*")), strings.ToLower(tool.Name))
		if fitsGlob || strings.EqualFold(text, cmp.Or(tool.Original, tool.ID)) {
			meant = append(meant, tool.Name)
		}
	}
	if meant == nil {
		meant = k.Nearest(text, names, 3)
	}
	return didYouMean(meant, "see `toolfunnel tools list`")
}

func (a *adviser) checkNode(node ast.Node) {
	if text, isText := node.(*ast.StringNode); isText {
		a.checkText(text.Value)
	}
	if operator, left, right := asComparison(node); operator != "" {
		sides := []string{left.String(), right.String()}
		if slices.Contains(sides, "project_dir") && slices.ContainsFunc(sides, readsInput) {
			a.add(Doubtful, "when", comparesPath, "use touches(project_dir) or outside(project_dir)")
		}
	}
	if call, isCall := node.(*ast.CallNode); isCall && call.Callee.String() == "runs" && len(call.Arguments) == 1 {
		if glob, isFixed := call.Arguments[0].(*ast.StringNode); isFixed && looksLikeRegexp().MatchString(glob.Value) {
			a.add(Doubtful, "when", "runs takes a glob, not a regular expression", `write it as in runs("git push*--force*")`)
		}
	}
	glob, window, looksBack := asLookBack(node)
	if !looksBack {
		return
	}
	sample := evaluator{call: &Call{Memory: new(Memory)}} // a wrong argument would deny every call
	if _, err := sample.calls(glob, window); err != nil {
		a.add(Mistaken, "when", problem.Of(err).Message, problem.Of(err).Cure)
	}
	if strings.Contains(glob, ".*") {
		a.add(Mistaken, "when", "called and calls take a glob, not a regular expression",
			"write "+strings.ReplaceAll(glob, ".*", "*"))
	}
}

const useBackticks = "put text with backslashes between backticks, as in `\\bDROP\\b` or `C:\\temp`"

var escapes = []struct{ written, read, name string }{
	{`\b`, "\b", "a backspace"}, {`\t`, "\t", "a tab"}, {`\r`, "\r", "a carriage return"}, {`\f`, "\f", "a form feed"},
	{`\a`, "\a", "a bell"}, {`\v`, "\v", "a vertical tab"}, {`:\n`, ":\n", "a line break"},
}

func (a *adviser) checkText(text string) {
	if variable := entryVariable().FindString(text); variable != "" {
		a.add(Mistaken, "when", variable+" is only text in a rule", spellingOf(variable))
	}
	isMeant := strings.Trim(text, "\t\r\n") == ""
	for _, escape := range escapes {
		if !isMeant && strings.Contains(text, escape.read) && strings.Contains(a.When, escape.written) {
			a.add(Mistaken, "when", "between quotes, "+strings.TrimPrefix(escape.written, ":")+" is "+escape.name, useBackticks)
		}
	}
}

func spellingOf(variable string) string {
	switch {
	case strings.Contains(variable, "PROJECT_DIR"):
		return `write project_dir, without quotes, as in outside(project_dir) or touches(project_dir + "/secrets")`
	case variable == "${HOME}":
		return `write touches("~/FOLDER")`
	case strings.Contains(variable, ":"):
		return "a rule has no such variables: write the value itself"
	}
	return "write names_home"
}
