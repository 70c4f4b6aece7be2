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
	"toolfunnel/internal/rawjson"
)

const noClients = "No AI client was found. Name one anyway, or see `toolfunnel clients snippet`."

func (e *env) clientsCommand() *cobra.Command {
	return group("clients", "Connect AI clients, and bring their servers behind the gateway",
		e.listClientsCommand(),
		e.editClientsCommand("connect", "Add ToolFunnel to clients", (*clients.Manager).Connect, "connected",
			"already connected"),
		e.editClientsCommand("disconnect", "Remove ToolFunnel from clients, and put moved servers back",
			(*clients.Manager).Disconnect, "disconnected", "not connected"),
		e.editClientsCommand("repair", "Give entries this program, and the variables and time that upstreams need",
			(*clients.Manager).Repair,
			"repaired", "needs no repair"),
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
	cmd := e.withClients("list", "Show which clients are installed and connected", cobra.NoArgs,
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
				if s.Problem != "" {
					e.printf("\n%s: %s\n", s.ID, s.Problem)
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
		s.ID, string(s.State) + flags(" (profile "+s.Profile+")", s.Profile != ""), cmp.Or(s.Surface, "-"),
		fmt.Sprint(s.Servers), strings.Join(s.Files, ", "),
	}
}

// clientsEdit is Connect, Disconnect or Repair.
type clientsEdit func(*clients.Manager, context.Context, []string, clients.Options) ([]clients.Result, error)

func (e *env) editClientsCommand(verb, short string, edit clientsEdit, changed, unchanged string) *cobra.Command {
	var options clients.Options
	cmd := e.withClients(verb+" (NAME... | --all)", short, namesOrAll,
		func(ctx context.Context, manager *clients.Manager, ids []string) error {
			results, err := edit(manager, ctx, ids, options)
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
				e.printClient(result, options.DryRun, changed, unchanged)
			}
			return failureIn(results)
		})
	addChoiceFlags(cmd, &options.DryRun)
	if verb == "connect" {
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
	case len(result.Changes) > 0:
		e.printf("%s\n", strings.TrimSpace(result.Name+": "+flags("would be ", dryRun)+changed+". "+result.Advice))
	case result.Error == "" && unchanged != "":
		e.printf("%s: %s.\n", result.Name, unchanged)
	}
	for _, change := range result.Changes {
		if dryRun {
			e.printf("%s", strings.NewReplacer("\r\n", "\n", "\ufeff", "").Replace(change.Diff))
		} else {
			e.printf("  %s%s\n", change.Path, flags(" (backup: "+change.Backup+")", change.Backup != ""))
		}
	}
	for _, note := range result.Notes {
		e.printf("  %s\n", note)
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
