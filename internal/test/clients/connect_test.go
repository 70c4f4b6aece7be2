package e2e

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

	"toolfunnel/internal/test/harness"
)

// realClient connects an installed client, and prepares its program to run in
// the test's home, with no network.
func realClient(t *testing.T, h *harness.Home, id, program string, args ...string) *exec.Cmd {
	t.Helper()
	programs := os.Getenv("TOOLFUNNEL_TEST_CLIENTS")
	if programs == "" || runtime.GOOS != "linux" {
		t.Skip("needs Linux, and the clients that `make test-clients` installs")
	}
	h.Run("clients", "connect", id)
	isolation := []string{"--net"}
	if os.Geteuid() != 0 {
		isolation = append(isolation, "--map-root-user")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*harness.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "unshare", append(isolation, "sh", "-c", `ip link set lo up && exec "$@"`, "sh", filepath.Join(programs, program))...)
	cmd.Args = append(cmd.Args, args...)
	cmd.Dir = h.Project
	cmd.Env = []string{"HOME=" + h.User, "PATH=" + os.Getenv("PATH") + ":/usr/sbin", "NO_COLOR=1"}
	return cmd
}

func TestRealClientsListUsAsConnected(t *testing.T) {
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
			harness.Lacks(t, h.Read(clientFile(h, c.id)), `"toolfunnel"`)
		})
	}
}

// Only Codex's app server starts the servers that it lists.
func TestRealClientsCodexListsOurTools(t *testing.T) {
	h := harness.NewHome(t)
	cmd := realClient(t, h, "codex", "codex", "app-server")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	}()
	lines := bufio.NewReader(stdout)
	ask := func(id int, method string, params M) gjson.Result {
		_, _ = io.WriteString(stdin, harness.JSON(M{"id": id, "method": method, "params": params})+"\n")
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				t.Fatalf("no answer to %s: %v", method, err)
			}
			if gjson.Get(line, "id").Int() == int64(id) {
				return gjson.Get(line, "result")
			}
		}
	}
	ask(1, "initialize", M{"clientInfo": M{"name": "test", "version": "1"}})
	_, _ = io.WriteString(stdin, `{"method":"initialized"}`+"\n")
	status := ask(2, "mcpServerStatus/list", M{}).Get(`data.#(name=="toolfunnel")`)
	t.Log(status.Get("tools|@keys"))
	harness.Equal(t, status.Get("toolsError").Str, "")
	harness.Contains(t, status.Get("tools|@keys").Raw, "toolfunnel_list_tools", "toolfunnel_run_tool")
}
