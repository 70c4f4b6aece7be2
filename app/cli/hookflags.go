package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"toolfunnel/gateway/ops"
	"toolfunnel/hooks"
	"toolfunnel/internal/proc"
)

// hookFlags describe a hook on the command line.
type hookFlags struct {
	spec                hooks.Spec
	deny, ask, disabled bool
	file                string
}

func (f *hookFlags) addTo(cmd *cobra.Command) {
	options := cmd.Flags()
	options.StringVar(&f.spec.Event, "event", hooks.PreToolUse, "one of "+strings.Join(hooks.Events, ", "))
	options.StringVar(&f.spec.Matcher, "matcher", "",
		"the tools that it concerns: names or globs with | between them, or a regular expression (default: all)")
	options.StringVar(&f.spec.Client, "client", "", "only for this client, such as claude-code (default: all)")
	options.StringVar(&f.spec.Project, "project", "", "only for clients that work in this `FOLDER` or below it")
	options.BoolVar(&f.spec.ClientTools, "client-tools", false,
		"also judge a guarded client's own shell, edits and fetches")
	options.StringVar(&f.spec.When, "when", "", "a rule's condition (default: always)")
	options.BoolVar(&f.deny, "deny", false, "a rule that denies the call")
	options.BoolVar(&f.ask, "ask", false, "a rule that asks you first")
	options.StringVar(&f.spec.Reason, "reason", "", "why a rule denies or asks")
	options.StringSliceVar(&f.spec.Except, "except", nil, "tools that it skips")
	options.StringVar(&f.spec.Command, "command", "", "the shell line of a command hook")
	options.StringVar(&f.file, "script", "", "a script to copy into the home and run")
	options.Float64Var(&f.spec.Timeout, "timeout", 0, "a command's time limit in seconds (default 60)")
	options.StringVar(&f.spec.OnFailure, "on-failure", "", "allow or block, if the command breaks")
	options.StringVar(&f.spec.Names, "names", "", "claude-code, to match and show tools as mcp__UPSTREAM__TOOL")
	options.StringVar(&f.spec.Description, "description", "", "a note for yourself")
	options.BoolVar(&f.disabled, "disabled", false, "add it switched off")
	// The flag exists.
	_ = cmd.RegisterFlagCompletionFunc("event", cobra.FixedCompletions(hooks.Events, cobra.ShellCompDirectiveNoFileComp))
}

func (f *hookFlags) decision() string { return commas(when(f.deny, "deny"), when(f.ask, "ask")) }

// project is a whole path, since the hook is read from other folders than the one in which it was typed.
func (f *hookFlags) project() string {
	if f.spec.Project == "" || strings.HasPrefix(f.spec.Project, "~") {
		return f.spec.Project
	}
	whole, _ := filepath.Abs(f.spec.Project) // without a working folder it stays relative, and is refused
	return cmp.Or(whole, f.spec.Project)
}

// hook is what the flags describe, and the script to be copied into the home, if there is one.
func (f *hookFlags) hook(id string) (spec hooks.Spec, script *ops.Script, err error) {
	spec = f.spec
	spec.ID = id
	spec.Project = f.project()
	spec.Enabled = !f.disabled
	spec.Type = "command"
	switch isCommand := spec.Command != "" || f.file != ""; {
	case isCommand && (f.deny || f.ask || spec.When != "") || !isCommand && f.deny == f.ask:
		err = errors.New("give --deny or --ask for a rule, or --command or --script for a command hook")
	case !isCommand:
		spec.Type = "rule"
		spec.Decision = f.decision()
	case f.file != "":
		script, err = hookFromScript(&spec, f.file)
	}
	return spec, script, err
}

// hookFromScript makes spec run a copy of file, unless it has a command of its own.
func hookFromScript(spec *hooks.Spec, file string) (*ops.Script, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	spec.Script = "scripts/" + filepath.Base(file)
	if spec.Command == "" {
		command, err := proc.Script(file)
		if err != nil || len(command.Args) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("%s is a program: give its path in --command", file))
		}
		command.Args[len(command.Args)-1] = hooks.DirToken + "/" + spec.Script
		spec.Command = command.Program
		spec.Args = command.Args
	}
	return &ops.Script{Text: string(text)}, nil
}
