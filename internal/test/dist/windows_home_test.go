package dist

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func (w *windows) feed(stdin string, command ...string) {
	w.t.Helper()
	w.Write(w.unix(`C:\stdin.txt`), stdin)
	w.run("cmd", "/c", strings.Join(command, " ")+` < C:\stdin.txt`)
}

// install puts the small executable at C:\bin, and returns its path.
func (w *windows) install() string {
	run(w.t, nil, "install", "-D", unpack(w.t, "windows-amd64"), w.unix(`C:\bin\toolfunnel.exe`))
	return `C:\bin\toolfunnel.exe`
}

func TestAHomeInAppDataWorksThereAndCanBeMovedAsDoctorSays(t *testing.T) {
	w := newWindows(t)
	program := w.install()
	oldDir, newDir := w.profile+`\AppData\Roaming\toolfunnel`, w.profile+`\.toolfunnel`
	w.Dir = w.unix(oldDir)
	w.writeSetup()
	w.Upstream(M{"id": "keyed", "command": `C:\fixture.exe`, "args": []string{"-name", "${secret:name}"}})

	oldEntry := []string{program, "--stdio", "--config-dir", oldDir}
	held := w.serve(oldEntry...)
	w.feed("kept", program, "secrets", "set", "name")
	cursor := w.unix(w.profile + `\.cursor\mcp.json`)
	const before = `{"mcpServers": {"theirs": {"command": "C:\\fixture.exe"}}}`
	w.Write(cursor, before)
	w.run(program, "clients", "import", "cursor", "--move", "--no-ask")
	w.run(program, "pause")
	held.Run("native_echo", M{}).Fails("paused")
	w.run(program, "resume")
	doctor, _ := attempt(w.Env, "wine", program, "doctor")
	harness.Contains(t, doctor, "under AppData", newDir)
	harness.Equal(t, exists(w.unix(newDir)), false)
	held.Close()
	harness.Eventually(t, "the gateway has gone", func() bool { return w.running("toolfunnel.exe")+w.running("fixture.exe") == 0 })

	w.run(program, "secrets", "use", "file")
	harness.Equal(t, os.Rename(w.unix(oldDir), w.unix(newDir)), nil)
	w.run(program, "secrets", "use", "keychain")
	w.run(program, "setup", "--yes")
	entry := cursorEntry(t, w.Home, w.unix(w.profile))
	harness.Equal(t, entry[3], newDir)
	for _, command := range [][]string{entry, oldEntry} {
		c := w.serve(command...)
		w.useSetup(c)
		harness.Contains(t, c.Run("keyed_whoami", M{}).OK().Text(), "kept")
		c.Run("theirs_echo", M{}).OK()
		c.Close()
	}
	w.run(program, "clients", "disconnect", "cursor")
	harness.Equal(t, w.Read(cursor), before)
}

func TestAClaudeCodeHookGetsItsShellOrIsReported(t *testing.T) {
	w := newWindows(t)
	program := w.install()
	const line = `test "$WORD" = 'a b' && ~/guard.sh "C:\\x y"`
	w.Write(w.unix(w.profile+`\.claude.json`), M{"mcpServers": M{"db": M{"command": `C:\fixture.exe`}}})
	w.Write(w.unix(w.profile+`\.claude\settings.json`), M{
		"env":   M{"WORD": "sesame"},
		"hooks": M{"PreToolUse": []M{{"matcher": "mcp__db__write", "hooks": []M{{"type": "command", "command": line}}}}},
	})
	// Wine's own PowerShell is a stub, which runs nothing.
	harness.Equal(t, os.RemoveAll(w.unix(`C:\windows\system32\WindowsPowerShell`)), nil)
	harness.Contains(t, w.run(program, "clients", "import", "claude-code", "--move", "--dry-run"), "stays in the client", "Git Bash or PowerShell")

	run(t, append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0"), "go", "-C", harness.Source("internal/test/dist/testdata/bash"),
		"build", "-o", w.unix(`C:\Program Files\Git\bin\bash.exe`))
	harness.Contains(t, w.run(program, "clients", "import", "claude-code", "--move"), "moved to db")
	w.serve(program, "--stdio", "--client", "claude-code").Run("db_write", M{}).Fails("bash got [-c " + line + "] with sesame 1")

	w.setValue(`HKLM\SOFTWARE\Policies\ClaudeCode`, "Settings", `{"allowedMcpServers":[]}`)
	w.run(program, "clients", "disconnect", "claude-code")
	harness.Contains(t, w.run(program, "clients", "import", "claude-code", "--move"), `policy in HKLM\SOFTWARE\Policies\ClaudeCode`)
}

// Cline hands its command line to cmd.exe without quotes.
func TestClinesEntryHasNoSpaces(t *testing.T) {
	w := newWindows(t)
	const program = `C:\Ada Lovelace\bin\toolfunnel.exe`
	run(t, nil, "install", "-D", unpack(t, "windows-amd64"), w.unix(program))
	w.run(program, "clients", "connect", "cline", "--config-dir", `C:\Ada Lovelace\home`)
	entry := gjson.Get(w.Read(w.unix(w.profile+`\.cline\data\settings\cline_mcp_settings.json`)), "mcpServers.toolfunnel")
	w.serve("cmd", "/c", entry.Get("command").Str+" "+harness.Join(entry.Get("args"))).Run("echo", M{"text": "x"}).OK()
	harness.Lacks(t, w.run(program, "clients", "list", "--config-dir", `C:\Ada Lovelace\home`), "uses the config home", "repair")
}
