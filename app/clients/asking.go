package clients

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/guards"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/names"
	"toolfunnel/gateway/ops"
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
func (cm *clientMove) chooseAsker(noAsk bool) {
	c, approve := cm.client, cm.options.Approve
	hasAllowedTools := func(s *Server) bool { return len(s.guards.Allowed) > 0 && !s.guards.NeverAsks }
	isAskedAbout := func(s *Server) bool { return !s.guards.AllowsAll() && !s.guards.NeverAsks }
	isApproved := cm.wasApproved() && (approve == nil || *approve)
	for _, s := range cm.leaving() {
		if !cm.canBeAsked(c) && (s.guards.Asks() || isApproved && !noAsk && isAskedAbout(s)) {
			s.Stays = c.Name + " asks about tools of it, and cannot show the gate's questions without the desktop app"
		}
	}
	switch {
	case isApproved:
		cm.asker = gateAsks
	case approve != nil && *approve && !noAsk && cm.canAskForRest():
		cm.asker = gateTakesOver
	case c.AsksByHints && surfaceOf(cm.launch(), cm.snapshot.Settings) == quirks.Direct:
		cm.asker = clientAsksHints
	case approve != nil && !*approve, noAsk, !slices.ContainsFunc(cm.leaving(), hasAllowedTools):
	case !slices.ContainsFunc(cm.leaving(), isAskedAbout) && cm.canAskForRest():
		cm.asker = gateTakesOver
	default:
		for _, s := range cm.leaving() {
			if hasAllowedTools(s) {
				s.Stays = c.Name + " lets tools of it run unasked, and would ask about them behind the funnel"
				s.CanMoveApproved = cm.canAskForRest()
			}
		}
	}
}

func (cm *clientMove) canAskForRest() bool {
	rule := guards.RestRule(cm.client).ID
	isSwitchedOff := cm.snapshot.Hooks.Index(rule) >= 0 && !isOn(cm.snapshot, rule)
	canAsk := cm.canBeAsked(cm.client) && isOn(cm.snapshot, confirmManagement)
	return cm.client.Approval.Exists() && canAsk && !isSwitchedOff
}

// askingRules are the rules by which the gate asks about s what its client no longer will.
func (cm *clientMove) askingRules(h *home.Home, s *Server, noAsk bool) []hooks.Spec {
	tools, _ := pins.Names(h, s.ID) // none are known in a dry run
	if cm.asker == clientAsksHints {
		for _, tool := range tools {
			if s.guards.AllowsAll() || slices.Contains(s.guards.Allowed, tool) {
				given := h.Snapshot().Names().Give(names.Tool{Upstream: s.ID, Original: tool})
				cm.approvedTools = append(cm.approvedTools, given.Name)
			}
		}
	}
	if cm.asker != gateAsks && cm.asker != gateTakesOver || noAsk {
		return nil
	}
	cm.asked = append(cm.asked, s.ID)
	if rule, needed := s.guards.AskingRule(s.ID, tools); needed {
		cm.hasAskingRules = true
		return []hooks.Spec{rule}
	}
	return nil
}

// askForRest writes the rule that asks about all that has not been moved out of the client,
// or has the one that is there spare the servers that now leave.
func (cm *clientMove) askForRest(ctx context.Context, operations ops.Ops) error {
	if len(cm.leaving()) == 0 {
		return nil
	}
	var spared []string
	for _, s := range cm.leaving() {
		spared = append(spared, fmt.Sprintf(" && upstream != %q", s.ID))
	}
	rule := guards.RestRule(cm.client)
	if cm.asker != gateTakesOver {
		return narrowRestRule(ctx, operations, cm.client, spared...)
	}
	var err error
	if operations.Home.Snapshot().Hooks.Index(rule.ID) >= 0 {
		err = narrowRestRule(ctx, operations, cm.client, spared...)
	} else {
		rule.When += strings.Join(spared, "")
		_, err = operations.ImportHooks(ctx, []hooks.Spec{rule})
	}
	if err == nil {
		cm.options.Approve = new(true)
		cm.asksForRest = true
		cm.result.note("So that the tools which it allowed still run unasked, %s now leaves the asking to the gate, "+
			"whose rule %s covers the rest.", cm.client.Name, rule.ID)
	}
	return err
}

// narrowRestRule adds conditions to the client's RestRule, if the home has it.
func narrowRestRule(ctx context.Context, operations ops.Ops, c *catalog.Client, conditions ...string) error {
	set := operations.Home.Snapshot().Hooks
	at := set.Index(guards.RestRule(c).ID)
	if at < 0 {
		return nil
	}
	before := set.Hooks[at].Spec
	after := before
	for _, condition := range conditions {
		if !strings.Contains(after.When, condition) {
			after.When += condition
		}
	}
	if after.When == before.When {
		return nil
	}
	return operations.UpdateHook(ctx, before, after, nil)
}
