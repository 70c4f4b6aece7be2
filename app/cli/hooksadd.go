package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
)

// hookFlags describe a hook on the command line.
type hookFlags struct {
	spec                hooks.Spec
	deny, ask, disabled bool
	file                string
}

func (f *hookFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.spec.Event, "event", hooks.PreToolUse, "run it at `EVENT`: "+strings.Join(hooks.Events, ", "))
	completeFlag(cmd, "event", hooks.Events)
	flags.StringVar(&f.spec.Matcher, "matcher", "",
		"apply it only to these `TOOLS`: names or globs with | between them, or a regular expression")
	flags.StringSliceVar(&f.spec.Except, "except", nil, "do not apply it to these `TOOLS`")
	flags.StringVar(&f.spec.Client, "client", "", "apply it only in the client `NAME`, such as claude-code")
	addPath(cmd, &f.spec.Project, "project", "apply it only in clients that work in `DIR` or below it")
	flags.BoolVar(&f.spec.ClientTools, "client-tools", false,
		"also apply it to a guarded client's own shell, edits and fetches")
	flags.StringVar(&f.spec.When, "when", "", "have the rule act only when `CONDITION` holds")
	flags.BoolVar(&f.deny, "deny", false, "make it a rule that denies the call")
	flags.BoolVar(&f.ask, "ask", false, "make it a rule that asks you first")
	flags.StringVar(&f.spec.Reason, "reason", "", "give `TEXT` as the reason when the rule denies or asks")
	flags.StringVar(&f.spec.Command, "command", "", "make it a hook that runs the shell `LINE`")
	flags.StringVar(&f.file, "script", "", "make it a hook that runs `FILE`, which is copied into the home")
	flags.Float64Var(&f.spec.Timeout, "timeout", 0, "end the hook's program after `SECONDS` (default 60)")
	flags.StringVar(&f.spec.OnFailure, "on-failure", "", "take this `ACTION` if the program breaks: allow or block")
	flags.StringVar(&f.spec.Names, "names", "", "with the `STYLE` claude-code, call tools mcp__UPSTREAM__TOOL")
	flags.StringVar(&f.spec.Description, "description", "", "keep `TEXT` as a note for yourself")
	flags.BoolVar(&f.disabled, "disabled", false, "add it switched off")
}

func (f *hookFlags) decision() string { return commas(when(f.deny, "deny"), when(f.ask, "ask")) }

// hook is what the flags describe.
func (f *hookFlags) hook(id string) (hooks.Spec, error) {
	spec := f.spec
	spec.ID = id
	spec.Enabled = !f.disabled
	spec.Decision = f.decision()
	isCommand := spec.Command != "" || f.file != ""
	if isCommand && (f.deny || f.ask || spec.When != "") || !isCommand && f.deny == f.ask {
		return spec, errors.New("give --deny or --ask for a rule, or --command or --script for a hook that runs a program")
	}
	spec.Type = cmp.Or(when(isCommand, "command"), "rule")
	return spec, nil
}

// useScript makes spec run a copy of file, unless it has a command of its own.
func (e *env) useScript(spec *hooks.Spec, file string) (*ops.Script, error) {
	text, err := e.readInput(file)
	if err != nil {
		return nil, err
	}
	spec.Script = "scripts/" + filepath.Base(file)
	if spec.Command == "" {
		command, err := proc.Script(file)
		if err != nil || len(command.Args) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("%s is a program, and not a script: give its path in --command", file))
		}
		command.Args[len(command.Args)-1] = hooks.DirToken + "/" + spec.Script
		spec.Command = command.Program
		spec.Args = command.Args
	}
	return &ops.Script{Text: string(text)}, nil
}

func (e *env) hooksAddCommand() *cobra.Command {
	var described hookFlags
	cmd := e.command("add [ID]", "Add a rule, or a program as a hook", func(ctx context.Context, args []string) error {
		var script *ops.Script
		spec, err := described.hook(strings.Join(args, ""))
		if err == nil && described.file != "" {
			script, err = e.useScript(&spec, described.file)
		}
		if err == nil {
			spec, err = e.ops.AddHook(ctx, spec, script)
		}
		if err != nil {
			return err
		}
		e.noteFaults(spec)
		return e.done(nil, spec, "Added %s. Try it with `toolfunnel hooks test TOOL`.", spec.ID)
	})
	cmd.Example = "  toolfunnel hooks add no-force --matcher git_push --when 'tool_input.force == true' --deny " +
		"--reason 'No forced pushes.'\n" +
		"  toolfunnel hooks add redact --event PostToolUse --script ./redact.py"
	described.addTo(cmd)
	return cmd
}

// noteFaults tells of the faults in hooks that have just been written.
func (e *env) noteFaults(specs ...hooks.Spec) {
	checker := e.checker()
	all := checker.Catalog()
	for _, spec := range specs {
		if at := all.Hooks.Index(spec.ID); at >= 0 {
			for _, finding := range checker.Hook(all, all.Hooks.Hooks[at]).Faults() {
				e.notef("%s %s: %s", finding.Level, finding.Subject, finding.Detail)
			}
		}
	}
}

func (e *env) hooksImportCommand() *cobra.Command {
	var dryRun bool
	cmd := e.command("import [FILE]", "Copy the hooks of Claude Code's settings, so that they hold in every client",
		func(ctx context.Context, args []string) error {
			plan, err := e.ops.PlanHookImport(strings.Join(args, ""))
			added := plan.New
			if err == nil && !dryRun {
				added, err = e.ops.ImportHooks(ctx, plan.New)
			}
			if err != nil {
				return err
			}
			e.printJSON(rawjson.Of("imported", added, "skipped", plan.Skipped))
			e.printHooks(cmp.Or(when(dryRun, "Would import"), "Imported"), added)
			e.printHooks("Already here:", plan.Known)
			for _, left := range plan.Skipped {
				e.printf("Left %s (%s, %s): %s.", left.Command, left.Event, cmp.Or(left.Matcher, "*"), left.Why)
			}
			if len(added)+len(plan.Known)+len(plan.Skipped) == 0 {
				e.printf("The file has no hooks.")
			}
			e.noteFaults(added...)
			return nil
		})
	cmd.Long += "\nFILE is ~/.claude/settings.json by default, and is not changed."
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be imported, and change nothing")
	return cmd
}

func (e *env) printHooks(outcome string, specs []hooks.Spec) {
	for _, spec := range specs {
		e.printf("%s %s (%s, %s%s): %s", outcome, spec.ID, spec.Event, cmp.Or(spec.Matcher, "*"),
			when(!spec.Enabled, ", switched off"), cmp.Or(spec.Command, spec.Reason))
	}
}
