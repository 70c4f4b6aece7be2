package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients/entry"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/secrets"
)

// candidate is an upstream, and the clients' servers that are the same as it.
type candidate struct {
	*home.Upstream
	key        string // of its launch, with its secrets filled in
	isNew      bool
	unreadable error // its secrets, so that nothing can be compared with it
	servers    []*Server
	before     *home.Upstream // the home's entry of that id, if it had one
}

// assignAll finds the upstream that each server is, or would be, and returns those upstreams. It writes nothing.
func assignAll(operations ops.Ops, servers []*Server) (candidates []*candidate, err error) {
	snapshot := operations.Home.Snapshot()
	if err := snapshot.Unread(home.ServersFile, home.ManifestFile); err != nil || len(servers) == 0 {
		return nil, err
	}
	store := &secretReader{Store: operations.Home.Secrets()}
	for _, u := range snapshot.Servers.Upstreams {
		filled, err := store.fill(u)
		candidates = append(candidates, &candidate{Upstream: u, key: filled.LaunchKey(), unreadable: err, before: u})
	}
	for _, s := range servers {
		if s.Outcome != Skipped {
			candidates = assign(s, candidates, store)
		}
	}
	candidates = only(candidates, (*candidate).isUsed)
	for _, c := range candidates {
		if c.isNew {
			c.Enabled = new(slices.ContainsFunc(c.servers, (*Server).isWanted) &&
				!slices.ContainsFunc(c.servers, func(s *Server) bool { return s.restriction != "" }))
		}
		for _, s := range c.servers {
			s.Enabled = c.IsEnabled()
		}
	}
	return candidates, nil
}

func (c *candidate) isUsed() bool { return len(c.servers) > 0 }

func (s *Server) isWanted() bool { return s.upstream.IsEnabled() && s.restriction == "" }

// assign finds the upstream that s is, or makes it a new one.
func assign(s *Server, candidates []*candidate, store *secretReader) []*candidate {
	filled, _ := store.fill(s.upstream)
	key := filled.LaunchKey()
	if i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.key == key }); i >= 0 {
		s.Outcome = Merged
		s.ID = candidates[i].ID
		candidates[i].servers = append(candidates[i].servers, s)
		return candidates
	}
	// The entry of a server in place can be filled in, but not by one that would switch it off.
	holder := func(id string) int {
		return slices.IndexFunc(candidates, func(c *candidate) bool {
			return strings.EqualFold(c.ID, id) && (!c.IsInPlace() || c.ID != id || !s.isWanted())
		})
	}
	id := s.upstream.ID
	if i := holder(id); i >= 0 {
		if err := candidates[i].unreadable; err != nil {
			s.skip(fmt.Errorf("cannot tell whether it is the upstream %q: %w", id, err))
			return candidates
		}
		if s.Project != "" {
			id += "-" + entry.PlainName(filepath.Base(s.Project))
		} else if s.Client != "" {
			id += "-" + s.Client
		}
	}
	s.Outcome = Added
	s.ID = ops.FreeName(id, func(id string) bool { return holder(id) >= 0 })
	s.upstream.ID = s.ID
	added := &candidate{Upstream: new(*s.upstream), key: key, isNew: true, servers: []*Server{s}}
	if i := slices.IndexFunc(candidates, func(c *candidate) bool { return c.ID == s.ID }); i >= 0 {
		added.before = candidates[i].before
	}
	return append(candidates, added)
}

// fail marks the servers of an upstream that could not be written.
func (c *candidate) fail(err error) {
	for _, s := range c.servers {
		if err != nil {
			s.skip(err)
		}
	}
}

// store adds the upstream, or gives the one that is there the time limits of its new clients.
func (c *candidate) store(ctx context.Context, operations ops.Ops) error {
	first := c.servers[0]
	operations.Note = func(note string) { first.note("%s", note) }
	if !c.isNew {
		after := c.withLimits(*c.before)
		if after.StartTimeoutMs == c.before.StartTimeoutMs && maps.Equal(after.ClientTimeoutMs, c.before.ClientTimeoutMs) {
			return nil
		}
		return operations.UpdateUpstream(ctx, *c.before, after)
	}
	u := c.withLimits(*first.upstream)
	u.ID = c.ID
	u.Enabled = c.Enabled
	added, err := operations.AddUpstreamKeepingTokensOut(ctx, u, nil)
	if err != nil {
		return err
	}
	named, _ := entry.VariablesIn(first.upstream, "secret")
	stored, _ := entry.VariablesIn(added, "secret")
	first.Secrets = slices.DeleteFunc(stored, func(name string) bool { return slices.Contains(named, name) })
	return nil
}

// withLimits gives u each client's limit for a call, and the longest that any gave it for its start.
func (c *candidate) withLimits(u home.Upstream) home.Upstream {
	const usualStartMs = 300_000
	limits := maps.Collect(maps.All(u.ClientTimeoutMs))
	for _, s := range c.servers {
		maps.Copy(limits, s.upstream.ClientTimeoutMs)
		if u.TimeoutMs != 0 && u.TimeoutMs < s.upstream.ClientTimeoutMs[s.Client] {
			s.note("The upstream's own timeoutMs, which is shorter than the client's limit, goes on counting.")
		}
		start := s.upstream.StartTimeoutMs
		if start > cmp.Or(u.StartTimeoutMs, usualStartMs) || start == 0 && c.isNew && u.StartTimeoutMs < usualStartMs {
			u.StartTimeoutMs = start
		}
	}
	if len(limits) > 0 {
		u.ClientTimeoutMs = limits
	}
	return u
}

// withdraw takes back what store did, with the secrets that it stored.
func (c *candidate) withdraw(ctx context.Context, operations ops.Ops) error {
	if c.before == nil {
		_, err := operations.RemoveUpstream(ctx, c.ID)
		return err
	}
	now, err := operations.Home.Snapshot().Servers.Find(c.ID)
	if err != nil {
		return err
	}
	return operations.UpdateUpstream(ctx, *now, *c.before)
}

// writeGuards rebuilds the guards of s, and more if given, in the gate.
func (s *Server) writeGuards(ctx context.Context, operations ops.Ops, more ...hooks.Spec) error {
	specs := append(s.guards.Specs(s.ID), more...)
	if len(specs) == 0 {
		return nil
	}
	for _, spec := range specs {
		s.Guards = append(s.Guards, spec.ID)
	}
	_, err := operations.ImportHooks(ctx, specs)
	return err
}

// secretReader is the home's secret store for the length of one import. It is asked
// only when a secret is involved, since that can open a prompt to unlock it.
type secretReader struct {
	secrets.Store
	unavailable error // once it is, it is not waited for again
}

func (k *secretReader) get(name string) (string, error) {
	if k.unavailable != nil {
		return "", k.unavailable
	}
	value, err := k.Get(name)
	if problem.Is(err, secrets.Unavailable) {
		k.unavailable = err
	}
	return value, err
}

// fill returns u with the values of its stored secrets, for comparing.
func (k *secretReader) fill(u *home.Upstream) (filled *home.Upstream, err error) {
	filled = u.MapText(func(_, _, text string) string {
		return home.ReplaceVariables(text, func(variable string) (string, bool) {
			name, isSecret := strings.CutPrefix(variable, "secret:")
			if !isSecret {
				return "", false
			}
			value, failure := k.get(name)
			if !errors.Is(failure, secrets.ErrNotFound) {
				err = cmp.Or(err, failure)
			}
			return value, failure == nil
		})
	})
	return filled, err
}
