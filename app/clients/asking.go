package clients

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/app/clients/guards"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/quirks"
	"toolfunnel/hooks"
)

// asker is who asks about a client's servers once they are funnelled.
type asker int

const (
	clientAsks      asker = iota // about the gateway's tools, as a whole
	clientAsksHints              // about each tool that it is listed, by its annotations
	gateAsks                     // what the client asked about, which has already stopped asking
	gateTakesOver                // the same, and about all else, so that the client can stop
)

// chooseAsker keeps in the client each server that would be asked about differently behind the funnel,
// unless the user has said who is to ask.
func (mv *move) chooseAsker() {
	approve, noAsk := mv.approve, mv.options.NoAsk
	hasAllowedTools := func(s *Server) bool { return len(s.guards.Allowed) > 0 && !s.guards.NeverAsks }
	isAskedAbout := func(s *Server) bool { return !s.guards.AllowsAll() && !s.guards.NeverAsks }
	isApproved := mv.hasApproved() && (approve == nil || *approve)
	for _, s := range mv.leaving() {
		if (s.guards.Asks() || isApproved && !noAsk && isAskedAbout(s)) && !mv.canBeAsked() {
			s.Stays = mv.Name + " asks about tools of it, and cannot show the gate's questions without the desktop app"
		}
	}
	canAskForRest := mv.Approval.Exists() && mv.canBeAsked() && isOn(mv.snapshot(), confirmManagement) &&
		!isSwitchedOff(mv.snapshot(), guards.RestRule(mv.Client).ID)
	switch {
	case isApproved:
		mv.asker = gateAsks
	case approve != nil && *approve && !noAsk && canAskForRest:
		mv.asker = gateTakesOver
	case mv.AsksByHints && surfaceOf(mv.launch(), mv.snapshot().Settings) == quirks.Direct:
		mv.asker = clientAsksHints
	case approve != nil && !*approve, noAsk, !slices.ContainsFunc(mv.leaving(), hasAllowedTools):
	case !slices.ContainsFunc(mv.leaving(), isAskedAbout) && canAskForRest:
		mv.asker = gateTakesOver
	default:
		for _, s := range only(mv.leaving(), hasAllowedTools) {
			s.Stays = mv.Name + " lets tools of it run unasked, and would ask about them behind the funnel"
			s.CanMoveApproved = canAskForRest
		}
	}
}

// askingRules are the rules by which the gate asks about s what its client no longer will.
func (mv *move) askingRules(s *Server) []hooks.Spec {
	tools, _ := pins.Names(mv.ops.Home, s.ID) // none are known in a dry run
	for _, tool := range tools {
		if mv.asker == clientAsksHints && (s.guards.AllowsAll() || slices.Contains(s.guards.Allowed, tool)) {
			given := mv.snapshot().Names().Give(names.Tool{Upstream: s.ID, Original: tool})
			mv.approvedTools = append(mv.approvedTools, given.Name)
		}
	}
	if mv.asker != gateAsks && mv.asker != gateTakesOver || mv.options.NoAsk {
		return nil
	}
	mv.asked = append(mv.asked, s.ID)
	if rule, needed := s.guards.AskingRule(s.ID, tools); needed {
		mv.hasAskingRules = true
		return []hooks.Spec{rule}
	}
	return nil
}

// askForRest writes the rule that asks about all that has not been moved out of the client,
// or has the one that is there spare the servers that now leave.
func (mv *move) askForRest() error {
	var spared []string
	for _, s := range mv.leaving() {
		spared = append(spared, fmt.Sprintf(" && upstream != %q", s.ID))
	}
	rule := guards.RestRule(mv.Client)
	err := mv.narrowRestRule(spared...)
	if err != nil || len(spared) == 0 || mv.asker != gateTakesOver {
		return err
	}
	if findHook(mv.snapshot(), rule.ID) == nil {
		rule.When += strings.Join(spared, "")
		if _, err := mv.ops.ImportHooks(mv.ctx, []hooks.Spec{rule}); err != nil {
			return err
		}
	}
	mv.approve = new(true)
	mv.asksForRest = true
	mv.note("So that the tools which it allowed still run unasked, %s now leaves the asking to the gate, "+
		"whose rule %s covers the rest.", mv.Name, rule.ID)
	return nil
}

// narrowRestRule adds conditions to the client's RestRule, if the home has it.
func (j *job) narrowRestRule(conditions ...string) error {
	rule := findHook(j.snapshot(), guards.RestRule(j.Client).ID)
	if rule == nil {
		return nil
	}
	after := rule.Spec
	after.When += strings.Join(only(conditions, func(text string) bool { return !strings.Contains(after.When, text) }), "")
	if after.When == rule.When {
		return nil
	}
	return j.ops.UpdateHook(context.WithoutCancel(j.ctx), rule.Spec, after, nil)
}
