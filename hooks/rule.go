package hooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"

	"toolfunnel/internal/rawjson"
)

// variables is what a rule's expression can read.
type variables struct {
	ToolName    string         `expr:"tool_name"`
	ToolInput   any            `expr:"tool_input"`
	Upstream    string         `expr:"upstream"`
	Annotations map[string]any `expr:"annotations"`
	Client      string         `expr:"client"`
	Management  bool           `expr:"management"`
	InputText   string         `expr:"input_text"`
	NamesHome   bool           `expr:"names_home"`
}

// costly marks the variables that are computed only if a rule reads them.
type costly uint8

const (
	needsInput costly = 1 << iota
	needsAnnotations
	needsText
	needsHome
)

var costOf = map[string]costly{
	"tool_input": needsInput, "annotations": needsAnnotations, "input_text": needsText, "names_home": needsHome, "$env": ^costly(0),
}

type rule struct {
	program *vm.Program // nil if the rule always applies
	needs   costly
}

// Visit notes the variables that the expression reads.
func (r *rule) Visit(node *ast.Node) {
	if identifier, ok := (*node).(*ast.IdentifierNode); ok {
		r.needs |= costOf[identifier.Value]
	}
}

func compileRule(when string) (*rule, error) {
	r := new(rule)
	if strings.TrimSpace(when) == "" {
		return r, nil
	}
	var err error
	if r.program, err = expr.Compile(when, expr.Env(&variables{}), expr.Patch(r)); err != nil {
		return nil, fmt.Errorf("when is not a valid expression: %s", firstLine(err))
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
	set       *Set
	call      *Call
	machine   vm.VM
	variables variables
	computed  costly
}

func (j *judge) decide(h *Hook) Step {
	applies, err := j.evaluate(h)
	switch {
	case err != nil:
		return Step{Hook: h.ID, Decision: Deny, Failed: true, Reason: "the rule could not be evaluated: " + firstLine(err)}
	case applies:
		return Step{Hook: h.ID, Decision: Decision(h.Decision), Reason: cmp.Or(h.Reason, h.Description), Rule: true}
	}
	return Step{Hook: h.ID, Decision: Allow}
}

func (j *judge) evaluate(h *Hook) (bool, error) {
	r, err := h.rule()
	if err != nil || r.program == nil {
		return true, err
	}
	j.compute(r.needs &^ j.computed)
	j.variables.ToolName = h.nameFor(j.call.Tool)
	result, err := j.machine.Run(r.program, &j.variables)
	applies, isBool := result.(bool)
	if err == nil && !isBool {
		err = fmt.Errorf("when gave a value of type %T, not true or false: compare it with ==", result)
	}
	return applies, err
}

// The input and annotations are valid JSON, so decoding cannot fail.
func (j *judge) compute(missing costly) {
	j.computed |= missing
	if missing&needsInput != 0 {
		j.variables.ToolInput, _ = rawjson.Decode(j.call.Input)
	}
	if missing&needsAnnotations != 0 {
		decoded, _ := rawjson.Decode(j.call.Annotate(j.call.Input).Value())
		j.variables.Annotations, _ = decoded.(map[string]any)
	}
	if missing&needsText != 0 {
		j.variables.InputText = strings.Join(slices.Collect(rawjson.Strings(j.call.Input)), "\n")
	}
	if missing&needsHome != 0 {
		j.variables.NamesHome = j.set.namesHome(j.call)
	}
}
