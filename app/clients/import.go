package clients

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"toolfunnel/app/clients/catalog"
	"toolfunnel/gateway/ops"
	"toolfunnel/internal/problem"
)

// ImportOptions adjust Import.
type ImportOptions = Options

// Report is what an import did, or would do.
type Report struct {
	Servers []*Server `json:"servers"`
	Clients []Result  `json:"clients"`
}

// Import copies the servers of the clients named, or with no ids of all that
// are installed, into the home's upstreams.
func (m *Manager) Import(ctx context.Context, ids []string, options ImportOptions) (report Report, err error) {
	chosen, err := m.choose(ids)
	if err == nil && options.Project != "" {
		options.Project, err = projectFolder(options.Project)
	}
	if err != nil {
		return Report{}, err
	}
	report.Clients = forEach(chosen, func(c *catalog.Client, result *Result) {
		report.Servers = append(report.Servers, m.readServers(c, options.Project, result)...)
	})
	if err := checkNames(options.Only, namesOf(report.Servers)); err != nil {
		return Report{}, err
	}
	report.Servers = slices.DeleteFunc(report.Servers, func(s *Server) bool { return !isPicked(options.Only, s.Name) })
	operations, err := m.operations(options.DryRun)
	switch {
	case err != nil:
	case options.Move:
		err = (&mover{Manager: m, operations: operations, options: options}).move(ctx, chosen, report)
	default:
		err = copyServers(ctx, operations, report.Servers)
	}
	if err != nil {
		return Report{}, err
	}
	return report, nil
}

func projectFolder(path string) (string, error) {
	path, err := filepath.Abs(path)
	if info, statErr := os.Stat(path); err == nil && (statErr != nil || !info.IsDir()) {
		err = fmt.Errorf("there is no project folder %s", path)
	}
	return path, err
}

// isPicked reports whether a server is among those named, of which none means all.
func isPicked(only []string, name string) bool { return len(only) == 0 || slices.Contains(only, name) }

func checkNames(only, known []string) error {
	for _, name := range only {
		if !slices.Contains(known, name) {
			return fmt.Errorf("none of these clients has a server called %q", name)
		}
	}
	return nil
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
	operations.DryRun = dryRun
	return servers, copyServers(ctx, operations, servers)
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
