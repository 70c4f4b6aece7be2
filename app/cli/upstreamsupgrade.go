package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/pins"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/rawjson"
)

func (e *env) upgradeCommand() *cobra.Command {
	var f installFlags
	var version string
	cmd := e.onUpstream("upgrade ID", "Move an installed server to its latest version, keeping your values",
		cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			old, err := e.ops.Upgradable(ctx, args[0], f.from == "")
			if err != nil {
				return err
			}
			return e.upgrade(ctx, &f, old, version)
		})
	f.declare(cmd)
	cmd.Flags().StringVar(&f.from, "from", "", "take the new version from a bundle or a server.json in `FILE`")
	cmd.Flags().StringVar(&version, "to", "", "take this `VERSION`, which may be an older one")
	cmd.Flags().BoolVar(&f.untested, "no-test", false, "swap it in without trying it first")
	cmd.MarkFlagsMutuallyExclusive("from", "to")
	return cmd
}

func (e *env) nextVersion(
	ctx context.Context, f *installFlags, old *home.Upstream, version string,
) (offer *recipe.Offer, err error) {
	if f.from != "" || f.hash != "" {
		offer, _, err = e.offerOf(ctx, f)
		return offer, err
	}
	defer e.progress("Asking the registry")()
	return e.ops.NextVersion(ctx, old, version)
}

func (e *env) upgrade(ctx context.Context, f *installFlags, old *home.Upstream, version string) error {
	offer, err := e.nextVersion(ctx, f, old, version)
	if err != nil {
		return err
	}
	if offer == nil {
		return errors.New("--from must name a bundle or a server.json")
	}
	if offer.Version == old.Installed.Version && f.from == "" && f.values == nil && e.home.MissingBundle(old) == nil {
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
