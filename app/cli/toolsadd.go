package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/ops"
	"toolfunnel/tools"
)

func (e *env) toolsAddCommand() *cobra.Command {
	var given tools.Entry
	var shell string
	var reference, replace, isProgram bool
	cmd := e.command("add [FILE]", "Make a tool of a script, a program, a shell line or instructions",
		cobra.MaximumNArgs(1),
		func(ctx context.Context, args []string) error {
			var entry tools.Entry
			var script *ops.Script
			switch {
			case len(args) == 1 && shell == "" && !reference:
				text, err := os.ReadFile(args[0])
				if err != nil {
					return err
				}
				entry, err = tools.FromScript(args[0], string(text), given.ID)
				if err != nil {
					return fmt.Errorf("%s: %w", args[0], err)
				}
				script = &ops.Script{Text: string(text)}
				if isProgram || replace && e.isProgram(entry.ID) {
					entry.Invoke.Type = tools.Code
				}
			case isProgram:
				return errors.New("--code needs the program's FILE, and neither --shell nor --reference")
			case len(args) == 0 && given.ID != "" && shell != "" && !reference:
				entry = tools.Entry{ID: given.ID, Invoke: tools.Invoke{Type: "shell", Command: shell}}
			case len(args) == 0 && given.ID != "" && shell == "" && reference:
				entry = tools.Entry{ID: given.ID, Mode: tools.Reference}
			default:
				return errors.New("give a script FILE, or --id with one of --shell and --reference")
			}
			entry.Name = cmp.Or(given.Name, entry.Name, entry.ID)
			entry.Summary = cmp.Or(given.Summary, entry.Summary)
			entry.Category = cmp.Or(given.Category, entry.Category)
			entry.Instructions = cmp.Or(given.Instructions, entry.Instructions)
			entry.Timeout = given.Timeout
			if err := e.saveTool(ctx, entry, script, replace); err != nil {
				return err
			}
			if err := ops.ToolProblem(e.home.Snapshot(), &entry); err != nil {
				e.notef("It cannot run yet: %v", err)
			}
			if entry.Summary == "" {
				e.notef("It has no summary, so a search finds it by name alone. Give it a header comment, or --summary.")
			}
			return e.done(nil, entry, "Added %s. Try it: toolfunnel tools run %[1]s", entry.ID)
		})
	cmd.Long = cmd.Short +
		".\n\nA script is copied into the config home. Its opening comment gives the summary and the arguments:\n\n" +
		"  # Count the words of a file.\n  # @arg path string The file to read\n  # @arg limit? integer Stop after this many"
	cmd.Example = "  toolfunnel tools add ./report.py\n  toolfunnel tools add --code ./open-issues.js\n" +
		"  toolfunnel tools add --id disk --shell 'df -h' --summary 'Show free disk space'"
	options := cmd.Flags()
	options.StringVar(&given.ID, "id", "", "the tool's id (default: the file's name)")
	options.StringVar(&given.Name, "name", "", "its display name, which hooks match (default: the id)")
	options.StringVar(&given.Summary, "summary", "", "the line that a search shows")
	options.StringVar(&given.Category, "category", "", "its category")
	options.StringVar(&given.Instructions, "instructions", "", "what a model reads before using it")
	options.Float64Var(&given.Timeout, "timeout", 0, "its time limit in seconds (default 120, or 30 with --code)")
	options.StringVar(&shell, "shell", "", "run this shell line")
	options.BoolVar(&isProgram, "code", false, "FILE is JavaScript that calls other tools, as in toolfunnel_run_code")
	options.BoolVar(&reference, "reference", false, "run nothing; hand the model the instructions")
	options.BoolVar(&replace, "replace", false, "update the tool if it exists")
	return cmd
}

func (e *env) isProgram(id string) bool {
	register := e.home.Snapshot().Register
	at := register.Index(id)
	return at >= 0 && register[at].Invoke.Type == tools.Code
}

func (e *env) saveTool(ctx context.Context, entry tools.Entry, script *ops.Script, replace bool) error {
	register := e.home.Snapshot().Register
	at := register.Index(entry.ID)
	switch {
	case at < 0:
		return e.ops.AddTool(ctx, entry, script)
	case !replace:
		return fmt.Errorf("a tool with the id %q already exists: pass --replace to update it, or --id to add another",
			entry.ID)
	}
	old, err := e.ops.Tool(ctx, entry.ID)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(entry.ScriptPath(e.home.Dir))
	if script != nil && err == nil && old.ScriptName() == entry.ScriptName() {
		script.Base = new(string(text))
		script.KeepBase = true
	}
	entry.Annotations = old.Annotations
	entry.Timeout = cmp.Or(entry.Timeout, old.Timeout)
	entry.Category = cmp.Or(entry.Category, old.Category)
	return e.ops.UpdateTool(ctx, old, entry, script)
}
