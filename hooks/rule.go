package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// variableTypes is what a rule's expression can read.
var variableTypes = types.Map{
	"tool_name": types.String, "tool_input": types.Any, "upstream": types.String, "annotations": types.Any,
	"client": types.String, "management": types.Bool, "input_text": types.String, "names_home": types.Bool,
}

type rule struct {
	program *vm.Program // nil if the rule always applies
	reads   []string    // the variables that are worked out for it, each once in a call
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
	if err == nil {
		ast.Walk(&tree.Node, fieldLifter{})
		ast.Walk(&tree.Node, r)
		known := maps.Clone(variableTypes)
		for _, name := range r.reads {
			known[name] = cmp.Or[types.Type](known[name], types.Any)
		}
		r.program, err = expr.Compile(when, expr.Env(known), expr.Patch(fieldLifter{}))
	}
	if err != nil {
		return nil, problem.InField("when", "when is not a valid expression: %s", firstLine(err))
	}
	return r, nil
}

// expr's errors go on to quote the source.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// judge evaluates the rules of one call.
type judge struct {
	set                *Set
	call               *Call
	machine            vm.VM
	variables          map[string]any
	input, annotations rawjson.Object
}

func (j *judge) decide(h *Hook) Step {
	applies, err := j.evaluate(h)
	switch {
	case err != nil:
		return Step{
			Hook: h.ID, Decision: Deny, Failed: true, Reason: "the rule could not be evaluated", Stderr: clip(firstLine(err)),
		}
	case applies:
		return Step{Hook: h.ID, Decision: Decision(h.Decision), Reason: cmp.Or(h.Reason, h.Description), Rule: true}
	}
	return Step{Hook: h.ID, Decision: Allow, Rule: true}
}

func (j *judge) evaluate(h *Hook) (bool, error) {
	r, err := h.rule()
	if err != nil || r.program == nil {
		return true, err
	}
	for _, name := range r.reads {
		if name == "tool_name" { // it depends on the hook
			j.variables[name] = h.nameFor(j.call.Tool)
		} else if _, known := j.variables[name]; !known {
			j.variables[name], err = j.workOut(name)
			if err != nil {
				return true, err
			}
		}
	}
	result, err := j.machine.Run(r.program, j.variables)
	applies, isBool := result.(bool)
	if err == nil && !isBool {
		err = fmt.Errorf("when gave a value of type %T, not true or false: compare it with ==", result)
	}
	return applies, err
}

func (j *judge) workOut(name string) (any, error) {
	switch variable, field, isField := strings.Cut(name, "."); {
	case variable == "upstream":
		return j.call.Tool.Upstream, nil
	case variable == "client":
		return j.call.Session.Client, nil
	case variable == "management":
		return j.call.Management, nil
	case variable == "names_home":
		return j.set.namesHome(j.call), nil
	case variable == "input_text":
		return strings.Join(slices.Collect(rawjson.Strings(j.call.Input)), "\n"), nil
	case variable == "annotations":
		if j.annotations == nil {
			j.annotations = j.call.Annotate(j.call.Input)
		}
		if !isField {
			return rawjson.Decode(j.annotations.Value())
		}
		return decodeField(j.annotations, field)
	case !isField:
		return rawjson.Decode(j.call.Input)
	default:
		if j.input == nil {
			j.input = rawjson.Members(j.call.Input)
		}
		if j.input == nil {
			return nil, errors.New("the arguments are not an object")
		}
		return decodeField(j.input, field)
	}
}

func decodeField(object rawjson.Object, name string) (any, error) {
	if !object.Has(name) {
		return nil, nil
	}
	return rawjson.Decode(object.Get(name))
}
