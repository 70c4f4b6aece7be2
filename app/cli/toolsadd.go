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

// toolFlags describe a tool on the command line.
type toolFlags struct {
	entry                         tools.Entry
	shell                         string
	reference, replace, isProgram bool
}

func (e *env) toolsAddCommand() *cobra.Command {
	var given toolFlags
	cmd := e.command("add [FILE]", "Make a tool of a script, a program, a shell line or instructions",
		func(ctx context.Context, args []string) error { return e.addTool(ctx, given, args) })
	cmd.Long += `
A script is copied into the home. Its opening comment gives the summary and the arguments:

  # Count the words of a file.
  # @arg path string The file to read
  # @arg limit? integer Stop after this many`
	cmd.Example = "  toolfunnel tools add ./report.py\n  toolfunnel tools add --code ./open-issues.js\n" +
		"  toolfunnel tools add --id disk --shell 'df -h' --summary 'Show free disk space'"
	flags := cmd.Flags()
	flags.StringVar(&given.entry.ID, "id", "", "give the tool this `ID` (default: the file's name)")
	flags.StringVar(&given.entry.Name, "name", "", "show it, also to hooks, as `NAME` (default: its id)")
	flags.StringVar(&given.entry.Summary, "summary", "", "have a search show `TEXT` for it")
	flags.StringVar(&given.entry.Category, "category", "", "put it in the category `NAME`")
	flags.StringVar(&given.entry.Instructions, "instructions", "", "have a model read `TEXT` before it uses the tool")
	flags.Float64Var(&given.entry.Timeout, "timeout", 0, "end it after `SECONDS` (default 120, or 30 with --code)")
	flags.StringVar(&given.shell, "shell", "", "make a tool that runs the shell `LINE`")
	flags.BoolVar(&given.isProgram, "code", false, "take FILE as JavaScript that calls other tools, as in code mode")
	flags.BoolVar(&given.reference, "reference", false, "make a tool that runs nothing, and only gives its instructions")
	flags.BoolVar(&given.replace, "replace", false, "update the tool if it exists")
	return cmd
}

func (e *env) addTool(ctx context.Context, given toolFlags, files []string) error {
	entry := tools.Entry{ID: given.entry.ID}
	var script *ops.Script
	switch {
	case len(files) == 1 && given.shell == "" && !given.reference:
		text, err := e.readInput(files[0])
		if err != nil {
			return err
		}
		script = &ops.Script{Text: string(text)}
		entry, err = tools.FromScript(files[0], script.Text, entry.ID)
		if err != nil {
			return fmt.Errorf("%s: %w", files[0], err)
		}
	case given.isProgram:
		return errors.New("--code needs the program's FILE, and neither --shell nor --reference")
	case len(files) > 0 || entry.ID == "" || given.reference == (given.shell != ""):
		return errors.New("give a script FILE, or --id with one of --shell and --reference")
	case given.reference:
		entry.Mode = tools.Reference
	default:
		entry.Invoke = tools.Invoke{Type: "shell", Command: given.shell}
	}
	entry.Name = cmp.Or(given.entry.Name, entry.Name, entry.ID)
	entry.Summary = cmp.Or(given.entry.Summary, entry.Summary)
	entry.Category = cmp.Or(given.entry.Category, entry.Category)
	entry.Instructions = cmp.Or(given.entry.Instructions, entry.Instructions)
	entry.Timeout = given.entry.Timeout
	if given.isProgram {
		entry.Invoke.Type = tools.Code
	}
	if err := e.saveTool(ctx, &entry, script, given.replace); err != nil {
		return err
	}
	if err := ops.ToolProblem(e.home.Snapshot(), &entry); err != nil {
		e.notef("It cannot run yet: %v", err)
	}
	if entry.Summary == "" {
		e.notef("It has no summary, so a search finds it by name alone. Give it a header comment, or --summary.")
	}
	return e.done(nil, entry, "Added %s. Try it: toolfunnel tools run %[1]s", entry.ID)
}

// saveTool adds a tool, or replaces one and keeps what the command line cannot say or has not said.
func (e *env) saveTool(ctx context.Context, entry *tools.Entry, script *ops.Script, replace bool) error {
	if e.home.Snapshot().Register.Index(entry.ID) < 0 {
		return e.ops.AddTool(ctx, *entry, script)
	}
	if !replace {
		return fmt.Errorf("the tool %q already exists: add --replace to update it, or --id to add another", entry.ID)
	}
	old, err := e.ops.Tool(ctx, entry.ID)
	if err != nil {
		return err
	}
	if script != nil && old.Invoke.Type == tools.Code {
		entry.Invoke.Type = tools.Code
	}
	text, err := os.ReadFile(entry.ScriptPath(e.home.Dir))
	if script != nil && err == nil && old.ScriptName() == entry.ScriptName() {
		script.Base = new(string(text))
		script.KeepBase = true
	}
	entry.Annotations = old.Annotations
	entry.Timeout = cmp.Or(entry.Timeout, old.Timeout)
	entry.Category = cmp.Or(entry.Category, old.Category)
	return e.ops.UpdateTool(ctx, old, *entry, script)
}
