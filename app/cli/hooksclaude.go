package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway"
	"toolfunnel/hooks"
	"toolfunnel/internal/jsonfile"
	"toolfunnel/internal/rawjson"
)

func (e *env) hooksImportCommand() *cobra.Command {
	var dryRun bool
	cmd := e.command("import [FILE]", "Bring over the hooks of a Claude Code settings.json", cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			plan, err := e.ops.PlanHookImport(strings.Join(args, ""))
			added, skipped := plan.New, plan.Skipped
			if err == nil && !dryRun {
				added, err = e.ops.ImportHooks(ctx, plan.New)
			}
			if err != nil {
				return err
			}
			var ids []string
			for _, spec := range added {
				ids = append(ids, spec.ID)
			}
			defer e.noteFindings(e.checkHooks(ids...))
			if e.asJSON {
				return e.printJSON(rawjson.Of("imported", added, "skipped", skipped))
			}
			report := func(outcome string, specs []hooks.Spec) {
				for _, spec := range specs {
					e.printf("%s %s (%s, %s%s): %s\n", outcome, spec.ID, spec.Event, cmp.Or(spec.Matcher, "*"),
						when(!spec.Enabled, ", switched off"), cmp.Or(spec.Command, spec.Reason))
				}
			}
			report(cmp.Or(when(dryRun, "Would import"), "Imported"), added)
			report("Already here:", plan.Known)
			for _, left := range skipped {
				e.printf("Left %s (%s, %s): %s.\n", left.Command, left.Event, cmp.Or(left.Matcher, "*"), left.Why)
			}
			if len(added)+len(plan.Known)+len(skipped) == 0 {
				e.printf("The file has no hooks.\n")
			}
			return nil
		})
	cmd.Long = cmd.Short +
		", so that they guard every client.\n\nFILE is ~/.claude/settings.json by default, and is not changed."
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be imported")
	return cmd
}

func (e *env) hooksFireCommand() *cobra.Command {
	events := slices.DeleteFunc(slices.Clone(hooks.Events), func(event string) bool { return !hooks.IsLifecycle(event) })
	cmd := e.command("fire EVENT", "Run the hooks of an event that a gateway cannot see", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			event := args[0]
			if !slices.Contains(events, event) {
				return fmt.Errorf("EVENT must be one of %s; try tool events with `toolfunnel hooks test`",
					strings.Join(events, ", "))
			}
			fields, err := e.readEvent()
			snapshot := e.home.Snapshot()
			err = cmp.Or(err, snapshot.PolicyUnknown())
			if err != nil {
				return err
			}
			session := hooks.Session{ID: "toolfunnel-cli", ProjectDir: gateway.ProjectDir()}
			return e.answerEvent(event, snapshot.Hooks.Fire(ctx, event, session, fields))
		})
	cmd.Long = cmd.Short +
		".\n\nIt is itself a hook in Claude Code's protocol: it reads the event as JSON on stdin and answers in JSON.\n" +
		"If a hook blocks, it exits with 2 and gives the reason on stderr."
	cmd.ValidArgs = events
	return cmd
}

func (e *env) readEvent() (rawjson.Object, error) {
	if isTerminal(e.in) {
		return nil, nil
	}
	data, err := e.readInput("-")
	if err == nil {
		data, err = jsonfile.Standard(data)
	}
	fields := rawjson.Members(data)
	if err == nil && fields == nil {
		err = rawjson.ErrNotObject
	}
	if err != nil {
		return nil, fmt.Errorf("the event on stdin: %w", err)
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
	fmt.Fprintf(e.out, "%s\n", answer.Value())
	if fired.Blocked && !fired.Stop {
		e.notef("%s", fired.Reason)
		return exitCode(2)
	}
	return nil
}
