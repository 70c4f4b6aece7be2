//go:build window && linux

package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// This really installs the package, so only `make test-dist` runs it.
func TestDebianPackage(t *testing.T) {
	release := os.Getenv("TOOLFUNNEL_TEST_RELEASE")
	if _, err := os.Stat("/usr/bin/toolfunnel"); release == "" || os.Getuid() != 0 || err == nil {
		t.Skip("needs `make test-dist`, as root, on a system that does not have the package")
	}
	s := newDesktopSession(t)
	runIn(t, s.Home, s.Project, "dpkg", "--install", release+"-linux-"+runtime.GOARCH+".deb")
	t.Cleanup(func() { _ = exec.Command("dpkg", "--purge", "toolfunnel").Run() })
	installed := runIn(t, s.Home, s.Project, "dpkg", "--listfiles", "toolfunnel")
	harness.Contains(t, installed, "applications/toolfunnel.desktop", "apps/toolfunnel.svg", "vendor-completions/_toolfunnel", "THIRD-PARTY-NOTICES.txt")
	harness.Contains(t, runIn(t, s.Home, s.Project, "bash", "-c", ". /usr/share/bash-completion/completions/toolfunnel && complete -p toolfunnel"), "__start_toolfunnel")

	cursor := clientFile(s.Home, "cursor")
	s.Write(cursor, M{"mcpServers": M{"everything": M{"command": "node", "args": []string{harness.NPM(t, "@modelcontextprotocol/server-everything/dist/index.js")}}}})
	s.check(os.Remove(s.Path("clients/offered.json"))) // a first launch
	app := s.command("/usr/bin/toolfunnel-desktop")
	exited := s.start(app)
	s.awaitWindow(true)
	s.press("Set up")
	harness.Eventually(t, "the app has wrapped the server", func() bool { return strings.Contains(s.Read(cursor), "--wrap") })
	s.check(app.Process.Signal(syscall.SIGTERM))
	s.awaitCleanExit(app, exited)

	entry := gjson.Get(s.Read(cursor), "mcpServers.everything")
	command := []string{entry.Get("command").Str}
	for _, arg := range entry.Get("args").Array() {
		command = append(command, arg.Str)
	}
	harness.Equal(t, command[0], "/usr/bin/toolfunnel")
	c := s.Connect(harness.Options{Command: command})
	harness.Contains(t, c.Call("echo", M{"message": "installed"}).OK().Text(), "Echo: installed")
	c.Close()

	runIn(t, s.Home, s.Project, "dpkg", "--remove", "toolfunnel")
	for _, path := range strings.Fields(installed) {
		if strings.Contains(path, "toolfunnel") && s.Exists(path) {
			t.Errorf("%s is left", path)
		}
	}
	harness.Equal(t, s.Exists("mcp/expose.json"), true)
}
