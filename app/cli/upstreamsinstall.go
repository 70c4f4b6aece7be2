package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/registry"
	"toolfunnel/gateway/registry/recipe"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/problem"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/visible"
)

// installFlags are what `upstreams add` and `upgrade` are told about a published server.
type installFlags struct {
	name, from, via, hash string
	values                []string
	yes, untested         bool
	sandbox               sandboxFlags
}

func (f *installFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.values, "set", nil, "answer one of a published server's inputs, as `KEY=VALUE`")
	flags.StringVar(&f.hash, "sha256", "", "refuse a bundle unless it has this `HASH`")
	flags.BoolVarP(&f.yes, "yes", "y", false, "install a published server without asking")
}

// offerOf finds what the flags name. If that is a snippet of a client's settings, it returns only that.
func (e *env) offerOf(ctx context.Context, f *installFlags) (offer *recipe.Offer, snippet string, err error) {
	// With a space in it, the name of a bundle may be the last word of a command.
	isBundle := ops.IsBundle(f.from) && (paths.Exists(f.from) || !strings.Contains(f.from, " "))
	switch {
	case isBundle:
		offer, err = ops.OfferInFile(f.from, f.hash)
		return offer, "", err
	case f.hash != "":
		return nil, "", errors.New("--sha256 is for a bundle that --from names")
	case f.from == "":
		e.progress.show("Asking the registry")
		offer, err = e.ops.OfferNamed(ctx, f.name)
		return offer, "", err
	}
	text, err := e.readInput(f.from)
	switch {
	case err != nil && (strings.Contains(f.from, " ") || strings.IndexByte(f.from, ':') >= 2):
		text = []byte(f.from) // it is itself a command or a link
	case err != nil:
		return nil, "", err
	}
	if !ops.IsOffer(string(text)) {
		return nil, string(text), nil
	}
	offer, err = e.ops.OfferIn(ctx, string(text))
	return offer, "", err
}

// addPublished is `upstreams add` with --registry or --from.
func (e *env) addPublished(ctx context.Context, f *installFlags, args []string) error {
	if len(args) > 1 {
		return errors.New("with --from or --registry, give at most an id: leave out the command or URL")
	}
	offer, snippet, err := e.offerOf(ctx, f)
	switch {
	case err != nil:
		return err
	case offer == nil && (f.values != nil || f.via != ""):
		return errors.New("--set and --via are for a registry's server, a server.json or a bundle, and this is a snippet")
	case offer == nil && f.sandbox.areGiven():
		return errors.New("a snippet may hold several servers: add it, and then use `toolfunnel upstreams set ID --sandbox`")
	case offer == nil:
		return e.addPasted(ctx, snippet, strings.Join(args, ""), f.untested)
	}
	way, err := offer.Choose(f.via)
	if err != nil {
		return err
	}
	if other := e.ops.OtherVersion(offer); other != "" {
		e.notef("This adds a second copy. To replace the first, use `toolfunnel upstreams upgrade %s`.", other)
	}
	u, err := e.install(ctx, f, recipe.Order{
		Offer: offer, Way: way, ID: cmp.Or(strings.Join(args, ""), e.ops.FreeID(offer)),
		Sandbox: func(byDefault, proposed *home.Sandbox) (*home.Sandbox, error) {
			return f.sandbox.apply(byDefault, func() *home.Sandbox { return proposed })
		},
	})
	if err != nil {
		return err
	}
	return e.trySaved(ctx, u, "Added", !f.untested)
}

// addPasted keeps a server that does not start, and then fails, as `upstreams add` does with a command.
func (e *env) addPasted(ctx context.Context, snippet, id string, untested bool) error {
	servers, err := clients.ForGateway(e.home.Dir).AddPasted(ctx, e.ops, snippet, id, false)
	if err != nil {
		return err
	}
	for _, s := range servers {
		if s.Enabled && !untested {
			if listing, failure := e.probe(ctx, s.ID); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s is saved, but %w", s.ID, failure))
			} else {
				s.Notes = append(s.Notes, describeListing(s.ID, listing))
			}
		}
		e.printServer(s.Name, s, false)
	}
	e.printJSON(servers)
	isSkipped := func(s *clients.Server) bool { return s.Outcome == clients.Skipped }
	return cmp.Or(err, failIf(slices.ContainsFunc(servers, isSkipped)))
}

// install shows an order, asks for what it lacks, and carries it out once the person has agreed.
func (e *env) install(ctx context.Context, f *installFlags, order recipe.Order) (_ *home.Upstream, err error) {
	e.progress.show("Fetching the bundle")
	order.Way, err = e.ops.FetchBundle(ctx, order.Way)
	if err != nil {
		return nil, err
	}
	defer registry.Of(e.home).Discard(order.Way.Bundle)
	order.Answers, err = answersOf(order.Way, f.values)
	if err != nil {
		return nil, err
	}
	plan, err := e.ops.Plan(order)
	if err != nil {
		return nil, err
	}
	e.introduce(order)
	if isTerminal(e.in) && len(plan.Missing) > 0 && order.Way.Runtime() == nil {
		plan, err = e.askFor(ctx, order, plan.Missing)
		if err != nil {
			return nil, err
		}
	}
	verb := "runs, with your rights"
	if order.Way.Kind == recipe.Remote {
		verb = "connects to"
	} else if plan.Upstream.Sandbox != nil {
		verb = "runs, in a sandbox"
	}
	e.notef("\nAs %s, it %s:\n  %s\n", order.ID, verb, strings.ReplaceAll(plan.Command(), "\n", "\n  "))
	for _, note := range plan.Notes {
		e.notef("%s", note)
	}
	if err := e.agree(ctx, order, plan, f); err != nil {
		return nil, err
	}
	e.progress.show("Installing " + order.ID)
	return e.carryOut(ctx, e.ops, order, f)
}

