package disttest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"toolfunnel/internal/harness"
)

// background starts a command that is ended with the test, and returns a reader of its output.
func background(t *testing.T, env []string, command ...string) *bufio.Reader {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Dir = env, os.TempDir()
	output, _ := cmd.StdoutPipe() // fails only on a command that has started
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	return bufio.NewReader(output)
}

func firstLine(t *testing.T, output *bufio.Reader) string {
	t.Helper()
	line, err := output.ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

// display starts an X server for one test.
func display(t *testing.T) string {
	return ":" + firstLine(t, background(t, nil, "Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x900x24"))
}

var installedFiles = []string{
	"/usr/bin/toolfunnel", "/usr/bin/toolfunnel-desktop", "/usr/share/applications/toolfunnel.desktop",
	"/usr/share/icons/hicolor/scalable/apps/toolfunnel.svg", "/usr/share/icons/hicolor/128x128/apps/toolfunnel.png",
	"/usr/share/bash-completion/completions/toolfunnel", "/usr/share/fish/vendor_completions.d/toolfunnel.fish", "/usr/share/doc/toolfunnel",
}

func TestDebianPackage(t *testing.T) {
	file := release(t, "-linux-"+runtime.GOARCH+".deb")
	if os.Getuid() != 0 || exists("/usr/bin/toolfunnel") {
		t.Skip("installs and removes the package, so it needs root on a system that does not have it")
	}
	run(t, nil, "dpkg", "--install", file)
	t.Cleanup(func() { _, _ = attempt(nil, "dpkg", "--purge", "toolfunnel") })
	for _, path := range installedFiles {
		harness.Equal(t, exists(path), true)
	}
	harness.Equal(t, run(t, nil, "desktop-file-validate", "/usr/share/applications/toolfunnel.desktop"), "")
	harness.Contains(t, run(t, nil, "bash", "-c", ". /usr/share/bash-completion/completions/toolfunnel && complete -p toolfunnel"), "__start_toolfunnel")

	h := harness.NewHome(t)
	t.Run("in use", func(t *testing.T) {
		h.Write(filepath.Join(h.User, ".cursor", "mcp.json"), "{}")
		server := harness.NPM(t, "@modelcontextprotocol/server-everything/dist/index.js")
		run(t, h.Env, "/usr/bin/toolfunnel", "upstreams", "add", "everything", "--", "node", server)

		desktop := append([]string{"DISPLAY=" + display(t), "NO_AT_BRIDGE=1"}, h.Env...)
		desktop = append(desktop, "DBUS_SESSION_BUS_ADDRESS="+firstLine(t, background(t, desktop, "dbus-daemon", "--session", "--nofork", "--print-address")))
		background(t, desktop, "/usr/bin/toolfunnel-desktop")
		harness.Eventually(t, "the window shows", func() bool {
			_, err := attempt(desktop, "xdotool", "search", "--onlyvisible", "--name", "^ToolFunnel$")
			return err == nil
		})
		run(t, h.Env, "/usr/bin/toolfunnel", "clients", "connect", "cursor")
		entry := cursorEntry(t, h, h.User)
		harness.Equal(t, entry[0], "/usr/bin/toolfunnel")
		c := h.Connect(harness.Options{Command: entry})
		harness.Contains(t, c.Run("everything_echo", M{"message": "installed"}).OK().Text(), "Echo: installed")
		c.Close()
	})

	run(t, nil, "dpkg", "--remove", "toolfunnel")
	for _, path := range installedFiles {
		harness.Equal(t, exists(path), false)
	}
	harness.Equal(t, h.Exists("mcp/expose.json"), true)
}

func TestRPMPackage(t *testing.T) {
	file, root := release(t, "-linux-"+runtime.GOARCH+".rpm"), t.TempDir()
	if os.Getuid() != 0 {
		t.Skip("rpm needs root to install into a folder")
	}
	harness.Contains(t, run(t, nil, "rpm", "--root", root, "--query", "--requires", "--package", file), "libwebkit2gtk-4.1.so.0()(64bit)")
	run(t, nil, "rpm", "--root", root, "--install", "--nodeps", "--force-debian", file)
	for _, path := range installedFiles {
		harness.Equal(t, exists(root+path), true)
	}
	harness.Contains(t, run(t, nil, root+"/usr/bin/toolfunnel-desktop", "--version"), version(t))
	run(t, nil, "rpm", "--root", root, "--erase", "--force-debian", "toolfunnel")
	for _, path := range installedFiles {
		harness.Equal(t, exists(root+path), false)
	}
}
