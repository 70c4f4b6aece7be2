package ops

import (
	"context"
	"slices"

	"toolfunnel/gateway/home"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/shell"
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
			if slices.Contains(ids, u.ID) && rawjson.Same(plain, inPlaceEntry(u.ID)) && !isNamed(tx, u.ID) {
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

// WrappedServer is a server that a client starts through us. Its arguments may hold tokens.
type WrappedServer struct {
	ID      string
	Client  string // its name for a person
	Command string
	Args    []string
}

// Placement is one command that clients run in place under an upstream's name.
type Placement struct {
	Launch  string   `json:"launch"` // with no token
	Clients []string `json:"clients"`
}

// Placements are those of every upstream that has any, by its id.
func (o Ops) Placements() map[string][]Placement {
	byID := map[string][]Placement{}
	for _, server := range o.Wrapped() {
		masked := (&home.Upstream{Command: server.Command, Args: server.Args}).Masked()
		launch := shell.Join(append([]string{masked.Command}, masked.Args...))
		placements := byID[server.ID]
		switch at := slices.IndexFunc(placements, func(p Placement) bool { return p.Launch == launch }); {
		case at < 0:
			byID[server.ID] = append(placements, Placement{launch, []string{server.Client}})
		case !slices.Contains(placements[at].Clients, server.Client):
			placements[at].Clients = append(placements[at].Clients, server.Client)
		}
	}
	return byID
}

// ClientsOf names the clients of some placements, each once.
func ClientsOf(placements []Placement) (names []string) {
	for _, placement := range placements {
		names = append(names, placement.Clients...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (o Ops) wrappedAs(id string) []WrappedServer {
	if o.Wrapped == nil {
		return nil
	}
	return slices.DeleteFunc(o.Wrapped(), func(server WrappedServer) bool { return server.ID != id })
}

// leaveInPlace is RemoveUpstream for a name that a client still wraps. Only what the funnel starts goes, since the
// settings and pins go on governing the wrapped server.
func (o Ops) leaveInPlace(ctx context.Context, id string) (wrapCleared bool, err error) {
	client := o.wrappedAs(id)[0].Client
	var before home.Upstream
	err = o.apply(ctx, func(tx *change) error {
		current, err := readUpstream(tx, id)
		if err != nil {
			return err
		}
		before = current.entry
		if before.IsInPlace() {
			return problem.New(problem.Invalid, "%s runs in place in %s, which would go on starting it", id, client).
				WithCure("switch it off here, or remove it from that client")
		}
		wrapCleared = unwrap(tx, id)
		after := before.Settings()
		after.Transport = home.InPlace
		after.Installed = nil
		current.replaceWith(tx, *after)
		tx.note("%s goes on running in place in %s, with its settings.", id, client)
		return nil
	}, "mcp_state", "id", id, "action", "remove")
	if err == nil {
		o.releaseSecrets(&before, &home.Upstream{})
		o.releaseBundle(&before)
	}
	return wrapCleared, err
}