func (e *env) carryOut(ctx context.Context, o ops.Ops, order recipe.Order, f *installFlags) (*home.Upstream, error) {
	if order.Replaces == nil {
		return o.Install(ctx, order)
	}
	u, err := o.Upgrade(ctx, order, ops.UpgradeOptions{
		Untried: f.untested, ProjectDir: gateway.ProjectDir(),
		Stop: func(id string) bool { return link.Stop(e.home.Dir, id) },
	})
	if problem.Is(err, ops.TrialFailed) {
		err = fmt.Errorf("%w\nIf it only cannot start from here, or beside the old one, add --no-test", err)
	}
	return u, err
}

func answersOf(way *recipe.Way, pairs []string) (map[string]string, error) {
	answers := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, errors.New("write it as --set KEY=VALUE") // the text itself may be a secret
		}
		if input := way.Input(key); input != nil {
			value = when(input.Repeated, answers[key]+"\n") + anchoredAnswer(way, *input, value)
		}
		answers[key] = value
	}
	return answers, nil
}

// anchoredAnswer makes a path absolute if it names something here, since the server starts in another folder.
func anchoredAnswer(way *recipe.Way, input recipe.Input, value string) string {
	if input.Format == recipe.Path && way.Kind != recipe.Remote && !filepath.IsAbs(value) && paths.Exists(value) {
		return wholePath(value)
	}
	return value
}

// introduce says whose server it is, and what it can be told.
func (e *env) introduce(order recipe.Order) {
	offer := order.Offer
	e.notef("%s %s: %s", offer.Name, offer.Version, offer.Description)
	if namespace, _, _ := strings.Cut(offer.Name, "/"); offer.Registry != "" {
		e.notef("Published by %s. Anyone can publish, and nobody has reviewed it.", namespace)
	}
	if order.Way.Bundle != nil {
		e.notef("The bundle's SHA-256 is %s.", order.Way.Bundle.SHA256)
	}
	if order.Replaces != nil {
		e.notef("It replaces version %s, and keeps your values and its files.", order.Replaces.Installed.Version)
		return
	}
	for _, way := range offer.Ways {
		if way.Key != order.Way.Key && way.Problem == nil {
			e.notef("Also with --via %s: %.100s", way.Key, way.Package)
		}
	}
	if len(order.Way.Inputs) > 0 {
		e.notef("Its inputs, for --set KEY=VALUE:")
	}
	for _, input := range order.Way.Inputs {
		traits := commas(when(input.Required, "required"), when(input.Secret, "secret"), when(input.Repeated, "repeatable"),
			when(input.Format == recipe.Boolean || input.Format == recipe.Number, input.Format))
		e.notef("  %s%s  %.100s", input.Key, when(traits != "", " ("+traits+")"), cmp.Or(input.Description, input.Title))
	}
}

func (e *env) askFor(ctx context.Context, order recipe.Order, missing []recipe.Input) (_ *recipe.Plan, err error) {
	for _, input := range missing {
		var value string
		if input.Secret {
			value, err = e.askSecret(ctx, input.Key)
		} else {
			choices := visible.Line(when(input.Choices != nil, " ("+strings.Join(input.Choices, ", ")+")"))
			value, err = e.askLine(ctx, "Value of "+input.Key+choices+": ")
		}
		if err != nil {
			return nil, err
		}
		order.Answers[input.Key] = anchoredAnswer(order.Way, input, value)
	}
	return e.ops.Plan(order)
}

// agree asks nobody about an order that would fail anyway.
func (e *env) agree(ctx context.Context, order recipe.Order, plan *recipe.Plan, f *installFlags) error {
	_, err := e.carryOut(ctx, ops.Ops{Home: e.home, DryRun: true}, order, f)
	switch {
	case err != nil && len(plan.Missing) > 0:
		err = problem.Of(err).WithCure("add --set %s=VALUE", plan.Missing[0].Key)
	case err != nil, f.yes:
	case !isTerminal(e.in):
		err = errors.New("nothing is installed yet: to agree to this, add --yes")
	case !e.confirm(ctx, "Install it?"):
		err = errors.New("nothing is installed")
	}
	if err != nil {
		e.printJSON(rawjson.Of("installed", false, "via", order.Way.Key, "command", plan.Command(),
			"inputs", order.Way.Inputs, "notes", plan.Notes))
	}
	return err
}
