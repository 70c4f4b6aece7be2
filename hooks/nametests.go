package hooks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// The variables that stand for each of Tool.names. No source can spell them.
var nameVariables = []string{"(name)", "(own name)", "(default name)"}

var textTests = map[string]func(subject, operand string) bool{
	"==": func(a, b string) bool { return a == b }, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	"hasPrefix": strings.HasPrefix, "hasSuffix": strings.HasSuffix, "contains": strings.Contains,
	"matches": func(subject, pattern string) bool {
		matched, _ := regexp.MatchString(pattern, subject) // a bad one does not compile as a rule
		return matched
	},
}

// asTest gives the operator and the two sides of a node that compares, or "".
func asTest(node ast.Node) (operator string, left, right ast.Node) {
	switch n := node.(type) {
	case *ast.BinaryNode:
		if textTests[n.Operator] != nil || n.Operator == "!=" || n.Operator == "in" {
			return n.Operator, n.Left, n.Right
		}
	case *ast.BuiltinNode:
		if textTests[n.Name] != nil && len(n.Arguments) == 2 {
			return n.Name, n.Arguments[0], n.Arguments[1]
		}
	}
	return "", nil, nil
}

// underEachName makes a test of tool_name hold if it does for any name of the tool, so that
// an alias can neither switch a denial off nor put a tool outside a list of allowed ones.
type underEachName struct{ count int }

func (u *underEachName) Visit(node *ast.Node) {
	operator, _, _ := asTest(*node)
	if operator == "" {
		return
	}
	u.count++
	variable := renamer{"tool_name", fmt.Sprintf("(name %d)", u.count), false}
	ast.Walk(node, &variable)
	if !variable.isUsed {
		return
	}
	joint := "||"
	if operator == "!=" {
		joint = "&&"
	}
	test := *node
	for i, name := range nameVariables {
		under := &ast.VariableDeclaratorNode{Name: variable.to, Value: &ast.IdentifierNode{Value: name}, Expr: test}
		if i == 0 {
			*node = under
		} else {
			*node = &ast.BinaryNode{Operator: joint, Left: *node, Right: under}
		}
	}
}

type renamer struct {
	from, to string
	isUsed   bool
}

func (r *renamer) Visit(node *ast.Node) {
	if identifier, ok := (*node).(*ast.IdentifierNode); ok && identifier.Value == r.from {
		identifier.Value = r.to
		r.isUsed = true
	}
}

// nameTest is a part of a rule that picks tools by a fixed text.
type nameTest struct {
	subject string // "tool_name", "upstream" or "profile"
	text    string
	holds   func(Tool) bool
	fits    func(subject string) bool
	// isGuess is set if the subject is part of a calculation, so that holds only looks for the text in it.
	isGuess bool
}

type nameTestFinder struct {
	hook  *Hook
	tests []nameTest
}

func (h *Hook) nameTests() []nameTest {
	finder := &nameTestFinder{hook: h}
	if tree, err := parser.Parse(h.When); err == nil && h.IsRule() {
		ast.Walk(&tree.Node, finder)
	}
	return finder.tests
}

func (f *nameTestFinder) Visit(node *ast.Node) {
	if call, isCall := (*node).(*ast.CallNode); isCall && len(call.Arguments) > 0 {
		glob, isFixed := call.Arguments[0].(*ast.StringNode)
		if name := call.Callee.String(); isFixed && (name == "called" || name == "calls") {
			f.tests = append(f.tests, nameTest{
				subject: "tool_name", text: glob.Value, holds: func(t Tool) bool { return t.Fits(glob.Value) },
			})
		}
	}
	operator, subject, operand := asTest(*node)
	if operator == "" {
		return
	}
	if _, isFixed := subject.(*ast.StringNode); isFixed {
		subject, operand = operand, subject
	}
	operands := []ast.Node{operand}
	if list, isList := operand.(*ast.ArrayNode); isList {
		operands = list.Nodes
	}
	for _, variable := range []string{"tool_name", "upstream", "profile"} {
		search := renamer{from: variable, to: variable}
		ast.Walk(&subject, &search)
		for _, operand := range operands {
			if text, isFixed := operand.(*ast.StringNode); isFixed && search.isUsed {
				f.add(nameTest{subject: variable, text: text.Value, isGuess: subject.String() != variable}, operator)
			}
		}
	}
}

func (f *nameTestFinder) add(test nameTest, operator string) {
	fits := textTests[operator]
	switch {
	case test.isGuess:
		fits = func(subject, text string) bool {
			return strings.Contains(strings.ToLower(subject), strings.ToLower(text))
		}
	case fits == nil: // != and in
		fits = textTests["=="]
	}
	test.fits = func(subject string) bool { return fits(subject, test.text) }
	test.holds = func(tool Tool) bool {
		names := f.hook.namesFor(tool)
		return test.subject == "upstream" && test.fits(tool.Upstream) ||
			test.subject == "tool_name" && slices.ContainsFunc(names[:], test.fits)
	}
	f.tests = append(f.tests, test)
}

// namesFor are those that the hook's tests of tool_name are tried on.
func (h *Hook) namesFor(tool Tool) [3]string {
	if h.UsesClaudeNames() {
		name := tool.ClaudeName()
		return [3]string{name, name, name}
	}
	return tool.names()
}

// WouldLose reports whether the hook picks a tool by a name that it has as before, and not as after.
func (h *Hook) WouldLose(before, after Tool) bool {
	spec := h.Spec
	spec.Except = nil
	concerns := func(tool Tool) bool {
		matched, _ := New(spec).Matches(tool) // a broken hook concerns every tool
		return matched && !IsLifecycle(h.Event)
	}
	return concerns(before) && !concerns(after) || h.losesTest(
		func(test nameTest) bool { return test.holds(before) }, func(test nameTest) bool { return test.holds(after) })
}

// WouldLoseProfile is WouldLose for the name of a profile.
func (h *Hook) WouldLoseProfile(before, after string) bool {
	fits := func(name string) func(nameTest) bool {
		return func(test nameTest) bool { return test.subject == "profile" && test.fits(name) }
	}
	return h.losesTest(fits(before), fits(after))
}

// losesTest reports whether a test of the condition would stop holding, and none would take over from it.
func (h *Hook) losesTest(before, after func(nameTest) bool) bool {
	tests := h.nameTests()
	return slices.ContainsFunc(tests, func(test nameTest) bool { return before(test) && !after(test) }) &&
		!slices.ContainsFunc(tests, func(test nameTest) bool { return !before(test) && after(test) })
}
