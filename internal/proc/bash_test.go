//go:build unix

package proc

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheShellThatClaudeCodeUsesOnWindows(t *testing.T) {
	for present, want := range map[string]string{
		"/chosen/bash.exe /git/cmd/git /git/bin/bash.exe": "/chosen/bash.exe -c",
		"/git/cmd/git /git/bin/bash.exe /ps/pwsh":         "/git/bin/bash.exe -c",
		"/git/mingw64/bin/git /git/bin/bash.exe":          "/git/bin/bash.exe -c",
		"/programs/Git/bin/bash.exe /system32/bash":       "/programs/Git/bin/bash.exe -c",
		"/system32/bash /ps/powershell /ps/pwsh":          "pwsh -NoProfile",
		"/ps/powershell":                                  "powershell -NoProfile",
		"/system32/bash":                                  "",
	} {
		files := strings.Fields(present)
		variables := map[string]string{"CLAUDE_CODE_GIT_BASH_PATH": "/chosen/bash.exe", "ProgramFiles": "/programs"}
		shells := windowsShells{func(name string) string { return variables[name] }, func(program string) string {
			at := slices.IndexFunc(files, func(file string) bool { return file == program || filepath.Base(file) == program })
			return append([]string{""}, files...)[at+1]
		}}
		command, err := shells.forClaudeCode("line")
		if (err != nil) != (want == "") || err == nil && command.Program+" "+command.Args[0] != want {
			t.Errorf("with %s: got %+v, %v", present, command, err)
		}
		if _, err := shells.forScript("x.sh"); (err == nil) != strings.HasSuffix(want, "-c") {
			t.Errorf("a script, with %s: %v", present, err)
		}
	}
}
