package builtin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
)

// A model works from the copy alone, so that nothing goes to the network unless a person asks.

const registryHits = 5

var errNoCopy = errors.New("there is no copy of the registry yet: " +
	"the user fetches one with `toolfunnel upstreams search TEXT`, or with Browse in the app")

func searchRegistry(env Env, query string) ([]rawjson.Value, error) {
	if strings.TrimSpace(query) == "" || len(query) > 4096 {
		return nil, problem.InField("query", "query must be a few words for what the server should do")
	}
	index := registry.Of(env.Ops.Home).Load()
	if index.Servers == 0 {
		return nil, errNoCopy
	}
	hits, _ := index.Search(query, registryHits)
	var items []rawjson.Value
	for _, s := range hits {
		if s.Status != registry.Deleted {
			items = append(items, rawjson.Of("registry", s.Name+"@"+s.Version, "status", s.Status, "via", s.Ways,
				"publisherSays", fmt.Sprintf("%.100s", s.Description)).Value())
		}
	}
	return items, nil
}

// orderOf wants the version too, so that an update of the copy cannot change what a person has approved.
func orderOf(env Env, args mcpAddArgs) (order recipe.Order, err error) {
	if len(fieldsOf(args).Without("id", "registry", "via", "values")) > 0 {
		return order, problem.InField("registry", "with registry, give only id, via and values")
	}
	r := registry.Of(env.Ops.Home)
	name, version, _ := strings.Cut(args.Registry, "@")
	record := r.Find(name)
	switch {
	case record == nil && r.State().Servers == 0:
		return order, errNoCopy
	case record == nil:
		return order, problem.New(problem.NotFound, "the copy of the registry has no %.200q", name).
			WithCure(`search it with tf_list {"kind": "registry", "query": "…"}`)
	case record.Version != version:
		return order, problem.InField("registry", "registry must name the version too").
			WithCure("write %s@%s", name, record.Version)
	}
	order = recipe.Order{ID: args.Upstream.ID, Answers: args.Values}
	order.Offer, err = r.Offer(record)
	if err == nil {
		order.Way, err = order.Offer.Choose(args.Via)
	}
	return order, err
}

// whyAddNeedsPerson shows the person the exact command of a server from the registry.
func whyAddNeedsPerson(env Env, raw rawjson.Object) string {
	if raw.Text("registry") == "" {
		return outsideArgument(env, raw)
	}
	reason := fmt.Sprintf("It installs %.300q from a registry where anyone can publish.", raw.Text("registry"))
	var args mcpAddArgs
	if rawjson.Unmarshal(raw.Value(), &args) != nil {
		return reason // and the call fails on the same error, as on those below
	}
	order, err := orderOf(env, args)
	if err != nil {
		return reason
	}
	plan, err := env.Ops.Plan(order)
	if err != nil {
		return reason
	}
	return strings.Join(append([]string{reason, "It would run: " + plan.Command()}, plan.Notes...), "\n")
}

func install(ctx context.Context, env Env, args mcpAddArgs) (*home.Upstream, error) {
	order, err := orderOf(env, args)
	if err != nil {
		return nil, err
	}
	u, err := env.Ops.Install(ctx, order)
	if fault := problem.Of(err); fault != nil && strings.HasPrefix(fault.Field, recipe.AnswerField("")) {
		return nil, fault.WithCure("give it in values; for a token, as ${secret:NAME}, which the user then stores")
	}
	return u, err
}
