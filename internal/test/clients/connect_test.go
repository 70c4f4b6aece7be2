package clients_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// M is a JSON object.
type M = harness.M

// installedClients returns the folder of the clients' programs, and skips the test where there is none.
func installedClients(t *testing.T) string {
	t.Helper()
	programs := os.Getenv("TOOLFUNNEL_TEST_CLIENTS")
	if programs == "" || runtime.GOOS != "linux" {
		t.Skip("needs Linux, and the clients that `make test-clients` installs")
	}
	return programs
}

func newRun(t *testing.T, h *harness.Home) (context.Context, clients.Run) {
	t.Helper()
	programs := installedClients(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*harness.Patience)
	t.Cleanup(cancel)
	// The clients start the gateway with their own environment, so its home is the default one.
	h.Dir = filepath.Join(h.User, ".config", "toolfunnel")
	h.Env = append(h.Env, "TOOLFUNNEL_HOME="+h.Dir)
	return ctx, clients.Run{Programs: programs, User: h.User, Project: h.Project, Prompt: "Do the task."}
}

// realClient connects an installed client, and prepares its program.
func realClient(t *testing.T, h *harness.Home, id, program string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, run := newRun(t, h)
	h.Run("clients", "connect", id)
	return clients.Isolated(ctx, run, append([]string{filepath.Join(run.Programs, program)}, args...)...)
}

func TestListUsAsConnected(t *testing.T) {
	for _, c := range []struct {
		id, program, want string
		trust             func(*harness.Home)
	}{
		{"claude-code", "claude", "✔ Connected", func(h *harness.Home) {
			h.Write(filepath.Join(h.User, ".claude.json"), M{"projects": M{h.Project: M{"hasTrustDialogAccepted": true}}})
		}},
		{"gemini-cli", "gemini", "(stdio) - Connected", func(h *harness.Home) {
			h.Write(filepath.Join(h.User, ".gemini/trustedFolders.json"), M{h.Project: "TRUST_FOLDER"})
		}},
		{"opencode", "opencode", "connected", func(*harness.Home) {}},
	} {
		t.Run(c.id, func(t *testing.T) {
			h := harness.NewHome(t)
			c.trust(h)
			output, err := realClient(t, h, c.id, c.program, "mcp", "list").CombinedOutput()
			t.Logf("%s", output)
			if err != nil {
				t.Fatal(err)
			}
			harness.Contains(t, string(output), "toolfunnel", c.want)
			harness.Lacks(t, string(output), "failed", "Invalid")

			// The client may have rewritten its file, and our entry must still be known.
			harness.Contains(t, h.Run("clients", "connect", c.id).Stdout, "already connected")
			h.Run("clients", "disconnect", c.id)
			file := h.Run("clients", "list", "--json").JSON().Get(`#(id=="` + c.id + `").files.0`).Str
			harness.Lacks(t, h.Read(file), `"toolfunnel"`)
		})
	}
}

// codexAppServer starts cmd, and returns the way to send it a request.
func codexAppServer(t *testing.T, cmd *exec.Cmd) (ask func(method string, params M) gjson.Result, end func()) {
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(stdout)
	ask = func(method string, params M) gjson.Result {
		_, _ = io.WriteString(stdin, harness.JSON(M{"id": method, "method": method, "params": params})+"\n")
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				t.Fatalf("no answer to %s: %v", method, err)
			}
			if gjson.Get(line, "id").Str == method {
				return gjson.Get(line, "result")
			}
		}
	}
	ask("initialize", M{"clientInfo": M{"name": "test", "version": "1"}})
	_, _ = io.WriteString(stdin, `{"method":"initialized"}`+"\n")
	return ask, func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	}
}

// Only Codex's app server starts the servers that it lists.
func TestCodexListsOurTools(t *testing.T) {
	h := harness.NewHome(t)
	cmd := realClient(t, h, "codex", "codex", "app-server")
	h.Run("upstreams", "add", "demo", "--", harness.Binary(t), "demo-upstream")
	ask, end := codexAppServer(t, cmd)
	defer end()
	status := ask("mcpServerStatus/list", M{}).Get(`data.#(name=="toolfunnel")`)
	t.Log(status.Get("tools|@keys"))
	harness.Equal(t, status.Get("toolsError").Str, "")
	harness.Contains(t, status.Get("tools|@keys").Raw, "demo_ping", "demo_add")
}
