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
	"toolfunnel/gateway"
	"toolfunnel/internal/rawjson"
)

const noClients = "No AI client was found. Name one anyway, or see `toolfunnel clients snippet`."

func (e *env) clientsCommand() *cobra.Command {
	var options clients.Options
	type change func(*clients.Manager, context.Context, []string, clients.Options) ([]clients.Result, error)
	// The last two are the words for a client that has changed, and for one that has not.
	edit := func(verb, summary string, run change, changed, unchanged string) *cobra.Command {
		return e.changingClients(verb, summary, &options, func(ctx context.Context, m *clients.Manager, ids []string) error {
			results, err := run(m, ctx, ids, options)
			if err != nil {
				return err
			}
			e.printJSON(results)
			for _, result := range results {
				e.printClient(result, options.DryRun, changed, unchanged)
			}
			return e.endWith(results)
		})
	}
	connect := edit("connect", "Add the funnel, ToolFunnel's own entry, to clients",
		(*clients.Manager).Connect, "connected", "already connected")
	connect.Flags().Func("profile", `give the clients only the tools of the profile `+"`NAME`"+`, or with "" all tools`,
		func(name string) error {
			options.Profile = &name
			return nil
		})
	connect.Flags().StringVar(&options.Surface, "surface", "", surfaceHelp+", and best what suits the client")
	addApprove(connect, &options)
	wrap := edit("wrap", "Put clients' local servers behind the gate, in place and under their own names",
		(*clients.Manager).Wrap, "wrapped", "nothing more to wrap")
	addOnly(wrap, &options)
	unwrap := edit("unwrap", "Have clients start their wrapped servers directly again",
		(*clients.Manager).Unwrap, "unwrapped", "nothing to unwrap")
	addOnly(unwrap, &options)
	return group("clients", "Connect AI clients, and put their servers behind the gate",
		e.listClientsCommand(), connect, wrap, unwrap,
		edit("guard", "Apply your rules to clients' own shell, edits and fetches, and to their unwrapped servers",
			(*clients.Manager).Guard, "guarded", "already guarded"),
		edit("unguard", "Take the guard out of clients again", (*clients.Manager).Unguard, "unguarded", "not guarded"),
		edit("disconnect", "Undo everything that ToolFunnel has changed in clients, and give them their servers back",
			(*clients.Manager).Disconnect, "disconnected", "not connected"),
		edit("repair", "Mend clients' entries after this program has moved, or upstreams need more variables or time",
			(*clients.Manager).Repair, "repaired", "needs no repair"),
		edit("narrow", "Limit the rules that an earlier move made for every client to the client that they came from",
			(*clients.Manager).Narrow, "narrowed", "nothing to narrow"),
		e.importCommand(),
		e.snippetCommand(),
	)
}

func addOnly(cmd *cobra.Command, options *clients.Options) {
	cmd.Flags().StringSliceVar(&options.Only, "only", nil, "take only the servers with these `NAMES`")
}

func addApprove(cmd *cobra.Command, options *clients.Options) {
	addOptionalBool(cmd, &options.Approve, "approve",
		"have the clients stop asking about the funnel's tools, and leave that to the gate; =false undoes it")
}

func (e *env) manager() (*clients.Manager, error) {
	manager, err := clients.New(e.home.Dir)
	if err == nil {
		manager.ProjectDir = gateway.ProjectDir()
		manager.Waiting = func(why string) { e.notef("Waiting: %s.", why) }
	}
	return manager, err
}

// A clientsAction is the work of a command whose arguments are clients' names.
type clientsAction func(ctx context.Context, m *clients.Manager, ids []string) error

func (e *env) onClients(use, summary string, run clientsAction) *cobra.Command {
	return e.commandOn(clients.IDs, use, summary, func(ctx context.Context, ids []string) error {
		manager, err := e.manager()
		if err != nil {
			return err
		}
		return run(ctx, manager, ids)
	})
}

// changingClients makes a command that cannot touch every client by accident.
func (e *env) changingClients(verb, summary string, options *clients.Options, run clientsAction) *cobra.Command {
	var all bool
	cmd := e.onClients(verb+" (NAME... | --all)", summary, run)
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		if all == (len(ids) > 0) && (all || verb != "repair") {
			return errors.New("give either clients' names, as `toolfunnel clients list` shows them, or --all")
		}
		return nil
	}
	cmd.Flags().BoolVar(&all, "all", false, "take every client that is installed")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "show what would change, and change nothing")
	return cmd
}

