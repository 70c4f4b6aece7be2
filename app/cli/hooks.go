package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/link"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

func (e *env) hooksCommand() *cobra.Command {
	return group("hooks", "Set and try the policy that every call passes",
		e.command("list", "List the hooks and rules, in order", cobra.NoArgs, e.listHooks),
		e.hooksAddCommand(),
		e.switchHookCommand("enable", "Switch a hook on", true),
		e.switchHookCommand("disable", "Switch a hook off", false),
		e.completing(e.hookIDs, e.command("remove ID", "Remove a hook; its script stays", cobra.ExactArgs(1),
			func(ctx context.Context, args []string) error {
				id := e.fullHookID(args[0])
				return e.done(e.ops.RemoveHook(ctx, id), rawjson.Of("id", id, "removed", true), "Removed %s.", id)
			})),
		e.command("forget", `Take back every "This session" answer, so that those calls ask again`, cobra.NoArgs,
			func(ctx context.Context, _ []string) error {
				return e.done(e.ops.ForgetAnswers(ctx), rawjson.Of("forgotten", true), "Those calls ask again.")
			}),
		e.hooksTestCommand(), e.hooksRehearseCommand(), e.hooksSuggestCommand(), e.hooksImportCommand(), e.hooksFireCommand(),
	)
}

func (e *env) hookIDs() (ids []string) {
	for _, hook := range e.home.Snapshot().Hooks.Hooks {
		ids = append(ids, hook.ID)
	}
	return ids
}

// fullHookID lets a person leave out the customary first part, such as "pre-tool-use/".
func (e *env) fullHookID(id string) string {
	set := e.home.Snapshot().Hooks
	for _, event := range hooks.Events {
		full := hooks.IDPrefix(event) + "/" + id
		if _, isSeed := home.SeedRule(full); set.Index(id) < 0 && (set.Index(full) >= 0 || isSeed) {
			return full
		}
	}
	return id
}

type hookRow struct {
	Spec    hooks.Spec `json:",embed"`
	Problem string     `json:"problem,omitzero"`
	Advice  []string   `json:"advice,omitzero"`
}

// checkHooks reports on the hooks with the given ids.
func (e *env) checkHooks(ids ...string) (report health.Report) {
	checker, done := e.checker()
	defer done()
	all := checker.Catalog()
	for _, hook := range all.Hooks.Hooks {
		if slices.Contains(ids, hook.ID) {
			report = append(report, checker.Hook(all, hook)...)
		}
	}
	return report.Faults()
}

func (e *env) listHooks(context.Context, []string) error {
	snapshot := e.home.Snapshot()
	if err := snapshot.PolicyUnknown(); err != nil {
		return err
	}
	var missing []string
	for _, spec := range ops.MissingRules(snapshot) {
		missing = append(missing, path.Base(spec.ID))
	}
	if missing != nil && !e.asJSON {
		defer e.notef("Ready-made rules that `toolfunnel hooks enable` adds: %s.", strings.Join(missing, ", "))
	}
	faults := e.checkHooks(e.hookIDs()...)
	var rows []hookRow
	for _, hook := range snapshot.Hooks.Hooks {
		row := hookRow{Spec: hook.Spec}
		for _, finding := range faults {
			switch {
			case finding.Subject != hook.ID:
			case health.IsAdvice(finding.Problem):
				row.Advice = append(row.Advice, finding.Detail)
			default:
				row.Problem = finding.Detail
			}
		}
		rows = append(rows, row)
	}
	return table(e, rows, "No hooks, so every call is allowed. Add one with `toolfunnel hooks add`.",
		"ID STATE EVENT MATCHER DOES", func(row hookRow) []string {
			h := row.Spec
			does := h.Command
			if h.IsRule() {
				does = h.Decision + when(h.When != "", " when "+h.When)
			}
			state := commas(onOff(h.Enabled), when(row.Problem != "", "broken"), when(row.Advice != nil, "check"))
			does = cmp.Or(row.Problem, strings.Join(row.Advice, "; "), fmt.Sprintf("%.100s", cmp.Or(h.Description, does)))
			tools := cmp.Or(h.Matcher, "*")
			if h.ClientTools || h.ID == hooks.ProtectHome {
				tools += " (clients' own too)"
			}
			if h.Client != "" {
				tools += " for " + h.Client
			}
			if h.Project != "" {
				tools += " in " + h.Project
			}
			return []string{h.ID, state, h.Event, tools, does}
		})
}

