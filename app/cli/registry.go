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
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/rawjson"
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
	cmd := e.command("search TEXT...", "Find servers in the MCP registry",
		func(ctx context.Context, args []string) error {
			query, r := strings.Join(args, " "), registry.Of(e.home)
			failure := e.updateCopy(ctx, r, query, update)
			index := r.Load()
			switch {
			case ctx.Err() != nil:
				return interrupted
			case failure != nil && index.Servers == 0:
				return failure
			case failure != nil && (index.IsWhole() || !errors.Is(failure, timeoutError(firstFetchTimeout))):
				e.notef("%v", failure)
			}
			e.printHits(r, index, query, limit)
			if !index.IsWhole() {
				e.notef("The copy has only %d servers so far. The next search goes on; --update waits for all.", index.Servers)
			} else if time.Since(index.UpdatedAt) > refreshInterval {
				e.notef("This is from a copy of %s. --update waits for a new one.", index.UpdatedAt.Format(time.DateOnly))
			}
			return failIf(update && failure != nil)
		})
	cmd.Long += "\nThe first search fetches a copy of the registry, and later ones work from that, also offline.\n" +
		"Anyone can publish a server: the part of its name before the slash says who did."
	cmd.Flags().BoolVar(&update, "update", false, "bring the copy up to date first, however long that takes")
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "list at most `N` servers")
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
	e.progress.show("Fetching the registry")
	return r.Update(ctx, query, func(servers int) { e.progress.show(fmt.Sprintf("Fetching the registry: %d", servers)) })
}

func (e *env) printHits(r registry.Registry, index *registry.Index, query string, limit int) {
	servers, total := index.Search(query, limit)
	installed := r.Installed()
	var hits []registryHit
	for _, s := range servers {
		hit := registryHit{Server: s}
		for _, u := range installed[s.Name] {
			hit.Installed = append(hit.Installed, u.ID)
		}
		hits = append(hits, hit)
	}
	e.printJSON(hits)
	table(e, hits, fmt.Sprintf("None of %d servers matches. Try other words.", index.Servers),
		"NAME VERSION VIA STATE DESCRIPTION", func(hit registryHit) []string {
			s := hit.Server
			state := commas(when(s.Status != registry.Active, s.Status), when(hit.Installed != nil, "installed"))
			return []string{s.Name, fmt.Sprintf("%.24s", s.Version), cmp.Or(s.Ways, "-"), cmp.Or(state, "-"), s.Description}
		})
	if len(hits) > 0 {
		e.notef("%d of %d. Anyone can publish: a name starts with who did. Add one with "+
			"`toolfunnel upstreams add --registry NAME`.", len(hits), total)
	}
}

type outdatedRow struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Version  string            `json:"version"`
	Standing registry.Standing `json:",embed"`
}

func (e *env) listOutdated(ctx context.Context, _ []string) error {
	snapshot, r := e.home.Snapshot(), registry.Of(e.home)
	if err := snapshot.Unread(home.ServersFile); err != nil {
		return err
	}
	e.progress.show("Asking the registry")
	failure := r.Check(ctx)
	standings := r.Standings()
	var rows []outdatedRow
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
	return errors.Join(failure, list(e, rows, none, "ID SERVER INSTALLED LATEST STATE", func(row outdatedRow) []string {
		s := row.Standing
		return []string{row.ID, row.Name, row.Version, cmp.Or(s.Upgrade, "-"), s.Status + " " + s.Message}
	}))
}

func (e *env) upgradeCommand() *cobra.Command {
	var given installFlags
	var version string
	cmd := e.onUpstream("upgrade ID", "Move an installed server to its latest version, and keep your values",
		func(ctx context.Context, args []string) error {
			old, err := e.ops.Upgradable(ctx, args[0], given.from == "")
			if err := cmp.Or(e.refuseWith("from", "to"), err); err != nil {
				return err
			}
			return e.upgrade(ctx, &given, old, version)
		})
	given.addTo(cmd)
	cmd.Flags().StringVar(&given.from, "from", "", "take the new version from the bundle or server.json in `FILE`")
	cmd.Flags().StringVar(&version, "to", "", "take this `VERSION`, which may be an older one")
	cmd.Flags().BoolVar(&given.untested, "no-test", false, "switch to the new version without trying it first")
	return cmd
}

func (e *env) upgrade(ctx context.Context, f *installFlags, old *home.Upstream, version string) (err error) {
	var offer *recipe.Offer
	if f.from != "" || f.hash != "" {
		offer, _, err = e.offerOf(ctx, f)
	} else {
		e.progress.show("Asking the registry")
		offer, err = e.ops.NextVersion(ctx, old, version)
	}
	switch {
	case err != nil:
		return err
	case offer == nil:
		return errors.New("--from must name a bundle or a server.json")
	case offer.Version == old.Installed.Version && f.from == "" && f.values == nil && e.home.MissingBundle(old) == nil:
		return e.done(nil, rawjson.Of("id", old.ID, "version", offer.Version, "upgraded", false),
			"%s is at %s already.", old.ID, offer.Version)
	}
	way, err := ops.Successor(offer, old)
	if err != nil {
		return err
	}
	u, err := e.install(ctx, f, recipe.Order{Offer: offer, Way: way, ID: old.ID, Replaces: old})
	if err != nil {
		return err
	}
	err = e.trySaved(ctx, u, "Upgraded", !f.untested && u.IsEnabled())
	if err != nil && f.from == "" {
		return fmt.Errorf("%w\nTo go back, run `toolfunnel upstreams upgrade %s --to %s`", err, u.ID, old.Installed.Version)
	}
	if changes, _ := pins.Pending(e.home, u.ID); len(changes) > 0 { // doctor reports a broken file
		e.notef("New or changed definitions await review (%d): run `toolfunnel upstreams review %s`.", len(changes), u.ID)
	}
	return err
}
