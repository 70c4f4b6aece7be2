package tools

import (
	"path/filepath"
	"slices"
	"strings"

	"toolfunnel/internal/proc"
)

// pythonStarter runs a script as Python would, but with the script's folder last on the search path.
const pythonStarter = `import sys; del sys.argv[0]; sys.path[:] = filter(None, sys.path); import os; ` +
	`__file__ = sys.argv[0]; sys.path.append(os.path.dirname(os.path.realpath(__file__))); del sys, os; ` +
	`exec(compile(open(__file__, 'rb').read(), __file__, 'exec'))`

// withHelpersLast keeps a tool that is saved as random.py from replacing that module
// for every other script in the folder. A helper with a name of its own is still found.
func withHelpersLast(command proc.Command) proc.Command {
	name := strings.TrimRight(strings.TrimSuffix(filepath.Base(command.Program), ".exe"), "0123456789.")
	if len(command.Args) > 0 && (name == "python" || name == "py") {
		command.Args = slices.Insert(command.Args, len(command.Args)-1, "-c", pythonStarter)
	}
	return command
}
