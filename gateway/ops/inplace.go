package ops

import (
	"context"
	"slices"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

func inPlaceEntry(id string) *home.Upstream { return &home.Upstream{ID: id, Transport: home.InPlace} }

// AddInPlace gives each wrapped server an entry for its settings, unless an upstream has its name already.
func (o Ops) AddInPlace(ctx context.Context, ids ...string) error {
	servers := o.Home.Snapshot().Servers
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool {
		return servers.Index(id) >= 0
	})
	if len(ids) == 0 {
		return nil
	}
	return o.apply(ctx, func(tx *change) error {
		tx.Use(home.ServersFile)
		for _, id := range ids {
			if err := checkID(id, maxID); err != nil {
				return err
			}
			if tx.Servers.Index(id) < 0 {
				tx.Append(home.ServersFile, rawjson.Marshal(inPlaceEntry(id)), "upstreams")
			}
		}
		return nil
	}, "mcp_in_place", "ids", ids)
}

// RemoveInPlace drops the entries of servers that no client wraps any more. One that holds a setting, or that
// a profile or an alias names, stays for when the server comes back.
func (o Ops) RemoveInPlace(ctx context.Context, ids ...string) error {
	return o.update(ctx, func(tx *change) error {
		tx.Use(home.ServersFile)
		for at, u := range slices.Backward(tx.Servers.Upstreams) {
			plain := *u
			if plain.IsEnabled() {
				plain.Enabled = nil
			}
			if slices.Contains(ids, u.ID) && same(plain, inPlaceEntry(u.ID)) && !isNamed(tx, u.ID) {
				tx.Delete(home.ServersFile, "upstreams", at)
			}
		}
		return nil
	})
}

func isNamed(tx *change, id string) bool {
	for _, profile := range tx.Settings.Profiles {
		if slices.Contains(profile.Upstreams, id) {
			return true
		}
	}
	return slices.ContainsFunc(tx.Servers.Expose, func(row home.Exposure) bool { return row.Upstream == id })
}

// fillInPlace makes a wrapped server's entry that of a new upstream. The settings that it has stay, since they
// still govern the wrapped server.
func fillInPlace(tx *change, u *home.Upstream) error {
	current, err := readUpstream(tx, u.ID)
	if err != nil {
		return err
	}
	kept := current.entry.Settings()
	kept.Enabled = new(kept.IsEnabled())
	if *kept.Enabled && !u.IsEnabled() {
		return problem.New(problem.Exists, "%q is the name of a server in place, which this would switch off", u.ID).
			WithField("id").WithCure("choose another id")
	}
	if err := rawjson.Unmarshal(rawjson.Marshal(kept), u); err != nil {
		return err
	}
	current.replaceWith(tx, *u)
	return nil
}

// checkStaysInPlace refuses an edit of what only a client's own file can say.
func checkStaysInPlace(before, after *home.Upstream) error {
	if before.IsInPlace() && before.LaunchKey() != after.LaunchKey() {
		return problem.InField("command", "%s runs in place, so its client's own file says how it starts", before.ID).
			WithCure("edit its entry there")
	}
	return nil
}
