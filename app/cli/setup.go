package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/internal/rawjson"
)

type setupFlags struct{ yes, dryRun, inPlace, guard bool }

func (e *env) setupCommand() *cobra.Command {
	var given setupFlags
	cmd := e.onClients("setup [CLIENT...]", "Connect your AI clients, and put their servers behind the gate",
		func(ctx context.Context, manager *clients.Manager, ids []string) error {
			return e.setUp(ctx, manager, ids, given)
		})
	cmd.Long += `

It shows its plan, and asks before it changes anything. Each local server is wrapped in place, so
it keeps its name. A server goes into the funnel only where that saves many tokens and loses
nothing. To undo it all, run "toolfunnel clients disconnect --all".`
	cmd.Flags().BoolVarP(&given.yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().BoolVar(&given.dryRun, "dry-run", false, "show the plan and its diffs, and change nothing")
	cmd.Flags().BoolVar(&given.inPlace, "in-place", false, "wrap every server in place, and start none to measure it")
	cmd.Flags().BoolVar(&given.guard, "guard", false, "also apply your rules to the clients' own shell, edits and fetches")
	return cmd
}

func (e *env) setUp(ctx context.Context, manager *clients.Manager, ids []string, given setupFlags) error {
	e.progress.show("Measuring what the funnel would save")
	choices, err := manager.Suggest(ctx, ids, given.inPlace)
	if err != nil {
		return err
	}
	for i := range choices {
		choices[i].Guard = given.guard
	}
	if given.dryRun || !given.yes {
		plan, err := manager.Setup(ctx, choices, clients.Options{DryRun: true})
		if err != nil {
			return err
		}
		e.printSetup(choices, plan, true, given.dryRun)
		switch {
		case given.dryRun || !slices.ContainsFunc(plan.Clients, hasChanges):
			return e.endWith(plan.Clients)
		case !isTerminal(e.in) || e.asJSON:
			return errors.New("nothing was changed, since there is nobody to ask: add --yes")
		case !e.confirm(ctx, "Go ahead? Each file is backed up first."):
			return errors.New("nothing was changed")
		}
		e.printf("")
	}
	report, err := manager.Setup(ctx, choices, clients.Options{Progress: e.followServers("Setting up")})
	if err != nil {
		return err
	}
	e.printSetup(choices, report, false, false)
	if slices.ContainsFunc(report.Clients, hasChanges) {
		e.printf("\n`toolfunnel clients disconnect --all` undoes all of this.")
	}
	return e.endWith(report.Clients)
}

func hasChanges(result clients.Result) bool { return len(result.Changes) > 0 }

func (e *env) printSetup(choices []clients.Choice, report clients.Report, isPlan, withDiffs bool) {
	e.printJSON(rawjson.Of("choices", choices, "servers", report.Servers, "clients", report.Clients))
	for i, result := range report.Clients {
		if isPlan && !withDiffs {
			e.printf("%s: %s.", result.Name, planFor(result))
			e.printOutcome(result)
		} else {
			e.printClient(result, isPlan, "set up", "already set up")
		}
		if choice := choices[i]; isPlan && choice.Funnel {
			e.printf("  %s The funnel saves about %d tokens a turn.\n  %s To keep them in place, add --in-place.",
				choice.Why, choice.Saving, choice.GivesUp)
		} else if isPlan && choice.Why != "" {
			e.printf("  %s", choice.Why)
		}
		for _, s := range report.Servers {
			if s.Client == result.ID && s.Stays != "" {
				e.printf("  %s is not funnelled: %s", s.Name, s.Stays)
			}
		}
	}
}

func planFor(result clients.Result) string {
	var paths []string
	for _, change := range result.Changes {
		paths = append(paths, change.Path)
	}
	return cmp.Or(when(len(paths) > 0, "will be set up, in "+listOr(slices.Compact(paths), "")), "nothing will change")
}
