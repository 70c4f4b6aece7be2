package hooks

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/optimizer"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"toolfunnel/internal/problem"
)

// The types of the functions that a rule can call.
var (
	testOfText  = types.TypeOf(func(string) (bool, error) { return true, nil })
	countOfTime = types.TypeOf(new(evaluator).calls)
)

// variableTypes is what a rule's expression can read.
var variableTypes = types.Map{
	"tool_name": types.String, "tool_input": types.Any, "upstream": types.String, "annotations": types.Any,
	"client": types.String, "project_dir": types.String, "profile": types.String, "subject": types.String,
	"management": types.Bool, "input_text": types.String, "has_secret": types.Bool, "open_world": types.Bool,
	"in_place": types.Bool,

	"names_home": types.Bool, "touches": testOfText, "outside": testOfText, "runs": testOfText, "harm": types.String,

	"untrusted": types.Bool, "called": testOfText, "calls": countOfTime,

	ownName: types.String, defaultName: types.String, clientID: types.String, tickName: types.TypeOf(new(evaluator).tick),
}

type rule struct {
	program *vm.Program // nil if the rule always applies
	reads   []string    // the variables that are worked out for it, each once in a call
}

// LooksBack reports whether the hook is a rule that reads its session's memory.
func (h *Hook) LooksBack() bool { return h.reads("untrusted", "called", "calls") }

// ReadsArguments reports whether the hook is a rule that reads the text of the arguments.
func (h *Hook) ReadsArguments() bool {
	return h.reads("tool_input", "input_text", "touches", "outside", "names_home", "runs", "harm")
}

func (h *Hook) reads(variables ...string) bool {
	r, err := h.rule()
	return err == nil && slices.ContainsFunc(r.reads, func(read string) bool {
		variable, _, _ := strings.Cut(read, ".")
		return slices.Contains(variables, variable)
	})
}

// visitor is called for each node of an expression, after the nodes within it.
type visitor func(node *ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func compileRule(when string) (*rule, error) {
	r := new(rule)
	if strings.TrimSpace(when) == "" {
		return r, nil
	}
	tree, err := parser.Parse(when)
	if err != nil {
		return nil, invalidExpression(when, err)
	}
	anchorLines(tree.Node)
	for _, visit := range []visitor{liftField, addChecks, underEachName(), r.noteRead} {
		ast.Walk(&tree.Node, visit)
	}
	known := maps.Clone(variableTypes)
	for _, name := range r.reads {
		known[name] = cmp.Or[types.Type](known[name], types.Any)
	}
	config := conf.New(known)
	for name, function := range checks {
		expr.Function(name, function)(config)
	}
	_, err = checker.Check(tree, config)
	if err == nil {
		err = optimizer.Optimize(&tree.Node, config)
	}
	if err != nil {
		return nil, invalidExpression(when, err)
	}
	r.program, err = compiler.Compile(tree, config)
	return r, err
}

// anchorLines makes ^ and $ mean a line's ends in a pattern for input_text, which
// has each argument on a line. It leaves a negated test alone, which that would loosen.
func anchorLines(node ast.Node) {
	test, isBinary := node.(*ast.BinaryNode)
	switch {
	case !isBinary:
	case slices.Contains([]string{"&&", "||", "and", "or"}, test.Operator):
		anchorLines(test.Left)
		anchorLines(test.Right)
	case test.Operator == "matches" && test.Left.String() == "input_text":
		if pattern, isFixed := test.Right.(*ast.StringNode); isFixed {
			pattern.Value = "(?m)" + pattern.Value
		}
	}
}

// liftField makes a variable of a field that is read, like tool_input.path.
// Many rules then share one look-up, and large arguments that none reads are never decoded.
func liftField(node *ast.Node) {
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

func (r *rule) noteRead(node *ast.Node) {
	switch identifier, ok := (*node).(*ast.IdentifierNode); {
	case !ok || slices.Contains(r.reads, identifier.Value):
	case identifier.Value == "$env":
		r.reads = slices.AppendSeq(r.reads, maps.Keys(variableTypes))
	case variableTypes[identifier.Value] != nil || strings.Contains(identifier.Value, "."):
		r.reads = append(r.reads, identifier.Value)
	}
}

func invalidExpression(when string, err error) error {
	invalid := problem.InField("when", "when is not a valid expression: %s", firstLine(err))
	if variable := entryVariable().FindString(when); variable != "" {
		return invalid.WithCure("%s", spellingOf(variable))
	}
	if number := groupedNumber().FindString(when); number != "" {
		return problem.InField("when", "%s has commas, which a number in a rule cannot have", number).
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
