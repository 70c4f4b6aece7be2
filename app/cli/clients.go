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

const noClients = "No AI client was found. Name one anyway, or see `toolfunnel clients snippet`."

func (e *env) clientsCommand() *cobra.Command {
	return group("clients", "Connect AI clients, and bring their servers behind the gateway",
		e.withClients("list", "Show which clients are installed and connected", cobra.NoArgs, e.listClients),
		e.editClientsCommand("connect", "Add ToolFunnel to clients", (*clients.Manager).Connect, "connected",
			"already connected"),
		e.editClientsCommand("disconnect", "Remove ToolFunnel from clients, and put moved servers back",
			(*clients.Manager).Disconnect, "disconnected", "not connected"),
		e.editClientsCommand("repair", "Point entries whose program is gone at this one", (*clients.Manager).Repair,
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

func (e *env) listClients(_ context.Context, manager *clients.Manager, _ []string) error {
	statuses := manager.List()
	err := table(e, statuses, "", "NAME STATE SERVERS FILE", func(s clients.Status) []string {
		if s.State == clients.NotInstalled {
			return []string{s.ID, string(s.State), "-", "-"}
		}
		return []string{
			s.ID, string(s.State) + flags(" (profile "+s.Profile+")", s.Profile != ""), fmt.Sprint(s.Servers),
			strings.Join(s.Files, ", "),
		}
	})
	for _, s := range statuses {
		if s.Problem != "" && !e.asJSON {
			e.printf("\n%s: %s\n", s.ID, s.Problem)
		}
	}
	return err
}

func (e *env) editClientsCommand(
	verb, short string, edit func(*clients.Manager, []string, clients.Options) ([]clients.Result, error),
	changed, unchanged string,
) *cobra.Command {
	var options clients.Options
	cmd := e.withClients(verb+" (NAME... | --all)", short, namesOrAll,
		func(_ context.Context, manager *clients.Manager, ids []string) error {
			results, err := edit(manager, ids, options)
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
	}
	return cmd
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
