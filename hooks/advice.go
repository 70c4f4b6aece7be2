package hooks

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"toolfunnel/hooks/cmdline"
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

// Known is the tools that a home has.
type Known struct {
	Tools []Tool
	// Arguments are the names that each tool's schema declares.
	Arguments map[Tool][]string
	// Unlisted are the upstreams whose tools nobody has seen yet.
	Unlisted []string
	// Nearest picks at most count of names that are most like name.
	Nearest func(name string, names []string, count int) []string
}

// Advice says why a hook probably does not do what its writer meant. Each has the code Mistaken or Doubtful.
func (h *Hook) Advice(known Known) (advice []*problem.Error) {
	if h.Problem() != nil {
		return nil
	}
	if h.lacksSwitch {
		advice = append(advice, problem.New(Doubtful, `it has no "enabled", so it is off`).WithField("enabled").
			WithCure(`write "enabled": false`).WithAction(problem.EnableHook, h.ID))
	}
	if h.ID == ProtectHome && len(h.Except) > 0 {
		advice = append(advice, problem.New(Doubtful, "no tool can be excepted from this rule").WithField("except").
			WithCure("remove its except"))
	}
	if _, err := os.Stat(paths.ExpandTilde(h.Project)); h.Project != "" && err != nil {
		advice = append(advice, problem.New(Doubtful, "its project %s does not exist", h.Project).WithField("project").
			WithCure("correct the folder, or leave it out"))
	}
	if !IsLifecycle(h.Event) {
		advice = append(advice, h.matcherAdvice(known)...)
	}
	if tree, err := parser.Parse(h.When); err == nil && h.IsRule() {
		reader := &ruleReader{source: h.When}
		ast.Walk(&tree.Node, reader)
		advice = slices.Concat(advice, reader.advice, h.nameAdvice(known), h.argumentAdvice(known))
	}
	return advice
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	entryVariable = lazy(
		`\$\{(PROJECT_DIR|CLAUDE_PROJECT_DIR|TOOLFUNNEL_HOME|HOOKS_DIR|HOME|(env|secret|file|cmd):[^}]+)\}`)
	groupedNumber = lazy(`\b\d+(,\d+)+\b`)
	looksLikePath = lazy(`^\^?(~?/[\w.]|~$|[A-Za-z]:[\\/])`)
)

