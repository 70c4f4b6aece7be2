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
	"toolfunnel/hooks"
)

// wideRules lists the rules that a move made of the client's guards, and that hold in every client.
func (c client) wideRules(snapshot *home.Snapshot) (ids []string) {
	for _, hook := range snapshot.Hooks.Hooks {
		if guards.IsForEveryone(hook.Spec, c.Client) {
			ids = append(ids, hook.ID)
		}
	}
	return ids
}

// Narrow makes the rules and time limits that a move made for every client those of the client that they came from.
// With no ids it does so for all.
func (m *Manager) Narrow(ctx context.Context, ids []string, options Options) ([]Result, error) {
	h, err := home.Open(m.Home)
	if err != nil {
		return nil, err
	}
	ids = m.orInstalled(ids, func(c client) bool { return len(c.wideRules(h.Snapshot())) > 0 })
	return m.change(ctx, ids, options, func(j *job) {
		snapshot := j.snapshot()
		for _, id := range j.wideRules(snapshot) {
			j.fail(j.narrowRule(findHook(snapshot, id).Spec))
		}
		for _, s := range j.movedServers(j.files()) {
			j.fail(j.narrowLimit(s.id))
		}
	}, checkLedger)
}

// narrowRule gives the rule to its client, and a copy to each other client that had the same guard.
func (j *job) narrowRule(rule hooks.Spec) error {
	owners := append(only(j.all(), func(c client) bool { return c != j.client && c.hadGuard(rule) }), j.client)
	for _, c := range owners { // a gateway can apply a client's rules only if our entry names the client
		j.nameClient(c)
		files, faults := c.holder().read()
		if l, isConnected := ourLaunch(files); isConnected && l.Flag(entry.ClientFlag) != c.ID {
			faults = append(faults, fmt.Errorf("our entry in %s does not name its client; connect it again first", c.Name))
		}
		if len(faults) > 0 && !j.options.DryRun {
			return errors.Join(faults...)
		}
	}
	j.result.Narrowed = append(j.result.Narrowed, rule.ID)
	if guards.AsksAsClient(rule) && !j.hasApproved() && len(owners) == 1 {
		j.note("%s goes, since %s asks by itself.", rule.ID, j.Name)
		return j.ops.RemoveHook(j.ctx, rule.ID)
	}
	for _, c := range owners {
		own := rule
		own.Client = c.ID
		var err error
		if c == j.client {
			err = j.ops.UpdateHook(j.ctx, rule, own, nil)
		} else {
			own.ID += "-" + c.ID
			_, err = j.ops.AddHook(j.ctx, own, nil)
		}
		if err := errors.Join(err, j.recordGuard(c, own)); err != nil {
			return err
		}
		j.note("%s holds in %s only.", own.ID, c.Name)
	}
	return nil
}

// hadGuard reports whether the client's guards on one of its moved servers make the same rule.
func (c client) hadGuard(rule hooks.Spec) bool {
	isSame := func(spec hooks.Spec) bool { return spec.Matcher == rule.Matcher && spec.Decision == rule.Decision }
	return slices.ContainsFunc(c.movedServers(c.files()), func(s movedServer) bool {
		found := c.guardsReader().Read(s.Server)
		specs := found.Specs(s.id)
		if asking, needed := found.AskingRule(s.id, nil); needed && c.hasApproved() {
			specs = append(specs, asking)
		}
		// A guard that we no longer translate may be the same one.
		return guards.IsOn(rule, s.id) && (slices.ContainsFunc(specs, isSame) || len(found.Stays) > 0)
	})
}

// narrowLimit leaves the lack of a time limit to the client that has none. The upstream's other clients get their own.
func (j *job) narrowLimit(id string) error {
	before, err := j.snapshot().Servers.Find(id)
	endless := float64(catalog.Endless.Milliseconds())
	if err != nil || before.TimeoutMs != endless || j.CallLimit().Usual != catalog.Endless {
		return nil //nolint:nilerr // an upstream that is gone has no limit
	}
	after := *before
	after.TimeoutMs = 0
	after.ClientTimeoutMs = map[string]float64{}
	for _, c := range j.all() {
		for _, s := range c.movedServers(c.files()) {
			if u, err := entry.Upstream(c.Machine, c.Client, s.id, "", s.Entry); err == nil && s.id == id {
				c.keepLimit(u, c.CallLimit().Usual)
				maps.Copy(after.ClientTimeoutMs, u.ClientTimeoutMs)
			}
		}
	}
	j.result.Narrowed = append(j.result.Narrowed, id)
	j.note("Only the calls of %s to %s have no time limit.", j.Name, id)
	return j.ops.UpdateUpstream(j.ctx, *before, after)
}
