package dist

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// windows is a Windows of one user, under wine.
type windows struct {
	*harness.Home
	t       *testing.T
	drive   string // C:, as we see it
	profile string
}

func newWindows(t *testing.T) *windows {
	release(t, "")
	h := harness.NewHome(t)
	prefix := filepath.Join(h.User, "wine")
	h.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + h.User, "LANG=C.UTF-8", "DISPLAY=" + display(t),
		"WINEPREFIX=" + prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree=;mshtml=;winemenubuilder.exe=d",
	}
	w := &windows{Home: h, t: t, drive: filepath.Join(prefix, "drive_c")}
	t.Cleanup(func() { // both act on this prefix alone
		_, _ = attempt(h.Env, "wineserver", "-k")
		_, _ = attempt(h.Env, "wineserver", "-w")
	})
	run(t, nil, "mkdir", prefix)
	run(t, h.Env, "wineserver", "-p")
	w.run("wineboot", "-i")
	w.run("winecfg", "-v", "win10")

	// Go needs a function that wine 8 has only under another name.
	if library := filepath.Join(w.drive, "windows/system32/bcryptprimitives.dll"); !exists(library) {
		definition := filepath.Join(h.User, "forward.def")
		object := filepath.Join(h.User, "empty.o")
		h.Write(definition, "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
		run(t, nil, "x86_64-w64-mingw32-as", "-o", object, os.DevNull)
		run(t, nil, "x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, object, definition)
	}
	// With WebView2 on record, the installer downloads nothing.
	w.setValue(`HKCU\Software\Microsoft\EdgeUpdate\Clients\{F3017226-FE2A-4295-8BDF-00C3A9A7E4C5}`, "pv", "120.0.0.0")
	w.profile = strings.TrimSpace(w.run("cmd", "/c", "echo %USERPROFILE%"))
	h.Dir = w.unix(w.profile + `\.toolfunnel`)
	run(t, append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0"), "go", "-C", moduleRoot(t), "build", "-trimpath", "-o", w.drive, "./internal/test/harness/fixture")
	return w
}

// display starts an X server for one test.
func display(t *testing.T) string {
	server := exec.Command("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset")
	output, _ := server.StdoutPipe() // fails only on a command that has started
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	var number string
	if _, err := fmt.Fscanln(output, &number); err != nil {
		t.Fatal(err)
	}
	return ":" + number
}

func moduleRoot(t *testing.T) string {
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func (w *windows) unix(path string) string {
	return filepath.Join(w.drive, strings.ReplaceAll(strings.TrimPrefix(path, `C:`), `\`, "/"))
}

func (w *windows) run(command ...string) string {
	w.t.Helper()
	return run(w.t, w.Env, append([]string{"wine"}, command...)...)
}

func (w *windows) setValue(key, name, value string) {
	w.run("reg", "add", key, "/v", name, "/t", "REG_EXPAND_SZ", "/d", value, "/f")
}

// value is "" if the registry has none.
func (w *windows) value(key, name string) string {
	output, _ := attempt(w.Env, "wine", "reg", "query", key, "/v", name)
	_, value, _ := strings.Cut(output, "_SZ")
	return strings.TrimSpace(value)
}

func (w *windows) serve(command ...string) *harness.Client {
	return w.Connect(harness.Options{Command: append([]string{"wine"}, command...)})
}

func (w *windows) running(program string) int {
	return strings.Count(strings.ReplaceAll(w.run("wmic", "process", "get", "caption"), "\x00", ""), program) // it prints UTF-16
}

// What cmd.exe would mangle, or run.
var awkwardArguments = []string{"two words", "a&echo", `say "hi"`, "x|y<z>", "(a)^b", `C:\dir name\`, "k=v,w;x", "!NAME!", "caf\u00e9", ""}

func (w *windows) writeSetup() {
	w.Write("tools/scripts/greet.cmd", "@echo hello from a script\r\n")
	w.Write("tools/tools.register.json", M{"tools": []M{
		{"id": "greet", "name": "greet", "invoke": M{"type": "script", "path": "scripts/greet.cmd"}},
		{"id": "line", "name": "line", "invoke": M{"type": "shell", "command": `echo "one two"&& echo three`}},
		{"id": "slow", "name": "slow", "timeout": 1, "invoke": M{"type": "shell", "command": `C:\fixture.exe -boot 1h`}},
	}})
	w.Write("hooks/scripts/my guard.cmd", "@echo not on Windows either 1>&2\r\n@exit /b 2\r\n")
	w.Write("hooks/scripts/allow.cmd", "@exit /b 0\r\n")
	w.Hooks(
		M{"id": "guard", "matcher": "native_write", "command": `"${HOOKS_DIR}/scripts/my guard.cmd"`},
		M{"id": "allow", "command": "${HOOKS_DIR}/scripts/allow.cmd"},
	)
	w.Upstream(M{"id": "native", "command": `C:\fixture.exe`, "args": []string{"-stubborn"}})
	w.Write(w.unix(`C:\my shims\shim.cmd`), "@\"C:\\fixture.exe\" %*\r\n") // as npx.cmd hands on its arguments
	for i, argument := range awkwardArguments {
		w.Upstream(M{"id": fmt.Sprint("shim", i), "command": "shim", "args": []string{"-name", argument}, "env": M{"PATH": `C:\my shims`}})
	}
}

func (w *windows) useSetup(c *harness.Client) {
	w.t.Helper()
	harness.Contains(w.t, c.Run("greet", M{}).OK().Text(), "hello from a script")
	harness.Contains(w.t, c.Run("native_echo", M{"text": "there and back"}).OK().Text(), "there and back")
	c.Run("native_write", M{"path": `C:\written.txt`, "text": "x"}).Fails("not on Windows either")
	harness.Equal(w.t, exists(w.unix(`C:\written.txt`)), false)
}

func TestWindowsInstaller(t *testing.T) {
	const environment, runKey, uninstallKey = `HKCU\Environment`, `HKCU\Software\Microsoft\Windows\CurrentVersion\Run`, `HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\ToolFunnel`
	w := newWindows(t)
	setup := release(t, "-windows-amd64-setup.exe")
	folder := w.profile + `\AppData\Local\Programs\ToolFunnel`
	program := folder + `\toolfunnel.exe`
	shortcut := w.unix(w.profile + `\AppData\Roaming\Microsoft\Windows\Start Menu\Programs\ToolFunnel.lnk`)
	longPath := strings.Repeat(`%USERPROFILE%\some tools;`, 120) + `C:\last`
	w.setValue(environment, "Path", longPath)

	w.run(setup, "/S")
	harness.Contains(t, w.run(program, "--version"), version(t))
	harness.Contains(t, w.run(folder+`\toolfunnel-desktop.exe`, "--version"), version(t))
	harness.Equal(t, exists(shortcut), true)
	harness.Equal(t, w.value(environment, "Path"), longPath+";"+folder)
	harness.Equal(t, w.value(uninstallKey, "DisplayVersion"), version(t))

	w.writeSetup()
	cursor := w.unix(w.profile + `\.cursor\mcp.json`)
	const before = `{"mcpServers": {"theirs": {"command": "C:\\fixture.exe", "args": ["-name", "theirs"]}}}`
	w.Write(cursor, before)
	w.run(program, "clients", "import", "cursor", "--move", "--no-ask")
	harness.Lacks(t, w.Read(cursor), "theirs")
	entry := cursorEntry(t, w.Home, w.unix(w.profile))
	harness.Equal(t, entry[0], program)

	held := w.serve(entry...)
	w.useSetup(held)
	harness.Contains(t, held.Run("theirs_whoami", M{}).OK().Text(), "theirs")
	harness.Contains(t, held.Run("line", M{}).OK().JSON().Get("stdout").Str, "\"one two\"\r\nthree")
	held.Run("slow", M{}).Fails("timed out")
	for i, argument := range awkwardArguments {
		harness.Equal(t, gjson.Get(held.Run(fmt.Sprint("shim", i, "_whoami"), M{}).OK().Text(), "name").Str, argument)
	}

	for range 2 { // the second finds the renamed file of the first still in use
		w.run(setup, "/S")
		harness.Equal(t, exists(w.unix(program+".1.old")), true)
		w.useSetup(held)
	}
	harness.Equal(t, w.value(environment, "Path"), longPath+";"+folder)
	upgraded := w.serve(entry...)
	w.useSetup(upgraded)

	w.setValue(runKey, "ToolFunnel", folder+`\toolfunnel-desktop.exe --hidden`)
	w.Write(w.unix(folder+`\mine.txt`), "not the installer's")
	harness.Equal(t, w.running("fixture.exe") > 0, true)
	w.run(folder+`\uninstall-toolfunnel.exe`, "/S") // it goes on from a copy of itself
	harness.Eventually(t, "the uninstaller is done", func() bool { return w.value(uninstallKey, "DisplayName") == "" })
	left, _ := filepath.Glob(w.unix(folder + `\*`))
	harness.Equal(t, strings.Join(left, " "), w.unix(folder+`\mine.txt`))
	harness.Equal(t, w.Read(cursor), before)
	harness.Equal(t, w.value(environment, "Path"), longPath)
	harness.Equal(t, w.value(runKey, "ToolFunnel"), "")
	harness.Equal(t, exists(shortcut), false)
	harness.Equal(t, w.Exists("tools/scripts/greet.cmd"), true)
	harness.Eventually(t, "the upstreams of the killed gateways are gone", func() bool { return w.running("fixture.exe") == 0 })
}

// Pipes on Windows have no deadlines, so these could wait for ever.
func TestPipesOnWindows(t *testing.T) {
	w := newWindows(t)
	w.writeSetup()
	w.Write("tools/scripts/greet.cmd", "@start /b C:\\fixture.exe -boot 1h\r\n@echo left a helper behind\r\n")
	w.Write("toolfunnel.json", M{"maxResultChars": 0})
	c := w.serve(unpack(t, "windows-amd64"), "--stdio")
	unread := strings.Repeat("x", 1<<20)
	harness.Contains(t, c.Run("greet", M{"text": unread}).OK().Text(), "left a helper behind")
	harness.Equal(t, len(c.Run("native_echo", M{"text": unread}).OK().JSON().Get("text").Str), len(unread))
	harness.Equal(t, c.Close(), 0)
}

func TestBundleOnWindows(t *testing.T) {
	w := newWindows(t)
	author := harness.NewHome(t)
	author.Upstream(M{"id": "demo", "command": "toolfunnel", "args": []string{"demo-upstream"}})
	author.Hooks(M{"id": "no-echo", "type": "rule", "matcher": "demo_echo", "decision": "deny", "reason": "No echoes."})
	run(t, author.Env, unpack(t, "linux-"+runtime.GOARCH), "pack", "--format", "mcpb", "--executable", unpack(t, "windows-amd64"))
	const folder = `C:\Claude Extensions\my-mcp`
	mcpb := harness.NPM(t, ".bin/mcpb")
	run(t, author.Env, mcpb, "unpack", author.Path("dist/my-mcp/my-mcp.mcpb"), w.unix(folder))
	run(t, author.Env, mcpb, "validate", w.unix(folder+`\manifest.json`))

	launch := gjson.Get(w.Read(w.unix(folder+`\manifest.json`)), "server.mcp_config.platform_overrides.win32")
	var command []string
	for _, word := range append([]gjson.Result{launch.Get("command")}, launch.Get("args").Array()...) {
		command = append(command, strings.ReplaceAll(word.Str, "${__dirname}", folder))
	}
	c := w.serve(command...)
	harness.Contains(t, c.Run("demo_add", M{"a": 40, "b": 2}).OK().Text(), "42")
	c.Run("demo_echo", M{"text": "x"}).Fails("No echoes.")
}
