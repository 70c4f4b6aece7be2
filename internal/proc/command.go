// Package proc starts child processes and ends them together with all that they started.
package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Command is a program to start.
type Command struct {
	Program string   // a name on PATH, or a path, which may be relative to Dir
	Args    []string // without the program
	Env     []string // NAME=value, laid over our own environment
	Dir     string   // "" is our own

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

// locate also returns the PATH to give the child if ours was not enough: a
// program from the login shell's PATH usually needs its neighbours there too.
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
		return found, "", err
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

func (c Command) searchPath() string {
	for _, entry := range slices.Backward(c.Env) {
		name, value, _ := strings.Cut(entry, "=")
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return os.Getenv("PATH")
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

func (c Command) prepare() (*exec.Cmd, error) {
	if info, err := os.Stat(c.Dir); c.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("the working folder %s does not exist: create it, or correct cwd", c.Dir)
	}
	var cmd *exec.Cmd
	var widerPath string
	var err error
	if c.line != "" {
		cmd, widerPath = c.shellCommand()
	} else {
		var path string
		path, widerPath, err = c.locate()
		if err != nil {
			return nil, err
		}
		cmd, err = programCommand(path, c.Args)
		if err != nil {
			return nil, err
		}
	}
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...) // Environ sets PWD from Dir
	if widerPath != "" {
		cmd.Env = append(cmd.Env, "PATH="+widerPath)
	}
	return cmd, nil
}
