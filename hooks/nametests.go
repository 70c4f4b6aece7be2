package hooks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// The variables that hold the further names of a tool and of a client. No source can spell them.
const (
	ownName     = "(own name)"
	defaultName = "(default name)"
	clientID    = "(client id)"
)

// toolNames are the variables that stand for each of Tool.names.
var toolNames = []string{"tool_name", ownName, defaultName}

func isSame(a, b string) bool { return a == b }

// comparisons say whether a subject fits an operand. For != that is whether the operand picks it out.
var comparisons = map[string]func(subject, operand string) bool{
	"==": isSame, "!=": isSame, "in": isSame, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	"hasPrefix": strings.HasPrefix, "hasSuffix": strings.HasSuffix, "contains": strings.Contains,
	"matches": func(subject, pattern string) bool {
		matched, _ := regexp.MatchString(pattern, subject) // a bad one does not compile as a rule
		return matched
	},
}

// asComparison gives the operator and the two sides of a node that compares, or "".
func asComparison(node ast.Node) (operator string, left, right ast.Node) {
	if n, ok := node.(*ast.BinaryNode); ok && comparisons[n.Operator] != nil {
		return n.Operator, n.Left, n.Right
	}
	if n, ok := node.(*ast.BuiltinNode); ok && comparisons[n.Name] != nil && len(n.Arguments) == 2 {
		return n.Name, n.Arguments[0], n.Arguments[1]
	}
	return "", nil, nil
}

// underEachName makes a test of tool_name or client hold if it does for any name of the tool or the client,
// so that an alias can neither switch a denial off nor put a tool outside a list of allowed ones.
func underEachName() visitor {
	count := 0
	return func(node *ast.Node) {
		operator, _, _ := asComparison(*node)
		joint := "||"
		if operator == "!=" {
			joint = "&&"
		}
		for _, names := range [][]string{toolNames, {"client", clientID}} {
			count++
			local := fmt.Sprintf("(name %d)", count)
			if operator == "" || !rename(*node, names[0], local) {
				continue
			}
			test := *node
			under := func(name string) ast.Node {
				return &ast.VariableDeclaratorNode{Name: local, Value: &ast.IdentifierNode{Value: name}, Expr: test}
			}
			*node = under(names[0])
			for _, name := range names[1:] {
				*node = &ast.BinaryNode{Operator: joint, Left: *node, Right: under(name)}
			}
		}
	}
}

// rename reports whether the variable was used.
func rename(tree ast.Node, from, to string) (isUsed bool) {
	ast.Walk(&tree, visitor(func(node *ast.Node) {
		if identifier, ok := (*node).(*ast.IdentifierNode); ok && identifier.Value == from {
			identifier.Value = to
			isUsed = true
		}
	}))
	return isUsed
}

// comparison is a part of a rule that holds something against a fixed text.
type comparison struct {
	subject  string // as it is written, such as tool_name or lower(tool_input.path)
	operator string
	text     string
}

// calledGlob is the operator of a comparison that stands for the glob of called or calls.
const calledGlob = "called"

// eachNode visits the condition of a rule as it was written.
func (h *Hook) eachNode(visit func(ast.Node)) {
	if tree, err := parser.Parse(h.When); err == nil && h.IsRule() {
		ast.Walk(&tree.Node, visitor(func(node *ast.Node) { visit(*node) }))
	}
}

func (h *Hook) comparisons() (all []comparison) {
	h.eachNode(func(node ast.Node) {
		if glob, _, looksBack := asLookBack(node); looksBack {
			all = append(all, comparison{"tool_name", calledGlob, glob})
		}
		operator, subject, operand := asComparison(node)
		if _, isFixed := subject.(*ast.StringNode); isFixed {
			subject, operand = operand, subject
		}
		operands := []ast.Node{operand}
		if list, isList := operand.(*ast.ArrayNode); isList {
			operands = list.Nodes
		}
		for _, operand := range operands {
			if text, isFixed := operand.(*ast.StringNode); isFixed {
				all = append(all, comparison{subject.String(), operator, text.Value})
			}
		}
	})
	return all
}

// asLookBack gives the arguments of called or calls. For one that is not a fixed text, it gives a sound one.
func asLookBack(node ast.Node) (glob, window string, ok bool) {
	call, isCall := node.(*ast.CallNode)
	if !isCall || call.Callee.String() != "called" && call.Callee.String() != "calls" {
		return "", "", false
	}
	texts := []string{"*", "1m"}
	for i, argument := range call.Arguments[:min(len(call.Arguments), len(texts))] {
		if text, isFixed := argument.(*ast.StringNode); isFixed {
			texts[i] = text.Value
		}
	}
	return texts[0], texts[1], true
}

// picks reports whether the comparison is one of variable, and fits one of its names.
// Where the variable is part of a calculation, it can only look for the text in them.
func (c comparison) picks(variable string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		if c.subject == variable {
			return comparisons[c.operator](name, c.text)
		}
		return slices.Contains(variableName().FindAllString(c.subject, -1), variable) &&
			strings.Contains(strings.ToLower(name), strings.ToLower(c.text))
	})
}

func (h *Hook) picksTool(c comparison, tool Tool) bool {
	if c.operator == calledGlob {
		return tool.Fits(c.text)
	}
	names := h.namesFor(tool)
	return c.picks("upstream", tool.Upstream) || c.picks("tool_name", names[:]...)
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
	whole := New(spec)
	losesMatch := !IsLifecycle(h.Event) && whole.concerns(before) && !whole.concerns(after)
	return losesMatch || loses(h, before, after, h.picksTool)
}

// WouldLoseProfile is WouldLose for the name of a profile.
func (h *Hook) WouldLoseProfile(before, after string) bool {
	return loses(h, before, after, func(c comparison, name string) bool { return c.picks("profile", name) })
}

// loses reports whether a comparison of the condition would stop holding, and none would take over from it.
func loses[T any](h *Hook, before, after T, picks func(comparison, T) bool) bool {
	all := h.comparisons()
	return slices.ContainsFunc(all, func(c comparison) bool { return picks(c, before) && !picks(c, after) }) &&
		!slices.ContainsFunc(all, func(c comparison) bool { return !picks(c, before) && picks(c, after) })
}
