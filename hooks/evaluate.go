package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm"

	"toolfunnel/hooks/argpaths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/redact"
)

// ruleTimeLimit is how long one rule may loop over one call's arguments.
const ruleTimeLimit = time.Second

// evaluator evaluates the rules of one call.
type evaluator struct {
	set                *Set
	call               *Call
	machine            vm.VM
	variables          map[string]any
	input, annotations rawjson.Object
	paths              *argpaths.Reader
	loopingSince       time.Time // of the rule at hand; zero until it loops
}

func (e *evaluator) decide(h *Hook) Step {
	applies, err := e.evaluate(h)
	switch {
	case err != nil:
		return Step{
			Hook: h.ID, Decision: Deny, Rule: true, Failed: true,
			Reason: "the rule could not be evaluated", Stderr: clip(firstLine(err)),
		}
	case applies:
		return Step{Hook: h.ID, Decision: Decision(h.Decision), Rule: true, Reason: cmp.Or(h.Reason, h.Description)}
	}
	return Step{Hook: h.ID, Decision: Allow, Rule: true}
}

func (e *evaluator) evaluate(h *Hook) (bool, error) {
	r, err := h.rule()
	if err != nil || r.program == nil {
		return true, err
	}
	for _, name := range r.reads {
		if at := slices.Index(toolNames, name); at >= 0 { // these depend on the hook
			e.variables[name] = h.namesFor(e.call.Tool)[at]
			continue
		}
		if _, known := e.variables[name]; known {
			continue
		}
		value, err := e.workOut(name)
		if err != nil {
			return true, err
		}
		e.variables[name] = value
	}
	e.loopingSince = time.Time{}
	result, err := e.machine.Run(r.program, e.variables)
	applies, isBool := result.(bool)
	if err == nil && !isBool {
		err = fmt.Errorf("when gave a value of type %T, not true or false: compare it with ==", result)
	}
	return applies, err
}

func (e *evaluator) workOut(name string) (any, error) {
	call := e.call
	switch name {
	case "upstream":
		return call.Tool.Upstream, nil
	case "client":
		return call.Session.Client, nil
	case clientID:
		return cmp.Or(call.Session.ClientID, call.Session.Client), nil
	case "project_dir":
		return call.Session.ProjectDir, nil
	case "profile":
		return call.Session.Profile, nil
	case "subject":
		return call.Session.Subject, nil
	case "management":
		return call.Management, nil
	case "open_world":
		return call.OpenWorld, nil
	case "input_text":
		return inputText(call.Input), nil
	case "has_secret":
		return call.HadSecret || len(redact.Shapes(inputText(call.Input))) > 0, nil
	case "names_home":
		return e.reader().TouchesHome(e.set.outsideHome...)
	case "runs":
		return e.runs, nil
	case "harm":
		return e.reader().Harm()
	case "in_place":
		return call.Session.InPlace, nil
	case "touches":
		return e.reader().Touches, nil
	case "outside":
		return e.reader().Outside, nil
	case "untrusted":
		return call.Memory.Untrusted(), nil
	case "called":
		return e.called, nil
	case "calls":
		return e.calls, nil
	case tickName:
		return e.tick, nil
	}
	return e.decode(name)
}

func inputText(input rawjson.Value) string {
	return strings.Join(slices.Collect(rawjson.Strings(input)), "\n")
}

// decode gives tool_input or annotations, or one field of either.
func (e *evaluator) decode(name string) (any, error) {
	variable, field, isField := strings.Cut(name, ".")
	object := e.input
	switch {
	case variable == "annotations" && !isField:
		return rawjson.Decode(e.hints().Value())
	case variable == "annotations":
		object = e.hints()
	case !isField:
		return rawjson.Decode(e.call.Input)
	case e.call.Input.Kind() != '{':
		return nil, errors.New("the arguments are not an object")
	case object == nil:
		object = rawjson.Members(e.call.Input)
		e.input = object
	}
	if !object.Has(field) {
		return nil, nil
	}
	return rawjson.Decode(object.Get(field))
}

func (e *evaluator) hints() rawjson.Object {
	if e.annotations == nil {
		e.annotations = e.call.Annotate(e.call.Input)
	}
	return e.annotations
}

func (e *evaluator) reader() *argpaths.Reader {
	if e.paths == nil {
		e.paths = &argpaths.Reader{
			Args: e.call.Input, Tool: e.call.Paths, ReadOnly: e.hints().IsTrue("readOnlyHint"), Home: e.set.Home,
			Disk: e.call.Disk,
		}
	}
	return e.paths
}

func (e *evaluator) runs(glob string) (bool, error) {
	return e.reader().Runs(func(command string) bool { return FitsGlob(glob, command) })
}

func (e *evaluator) called(glob string) (bool, error) {
	count, err := e.call.Memory.count(glob, time.Time{})
	return count > 0, err
}

func (e *evaluator) calls(glob, window string) (int, error) {
	duration, err := time.ParseDuration(window)
	if err != nil || duration <= 0 {
		return 0, problem.InField("when", "%q is not a length of time", window).WithCure(`write one like "30s" or "24h"`)
	}
	return e.call.Memory.count(glob, cmp.Or(e.call.At, time.Now()).Add(-duration))
}

// tick runs at each turn of each loop.
func (e *evaluator) tick() (bool, error) {
	if e.loopingSince.IsZero() {
		e.loopingSince = time.Now()
	}
	if time.Since(e.loopingSince) > ruleTimeLimit {
		return false, fmt.Errorf("it took longer than the limit of %v: simplify it, or split the call", ruleTimeLimit)
	}
	return true, nil
}
