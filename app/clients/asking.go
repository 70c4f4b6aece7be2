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
	gateAsks                     // what the client asked about, which is approved or about to be
	gateAsksRest                 // about all but the moved servers, none of which the client asked about
)

// chooseAsker keeps in the client each server that would be asked about differently behind the funnel,
// unless the user has said who is to ask.
func (cm *clientMove) chooseAsker(noAsk bool) {
	c, approve := cm.client, cm.options.Approve
	isAllowed := func(s *Server) bool { return len(s.guards.Allowed) > 0 && !s.guards.NeverAsks }
	isAsked := func(s *Server) bool { return !s.guards.AllowsAll() || s.guards.NeverAsks }
	for _, s := range cm.leaving() {
		if s.guards.Asks() && !cm.canBeAsked(c) {
			s.Stays = c.Name + " asks about some of its tools, and cannot show the gate's questions without the desktop app"
		}
	}
	switch {
	case approve != nil && *approve, approve == nil && cm.wasApproved():
		cm.asker = gateAsks
	case c.AsksByHints && surfaceOf(cm.launch(), cm.snapshot.Settings) == quirks.Direct:
		cm.asker = clientAsksHints
	case approve != nil || noAsk:
	case !slices.ContainsFunc(cm.leaving(), isAsked) && cm.canAskForRest():
		cm.asker = gateAsksRest
	default:
		for _, s := range slices.DeleteFunc(cm.leaving(), func(s *Server) bool { return !isAllowed(s) }) {
			s.Stays = c.Name + " lets tools of it run unasked, and would ask about them behind the funnel"
			s.CanMoveApproved = c.Approval.Exists() && cm.canBeAsked(c)
		}
	}
}

func (cm *clientMove) canAskForRest() bool {
	rule := guards.RestRule(cm.client).ID
	isSwitchedOff := cm.snapshot.Hooks.Index(rule) >= 0 && !isOn(cm.snapshot, rule)
	return cm.client.Approval.Exists() && cm.canBeAsked(cm.client) && !isSwitchedOff && isOn(cm.snapshot, confirmManagement)
}

// askingRules are the rules by which the gate asks about s what its client no longer will.
func (cm *clientMove) askingRules(h *home.Home, s *Server, noAsk bool) []hooks.Spec {
	tools, _ := pins.Names(h, s.ID) // none are known in a dry run
	if cm.asker == clientAsksHints {
		for _, tool := range tools {
			if s.guards.AllowsAll() || slices.Contains(s.guards.Allowed, tool) {
				cm.approvedTools = append(cm.approvedTools, h.Snapshot().Names().Give(names.Tool{Upstream: s.ID, Original: tool}).Name)
			}
		}
	}
	if cm.asker != gateAsks || noAsk {
		return nil
	}
	cm.asked = append(cm.asked, s.ID)
	if rule, needed := s.guards.AskingRule(s.ID, tools); needed {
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
	if cm.asker != gateAsksRest {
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
