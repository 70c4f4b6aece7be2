package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
)

func (e *env) importCommand() *cobra.Command {
	var options clients.ImportOptions
	cmd := e.withClients("import (NAME... | --all)", "Copy clients' servers into the upstreams", namesOrAll,
		func(ctx context.Context, manager *clients.Manager, ids []string) error {
			options.Progress = e.reportTrials()
			stop := e.progress("Importing")
			report, err := manager.Import(ctx, ids, options)
			stop()
			if err != nil {
				return err
			}
			if e.asJSON {
				return cmp.Or(e.printJSON(report), failureIn(report.Clients))
			}
			for _, result := range report.Clients {
				for _, s := range report.Servers {
					if s.Client == result.ID {
						e.printServer(s.Client+" "+s.Name, s, options.DryRun)
					}
				}
				e.printClient(result, options.DryRun, "changed", "")
			}
			switch {
			case len(report.Clients) == 0:
				e.notef(noClients)
			case len(report.Servers) == 0 && failureIn(report.Clients) == nil:
				e.printf("There are no servers to import.\n")
			case options.DryRun:
				e.printf("Nothing was written%s.\n", when(options.Move, ", and no server was tried"))
			}
			return failureIn(report.Clients)
		})
	addChoiceFlags(cmd, &options.DryRun)
	cmd.Flags().BoolVar(&options.Move, "move", false,
		"also connect the client, take out each server that answers through the gateway, and wrap the others")
	cmd.Flags().StringVar(&options.Project, "project", "",
		"also copy the servers of the project in `DIR`, bound to that folder")
	cmd.Flags().BoolVar(&options.NoAsk, "no-ask", false,
		"with --move: move servers whatever the client allowed, and add no rules that ask as it did")
	cmd.Flags().BoolVar(&options.Anyway, "anyway", false,
		"with --move: also move servers with fields or guards that ToolFunnel may not have understood")
	addApproveFlag(cmd, &options.Approve)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !options.Move && (options.NoAsk || options.Anyway || options.Approve != nil) {
			return errors.New("--no-ask, --anyway and --approve go with --move: add it, or leave them out")
		}
		return nil
	}
	cmd.Flags().StringSliceVar(&options.Only, "only", nil, "just the servers with these `NAMES`")
	return cmd
}

// reportTrials names each server as its trial ends, once the move has taken long enough to be watched.
func (e *env) reportTrials() func(clients.Progress) {
	began := time.Now()
	return func(p clients.Progress) {
		if p.Stage != clients.TrialWaiting && p.Stage != clients.TrialRunning && time.Since(began) > progressDelay {
			fmt.Fprint(e.err, when(isTerminal(e.err), "\r")) // over the spinner
			e.notef("%-24s", p.Client+" "+p.Name+": "+string(p.Stage))
		}
	}
}

func (e *env) printServer(label string, s *clients.Server, dryRun bool) {
	if s.Outcome == clients.Skipped {
		e.printf("%s: not imported: %s.\n", label, s.Reason)
		return
	}
	if s.Outcome == clients.Kept {
		e.printf("%s: stays in the client: %s\n", label, whyItStays(s))
		return
	}
	verb := "added as"
	switch {
	case s.Moved:
		verb = "moved to"
	case s.Outcome == clients.Merged:
		verb = "the same as"
	}
	e.printf("%s: %s%s %s%s%s.\n", label, when(dryRun, "would be "), verb, s.ID,
		when(s.Project != "", " for "+s.Project), when(!s.Enabled, ", switched off"))
	if len(s.Secrets) > 0 {
		e.printf("  In the secret store: %s\n", strings.Join(s.Secrets, ", "))
	}
	if len(s.Guards) > 0 {
		e.printf("  Guarded by: %s\n", strings.Join(s.Guards, ", "))
	}
	for _, note := range s.Notes {
		e.printf("  %s\n", note)
	}
	for _, fault := range s.Problems {
		e.printf("  %v\n", fault)
	}
	if s.Stays != "" {
		e.printf("  It stays in the client: %s\n", whyItStays(s))
	}
}

func whyItStays(s *clients.Server) string {
	reason := strings.ReplaceAll(s.Stays, "\n", "\n    ")
	switch {
	case s.CanMoveAnyway:
		return reason + "; if nothing depends on that, move it with --anyway"
	case s.CanMoveApproved:
		return reason + "; with --approve the gate does the asking"
	}
	return reason
}

// addPasted is `upstreams add --from`. Like the plain form, it keeps a server
// that does not start, and then fails.
func (e *env) addPasted(ctx context.Context, snippet, id string, untested bool) error {
	manager, err := clients.New(e.home.Dir)
	if err != nil {
		return err
	}
	servers, err := manager.AddPasted(ctx, e.ops, snippet, id, false)
	if err != nil {
		return err
	}
	for _, s := range servers {
		if u, missing := e.findUpstream(s.ID); missing == nil && s.Enabled && !untested {
			if listing, failure := e.probe(ctx, u); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s is saved, but %w", s.ID, failure))
			} else {
				s.Notes = append(s.Notes, describeListing(s.ID, listing))
			}
		}
		if !e.asJSON {
			e.printServer(s.Name, s, false)
		}
	}
	if e.asJSON {
		err = errors.Join(err, e.printJSON(servers))
	}
	if err == nil && slices.ContainsFunc(servers, func(s *clients.Server) bool { return s.Outcome == clients.Skipped }) {
		return exitCode(1)
	}
	return err
}
