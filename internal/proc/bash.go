package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const getGit = "install Git for Windows, or set CLAUDE_CODE_GIT_BASH_PATH to its bash.exe"

// windowsShells finds shells on Windows, where the bash on PATH is WSL's and sees other files.
type windowsShells struct {
	getenv func(name string) string
	locate func(program string) string // a path, or ""
}

var installedShells = windowsShells{os.Getenv, func(program string) string {
	path, _ := Command{Program: program}.Locate()
	return path
}}

func (w windowsShells) gitBash() string {
	candidates := []string{w.getenv("CLAUDE_CODE_GIT_BASH_PATH")}
	if git := w.locate("git"); git != "" { // in cmd, bin or mingw64\bin
		candidates = append(candidates, filepath.Join(git, "../../bin/bash.exe"), filepath.Join(git, "../../../bin/bash.exe"))
	}
	candidates = append(candidates,
		filepath.Join(w.getenv("ProgramFiles"), "Git/bin/bash.exe"),
		filepath.Join(w.getenv("LOCALAPPDATA"), "Programs/Git/bin/bash.exe"))
	for _, path := range candidates {
		if filepath.IsAbs(path) && w.locate(path) != "" {
			return path
		}
	}
	return ""
}

func (w windowsShells) forScript(file string) (string, error) {
	if bash := w.gitBash(); bash != "" {
		return bash, nil
	}
	return "", fmt.Errorf("%s is a shell script, and Windows has no shell for it: %s", file, getGit)
}

func (w windowsShells) forClaudeCode(line string) (Command, error) {
	if bash := w.gitBash(); bash != "" {
		return Command{Program: bash, Args: []string{"-c", line}}, nil
	}
	if w.locate("pwsh") == "" && w.locate("powershell") == "" {
		return Command{}, errors.New("it was written for Git Bash or PowerShell, and neither is here: " + getGit)
	}
	return w.powerShell(line), nil
}

func (w windowsShells) powerShell(line string) Command {
	program := "powershell"
	if w.locate("pwsh") != "" {
		program = "pwsh"
	}
	return Command{Program: program, Args: []string{"-NoProfile", "-NonInteractive", "-Command", line}}
}

// PowerShell is a line for the newest PowerShell that is installed.
func PowerShell(line string) Command { return installedShells.powerShell(line) }

// ClaudeCodeShell is a line for the shell in which Claude Code runs hooks: sh,
// or on Windows Git Bash, else PowerShell.
func ClaudeCodeShell(line string) (Command, error) {
	if runtime.GOOS != "windows" {
		return Shell(line), nil
	}
	return installedShells.forClaudeCode(line)
}
