package proc

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// MaxEnvBytes is the longest value that one environment variable can safely hold.
const MaxEnvBytes = 32000

// Program returns "": cmd.exe has too many words of its own to tell them from programs.
func Program(string) string { return "" }

func (c Command) shellCommand() (cmd *exec.Cmd, widerPath string) { return cmdExe(c.line), "" }

func cmdExe(line string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /e:on /v:off /s /c "` + line + `"`}
	return cmd
}

// programCommand runs a batch file such as npx.cmd through cmd.exe, which has quoting rules of its own.
func programCommand(path string, args []string) (*exec.Cmd, error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".cmd" && extension != ".bat" {
		return exec.Command(path, args...), nil
	}
	line := `"` + path + `"`
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n") {
			return nil, fmt.Errorf("%s is a batch file, which cannot take an argument with a line break", path)
		}
		line += " " + quoteForBatch(arg)
	}
	return cmdExe(line), nil
}

// quoteForBatch keeps arg inside quotes throughout, so that it survives both
// cmd.exe and the %* with which the batch file passes it on.
func quoteForBatch(arg string) string {
	if arg != "" && !strings.ContainsAny(arg, " \t\"%&|<>^()!,;=") {
		return arg
	}
	var quoted strings.Builder
	backslashes := 0
	for _, char := range arg {
		switch char {
		case '"':
			quoted.WriteString(strings.Repeat(`\`, backslashes) + `""`)
		case '%':
			quoted.WriteString(`%%cd:~,%`) // an empty expansion, which stops %NAME% from being one
		default:
			quoted.WriteRune(char)
		}
		backslashes++
		if char != '\\' {
			backslashes = 0
		}
	}
	return `"` + quoted.String() + strings.Repeat(`\`, backslashes) + `"`
}

// loginPath is empty: Windows gives graphical programs the user's whole PATH.
func loginPath() string { return "" }

func isBare(string) bool { return false }