// endWith ends a command that has printed its results for clients.
func (e *env) endWith(results []clients.Result) error {
	if len(results) == 0 {
		e.notef(noClients)
	}
	return failIf(slices.ContainsFunc(results, func(r clients.Result) bool { return r.Error != "" }))
}

func (e *env) listClientsCommand() *cobra.Command {
	var all bool
	cmd := e.onClients("list", "Show which clients are connected, and which of their servers pass the gate",
		func(_ context.Context, manager *clients.Manager, _ []string) error {
			statuses := manager.List()
			e.printJSON(statuses)
			known := len(statuses)
			if !all {
				statuses = slices.DeleteFunc(statuses, func(s clients.Status) bool { return s.State == clients.NotInstalled })
			}
			table(e, statuses, "No AI client was found.", "NAME STATE SURFACE SERVERS FILE", clientRow)
			for _, s := range statuses {
				if s.Problem != "" || len(s.Placements) > 0 {
					e.printf("\n%s", strings.TrimSpace(s.ID+": "+s.Problem))
					e.printPlacements(s.Placements)
				}
			}
			if len(statuses) < known {
				e.printf("\n%d more are known, and not installed: see --all.", known-len(statuses))
			}
			return nil
		})
	cmd.Flags().BoolVar(&all, "all", false, "also list the clients that are not installed")
	return cmd
}

func clientRow(s clients.Status) []string {
	if s.State == clients.NotInstalled {
		return []string{s.ID, string(s.State), "-", "-", "-"}
	}
	return []string{
		s.ID, string(s.State) + when(s.Profile != "", " (profile "+s.Profile+")") + when(s.Guarded, ", guarded"),
		cmp.Or(s.Surface, "-"), fmt.Sprint(s.Servers), strings.Join(s.Files, ", "),
	}
}

