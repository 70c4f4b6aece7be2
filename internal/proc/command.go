// Package proc starts child processes and ends them together with all that they started.
package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"toolfunnel/internal/sandbox"
	"toolfunnel/internal/secrets"
)

// Command is a program to start.
type Command struct {
	Program string   // a name on PATH, or a path, which may be relative to Dir
	Args    []string // without the program
	Env     []string // NAME=value, laid over our own environment
	Dir     string   // "" is our own
	// Isolated gives it, beside Env, only those of our variables that any program needs.
	Isolated bool
	// Attached treats it as our own parent would have: its stderr is ours too, and it gets longer to exit.
	Attached bool
	// Sandbox, if set, confines it, and makes it Isolated. Only Start takes it.
	Sandbox *sandbox.Policy

	line string // in place of Program and Args: a line for the system's shell
}

// Shell is a command line for /bin/sh, or for cmd.exe on Windows.
func Shell(line string) Command { return Command{line: line} }

// NotFoundError means that a program is neither on our PATH nor on the login shell's.
type NotFoundError struct{ Program string }

func (e *NotFoundError) Error() string {
	if isPath(e.Program) {
		return fmt.Sprintf("the program %q does not exist: correct its path", e.Program)
	}
	return fmt.Sprintf("the program %q was not found on PATH: install it, or give its full path", e.Program)
}

// Locate returns the file that the command would run.
func (c Command) Locate() (string, error) {
	path, _, err := c.locate()
	return path, err
}

// locate also returns the PATH to give the child if ours was not enough: a program
// from elsewhere usually needs its neighbours too, as npx needs node.
func (c Command) locate() (path, widerPath string, err error) {
	if isPath(c.Program) {
		path = c.Program
		if !filepath.IsAbs(path) {
			path, err = filepath.Abs(filepath.Join(c.Dir, path))
			if err != nil {
				return "", "", err
			}
		}
		found, err := exec.LookPath(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			return "", "", &NotFoundError{path}
		}
		if own, dir := c.searchPath(), filepath.Dir(c.Program); filepath.IsAbs(dir) && !c.Attached &&
			!slices.Contains(filepath.SplitList(own), dir) {
			widerPath = own + string(os.PathListSeparator) + dir
		}
		return found, widerPath, err
	}
	own := c.searchPath()
	path = lookIn(own, c.Program)
	if path != "" {
		return path, "", nil
	}
	path = lookIn(loginPath(), c.Program)
	if path != "" {
		return path, loginPath() + string(os.PathListSeparator) + own, nil
	}
	return "", "", &NotFoundError{c.Program}
}

// searchPath is the child's PATH: the one that it is given, else ours.
func (c Command) searchPath() string {
	for _, entry := range slices.Backward(c.Env) {
		if name, value, _ := strings.Cut(entry, "="); sameVariable(name, "PATH") {
			return value
		}
	}
	own := os.Getenv("PATH")
	if isBare(own) && loginPath() != "" {
		return loginPath() + string(os.PathListSeparator) + own
	}
	return own
}

func sameVariable(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// PrivateEnv names a variable that lists, with commas between them, those of our
// variables that no child inherits. They were handed to us for one upstream, whose entry names them.
const PrivateEnv = "TOOLFUNNEL_PRIVATE_ENV"

func withoutPrivate(environ []string) []string {
	private := append(strings.Split(os.Getenv(PrivateEnv), ","), secrets.KeyVariable)
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name != "" && slices.ContainsFunc(private, func(other string) bool { return sameVariable(name, other) })
	})
}

// basics say who and where the user is, and hold no credential.
var basics = strings.Fields(`HOME USER LOGNAME SHELL TERM PWD TMPDIR LANG LC_ALL LC_CTYPE TZ
	USERPROFILE USERNAME HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA TEMP TMP
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT PROGRAMFILES PROCESSOR_ARCHITECTURE`)

func onlyBasics(environ []string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.ContainsFunc(basics, func(basic string) bool { return sameVariable(name, basic) })
	})
}

func lookIn(searchPath, program string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			continue // a project folder must not decide what "node" means
		}
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	return ""
}

func isPath(program string) bool {
	return strings.ContainsRune(program, '/') || strings.ContainsRune(program, filepath.Separator)
}

func (c Command) command() (cmd *exec.Cmd, widerPath string, err error) {
	if c.line != "" {
		cmd, widerPath = c.shellCommand()
		return cmd, widerPath, nil
	}
	path, widerPath, err := c.locate()
	if err == nil {
		cmd, err = programCommand(path, c.Args)
	}
	return cmd, widerPath, err
}

func (c Command) prepare() (*exec.Cmd, error) {
	if info, err := os.Stat(c.Dir); c.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("the working folder %s does not exist: create it, or correct cwd", c.Dir)
	}
	cmd, widerPath, err := c.command()
	if err != nil {
		return nil, err
	}
	cmd.Dir = c.Dir
	cmd.Env = withoutPrivate(cmd.Environ()) // Environ sets PWD from Dir
	if c.Isolated || c.Sandbox != nil {
		cmd.Env = onlyBasics(cmd.Env)
	}
	cmd.Env = append(cmd.Env, c.Env...)
	cmd.Env = append(cmd.Env, "PATH="+cmp.Or(widerPath, c.searchPath()))
	return cmd, nil
}

// Resolve returns a command that any of our processes would start as this one would start c.
func (c Command) Resolve() (Command, error) {
	cmd, err := c.prepare()
	if err != nil {
		return Command{}, err
	}
	path, err := c.Locate()
	return Command{Program: path, Args: c.Args, Env: cmd.Env, Dir: c.Dir, Isolated: true, Sandbox: c.Sandbox}, err
}

// BasicEnv is those of our variables that any program needs.
func BasicEnv() []string { return onlyBasics(os.Environ()) }
