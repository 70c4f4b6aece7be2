package catalog

import (
	"cmp"
	"slices"
	"sync"

	"toolfunnel/gateway/schema"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// compiled is what is worked out from a tool's input schema, each part when it is first needed.
type compiled struct {
	once      sync.Once
	shape     *schema.Shape
	arguments []string
	validator *schema.Validator
}

func (t *Tool) compile() *compiled {
	t.compiled.once.Do(func() {
		t.compiled.shape = schema.ShapeOf(t.InputSchema())
		t.compiled.arguments = t.compiled.shape.Names()
		t.compiled.validator = new(schema.Validator)
		if t.Entry != nil { // an upstream checks its own
			t.compiled.validator = schema.Compile(t.InputSchema())
		}
	})
	return &t.compiled
}

// ListingProblem says why the tool is left out of tools/list, or is nil. It can still be searched for and run.
func (t *Tool) ListingProblem() error {
	if _, err := schema.Repair(t.InputSchema()); err != nil {
		return problem.InField("inputSchema", "it is left out of tools/list, since %w", err)
	}
	return nil
}

// SchemaProblem says what is wrong with the tool's inputSchema, or is nil. Such a tool still runs.
func (t *Tool) SchemaProblem() error {
	return cmp.Or(t.compile().validator.Problem, t.ListingProblem())
}

// ArgumentNames are those that the tool's schema declares.
func (t *Tool) ArgumentNames() []string { return t.compile().arguments }

// Conform gives args the types that the tool's schema wants, so that the gate and the tool read
// the same. If a guard reads them, one that cannot be given its type is an error.
func (t *Tool) Conform(args rawjson.Value, isGuarded bool) (rawjson.Value, error) {
	conformed := t.compile().shape.Conform(args, isGuarded)
	switch {
	case conformed.Misspelt != nil:
		return args, problem.InField("args", "wrong arguments for %s: %w", t.Name, conformed.Misspelt)
	case conformed.Mistyped != nil && isGuarded:
		return args, t.wrongArguments(conformed.Mistyped)
	}
	return conformed.Args, nil
}

// CheckArguments says how args fail a local tool's inputSchema, or returns nil.
func (t *Tool) CheckArguments(args rawjson.Value) error {
	if t.Builtin != nil && args.Kind() == '{' { // models write null for "not given"
		args = slices.DeleteFunc(rawjson.Members(args), func(m rawjson.Member) bool {
			return rawjson.IsNull(m.Value)
		}).Value()
	}
	if err := t.compile().validator.Check(args); err != nil {
		return t.wrongArguments(err)
	}
	return nil
}

func (t *Tool) wrongArguments(reason error) error {
	return problem.InField("args", "wrong arguments for %s: %w. It takes %s", t.Name, reason, t.Signature())
}
