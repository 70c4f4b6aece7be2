package clients

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
)

// ImportOptions adjust Import.
type ImportOptions struct {
	// DryRun plans the import, starts no server and writes nothing.
	DryRun bool `json:"dryRun"`
	// Move also connects each client, and takes out of it the servers that
	// answer through the gateway.
	Move bool `json:"move"`
	// Project is a folder whose own servers come too, and stay bound to it.
	Project string `json:"project,omitempty"`
	// Only, if not empty, names the servers to import.
	Only []string `json:"only,omitempty"`

	// The rest are for a move.

	// NoAsk leaves out the rules that go on asking what the client asked about.
	NoAsk bool `json:"noAsk,omitempty"`
	// Anyway also moves servers with fields, or from clients, whose guards we may not have understood.
	Anyway bool `json:"anyway,omitempty"`
	// Approve is as in Options.
	Approve *bool `json:"approve,omitempty"`
	// Progress, if set, is told of each server's trial, from one goroutine at a time.
	Progress func(Progress) `json:"-"`
}

// Report is what an import did, or would do.
type Report struct {
	Servers []*Server `json:"servers"`
	Clients []Result  `json:"clients"`
}

// Import copies the servers of the clients named, or with no ids of all that
// are installed, into the home's upstreams. operations must act on m.Home.
func (m *Manager) Import(ctx context.Context, operations ops.Ops, ids []string, options ImportOptions) (Report, error) {
	chosen, err := m.choose(ids)
	if err != nil {
		return Report{}, err
	}
	if options.Project != "" {
		options.Project, err = filepath.Abs(options.Project)
		if err != nil {
			return Report{}, err
		}
		if info, err := os.Stat(options.Project); err != nil || !info.IsDir() {
			return Report{}, fmt.Errorf("there is no project folder %s", options.Project)
		}
	}
	var report Report
	report.Clients = forEach(chosen, func(c *client, result *Result) {
		report.Servers = append(report.Servers, m.readServers(c, options.Project, result)...)
	})
	if len(options.Only) > 0 {
		for _, name := range options.Only {
			if !slices.ContainsFunc(report.Servers, func(s *Server) bool { return s.Name == name }) {
				return Report{}, fmt.Errorf("none of these clients has a server called %q", name)
			}
		}
		report.Servers = slices.DeleteFunc(report.Servers, func(s *Server) bool {
			return !slices.Contains(options.Only, s.Name)
		})
	}
	if err := adopt(ctx, operations, report.Servers, options.DryRun); err != nil {
		return Report{}, err
	}
	if options.Move {
		(&mover{Manager: m, operations: operations, options: options}).move(ctx, chosen, report)
	}
	return report, nil
}

// AddPasted adds the servers in a README's snippet, command or link as upstreams.
// A name, if given, becomes the id of the only server in it.
func (m *Manager) AddPasted(
	ctx context.Context, operations ops.Ops, snippet, name string, dryRun bool,
) ([]*Server, error) {
	servers, err := m.readPasted(snippet, name)
	if err != nil {
		return nil, err
	}
	return servers, adopt(ctx, operations, servers, dryRun)
}

// candidate is an upstream, and the clients' servers that are the same as it.
type candidate struct {
	*home.Upstream // with its secrets filled in
	isNew          bool
	unreadable     error // its secrets, so that nothing can be compared with it
	servers        []*Server
}

// adopt makes upstreams of servers, and notes the outcome in each.
func adopt(ctx context.Context, operations ops.Ops, servers []*Server, dryRun bool) error {
	snapshot := operations.Home.Snapshot()
	if err := snapshot.Unread(home.ServersFile, home.ManifestFile); err != nil {
		return err
	}
	operations.DryRun = dryRun
	store := &secretReader{Store: operations.Home.Secrets()}
	var candidates []*candidate
	for _, u := range snapshot.Servers.Upstreams {
		filled, err := store.fill(u)
		candidates = append(candidates, &candidate{Upstream: filled, unreadable: err})
	}
	// A hook knows its server by name, so such servers get the first pick of ids.
	for _, s := range slices.SortedStableFunc(slices.Values(servers), func(a, b *Server) int {
		return len(b.guards.hooks) - len(a.guards.hooks)
	}) {
		if s.Outcome != Skipped {
			candidates = assign(s, candidates, store)
		}
	}
	for _, c := range candidates {
		if len(c.servers) == 0 {
			continue
		}
		if err := c.store(ctx, operations); err != nil {
			for _, s := range c.servers {
				s.skip(err)
			}
		}
	}
	return nil
}