func (e *env) switchHookCommand(use, short string, enabled bool) *cobra.Command {
	return e.completing(e.hookIDs,
		e.command(use+" ID", short, cobra.ExactArgs(1), func(ctx context.Context, args []string) error {
			id := e.fullHookID(args[0])
			return e.done(e.ops.EnableHook(ctx, id, enabled), rawjson.Of("id", id, "enabled", enabled), "%s is %s.", id,
				onOff(enabled))
		}))
}

func (e *env) hooksAddCommand() *cobra.Command {
	var described hookFlags
	cmd := e.command("add [ID]", "Add a rule or a command hook", cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			spec, script, err := described.hook(strings.Join(args, ""))
			if err != nil {
				return err
			}
			added, err := e.ops.AddHook(ctx, spec, script)
			if err == nil {
				e.noteFindings(e.checkHooks(added.ID))
			}
			if err == nil && added.Client != "" && !slices.Contains(clients.IDs(), added.Client) {
				e.notef("%q is no id in `toolfunnel clients list`, so it fits only a client that gives itself that name.",
					added.Client)
			}
			return e.done(err, added, "Added %s. Try it with `toolfunnel hooks test TOOL`.", added.ID)
		})
	cmd.Example = "  toolfunnel hooks add no-force --matcher git_push --when 'tool_input.force == true' --deny " +
		"--reason 'No forced pushes.'\n" +
		"  toolfunnel hooks add redact --event PostToolUse --script ./redact.py"
	described.addTo(cmd)
	return cmd
}

// asClient is whom a dry run pretends to be.
type asClient struct{ name, project, profile string }

// like fills in what has not been given from the newest client of that name that is connected.
func (e *env) like(as asClient) (_ asClient, err error) {
	if as.name != "" {
		running, _ := link.Running(e.home.Dir)
		connected := link.Newest(running, as.name)
		if as.project == "" && connected.ProjectDir != "" {
			e.notef("%s is connected, and works in %s.", as.name, connected.ProjectDir)
		}
		as = asClient{
			cmp.Or(connected.Name, as.name), cmp.Or(as.project, connected.ProjectDir), cmp.Or(as.profile, connected.Profile),
		}
	}
	if as.project != "" {
		as.project, err = filepath.Abs(paths.ExpandTilde(as.project))
	}
	return as, err
}

func (e *env) hooksTestCommand() *cobra.Command {
	var given asClient
	cmd := e.command("test TOOL [ARGS]", "Show each hook's verdict on a call, without running the tool",
		cobra.MinimumNArgs(1), func(ctx context.Context, words []string) error {
			args, err := e.arguments(words[1:])
			if err != nil {
				return err
			}
			as, err := e.like(given)
			if err != nil {
				return err
			}
			client := e.clientIn(as.project)
			defer client.Close()
			stop := e.progress("Running the hooks")
			trial, err := client.DryRun(ctx, words[0], args, gate.DryRun{
				Client: as.name, Profile: as.profile, Guarded: clients.ForGateway(e.home.Dir).GuardFiles(as.name),
			})
			stop()
			if err != nil {
				return err
			}
			if e.asJSON {
				err = e.printJSON(trial)
			} else {
				err = table(e, trial.Steps, "No hook concerns this tool.", "HOOK VERDICT REASON", func(step hooks.Step) []string {
					return []string{
						step.Hook, commas(string(step.Decision), when(step.Rewrote, "rewrote"), when(step.Failed, "failed")),
						step.Reason + " " + step.Stderr,
					}
				})
				if !rawjson.Equal(trial.Input, args) {
					e.printf("The tool would get: %s\n", trial.Input)
				}
				e.printf("%s: %s\n", trial.Tool, trial.Decision)
			}
			if err == nil && trial.Decision == hooks.Deny {
				return exitCode(2)
			}
			return err
		})
	cmd.Flags().StringVar(&given.name, "client", "", "judge it as a call of this client, such as claude-code")
	cmd.Flags().StringVar(&given.project, "project", "",
		"the client's `FOLDER` (default: where it works now, or this one)")
	cmd.Flags().StringVar(&given.profile, "profile", "", "the client's profile")
	cmd.Long = cmd.Short + ". Command hooks do run. It exits with 2 if the call would be denied.\n\n" + argumentsHelp
	cmd.Example = "  toolfunnel hooks test client_shell command='git reset --hard'"
	return e.completing(e.toolIDs, cmd)
}
