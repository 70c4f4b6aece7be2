package ops

import (
	"cmp"
	"context"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/problem"
)

// FreeID suggests an id for a server.
func (o Ops) FreeID(offer *recipe.Offer) string {
	servers := o.Home.Snapshot().Servers
	return FreeName(recipe.ShortName(offer.Name), func(id string) bool { return servers.Index(id) >= 0 })
}

// Plan says what Install would write, and refuses what it would refuse for any reason but a missing answer or runtime.
func (o Ops) Plan(order recipe.Order) (*recipe.Plan, error) {
	offer := order.Offer
	switch {
	case offer.Status == registry.Deleted:
		return nil, problem.New(registry.Withdrawn, "the registry has deleted %s, which is often for malware", offer.Name)
	case order.Way.Download != "" && order.Way.Problem == nil:
		return nil, problem.InField("via", "its bundle must be fetched first").
			WithCure("run `toolfunnel upstreams add --registry %s`", offer.Name)
	case order.Replaces == nil && o.Home.Snapshot().Servers.Index(order.ID) >= 0:
		return nil, taken("an upstream", order.ID)
	}
	inUse := o.Home.Secrets().Index().Stored()
	order.Folder = cmp.Or(order.Folder, o.freeFolder(order.Way))
	plan, err := order.Plan(func(key string) string {
		name := freeSecretName(order.ID+"."+key, inUse)
		inUse = append(inUse, name)
		return name
	})
	if err != nil {
		return nil, err
	}
	if err := o.confinePlan(order, plan); err != nil {
		return nil, err
	}
	if offer.Status == registry.Deprecated {
		plan.Notes = append(plan.Notes, strings.TrimSpace("Its publisher has deprecated it. "+offer.StatusMessage))
	}
	return plan, nil
}

// Install adds the server of an order that a person has seen, whole or not at all. It returns the entry as written.
func (o Ops) Install(ctx context.Context, order recipe.Order) (*home.Upstream, error) {
	return o.install(ctx, order, func(order recipe.Order, plan *recipe.Plan) (*home.Upstream, error) {
		if err := o.unpack(ctx, order); err != nil {
			return nil, err
		}
		return o.AddUpstreamKeepingTokensOut(ctx, plan.Upstream, nil)
	})
}

// install stores an order's secrets for write, and takes them and its folder away again if that fails.
func (o Ops) install(
	ctx context.Context, order recipe.Order, write func(recipe.Order, *recipe.Plan) (*home.Upstream, error),
) (written *home.Upstream, err error) {
	err = o.withBundles(ctx, order.Way, func() error {
		order.Folder = o.freeFolder(order.Way)
		plan, err := o.Plan(order)
		if err != nil {
			return err
		}
		if err := cmp.Or(unanswered(plan), order.Way.Runtime()); err != nil {
			return err
		}
		err = o.withSecrets(plan.Secrets, func() (err error) {
			written, err = write(order, plan)
			return err
		})
		if err != nil {
			o.discardBundle(order.Folder)
		}
		return err
	})
	if err != nil || o.DryRun {
		return written, err
	}
	r := registry.Of(o.Home)
	r.Discard(order.Way.Bundle)
	if order.Offer.Registry != "" { // the next check mends a cache that cannot be written
		_ = r.Remember(written.Installed, registry.Standing{Status: order.Offer.Status, Message: order.Offer.StatusMessage})
	}
	return written, nil
}

func unanswered(plan *recipe.Plan) error {
	if len(plan.Missing) == 0 {
		return nil
	}
	var keys []string
	for _, input := range plan.Missing {
		keys = append(keys, input.Key)
	}
	return problem.InField(recipe.AnswerField(keys[0]), "it needs a value for %s", strings.Join(keys, ", "))
}