// matcherAdvice looks at each alternative by itself, since one that fits would hide another that does not.
func (h *Hook) matcherAdvice(known Known) (advice []*problem.Error) {
	alternatives := []string{strings.TrimSpace(h.Matcher)}
	if !strings.ContainsAny(h.Matcher, `([\`) {
		alternatives = strings.Split(h.Matcher, "|")
	}
	for _, text := range alternatives {
		text = strings.TrimSpace(text)
		alone := New(Spec{Matcher: text, Names: h.Names, ClientTools: h.ClientTools})
		matches := func(tool Tool) bool {
			matched, _ := alone.Matches(tool)
			return matched
		}
		isClaudeCodes := h.Names == ClaudeCode && !strings.Contains(text, "mcp") // such as Bash or Write
		if matchesAll(text) || isClaudeCodes || slices.ContainsFunc(known.Tools, matches) {
			continue
		}
		if !known.mayBeUnlisted(text) {
			advice = append(advice, problem.New(Doubtful, "the matcher %q matches no tool", text).
				WithField("matcher").WithCure("%s", known.guess(text)))
		}
	}
	return advice
}

func (k Known) mayBeUnlisted(text string) bool {
	return slices.ContainsFunc(k.Unlisted, func(id string) bool {
		return strings.Contains(text, id+"_") || MayFitToolOf(text, id)
	})
}

// nameAdvice points out each name in the condition that no tool or upstream has.
func (h *Hook) nameAdvice(known Known) (advice []*problem.Error) {
	var upstreams []string
	for _, tool := range known.Tools {
		if tool.Upstream != "" && !slices.Contains(upstreams, tool.Upstream) {
			upstreams = append(upstreams, tool.Upstream)
		}
	}
	for _, test := range h.nameTests() {
		switch {
		case test.isGuess || test.subject == "profile" || test.text == "" || slices.ContainsFunc(known.Tools, test.holds):
		case test.subject == "upstream":
			advice = append(advice, problem.New(Doubtful, "no upstream fits %q", test.text).WithField("when").
				WithCure("%s", didYouMean(known.Nearest(test.text, upstreams, 3), "see `toolfunnel upstreams list`")))
		case !known.mayBeUnlisted(test.text):
			advice = append(advice, problem.New(Doubtful, "no tool fits %q", test.text).WithField("when").
				WithCure("%s", known.guess(test.text)))
		}
	}
	return advice
}

// argumentAdvice points out each argument that the condition reads, and that none of the hook's tools declares.
func (h *Hook) argumentAdvice(known Known) (advice []*problem.Error) {
	var declared []string
	for _, tool := range known.Tools {
		if matched, _ := h.Matches(tool); matched {
			declared = append(declared, known.Arguments[tool]...)
		}
	}
	slices.Sort(declared)
	declared = slices.Compact(declared)
	isUnsure := len(known.Unlisted) > 0 && matchesAll(h.Matcher) || known.mayBeUnlisted(h.Matcher)
	r, _ := h.rule() // it has no Problem
	for _, read := range r.reads {
		name, isArgument := strings.CutPrefix(read, "tool_input.")
		if !isArgument || len(declared) == 0 || slices.Contains(declared, name) {
			continue
		}
		if meant := known.Nearest(name, declared, 3); !isUnsure || len(meant) > 0 {
			advice = append(advice, problem.New(Doubtful, "none of its tools declares the argument %q", name).
				WithField("when").WithCure("%s", didYouMean(meant, "see their arguments with `toolfunnel tools show`")))
		}
	}
	return advice
}

func didYouMean(names []string, otherwise string) string {
	if len(names) == 0 {
		return otherwise
	}
	return "did you mean " + strings.Join(names[:min(len(names), 3)], " or ") + "?"
}

// guess says what a matcher probably meant.
func (k Known) guess(text string) string {
	var names, meant []string
	for _, tool := range k.Tools {
		names = append(names, tool.Name)
		fitsGlob, _ := path.Match(strings.ToLower(strings.ReplaceAll(text, ".*", "*")), strings.ToLower(tool.Name))
		if fitsGlob || strings.EqualFold(text, tool.Original) || strings.EqualFold(text, tool.ID) {
			meant = append(meant, tool.Name)
		}
	}
	if meant == nil {
		meant = k.Nearest(text, names, 3)
	}
	return didYouMean(meant, "see `toolfunnel tools list`")
}

const useBackticks = "put text with backslashes between backticks, as in `\\bDROP\\b` or `C:\\temp`"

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

// ruleReader collects advice on an expression.
type ruleReader struct {
	source string
	advice []*problem.Error
}

func (r *ruleReader) add(code problem.Code, message, cure string) {
	if !slices.ContainsFunc(r.advice, func(other *problem.Error) bool { return other.Message == message }) {
		r.advice = append(r.advice, problem.New(code, "%s", message).WithField("when").WithCure("%s", cure))
	}
}

func (r *ruleReader) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.StringNode:
		r.readText(n.Value)
	case *ast.BinaryNode:
		if text, isFixed := n.Right.(*ast.StringNode); isFixed && text.Value == "" && n.Operator != "==" &&
			textTests[n.Operator] != nil {
			r.add(Mistaken, "every text "+n.Operator+` "", so the test always holds`, "give the text to look for")
		}
		r.readComparison(n.Left, n.Right)
		r.readComparison(n.Right, n.Left)
	case *ast.BuiltinNode:
		if len(n.Arguments) == 2 {
			r.readComparison(n.Arguments[0], n.Arguments[1])
		}
	case *ast.CallNode:
		r.readCall(n)
	}
}

var escapes = []struct{ written, read, name string }{
	{`\b`, "\b", "a backspace"}, {`\t`, "\t", "a tab"}, {`\r`, "\r", "a carriage return"}, {`\f`, "\f", "a form feed"},
	{`\a`, "\a", "a bell"}, {`\v`, "\v", "a vertical tab"}, {`:\n`, ":\n", "a line break"},
}

func (r *ruleReader) readText(text string) {
	if variable := entryVariable().FindString(text); variable != "" {
		r.add(Mistaken, variable+" is only text in a rule", spellingOf(variable))
	}
	if strings.Trim(text, "\t\r\n") == "" { // that much is meant
		return
	}
	for _, escape := range escapes {
		if strings.Contains(text, escape.read) && strings.Contains(r.source, escape.written) {
			r.add(Mistaken, "between quotes, "+strings.TrimPrefix(escape.written, ":")+" is "+escape.name, useBackticks)
		}
	}
}

func (r *ruleReader) readComparison(subject, operand ast.Node) {
	if list, isList := operand.(*ast.ArrayNode); isList {
		for _, item := range list.Nodes {
			r.readComparison(subject, item)
		}
	}
	text, isFixed := operand.(*ast.StringNode)
	switch {
	case !isFixed:
	case subject.String() == "project_dir" && strings.HasPrefix(text.Value, "~"):
		r.add(Doubtful, "project_dir is a whole path, so it never equals a text that starts with ~",
			"give the rule a project instead, with --project "+text.Value)
	case subject.String() == "harm" && text.Value != "" && !slices.Contains(cmdline.Harms, text.Value):
		r.add(Doubtful, "harm is never "+strconv.Quote(text.Value), "use one of "+strings.Join(cmdline.Harms, ", "))
	}
	isPath := isFixed && looksLikePath().MatchString(text.Value) || operand.String() == "project_dir"
	readsInput := strings.Contains(subject.String(), "tool_input") || subject.String() == "input_text"
	if isPath && readsInput && !strings.Contains(subject.String(), "&&") {
		r.add(Doubtful, "it compares a path as text, which a relative path, .., ~ or a link gets round",
			"use touches(FOLDER) or outside(FOLDER)")
	}
}

// readCall tries called and calls on their fixed arguments, since a wrong one would deny every call.
func (r *ruleReader) readCall(call *ast.CallNode) {
	texts := []string{"*", "1m"}
	for i, argument := range call.Arguments[:min(len(call.Arguments), len(texts))] {
		if text, isFixed := argument.(*ast.StringNode); isFixed {
			texts[i] = text.Value
		}
	}
	if name := call.Callee.String(); name != "called" && name != "calls" {
		return
	}
	trial := evaluator{call: &Call{Memory: new(Memory)}}
	if _, err := trial.calls(texts[0], texts[1]); err != nil {
		r.add(Mistaken, problem.Of(err).Message, problem.Of(err).Cure)
	}
	if strings.Contains(texts[0], ".*") {
		r.add(Mistaken, "called and calls take a glob, not a regular expression",
			"write "+strings.ReplaceAll(texts[0], ".*", "*"))
	}
}
