package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
)

// How long a search waits for the registry, unless it is told to update.
const (
	firstFetchTimeout = 30 * time.Second
	refreshTimeout    = 2 * time.Second
	refreshInterval   = 24 * time.Hour
)

// timeoutError is the error of a fetch that a search has stopped waiting for.
type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("it had not finished after %v", time.Duration(e))
}

type registryHit struct {
	Server    registry.Server `json:",embed"`
	Installed []string        `json:"installedAs,omitempty"`
}

func (e *env) searchRegistryCommand() *cobra.Command {
	var update bool
	var limit int
	cmd := e.command("search TEXT...", "Find servers in the registry", cobra.MinimumNArgs(1),
		func(ctx context.Context, args []string) error {
			query, r := strings.Join(args, " "), registry.Of(e.home)
			failure := e.updateCopy(ctx, r, query, update)
			index := r.Load()
			switch {
			case ctx.Err() != nil:
				return exitCode(130)
			case failure != nil && index.Servers == 0:
				return failure
			case failure != nil && (index.IsWhole() || !errors.Is(failure, timeoutError(firstFetchTimeout))):
				e.notef("%v", failure)
			}
			if err := e.printHits(r, index, query, limit); err != nil {
				return err
			}
			if !index.IsWhole() {
				e.notef("The copy has only %d servers so far. The next search goes on; --update waits for all.", index.Servers)
			} else if time.Since(index.UpdatedAt) > refreshInterval {
				e.notef("This is from a copy of %s. --update waits for a new one.", index.UpdatedAt.Format(time.DateOnly))
			}
			if update && failure != nil {
				return exitCode(1)
			}
			return nil
		})
	cmd.Long = cmd.Short +
		".\n\nThe first search fetches a copy of the registry, and later ones work from that, also offline.\n" +
		"Anyone can publish a server: the part of its name before the slash says who did."
	cmd.Flags().BoolVar(&update, "update", false, "bring the copy up to date first, however long that takes")
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "show at most this many")
	return cmd
}

func (e *env) updateCopy(ctx context.Context, r registry.Registry, query string, wait bool) error {
	limit := firstFetchTimeout
	if r.State().IsWhole() {
		limit = refreshTimeout
		if !wait && time.Since(r.TriedAt()).Abs() < refreshInterval {
			return nil
		}
	}
	if !wait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, timeoutError(limit))
		defer cancel()
	}
	const label = "Fetching the registry"
	stop := e.progress(label)
	defer func() { stop() }()
	counting := false
	return r.Update(ctx, query, func(servers int) {
		if !isTerminal(e.err) {
			return
		}
		if !counting {
			counting = true
			stop()
			stop = func() { fmt.Fprint(e.err, "\r", strings.Repeat(" ", len(label)+20), "\r") }
		}
		fmt.Fprintf(e.err, "\r%s: %d servers", label, servers)
	})
}

func (e *env) printHits(r registry.Registry, index *registry.Index, query string, limit int) error {
	servers, total := index.Search(query, limit)
	installed := r.Installed()
	hits := []registryHit{}
	for _, s := range servers {
		hit := registryHit{Server: s}
		for _, u := range installed[s.Name] {
			hit.Installed = append(hit.Installed, u.ID)
		}
		hits = append(hits, hit)
	}
	err := table(e, hits, fmt.Sprintf("None of %d servers matches. Try other words.", index.Servers),
		"NAME VERSION VIA STATE DESCRIPTION", func(hit registryHit) []string {
			s := hit.Server
			state := commas(when(s.Status != registry.Active, s.Status), when(hit.Installed != nil, "installed"))
			return []string{s.Name, fmt.Sprintf("%.24s", s.Version), cmp.Or(s.Ways, "-"), cmp.Or(state, "-"), s.Description}
		})
	if len(hits) > 0 && !e.asJSON {
		e.notef("%d of %d. Anyone can publish: a name starts with who did. Add one with "+
			"`toolfunnel upstreams add --registry NAME`.", len(hits), total)
	}
	return err
}

type outdatedRow struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Version  string            `json:"version"`
	Standing registry.Standing `json:",embed"`
}

func (e *env) outdatedCommand() *cobra.Command {
	return e.command("outdated", "List the installed servers that have a new version, or have been withdrawn",
		cobra.NoArgs, func(ctx context.Context, _ []string) error {
			snapshot, r := e.home.Snapshot(), registry.Of(e.home)
			if err := snapshot.Unread(home.ServersFile); err != nil {
				return err
			}
			stop := e.progress("Asking the registry")
			failure := r.Check(ctx)
			stop()
			standings := r.Standings()
			rows := []outdatedRow{}
			for _, u := range snapshot.Servers.Upstreams {
				if u.Installed != nil && u.Installed.Registry != r.URL {
					e.notef("%s is not checked: it came from %s.", u.ID, cmp.Or(u.Installed.Registry, "a file"))
				} else if standing := standings.Of(u); standing.Upgrade != "" || standing.Problem(u) != nil {
					rows = append(rows, outdatedRow{u.ID, u.Installed.Name, u.Installed.Version, standing})
				}
			}
			none := "Every server from the registry is up to date."
			switch {
			case failure != nil:
				none = "No new version was known before."
			case len(r.Installed()) == 0:
				none = "No server has been installed from the registry."
			}
			return errors.Join(failure, table(e, rows, none, "ID SERVER INSTALLED LATEST STATE", func(row outdatedRow) []string {
				s := row.Standing
				return []string{row.ID, row.Name, row.Version, cmp.Or(s.Upgrade, "-"), s.Status + " " + s.Message}
			}))
		})
}
