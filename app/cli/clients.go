package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/gateway"
	"toolfunnel/internal/rawjson"
)

const noClients = "No AI client was found. Name one anyway, or see `toolfunnel clients snippet`."

func (e *env) clientsCommand() *cobra.Command {
	return group("clients", "Connect AI clients, and bring their servers behind the gateway",
		e.listClientsCommand(),
		e.editClientsCommand(clientsEdit{
			verb: "connect", short: "Add ToolFunnel's own entry to clients",
			run: (*clients.Manager).Connect, changed: "connected", unchanged: "already connected",
		}),
		e.editClientsCommand(clientsEdit{
			verb: "wrap", short: "Put clients' local servers behind the gate, in place and under their own names",
			run: (*clients.Manager).Wrap, changed: "wrapped", unchanged: "nothing more to wrap",
		}),
		e.editClientsCommand(clientsEdit{
			verb: "unwrap", short: "Have clients start their wrapped servers directly again",
			run: (*clients.Manager).Unwrap, changed: "unwrapped", unchanged: "nothing to unwrap",
		}),
		e.editClientsCommand(clientsEdit{
			verb: "guard", short: "Put clients' own shell, edits and fetches under your rules, and their other servers",
			run: (*clients.Manager).Guard, changed: "guarded", unchanged: "already guarded",
		}),
		e.editClientsCommand(clientsEdit{
			verb: "unguard", short: "Take the guard out of clients again",
			run: (*clients.Manager).Unguard, changed: "unguarded", unchanged: "not guarded",
		}),
		e.editClientsCommand(clientsEdit{
			verb: "disconnect", short: "Undo all that was done to clients: our entry, wrapping, moving and the guard",
			run: (*clients.Manager).Disconnect, changed: "disconnected", unchanged: "not connected",
		}),
		e.editClientsCommand(clientsEdit{
			verb: "repair", short: "Give entries this program, and the variables and time that upstreams need",
			run: (*clients.Manager).Repair, changed: "repaired", unchanged: "needs no repair",
		}),
		e.editClientsCommand(clientsEdit{
			verb: "narrow", short: "Make the rules that a move made for every client hold only where they came from",
			run: (*clients.Manager).Narrow, changed: "narrowed", unchanged: "nothing to narrow",
		}),
		e.importCommand(),
		e.snippetCommand(),
	)
}

// withClients makes a command whose arguments are clients' names.
func (e *env) withClients(
	use, short string, args cobra.PositionalArgs, run func(context.Context, *clients.Manager, []string) error,
) *cobra.Command {
	cmd := e.command(use, short, args, func(ctx context.Context, ids []string) error {
		manager, err := clients.New(e.home.Dir)
		if err != nil {
			return err
		}
		manager.ProjectDir = gateway.ProjectDir()
		manager.Waiting = func(why string) { e.notef("Waiting: %s.", why) }
		return run(ctx, manager, ids)
	})
	cmd.ValidArgsFunction = cobra.FixedCompletions(clients.IDs(), cobra.ShellCompDirectiveNoFileComp)
	return cmd
}

// namesOrAll makes sure that no command touches every client by accident.
func namesOrAll(cmd *cobra.Command, ids []string) error {
	if all, _ := cmd.Flags().GetBool("all"); all == (len(ids) > 0) && (all || cmd.Name() != "repair") {
		return errors.New("give either clients' names, as `toolfunnel clients list` shows them, or --all")
	}
	return nil
}

func addChoiceFlags(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().Bool("all", false, "every client that is installed")
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "show what would change, and change nothing")
}

