package proc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var interpreters = map[string][]string{
	".js": {"node"}, ".mjs": {"node"}, ".cjs": {"node"}, ".ts": {"node"},
	".py": {"python3"}, ".sh": {"sh"}, ".bash": {"bash"}, ".zsh": {"zsh"},
	".ps1": {"pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"},
	".rb":  {"ruby"}, ".pl": {"perl"}, ".php": {"php"}, ".lua": {"lua"}, ".r": {"Rscript"}, ".go": {"go", "run"},
}

// otherNames are tried in order. On Windows, python3 is often only an advert for the Store.
var otherNames = map[string][]string{
	"python3": {"python3", "python"}, "python": {"python", "python3"}, "pwsh": {"pwsh", "powershell"},
	"windows/python3": {"py", "python", "python3"}, "windows/python": {"py", "python"},
}

// Script is the command that runs a file: by its #! line, else by its
// extension, else as a program. The file needs no execute permission, and its
// #! line may end in CRLF.
func Script(file string) (Command, error) {
	head, err := firstLine(file)
	if errors.Is(err, fs.ErrNotExist) {
		return Command{}, fmt.Errorf("the script %s does not exist: create it, or correct its path", file)
	}
	if err != nil {
		return Command{}, err
	}
	words := shebang(head)
	if len(words) == 0 {
		words = interpreters[strings.ToLower(filepath.Ext(file))]
	}
	if len(words) == 0 {
		if found, err := exec.LookPath(file); err == nil && (runtime.GOOS == "windows" || strings.ContainsRune(head, 0)) {
			return Command{Program: found}, nil
		}
		words = interpreters[".js"] // the Node version ran every script with node
	}
	command := Command{Program: installedName(words[0]), Args: append(slices.Clone(words[1:]), file)}
	if runtime.GOOS == "windows" && (words[0] == "sh" || words[0] == "bash") {
		command.Program, err = installedShells.forScript(file)
	}
	return command, err
}

func firstLine(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, 512))
	line, _, _ := strings.Cut(strings.TrimPrefix(string(head), "\uFEFF"), "\n")
	return line, err
}

func shebang(line string) []string {
	rest, found := strings.CutPrefix(line, "#!")
	words := strings.Fields(rest)
	if !found || len(words) == 0 {
		return nil
	}
	if path.Base(words[0]) == "env" && len(words) > 1 {
		if words[1] == "-S" {
			return words[2:]
		}
		return words[1:]
	}
	if _, err := os.Stat(words[0]); err != nil { // written for another system
		words[0] = path.Base(words[0])
	}
	return words
}

func installedName(program string) string {
	names := otherNames[runtime.GOOS+"/"+program]
	if names == nil {
		names = otherNames[program]
	}
	for _, name := range names {
		if _, err := (Command{Program: name}).Locate(); err == nil {
			return name
		}
	}
	return program
}
