package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/app/clients/entry"
	"toolfunnel/app/clients/guards"
	"toolfunnel/app/clients/paste"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/redact"
)

// Report is what an import did, or would do.
type Report struct {
	Servers []*Server `json:"servers"`
	Clients []Result  `json:"clients"`
}

// Import copies the servers of the clients named, or with no ids of all that
// are installed, into the home's upstreams.
func (m *Manager) Import(ctx context.Context, ids []string, options Options) (Report, error) {
	b, err := m.begin(ctx, ids, options, findProject)
	if err != nil {
		return Report{}, err
	}
	var servers []*Server
	for _, j := range b.jobs {
		servers = append(servers, j.readServers(func(name string) bool { return isPicked(options.Only, name) })...)
	}
	err = checkNames(options.Only, namesOf(servers))
	if err == nil && options.Move {
		err = b.moveAll(servers)
	} else if err == nil {
		err = copyServers(ctx, b.ops, servers)
	}
	if err != nil {
		return Report{}, err
	}
	return Report{servers, b.results()}, nil
}

// findProject is the check that makes the project's path whole.
func findProject(b *batch) (err error) {
	if b.options.Project == "" {
		return nil
	}
	if info, err := os.Stat(b.options.Project); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no project folder %s", b.options.Project)
	}
	b.options.Project, err = filepath.Abs(b.options.Project)
	return err
}

// copyServers makes upstreams of servers, and notes the outcome in each.
func copyServers(ctx context.Context, operations ops.Ops, servers []*Server) error {
	candidates, err := assignAll(operations, servers)
	for _, c := range candidates {
		c.fail(c.copy(ctx, operations))
	}
	return err
}

// copy writes the guards first, so that the upstream never runs without them.
func (c *candidate) copy(ctx context.Context, operations ops.Ops) error {
	for _, s := range c.servers {
		if err := s.writeGuards(ctx, operations); err != nil {
			return err
		}
		for _, reason := range s.guards.Stays {
			s.note("This does not come along: %s.", reason)
		}
		if s.restriction != "" {
			s.note("%s.", s.restriction)
		}
		if s.restriction != "" && s.upstream.IsEnabled() && !s.Enabled {
			s.Problems = append(s.Problems,
				problem.New(SwitchedOff, "it is switched off for that reason").WithAction(problem.EnableUpstream, s.ID))
		}
	}
	return c.store(ctx, operations)
}

// AddPasted adds the servers in a README's snippet, command or link as upstreams.
// A name, if given, becomes the id of the only server in it.
func (m *Manager) AddPasted(ctx context.Context, o ops.Ops, snippet, name string, dryRun bool) ([]*Server, error) {
	pasted, err := paste.Read(snippet)
	switch {
	case err != nil:
		return nil, err
	case name != "" && len(pasted) > 1:
		return nil, problem.InField("id", "the snippet holds %d servers, which cannot all be called %q", len(pasted), name).
			WithCure("leave the name out")
	case name == "" && slices.ContainsFunc(pasted, func(s paste.Server) bool { return s.Name == "" }):
		return nil, problem.InField("id", "the snippet does not name its server").WithCure("give it an id")
	}
	c := client{m, catalog.Pasted}
	var servers []*Server
	for _, found := range pasted {
		s := &Server{Name: cmp.Or(name, found.Name), entry: entry.Unwrapped(found.Entry)}
		s.guards = c.guardsReader().Read(guards.Server{Name: s.Name, Entry: s.entry})
		if entry.IsToolFunnel(s.Name, s.entry) {
			s.skip(errors.New("it is ToolFunnel itself"))
		} else if c.convert(s, 0) {
			s.noteWhatToFillIn()
		}
		servers = append(servers, s)
	}
	o.DryRun = dryRun
	return servers, copyServers(ctx, o, servers)
}

func (s *Server) noteWhatToFillIn() {
	var places []string
	s.upstream.MapText(func(field, key, text string) string {
		isNamed := field == "env" || field == "headers"
		namesVariable := field == "args" && (key == "-e" || key == "--env") && !strings.Contains(text, "=")
		isBlank := isNamed && text == "" && redact.NamesSecret(key)
		if isNamed {
			field += "." + key
		}
		if isBlank || !namesVariable && redact.HoldsPlaceholder(text) {
			places = append(places, field)
		}
		return text
	})
	for _, place := range entry.Union(places) {
		s.note("Replace the placeholder in %s.", place)
	}
	secrets, _ := entry.VariablesIn(s.upstream, "secret")
	for _, secret := range secrets {
		s.Problems = append(s.Problems,
			problem.New(problem.NotFound, "it needs the secret %s", secret).WithAction(problem.SetSecret, secret))
	}
}
