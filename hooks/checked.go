package hooks

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"toolfunnel/internal/rawjson"
)

// The names of what addChecks puts into an expression. No source can spell them.
const (
	tickName      = "(tick)"
	calculateName = "(calculate)"
	likeName      = "(like)"
	checkName     = "(check)"
)

// uniq compares every pair, with no way to stop it.
const maxUniqItems = 5000

func call(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
}

func calculation(operator string, left, right ast.Node) ast.Node {
	return call(calculateName, &ast.StringNode{Value: operator}, left, right)
}

// addChecks makes an expression fail where expr would wrap a number round, or run without end.
func addChecks(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.PredicateNode:
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{call(tickName), n.Node}}
	case *ast.BinaryNode:
		if operations[n.Operator] != nil {
			ast.Patch(node, calculation(n.Operator, n.Left, n.Right))
		}
		if n.Operator == "==" || n.Operator == "!=" || n.Operator == "in" {
			n.Left = likeLiteral(n.Left, n.Right)
			n.Right = likeLiteral(n.Right, n.Left)
		}
	case *ast.UnaryNode:
		if _, isLiteral := n.Node.(*ast.IntegerNode); n.Operator == "-" && !isLiteral {
			ast.Patch(node, calculation("*", &ast.IntegerNode{Value: -1}, n.Node))
		}
	case *ast.BuiltinNode:
		checkBuiltin(node, n)
	}
}

// likeLiteral makes an argument that is compared with a literal take the literal's type, if it spells
// one. A schema may allow both "true" and true, and the tool then reads them alike.
func likeLiteral(subject, other ast.Node) ast.Node {
	if list, isList := other.(*ast.ArrayNode); isList && len(list.Nodes) > 0 {
		other = list.Nodes[0]
		if slices.ContainsFunc(list.Nodes, func(n ast.Node) bool { return reflect.TypeOf(n) != reflect.TypeOf(other) }) {
			return subject
		}
	}
	switch other.(type) {
	case *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode:
		if source := subject.String(); strings.Contains(source, "tool_input") && !strings.Contains(source, "tool_name") ||
			strings.HasPrefix(source, "#") || strings.HasPrefix(source, ".") {
			return call(likeName, subject, other)
		}
	}
	return subject
}

func like(params ...any) (any, error) {
	text, isText := params[0].(string)
	switch params[1].(type) {
	case string:
		switch params[0].(type) {
		case bool, int:
			return fmt.Sprint(params[0]), nil
		}
	case bool:
		if lower := strings.ToLower(strings.TrimSpace(text)); lower == "true" || lower == "false" {
			return lower == "true", nil
		}
	default:
		if number := rawjson.Value(strings.TrimSpace(text)); isText && number.Kind() == '0' && rawjson.IsValid(number) {
			return rawjson.Decode(number)
		}
	}
	return params[0], nil
}

func checkBuiltin(node *ast.Node, builtin *ast.BuiltinNode) {
	if len(builtin.Arguments) == 0 {
		return
	}
	switch builtin.Name {
	case "int", "abs", "float", "uniq":
		builtin.Arguments[0] = call(checkName, &ast.StringNode{Value: builtin.Name}, builtin.Arguments[0])
	case "sum":
		var term ast.Node = &ast.PointerNode{}
		if predicate, has := builtin.Arguments[len(builtin.Arguments)-1].(*ast.PredicateNode); has {
			term = predicate.Node
		}
		step := &ast.PredicateNode{Node: calculation("+", &ast.PointerNode{Name: "acc"}, term)}
		ast.Patch(node, &ast.BuiltinNode{
			Name: "reduce", Arguments: []ast.Node{builtin.Arguments[0], step, &ast.IntegerNode{}},
		})
	}
}

var checks = map[string]func(...any) (any, error){calculateName: calculate, checkName: checkArgument, likeName: like}

var operations = map[string]func(a, b any) any{
	"+": runtime.Add, "-": runtime.Subtract, "*": runtime.Multiply,
	"/":  func(a, b any) any { return runtime.Divide(a, b) },
	"**": func(a, b any) any { return runtime.Exponent(a, b) },
	"^":  func(a, b any) any { return runtime.Exponent(a, b) },
}

var errOutOfRange = errors.New("a number is out of range")

func calculate(params ...any) (any, error) {
	operate := operations[params[0].(string)]
	result := operate(params[1], params[2])
	switch number := result.(type) {
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, errOutOfRange
		}
	case int:
		rough := operate(runtime.ToFloat64(params[1]), runtime.ToFloat64(params[2])).(float64)
		if math.Abs(rough-float64(number)) >= 1<<62 { // a wrapped result is off by a multiple of 2^64
			return nil, errOutOfRange
		}
	}
	return result, nil
}

// checkArgument takes a built-in's name and its argument, and gives the argument back.
func checkArgument(params ...any) (any, error) {
	name, argument := params[0].(string), params[1]
	switch value := argument.(type) {
	case []any:
		if name == "uniq" && len(value) > maxUniqItems {
			return nil, fmt.Errorf("uniq takes at most %d items", maxUniqItems)
		}
	case int:
		if name == "abs" && value == math.MinInt {
			return nil, errOutOfRange
		}
	case float64:
		if name == "int" && math.Abs(value) >= math.MaxInt {
			return nil, errOutOfRange
		}
	case string:
		if name == "float" && len(value) == len("NaN") && (value[0] == 'N' || value[0] == 'n') {
			return nil, errors.New("NaN is not a number")
		}
	}
	return argument, nil
}