func (e *env) printClient(result clients.Result, dryRun bool, changed, unchanged string) {
	switch {
	case len(result.Changes)+len(result.Narrowed) > 0:
		e.printf("%s", strings.TrimSpace(result.Name+": "+when(dryRun, "would be ")+changed+". "+result.Advice))
	case result.Error == "" && unchanged != "":
		e.printf("%s: %s.", result.Name, unchanged)
	}
	for _, change := range result.Changes {
		if dryRun {
			e.printf("%s", strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\ufeff", "").Replace(change.Diff), "\n"))
		} else {
			e.printf("  %s%s", change.Path, when(change.Backup != "", " (backup: "+change.Backup+")"))
		}
	}
	e.printOutcome(result)
}

func (e *env) printOutcome(result clients.Result) {
	e.printPlacements(result.Servers)
	for _, note := range result.Notes {
		e.printf("  %s", note)
	}
	if result.Approvable {
		e.printf("  The gate asks before writes, so %s need not ask too: `toolfunnel clients connect %s --approve`.",
			result.Name, result.ID)
	}
	if result.Error != "" {
		e.notef("%s: %s", result.Name, result.Error)
	}
}

// printPlacements lists servers by where they stand, with the reason for each that is left alone.
func (e *env) printPlacements(placements []clients.Placement) {
	for _, place := range []clients.Place{clients.InPlace, clients.Funnelled, clients.ByGuard, clients.NotGated} {
		var names, lines []string
		for _, p := range placements {
			if p.Place == place && p.Reason == "" {
				names = append(names, p.Label())
			} else if p.Place == place {
				lines = append(lines, p.Label()+", since "+p.Reason)
			}
		}
		if len(names) > 0 {
			e.printf("  %s: %s", place, strings.Join(names, ", "))
		}
		for _, line := range lines {
			e.printf("  %s: %s", place, line)
		}
	}
}

func (e *env) snippetCommand() *cobra.Command {
	var profile string
	cmd := e.onClients("snippet [NAME]", "Print ToolFunnel's entry, to paste into a client's settings yourself",
		func(_ context.Context, manager *clients.Manager, ids []string) error {
			snippet, err := manager.Snippet(strings.Join(ids, ""), profile)
			if len(ids) == 0 {
				return e.done(err, rawjson.Value(snippet), "%s", strings.TrimSpace(snippet))
			}
			return e.done(err, rawjson.Of("client", ids[0], "snippet", snippet), "%s", strings.TrimSpace(snippet))
		})
	cmd.Flags().StringVar(&profile, "profile", "", "give the client only the tools of the profile `NAME`")
	return cmd
}

func (e *env) importCommand() *cobra.Command {
	var options clients.Options
	cmd := e.changingClients("import", "Copy clients' servers into the upstreams, or move them into the funnel", &options,
		func(ctx context.Context, manager *clients.Manager, ids []string) error {
			if err := e.refuseWithout("move", "no-ask", "anyway", "approve"); err != nil {
				return err
			}
			options.Progress = e.followServers("Importing")
			report, err := manager.Import(ctx, ids, options)
			if err != nil {
				return err
			}
			e.printJSON(report)
			for _, result := range report.Clients {
				for _, s := range report.Servers {
					if s.Client == result.ID {
						e.printServer(s.Client+" "+s.Name, s, options.DryRun)
					}
				}
				e.printClient(result, options.DryRun, "changed", "")
			}
			err = e.endWith(report.Clients)
			if len(report.Servers) == 0 && len(report.Clients) > 0 && err == nil {
				e.printf("There are no servers to import.")
			} else if options.DryRun {
				e.printf("Nothing was written%s.", when(options.Move, ", and no server was tried"))
			}
			return err
		})
	flags := cmd.Flags()
	flags.BoolVar(&options.Move, "move", false,
		"also connect the client, take out each server that answers through the funnel, and wrap the others in place")
	flags.StringVar(&options.Project, "project", "", "also copy the servers of the project in `DIR`, for use only there")
	flags.BoolVar(&options.NoAsk, "no-ask", false,
		"with --move, move servers whatever the client asked about, and add no rule that asks in its place")
	flags.BoolVar(&options.Anyway, "anyway", false,
		"with --move, also move servers with settings that ToolFunnel may not have understood")
	addApprove(cmd, &options)
	addOnly(cmd, &options)
	return cmd
}

// followServers shows progress, and names each server that has been tried once the move is slow enough to be watched.
func (e *env) followServers(what string) func(clients.Progress) {
	began := time.Now()
	e.progress.show(what)
	return func(p clients.Progress) {
		if p.Stage != clients.StageWaiting && p.Stage != clients.StageRunning && time.Since(began) > progressDelay {
			e.notef("%s %s: %s", p.Client, p.Name, p.Stage)
			e.progress.show(what)
		}
	}
}

func (e *env) printServer(label string, s *clients.Server, dryRun bool) {
	verb := "added as"
	switch {
	case s.Outcome == clients.Skipped:
		e.printf("%s: not imported: %s.", label, s.Reason)
		return
	case s.Outcome == clients.Kept:
		e.printf("%s: stays in the client: %s", label, whyItStays(s))
		return
	case s.Moved:
		verb = "moved to"
	case s.Outcome == clients.Merged:
		verb = "the same as"
	}
	e.printf("%s: %s%s %s%s%s.", label, when(dryRun, "would be "), verb, s.ID,
		when(s.Project != "", " for "+s.Project), when(!s.Enabled, ", switched off"))
	if len(s.Secrets) > 0 {
		e.printf("  In the secret store: %s", strings.Join(s.Secrets, ", "))
	}
	if len(s.Guards) > 0 {
		e.printf("  Guarded by: %s", strings.Join(s.Guards, ", "))
	}
	for _, note := range s.Notes {
		e.printf("  %s", note)
	}
	for _, fault := range s.Problems {
		e.printf("  %v", fault)
	}
	if s.Stays != "" {
		e.printf("  It stays in the client: %s", whyItStays(s))
	}
}

func whyItStays(s *clients.Server) string {
	return strings.ReplaceAll(s.Stays, "\n", "\n    ") +
		when(s.CanMoveAnyway, "; if nothing depends on that, move it with --anyway") +
		when(s.CanMoveApproved, "; with --approve the gate does the asking")
}