func (e *env) listClientsCommand() *cobra.Command {
	var all bool
	cmd := e.withClients("list", "Show which clients are connected, and where their servers stand", cobra.NoArgs,
		func(_ context.Context, manager *clients.Manager, _ []string) error {
			statuses := manager.List()
			known := len(statuses)
			if !all && !e.asJSON {
				statuses = slices.DeleteFunc(statuses, func(s clients.Status) bool { return s.State == clients.NotInstalled })
			}
			err := table(e, statuses, "No AI client was found.", "NAME STATE SURFACE SERVERS FILE", clientRow)
			if e.asJSON {
				return err
			}
			for _, s := range statuses {
				if s.Problem != "" || len(s.Placements) > 0 {
					e.printf("\n%s\n", strings.TrimSpace(s.ID+": "+s.Problem))
					e.printPlacements(s.Placements)
				}
			}
			if len(statuses) < known {
				e.printf("\n%d more are known, and not installed: see --all.\n", known-len(statuses))
			}
			return err
		})
	cmd.Flags().BoolVar(&all, "all", false, "also those that are not installed")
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

// clientsEdit is a command that changes clients, with the words for a client that it has changed or not.
type clientsEdit struct {
	verb, short        string
	run                func(*clients.Manager, context.Context, []string, clients.Options) ([]clients.Result, error)
	changed, unchanged string
}

func (e *env) editClientsCommand(edit clientsEdit) *cobra.Command {
	var options clients.Options
	cmd := e.withClients(edit.verb+" (NAME... | --all)", edit.short, namesOrAll,
		func(ctx context.Context, manager *clients.Manager, ids []string) error {
			results, err := edit.run(manager, ctx, ids, options)
			if err != nil {
				return err
			}
			if e.asJSON {
				return cmp.Or(e.printJSON(results), failureIn(results))
			}
			if len(results) == 0 {
				e.notef(noClients)
			}
			for _, result := range results {
				e.printClient(result, options.DryRun, edit.changed, edit.unchanged)
			}
			return failureIn(results)
		})
	addChoiceFlags(cmd, &options.DryRun)
	switch edit.verb {
	case "wrap", "unwrap":
		cmd.Flags().StringSliceVar(&options.Only, "only", nil, "just the servers with these `NAMES`")
	case "connect":
		cmd.Flags().Func("profile", "limit the clients to the profile `NAME`; \"\" lifts the limit", func(name string) error {
			options.Profile = &name
			return nil
		})
		cmd.Flags().StringVar(&options.Surface, "surface", "",
			"what the clients are shown: lean, auto, direct or best (default: best for a new entry, else as it is)")
		addApproveFlag(cmd, &options.Approve)
	}
	return cmd
}

func addApproveFlag(cmd *cobra.Command, approve **bool) {
	cmd.Flags().BoolFunc("approve", "have the clients leave the asking to the gate; =false takes that back",
		func(text string) error {
			value, err := strconv.ParseBool(text)
			*approve = &value
			return err
		})
}

func failureIn(results []clients.Result) error {
	if slices.ContainsFunc(results, func(r clients.Result) bool { return r.Error != "" }) {
		return exitCode(1)
	}
	return nil
}

func (e *env) printClient(result clients.Result, dryRun bool, changed, unchanged string) {
	switch {
	case len(result.Changes)+len(result.Narrowed) > 0:
		e.printf("%s\n", strings.TrimSpace(result.Name+": "+when(dryRun, "would be ")+changed+". "+result.Advice))
	case result.Error == "" && unchanged != "":
		e.printf("%s: %s.\n", result.Name, unchanged)
	}
	for _, change := range result.Changes {
		if dryRun {
			e.printf("%s", strings.NewReplacer("\r\n", "\n", "\ufeff", "").Replace(change.Diff))
		} else {
			e.printf("  %s%s\n", change.Path, when(change.Backup != "", " (backup: "+change.Backup+")"))
		}
	}
	e.printOutcome(result)
}

func (e *env) printOutcome(result clients.Result) {
	e.printPlacements(result.Servers)
	for _, note := range result.Notes {
		e.printf("  %s\n", note)
	}
	if result.Approvable {
		e.printf("  The gate asks before writes, so %s need not ask too: `toolfunnel clients connect %s --approve`.\n",
			result.Name, result.ID)
	}
	if result.Error != "" {
		e.notef("%s: %s", result.Name, result.Error)
	}
}

func (e *env) snippetCommand() *cobra.Command {
	var profile string
	cmd := e.withClients("snippet [NAME]", "Print the entry to paste into any other client", cobra.MaximumNArgs(1),
		func(_ context.Context, manager *clients.Manager, ids []string) error {
			snippet, err := manager.Snippet(strings.Join(ids, ""), profile)
			if len(ids) == 0 {
				return e.done(err, rawjson.Value(snippet), "%s", strings.TrimSpace(snippet))
			}
			return e.done(err, rawjson.Of("client", ids[0], "snippet", snippet), "%s", strings.TrimSpace(snippet))
		})
	cmd.Flags().StringVar(&profile, "profile", "", "limit the client to this profile")
	return cmd
}