// store writes the guards first, so that the upstream never runs without them.
func (c *candidate) store(ctx context.Context, operations ops.Ops) error {
	if _, err := operations.ImportHooks(ctx, c.guardsAndSwitch()); err != nil {
		return err
	}
	first := c.servers[0]
	operations.Note = func(note string) { first.note("%s", note) }
	if !c.isNew {
		before, err := operations.Home.Snapshot().Servers.Find(c.ID)
		if err != nil {
			return err
		}
		after := c.withLongestLimits(*before)
		if after.TimeoutMs != before.TimeoutMs || after.StartTimeoutMs != before.StartTimeoutMs {
			return operations.UpdateUpstream(ctx, *before, after)
		}
		return nil
	}
	added, err := operations.AddUpstreamKeepingTokensOut(ctx, c.withLongestLimits(*first.upstream), nil)
	if err != nil {
		return err
	}
	named, _ := variablesIn(first.upstream, "secret")
	stored, _ := variablesIn(added, "secret")
	first.Secrets = slices.DeleteFunc(stored, func(name string) bool { return slices.Contains(named, name) })
	return nil
}

// withLongestLimits gives u the time that any of its clients gave it.
func (c *candidate) withLongestLimits(u home.Upstream) home.Upstream {
	const usualStartMs = 300_000
	raise := func(limit *float64, other, usual float64) {
		if other > cmp.Or(*limit, usual) || other == 0 && c.isNew && *limit < usual {
			*limit = other
		}
	}
	for _, s := range c.servers {
		raise(&u.TimeoutMs, s.upstream.TimeoutMs, float64(ourCallLimit.Milliseconds()))
		raise(&u.StartTimeoutMs, s.upstream.StartTimeoutMs, usualStartMs)
	}
	return u
}

// assign finds the upstream that s is, or makes it a new one.
func assign(s *Server, candidates []*candidate, store *secretReader) []*candidate {
	filled, _ := store.fill(s.upstream)
	if i := slices.IndexFunc(candidates, func(c *candidate) bool { return sameServer(c.Upstream, filled) }); i >= 0 {
		s.Outcome = Merged
		s.ID = candidates[i].ID
		candidates[i].servers = append(candidates[i].servers, s)
		return candidates
	}
	holder := func(id string) int {
		return slices.IndexFunc(candidates, func(c *candidate) bool { return strings.EqualFold(c.ID, id) })
	}
	id := s.upstream.ID
	if i := holder(id); i >= 0 {
		if err := candidates[i].unreadable; err != nil {
			s.skip(fmt.Errorf("cannot tell whether it is the upstream %q: %w", id, err))
			return candidates
		}
		if s.Project != "" {
			id += "-" + plainName(filepath.Base(s.Project))
		} else if s.Client != "" {
			id += "-" + s.Client
		}
	}
	s.Outcome = Added
	s.ID = ops.FreeName(id, func(id string) bool { return holder(id) >= 0 })
	s.upstream.ID = s.ID
	filled.ID = s.ID
	return append(candidates, &candidate{Upstream: filled, isNew: true, servers: []*Server{s}})
}

// guardsAndSwitch decides whether a new upstream is switched on, and returns the guards
// that every one of its clients had on it.
func (c *candidate) guardsAndSwitch() (specs []hooks.Spec) {
	wanted, unguarded := false, false
	for _, s := range c.servers {
		specs = append(specs, s.guardSpecs()...)
		wanted = wanted || s.upstream.IsEnabled()
		unguarded = unguarded || len(s.guards.lost) > 0
	}
	if c.isNew {
		c.Enabled = new(wanted && !unguarded)
	}
	for _, s := range c.servers {
		s.Enabled = c.IsEnabled()
		s.wasEnabled = s.upstream.IsEnabled()
		s.upstream.Enabled = c.Enabled
		for _, guard := range sorted(s.guards.lost) {
			s.note("Calls through the gateway escape a guard: %s.", guard)
		}
		if len(s.guards.lost) > 0 && s.wasEnabled && !s.Enabled {
			s.note("It is switched off for that reason. To use it anyway: `toolfunnel upstreams enable %s`.", s.ID)
		}
	}
	return specs
}

// guardSpecs spells the server's guards for its upstream.
func (s *Server) guardSpecs() (specs []hooks.Spec) {
	clientName := "the pasted snippet"
	if c, err := lookUp(s.Client); err == nil {
		clientName = c.name
	}
	for _, rule := range s.guards.rules {
		specs = append(specs, rule.spec(s.ID, clientName))
	}
	for _, hook := range s.guards.hooks {
		specs = append(specs, hook)
		if s.ID == plainName(s.Name) {
			continue
		}
		why := fmt.Sprintf("a hook knows it as %q, and here it is %q", s.Name, s.ID)
		if strings.Contains(hook.Matcher+hook.If, plainName(s.Name)) ||
			!mayMatchTools(hook.Matcher, "mcp__"+plainName(s.ID)+"__") {
			s.guards.lost = append(s.guards.lost, why)
		} else {
			s.guards.stays = append(s.guards.stays, why)
		}
	}
	for _, spec := range specs {
		if !slices.Contains(s.Guards, spec.ID) {
			s.Guards = append(s.Guards, spec.ID)
		}
	}
	return specs
}
