package clients

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
)

// wideRules lists the rules that a move made of the guards of c, and that hold in every client.
func wideRules(c *catalog.Client, snapshot *home.Snapshot) (ids []string) {
	for _, hook := range snapshot.Hooks.Hooks {
		if from, found := guards.ForEveryone(hook.Spec); found && from == c {
			ids = append(ids, hook.ID)
		}
	}
	return ids
}

// Narrow makes the rules and time limits that a move made for every client those of the client that they came from.
// With no ids it does so for all.
func (m *Manager) Narrow(ctx context.Context, ids []string, options Options) ([]Result, error) {
	chosen, err := m.choose(ids)
	if err != nil {
		return nil, err
	}
	operations, err := m.operations(options.DryRun)
	if err != nil {
		return nil, err
	}
	book, err := m.Ledger()
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		chosen = slices.DeleteFunc(slices.Clone(catalog.All), func(c *catalog.Client) bool {
			return !slices.Contains(chosen, c) && len(wideRules(c, operations.Home.Snapshot())) == 0
		})
	}
	n := narrowing{Manager: m, operations: operations, moved: map[*catalog.Client][]movedServer{}}
	for _, c := range catalog.All {
		files, _ := m.readFiles(c)
		n.moved[c] = movedServers(c, files, book)
	}
	return forEach(chosen, func(c *catalog.Client, result *Result) {
		snapshot := operations.Home.Snapshot()
		for _, id := range wideRules(c, snapshot) {
			result.fail(n.narrowRule(ctx, c, snapshot.Hooks.Hooks[snapshot.Hooks.Index(id)].Spec, result))
		}
		for _, s := range n.moved[c] {
			result.fail(n.narrowLimit(ctx, c, s, result))
		}
	}), nil
}

type narrowing struct {
	*Manager
	operations ops.Ops
	moved      map[*catalog.Client][]movedServer
}

// narrowRule gives the rule to its client, and a copy to each other client that had the same guard.
func (n narrowing) narrowRule(ctx context.Context, from *catalog.Client, rule hooks.Spec, result *Result) error {
	owners := n.clientsWith(rule, from)
	for _, c := range owners {
		if err := n.nameClient(ctx, c, result); err != nil {
			return err
		}
	}
	result.Narrowed = append(result.Narrowed, rule.ID)
	asksItself := !n.newRegistration(from, nil, Options{}).wasApproved()
	if guards.AsksAsClient(rule) && asksItself && len(owners) == 1 {
		result.note("%s goes, since %s asks by itself.", rule.ID, from.Name)
		return n.operations.RemoveHook(ctx, rule.ID)
	}
	for _, c := range owners {
		own := rule
		own.Client = c.ID
		var err error
		if c == from {
			err = n.operations.UpdateHook(ctx, rule, own, nil)
		} else {
			own.ID += "-" + c.ID
			_, err = n.operations.AddHook(ctx, own, nil)
		}
		if err := errors.Join(err, n.recordGuard(ctx, n.operations, c, own)); err != nil {
			return err
		}
		result.note("%s holds in %s only.", own.ID, c.Name)
	}
	return nil
}

// nameClient sees to it that the client's entry names it, since a gateway could not apply its rules otherwise.
func (n narrowing) nameClient(ctx context.Context, c *catalog.Client, result *Result) error {
	if n.operations.DryRun {
		return nil
	}
	n.editLaunches(ctx, c, false, result, n.naming(c))
	files, faults := n.readFiles(n.holderOf(c))
	if l, isConnected := ourLaunch(files); isConnected && l.Flag(entry.ClientFlag) != c.ID {
		return fmt.Errorf("our entry in %s does not name its client; connect it again first", c.Name)
	}
	return errors.Join(faults...)
}

// clientsWith lists the other clients whose guards on a moved server make the same rule, and last from.
func (n narrowing) clientsWith(rule hooks.Spec, from *catalog.Client) (owners []*catalog.Client) {
	for _, c := range catalog.All {
		hasIt := func(s movedServer) bool {
			found := n.guardsReader(c).Read(s.Server)
			specs := found.Specs(s.id)
			if asking, needed := found.AskingRule(s.id, nil); needed && n.newRegistration(c, nil, Options{}).wasApproved() {
				specs = append(specs, asking)
			}
			isSame := func(spec hooks.Spec) bool { return spec.Matcher == rule.Matcher && spec.Decision == rule.Decision }
			// A guard that we no longer translate may be the same one.
			return guards.IsOn(rule, s.id) && (slices.ContainsFunc(specs, isSame) || len(found.Stays) > 0)
		}
		if c != from && slices.ContainsFunc(n.moved[c], hasIt) {
			owners = append(owners, c)
		}
	}
	return append(owners, from)
}

// narrowLimit leaves the lack of a time limit to the client that has none. The upstream's other clients get their own.
func (n narrowing) narrowLimit(ctx context.Context, from *catalog.Client, s movedServer, result *Result) error {
	endless := float64(catalog.Endless.Milliseconds())
	before, err := n.operations.Home.Snapshot().Servers.Find(s.id)
	if err != nil || before.TimeoutMs != endless || from.CallLimit().Usual != catalog.Endless {
		return nil //nolint:nilerr // an upstream that is gone has no limit
	}
	after := *before
	after.TimeoutMs = 0
	after.ClientTimeoutMs = map[string]float64{}
	for c, servers := range n.moved {
		for _, other := range servers {
			if u, err := entry.Upstream(n.Machine, c, other.id, "", other.Entry); err == nil && other.id == s.id {
				(&Server{upstream: u}).takeClientsLimit(c, nil)
				maps.Copy(after.ClientTimeoutMs, u.ClientTimeoutMs)
			}
		}
	}
	result.Narrowed = append(result.Narrowed, s.id)
	result.note("Only the calls of %s to %s have no time limit.", from.Name, s.id)
	return n.operations.UpdateUpstream(ctx, *before, after)
}
