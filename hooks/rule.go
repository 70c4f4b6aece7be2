package hooks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"toolfunnel/internal/problem"
)

// The types of the functions that a rule can call.
type (
	testOfText  = func(string) (bool, error)
	countOfTime = func(glob, window string) (int, error)
)

// variableTypes is what a rule's expression can read.
var variableTypes = types.Map{
	"tool_name": types.String, "tool_input": types.Any, "upstream": types.String, "annotations": types.Any,
	"client": types.String, "project_dir": types.String, "profile": types.String, "subject": types.String,
	"management": types.Bool, "input_text": types.String, "has_secret": types.Bool, "open_world": types.Bool,

	"names_home": types.Bool, "touches": types.TypeOf(testOfText(nil)), "outside": types.TypeOf(testOfText(nil)),

	"runs": types.TypeOf(testOfText(nil)), "harm": types.String, "in_place": types.Bool,

	nameVariables[0]: types.String, nameVariables[1]: types.String, nameVariables[2]: types.String,

	"untrusted": types.Bool, "called": types.TypeOf(testOfText(nil)), "calls": types.TypeOf(countOfTime(nil)),

	tickName: types.TypeOf(func() (bool, error) { return true, nil }),
}

type rule struct {
	program *vm.Program // nil if the rule always applies
	reads   []string    // the variables that are worked out for it, each once in a call
}

func (r *rule) readsAny(names ...string) bool {
	return slices.ContainsFunc(r.reads, func(read string) bool {
		variable, _, _ := strings.Cut(read, ".")
		return slices.Contains(names, variable)
	})
}

// LooksBack reports whether the hook is a rule that reads its session's memory.
func (h *Hook) LooksBack() bool { return h.ruleReads("untrusted", "called", "calls") }

// ReadsArguments reports whether the hook is a rule that reads the text of the arguments.
func (h *Hook) ReadsArguments() bool {
	return h.ruleReads("tool_input", "input_text", "touches", "outside", "names_home", "runs", "harm")
}

func (h *Hook) ruleReads(names ...string) bool {
	r, err := h.rule()
	return err == nil && r.readsAny(names...)
}

// fieldLifter makes a variable of each field that is read, like tool_input.path.
// Many rules then share one look-up, and large arguments that none reads are never decoded.
type fieldLifter struct{}

func (fieldLifter) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok || member.Optional || member.Method {
		return
	}
	object, isVariable := member.Node.(*ast.IdentifierNode)
	field, isFixed := member.Property.(*ast.StringNode)
	if isVariable && isFixed && (object.Value == "tool_input" || object.Value == "annotations") {
		ast.Patch(node, &ast.IdentifierNode{Value: object.Value + "." + field.Value})
	}
}

// Visit notes the variables that the expression reads.
func (r *rule) Visit(node *ast.Node) {
	switch identifier, ok := (*node).(*ast.IdentifierNode); {
	case !ok || slices.Contains(r.reads, identifier.Value):
	case identifier.Value == "$env":
		r.reads = slices.AppendSeq(r.reads, maps.Keys(variableTypes))
	case variableTypes[identifier.Value] != nil || strings.Contains(identifier.Value, "."):
		r.reads = append(r.reads, identifier.Value)
	}
}

func compileRule(when string) (*rule, error) {
	r := new(rule)
	if strings.TrimSpace(when) == "" {
		return r, nil
	}
	tree, err := parser.Parse(when)
	if err != nil {
		return nil, invalidExpression(when, err)
	}
	lines := lineAnchors{}
	lines.find(tree.Node)
	options := slices.Clone(checkedFunctions)
	for _, patch := range []ast.Visitor{lines, fieldLifter{}, checker{}, new(underEachName)} {
		ast.Walk(&tree.Node, patch)
		options = append(options, expr.Patch(patch))
	}
	ast.Walk(&tree.Node, r)
	known := maps.Clone(variableTypes)
	for _, name := range r.reads {
		known[name] = cmp.Or[types.Type](known[name], types.Any)
	}
	r.program, err = expr.Compile(when, append([]expr.Option{expr.Env(known)}, options...)...)
	if err != nil {
		return nil, invalidExpression(when, err)
	}
	return r, nil
}

func invalidExpression(when string, err error) error {
	invalid := problem.InField("when", "when is not a valid expression: %s", firstLine(err))
	if variable := entryVariable().FindString(when); variable != "" {
		return invalid.WithCure("%s", spellingOf(variable))
	}
	if number := groupedNumber().FindString(when); number != "" {
		return problem.InField("when", "a number in a rule has no commas, and %s has", number).
			WithCure("write %s, or use a point for a fraction", strings.ReplaceAll(number, ",", ""))
	}
	if strings.Contains(when, `\`) {
		return invalid.WithCure("%s", useBackticks)
	}
	return invalid
}

// expr's errors go on to quote the source.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// lineAnchors makes ^ and $ mean a line's ends in a pattern for input_text, which
// has each argument on a line. It leaves a negated test alone, which that would loosen.
// It holds the tests' places in the source.
type lineAnchors map[int]bool

func (l lineAnchors) find(node ast.Node) {
	test, isBinary := node.(*ast.BinaryNode)
	switch {
	case !isBinary:
	case slices.Contains([]string{"&&", "||", "and", "or"}, test.Operator):
		l.find(test.Left)
		l.find(test.Right)
	case test.Operator == "matches" && test.Left.String() == "input_text":
		l[test.Location().From] = true
	}
}

func (l lineAnchors) Visit(node *ast.Node) {
	if test, isBinary := (*node).(*ast.BinaryNode); isBinary && test.Operator == "matches" && l[test.Location().From] {
		if pattern, isFixed := test.Right.(*ast.StringNode); isFixed {
			pattern.Value = "(?m)" + pattern.Value
		}
	}
}
