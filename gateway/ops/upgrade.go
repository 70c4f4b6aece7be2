package ops

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/bundle"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/problem"
)

// TrialFailed is the problem of a new version that did not start. The old one is then still in force.
const TrialFailed problem.Code = "trial-failed"

// UpgradeOptions say how a new version takes over.
type UpgradeOptions struct {
	// Untried skips the trial, for a server that cannot run beside itself or from here.
	Untried bool
	// ProjectDir stands in for a client's during the trial.
	ProjectDir string
	// Stop ends the upstream's processes in every gateway, and reports whether there were any.
	Stop func(id string) bool
}

// Upgradable returns an entry for an order to replace. With fromRegistry, it must have come from the home's.
func (o Ops) Upgradable(ctx context.Context, id string, fromRegistry bool) (*home.Upstream, error) {
	u, err := o.Upstream(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case u.Installed == nil:
		return nil, problem.InField("id", "%s was added by hand, so its versions are unknown", id).
			WithAction(problem.EditUpstream, id)
	case fromRegistry && u.Installed.Registry == "":
		return nil, problem.InField("id", "%s came from a file", id).
			WithAction(problem.Upgrade, id, "--from", "FILE")
	case fromRegistry && u.Installed.Registry != registry.Of(o.Home).URL:
		return nil, problem.InField("registryUrl",
			"%s came from the registry at %s, and in another its name may be a stranger's",
			id, u.Installed.Registry).WithCure("set registryUrl to that address")
	}
	return &u, nil
}

// Successor is the way by which an offer upgrades an entry.
func Successor(offer *recipe.Offer, u *home.Upstream) (*recipe.Way, error) {
	if offer.Name != u.Installed.Name {
		return nil, problem.InField("from", "that is %s, but %s is %s", offer.Name, u.ID, u.Installed.Name).
			WithCure("add it as a server of its own")
	}
	way := offer.Successor(u.Installed)
	if way == nil {
		return nil, problem.InField("via", "version %s no longer has the %s that %s uses", offer.Version,
			u.Installed.Via, u.ID).
			WithCure("add it anew, in another way")
	}
	return way, way.Problem
}

// NextVersion finds the given version of an installed server, or else the latest. Only the registry can say which
// that is: the copy may be older than what is installed.
func (o Ops) NextVersion(ctx context.Context, u *home.Upstream, version string) (*recipe.Offer, error) {
	if version != "" && version != registry.Latest {
		return o.OfferNamed(ctx, u.Installed.Name+"@"+version)
	}
	r := registry.Of(o.Home)
	record, err := r.Fetch(ctx, u.Installed.Name, registry.Latest)
	if err != nil {
		return nil, err
	}
	return r.Offer(record)
}

// OtherVersion names the upstream that an offer would most likely upgrade, or is "".
func (o Ops) OtherVersion(offer *recipe.Offer) string {
	for _, u := range o.Home.Snapshot().Servers.Upstreams {
		if had := u.Installed; had != nil && had.Name == offer.Name && had.Registry == offer.Registry &&
			had.Version != offer.Version {
			return u.ID
		}
	}
	return ""
}

// Upgrade prepares a new version beside the one that the order replaces, and tries it on a copy of its files.
// One write of the entry then swaps them, so that at every moment one whole version is in force.
func (o Ops) Upgrade(ctx context.Context, order recipe.Order, options UpgradeOptions) (*home.Upstream, error) {
	return o.install(ctx, order, func(order recipe.Order, plan *recipe.Plan) (written *home.Upstream, err error) {
		if !options.Untried && !o.DryRun {
			if err := o.tryVersion(ctx, order, plan, options.ProjectDir); err != nil {
				return nil, err
			}
		}
		swap := func() (err error) {
			written, err = o.swap(ctx, order, plan, options.Stop)
			return err
		}
		if order.Way.Bundle == nil || o.DryRun {
			err = swap()
		} else {
			err = o.Home.Upgrading(ctx, order.ID, swap)
		}
		return written, err
	})
}

func (o Ops) swap(
	ctx context.Context, order recipe.Order, plan *recipe.Plan, stop func(id string) bool,
) (written *home.Upstream, err error) {
	if err := o.unpackAtRest(ctx, order, stop); err != nil {
		return nil, err
	}
	err = o.writeKeepingTokensOut(&plan.Upstream, func(entry *home.Upstream) error {
		written = entry
		return o.UpdateUpstream(ctx, *order.Replaces, *entry)
	})
	if err != nil {
		return nil, err
	}
	if kept := o.releaseBundle(order.Replaces); kept != "" {
		o.note("It keeps the files that it has written. As they were before, they are also in %s.", kept)
	}
	return written, nil
}

// tryVersion starts a plan's entry under another id, so that the upstream's pins and cache stay as they are.
func (o Ops) tryVersion(ctx context.Context, order recipe.Order, plan *recipe.Plan, projectDir string) error {
	settings := o.Home.Snapshot().Settings
	if settings.Paused {
		return problem.New(problem.Failed, "the new version cannot be tried while ToolFunnel is paused").
			WithAction(problem.Resume)
	}
	trial := plan.Upstream
	if order.Way.Bundle != nil {
		trial = *recipe.Moved(&trial, order.Folder, trialFolder)
		order.Folder = trialFolder
		defer o.discardBundle(trialFolder)
	}
	trial.ID += " " + order.Offer.Version
	trial.Enabled = nil
	trial.Share = false
	trial.Installed = nil
	defer o.forgetSeen(trial.ID)
	defer os.RemoveAll(o.Home.DataDir(trial.ID)) // the home of its sandbox
	quiet := o
	quiet.Note = nil
	if err := quiet.unpack(ctx, order); err != nil {
		return err
	}
	_, err := pool.Probe(ctx, o.Home, &trial, settings.ClientInfo(), projectDir)
	if err == nil || pool.NeedsSignIn(err) { // the sign-in belongs to the real id
		return ctx.Err()
	}
	failure := problem.Of(fmt.Errorf("%s stays at version %s, because %w",
		order.ID, order.Replaces.Installed.Version, err))
	failure.Code = TrialFailed
	failure.Field = ""
	return failure
}

// unpackAtRest is unpack, with the old version stopped so that the copy of its files lacks no write.
func (o Ops) unpackAtRest(ctx context.Context, order recipe.Order, stop func(id string) bool) error {
	const attempts, exitTime = 5, 300 * time.Millisecond
	if order.Way.Bundle == nil || o.DryRun {
		return nil
	}
	from := o.ownFilesDir(order)
	for range attempts {
		if stop(order.ID) {
			time.Sleep(exitTime) // a server may save as it ends
		}
		before := stampsOf(from)
		if err := o.unpack(ctx, order); err != nil {
			return err
		}
		if stampsOf(from) == before {
			return nil
		}
		o.discardBundle(order.Folder)
	}
	return problem.New(problem.Failed, "%s is not upgraded, because it keeps writing its files", order.ID).
		WithCure("try again when no client is using it")
}

func stampsOf(dir string) string {
	var stamps strings.Builder
	names, _ := bundle.OwnFiles(dir) // unpack meets the same error
	for _, name := range names {
		fmt.Fprint(&stamps, name, home.StampOf(filepath.Join(dir, name)))
	}
	return stamps.String()
}
