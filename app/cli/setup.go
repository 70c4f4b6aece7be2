package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/internal/rawjson"
)

type setupOptions struct{ yes, dryRun, inPlace, guard bool }

func (e *env) setupCommand() *cobra.Command {
	var options setupOptions
	cmd := e.withClients("setup [CLIENT...]", "Connect your AI clients, and put their servers behind the gate",
		cobra.ArbitraryArgs, func(ctx context.Context, manager *clients.Manager, ids []string) error {
			return e.setUp(ctx, manager, ids, options)
		})
	cmd.Long = cmd.Short + ".\n\nIt shows its plan, and asks. Each local server is wrapped in place, under its own\n" +
		"name. One goes into the funnel only where that saves much and loses nothing.\n" +
		"`toolfunnel clients disconnect --all` undoes it all."
	cmd.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "show the plan and its diffs, and change nothing")
	cmd.Flags().BoolVar(&options.inPlace, "in-place", false, "funnel nothing, and so start no server")
	cmd.Flags().BoolVar(&options.guard, "guard", false, "also guard the clients' own tools, as 'clients guard' does")
	return cmd
}

func (e *env) setUp(ctx context.Context, manager *clients.Manager, ids []string, options setupOptions) error {
	stop := e.progress("Measuring what the funnel would save")
	choices, err := manager.Suggest(ctx, ids, options.inPlace)
	stop()
	if err != nil {
		return err
	}
	if len(choices) == 0 && !e.asJSON {
		e.notef(noClients)
		return nil
	}
	for i := range choices {
		choices[i].Guard = options.guard
	}
	if options.dryRun || !options.yes {
		plan, err := manager.Setup(ctx, choices, clients.ImportOptions{DryRun: true})
		if err == nil {
			err = e.printSetup(choices, plan, true, options.dryRun)
		}
		if err != nil || options.dryRun || !changesSomething(plan.Clients) {
			return cmp.Or(err, failureIn(plan.Clients))
		}
		if !isTerminal(e.in) || e.asJSON {
			return errors.New("nothing was changed, since there is nobody to ask: add --yes")
		}
		if !e.confirm(ctx, "Go ahead? Each file is backed up first.") {
			return errors.New("nothing was changed")
		}
		e.printf("\n")
	}
	stop = e.progress("Setting up")
	report, err := manager.Setup(ctx, choices, clients.ImportOptions{Progress: e.reportTrials()})
	stop()
	if err != nil {
		return err
	}
	return cmp.Or(e.printSetup(choices, report, false, false), failureIn(report.Clients))
}

func changesSomething(results []clients.Result) bool {
	for _, result := range results {
		if len(result.Changes) > 0 {
			return true
		}
	}
	return false
}

func (e *env) printSetup(choices []clients.Choice, report clients.Report, isPlan, withDiffs bool) error {
	if e.asJSON {
		return e.printJSON(rawjson.Of("choices", choices, "servers", report.Servers, "clients", report.Clients))
	}
	for i, result := range report.Clients {
		if isPlan && !withDiffs {
			e.printf("%s: %s.\n", result.Name, planFor(result))
			e.printOutcome(result)
		} else {
			e.printClient(result, isPlan, "set up", "already set up")
		}
		if isPlan {
			e.printChoice(choices[i])
		}
		for _, s := range report.Servers {
			if s.Client == result.ID && s.Stays != "" {
				e.printf("  %s is not funnelled: %s\n", s.Name, s.Stays)
			}
		}
	}
	if !isPlan && changesSomething(report.Clients) {
		e.printf("\n`toolfunnel clients disconnect --all` undoes all of this.\n")
	}
	return nil
}

func planFor(result clients.Result) string {
	var paths []string
	for _, change := range result.Changes {
		paths = append(paths, change.Path)
	}
	if len(paths) == 0 {
		return "nothing will change"
	}
	return "will be set up, in " + strings.Join(slices.Compact(paths), ", ")
}

func (e *env) printChoice(choice clients.Choice) {
	switch {
	case choice.Funnel:
		e.printf("  %s The funnel saves about %d tokens a turn.\n  %s To keep them in place, add --in-place.\n",
			choice.Why, choice.Saving, choice.GivesUp)
	case choice.Why != "":
		e.printf("  %s\n", choice.Why)
	}
}

// printPlacements lists servers by where they stand, with the reason for each that is left alone.
func (e *env) printPlacements(placements []clients.Placement) {
	for _, place := range []clients.Place{clients.InPlace, clients.Funnelled, clients.ByGuard, clients.NotGated} {
		var names, explained []string
		for _, p := range placements {
			switch {
			case p.Place != place:
			case p.Reason != "":
				explained = append(explained, fmt.Sprintf("%s, since %s", p.Label(), p.Reason))
			default:
				names = append(names, p.Label())
			}
		}
		if len(names) > 0 {
			e.printf("  %s: %s\n", place, strings.Join(names, ", "))
		}
		for _, line := range explained {
			e.printf("  %s: %s\n", place, line)
		}
	}
}
