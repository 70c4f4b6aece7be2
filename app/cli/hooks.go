package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/app/clients"
	"toolfunnel/app/link"
	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/home"
	"toolfunnel/gateway/ops"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/hooks"
	"toolfunnel/internal/paths"
	"toolfunnel/internal/rawjson"
)

func (e *env) hooksCommand() *cobra.Command {
	return group("hooks", "Set and try your policy: the rules and programs that check every call",
		e.command("list", "List the hooks, in the order in which they run", e.listHooks),
		e.hooksAddCommand(),
		e.commandOn(e.hookIDs, "enable ID", "Switch a hook on, or add a ready-made rule", e.switchHook(true)),
		e.commandOn(e.hookIDs, "disable ID", "Switch a hook off", e.switchHook(false)),
		e.commandOn(e.hookIDs, "remove ID", "Remove a hook, and keep its script", e.removeHook),
		e.command("forget", `Take back every "This session" answer, so that those calls ask again`, e.forgetAnswers),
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

func (e *env) listHooks(context.Context, []string) error {
	checker := e.checker()
	all := checker.Catalog()
	if err := all.PolicyUnknown(); err != nil {
		return err
	}
	var missing []string
	for _, spec := range ops.MissingRules(all.Snapshot) {
		missing = append(missing, path.Base(spec.ID))
	}
	if missing != nil {
		defer e.notef("Ready-made rules that `toolfunnel hooks enable` adds: %s.", strings.Join(missing, ", "))
	}
	var rows []hookRow
	for _, hook := range all.Hooks.Hooks {
		row := hookRow{Spec: hook.Spec}
		for _, finding := range checker.Hook(all, hook).Faults() {
			if health.IsAdvice(finding.Problem) {
				row.Advice = append(row.Advice, finding.Detail)
			} else {
				row.Problem = finding.Detail
			}
		}
		rows = append(rows, row)
	}
	return list(e, rows, "No hooks, so every call is allowed. Add one with `toolfunnel hooks add`.",
		"ID STATE EVENT MATCHER DOES", hookRow.cells)
}

func (row hookRow) cells() []string {
	h := row.Spec
	state := commas(onOff(h.Enabled), when(row.Problem != "", "broken"), when(row.Advice != nil, "check"))
	tools := cmp.Or(h.Matcher, "*") + when(h.ClientTools || h.ID == hooks.ProtectHome, " (clients' own too)") +
		when(h.Client != "", " for "+h.Client) + when(h.Project != "", " in "+h.Project)
	does := cmp.Or(h.Description, when(h.IsRule(), h.Decision+when(h.When != "", " when "+h.When)), h.Command)
	does = cmp.Or(row.Problem, strings.Join(row.Advice, "; "), fmt.Sprintf("%.100s", does))
	return []string{h.ID, state, h.Event, tools, does}
}

func (e *env) switchHook(enabled bool) action {
	return func(ctx context.Context, args []string) error {
		id := e.fullHookID(args[0])
		err := e.ops.EnableHook(ctx, id, enabled)
		return e.done(err, rawjson.Of("id", id, "enabled", enabled), "%s is %s.", id, onOff(enabled))
	}
}

func (e *env) removeHook(ctx context.Context, args []string) error {
	id := e.fullHookID(args[0])
	return e.done(e.ops.RemoveHook(ctx, id), rawjson.Of("id", id, "removed", true), "Removed %s.", id)
}

func (e *env) forgetAnswers(ctx context.Context, _ []string) error {
	return e.done(e.ops.ForgetAnswers(ctx), rawjson.Of("forgotten", true), "Those calls ask again.")
}

func (e *env) hooksTestCommand() *cobra.Command {
	var as gate.DryRun
	var project string
	cmd := e.commandOn(e.toolIDs, "test TOOL [ARGS...]", "Show each hook's verdict on a call, without running the tool",
		func(ctx context.Context, words []string) error {
			args, err := e.arguments(words[1:])
			if err != nil {
				return err
			}
			if as.Client != "" { // what has not been given is as in the newest client of that name that is connected
				running, _ := link.Running(e.home.Dir)
				connected := link.Newest(running, as.Client)
				if project == "" && connected.ProjectDir != "" {
					e.notef("%s is connected, and works in %s.", as.Client, connected.ProjectDir)
					project = connected.ProjectDir
				}
				as.Client = cmp.Or(connected.Name, as.Client)
				as.Profile = cmp.Or(as.Profile, connected.Profile)
			}
			as.Guarded = clients.ForGateway(e.home.Dir).GuardFiles(as.Client, args)
			e.progress.show("Running the hooks")
			judged, err := e.client(paths.ExpandTilde(project)).DryRun(ctx, words[0], args, as)
			if err != nil {
				return err
			}
			e.printJSON(judged)
			e.printVerdicts(judged.Steps, "No hook concerns this tool.")
			if !rawjson.Equal(judged.Input, args) {
				e.printf("The tool would get: %s", judged.Input)
			}
			e.printf("The gate's verdict on this call of %s: %s", judged.Tool, judged.Decision)
			if judged.Decision == hooks.Deny {
				return exitCode(2)
			}
			return nil
		})
	cmd.Long += "\nHooks that are programs do run. It exits with 2 if the call would be denied.\n\n" + argumentsHelp
	cmd.Example = "  toolfunnel hooks test client_shell command='git reset --hard'"
	cmd.Flags().StringVar(&as.Client, "client", "", "judge it as a call of the client `NAME`, such as claude-code")
	addPath(cmd, &project, "project", "judge it as a call made in `DIR` (default: where the client works, or else here)")
	cmd.Flags().StringVar(&as.Profile, "profile", "", "judge it as a call of a client with the profile `NAME`")
	return cmd
}

func (e *env) printVerdicts(steps []hooks.Step, none string) {
	table(e, steps, none, "HOOK VERDICT REASON", func(step hooks.Step) []string {
		verdict := commas(string(step.Decision), when(step.Rewrote, "rewrote"), when(step.Failed, "failed"))
		return []string{step.Hook, verdict, step.Reason + " " + step.Stderr}
	})
}

func (e *env) hooksFireCommand() *cobra.Command {
	events := slices.DeleteFunc(slices.Clone(hooks.Events), func(event string) bool { return !hooks.IsLifecycle(event) })
	cmd := e.command("fire EVENT", "Run the hooks of an event that only a client can see, such as UserPromptSubmit",
		func(ctx context.Context, args []string) error {
			event := args[0]
			if !slices.Contains(events, event) {
				return fmt.Errorf("EVENT must be one of %s; try tool events with `toolfunnel hooks test`",
					strings.Join(events, ", "))
			}
			fields, err := e.readEvent()
			snapshot := e.home.Snapshot()
			if err := cmp.Or(err, snapshot.PolicyUnknown()); err != nil {
				return err
			}
			session := hooks.Session{ID: "toolfunnel-cli", ProjectDir: gateway.ProjectDir()}
			return e.answerEvent(event, snapshot.Hooks.Fire(ctx, event, session, fields))
		})
	cmd.Long += "\nYou can make it a hook in Claude Code: it reads the event as JSON on stdin, and answers in JSON.\n" +
		"If a hook blocks, it exits with 2 and gives the reason on stderr."
	cmd.ValidArgs = events
	return cmd
}

func (e *env) readEvent() (rawjson.Object, error) {
	if isTerminal(e.in) {
		return nil, nil
	}
	data, err := e.readJSON("-")
	fields := rawjson.Members(data)
	if err != nil || fields == nil {
		return nil, fmt.Errorf("the event on stdin cannot be read: %w", cmp.Or(err, rawjson.ErrNotObject))
	}
	return fields, nil
}

func (e *env) answerEvent(event string, fired hooks.Fired) error {
	var answer rawjson.Object
	if fired.Stop {
		answer = rawjson.Of("continue", false, "stopReason", fired.Reason)
	} else if fired.Blocked {
		answer = rawjson.Of("decision", "block", "reason", fired.Reason)
	}
	if fired.Context != "" {
		answer = answer.With("hookSpecificOutput",
			rawjson.Of("hookEventName", event, "additionalContext", fired.Context).Value())
	}
	var failures []string
	for _, failure := range fired.Failures {
		failures = append(failures,
			strings.TrimSpace(fmt.Sprintf("The hook %s failed: %s. %s", failure.Hook, failure.Reason, failure.Stderr)))
	}
	if failures != nil {
		answer = answer.With("systemMessage", rawjson.Quote(strings.Join(failures, "\n")))
	}
	e.write(string(answer.Value()) + "\n")
	if fired.Blocked && !fired.Stop {
		e.notef("%s", fired.Reason)
		return exitCode(2)
	}
	return nil
}
