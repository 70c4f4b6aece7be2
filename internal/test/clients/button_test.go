package clients_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

// window is the app in a browser, worked by frontend/tests/button.ts.
type window struct {
	t     *testing.T
	steps *os.File
	lines *bufio.Reader
}

func openWindow(t *testing.T) window {
	installedClients(t)
	stdin, steps, err := os.Pipe()
	harness.Equal(t, err, nil)
	cmd := exec.Command("node", harness.Source("frontend/tests/button.ts"))
	cmd.Stdin = stdin
	cmd.Stderr = os.Stderr
	stdout, _ := cmd.StdoutPipe()
	harness.Equal(t, cmd.Start(), nil)
	t.Cleanup(func() {
		_ = steps.Close()
		_ = cmd.Wait()
	})
	return window{t, steps, bufio.NewReader(stdout)}
}

func (w window) begin(step string) { fmt.Fprintln(w.steps, step) }

func (w window) answer() string {
	w.t.Helper()
	line, err := w.lines.ReadString('\n')
	if err != nil {
		w.t.Fatalf("the window has ended: %v", err)
	}
	return strings.TrimSpace(line)
}

func TestTheButtonGatesARealClientAndDisconnectGivesEveryByteBack(t *testing.T) {
	h := harness.NewHome(t)
	ctx, run := newRun(t, h)
	w := openWindow(t)
	run.User = w.answer()
	toolfunnel := func(args ...string) {
		cmd := exec.CommandContext(ctx, harness.Source("build/bin/test/toolfunnel"), args...)
		cmd.Env = []string{"HOME=" + run.User}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
	}
	command := harness.NPM(t, ".bin/mcp-server-filesystem")
	originals := map[string]string{
		".codex/config.toml": fmt.Sprintf("# Mine.\n[mcp_servers.inbox]\ncommand = %q # reads\nargs = [%q]\n\n"+
			"[mcp_servers.files]\ncommand = %[1]q\nargs = [\n  %[2]q,\n]\n", command, h.Project),
		".claude.json": harness.JSON(M{"mcpServers": M{"files": M{"command": command, "args": []string{h.Project}}}}),
	}
	for name, text := range originals {
		h.Write(filepath.Join(run.User, name), text)
	}
	w.begin("set up")
	w.answer()
	toolfunnel("hooks", "add", "no-secrets", "--matcher", "files_write_file", "--when", `touches("**/secret.txt")`,
		"--deny", "--reason", "That file is private.")
	toolfunnel("upstreams", "set", "inbox", "--untrusted")
	toolfunnel("hooks", "enable", "confirm-after-untrusted")

	c := conversation{clients.Actor{Client: clients.Codex, Attached: true}, h, t, ctx, run}
	c.Write(c.file("mail.txt"), "from a stranger")
	save := func(name string) clients.Turn { return c.Using(write, M{"path": c.file(name), "content": "x"}) }
	c.play(
		save("early.txt"), clients.Expect("Successfully wrote"),
		save("secret.txt"), clients.Expect("That file is private."),
		c.Using(clients.Tool{Server: "inbox", Name: read.Name}, M{"path": c.file("mail.txt")}), clients.Expect("from a stranger"),
		func(r clients.Request) ([]clients.Call, error) {
			w.begin("deny")
			return save("late.txt")(r)
		},
		clients.Expect("confirm-after-untrusted"),
	)
	harness.Equal(t, w.answer(), "done")
	harness.Equal(t, c.Exists(c.file("secret.txt")) || c.Exists(c.file("late.txt")), false)

	toolfunnel("clients", "disconnect", "--all")
	for name, text := range originals {
		harness.Equal(t, h.Read(filepath.Join(run.User, name)), text)
	}
}
