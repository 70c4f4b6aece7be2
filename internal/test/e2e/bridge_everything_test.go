package e2e

import (
	"context"
	"net"
	"os/exec"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

const everythingScript = "@modelcontextprotocol/server-everything/dist/index.js"

// serveEverything starts server-everything on loopback with one of its HTTP transports, and returns its origin.
func serveEverything(t *testing.T, env []string, transport string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	_, port, _ := net.SplitHostPort(free.Addr().String())
	cmd := exec.Command("node", "--require", harness.Source("internal/test/conformance/loopback.cjs"), harness.NPM(t, everythingScript), transport)
	cmd.Env = append([]string{"PORT=" + port}, env...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	harness.Eventually(t, "server-everything listens", func() bool {
		conn, err := net.Dial("tcp", free.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return "http://" + free.Addr().String()
}

func TestEverythingFromTheTypeScriptClient(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ client, surface, upstream string }{
		{"stdio", "lean", "stdio"}, {"stdio", "wrap", "stdio"}, {"http", "lean", "stdio"}, {"http", "wrap", "stdio"},
		{"stdio", "lean", "http"}, {"http", "wrap", "sse"},
	} {
		t.Run(c.client+" "+c.surface+" "+c.upstream, func(t *testing.T) {
			t.Parallel()
			home := harness.NewHome(t)
			entry := M{"id": "all", "transport": c.upstream}
			switch c.upstream {
			case "stdio":
				entry["command"] = "node"
				entry["args"] = []string{harness.NPM(t, everythingScript)}
			case "http":
				entry["url"] = serveEverything(t, home.Env, "streamableHttp") + "/mcp"
			case "sse":
				entry["url"] = serveEverything(t, home.Env, "sse") + "/sse"
			}
			home.Upstream(entry)

			prefix, flags := "all_", []string(nil)
			if c.surface == "wrap" {
				prefix = ""
				flags = []string{"--wrap", "all"}
			}
			target := append([]string{harness.Binary(t), "--stdio"}, flags...)
			if c.client == "http" {
				target = []string{home.Serve(flags...).URL}
			}
			ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
			defer cancel()
			client := exec.CommandContext(ctx, "node", append([]string{harness.Source("testdata/sdk/everything.cjs"), prefix}, target...)...)
			client.Env = append([]string{"NODE_PATH=" + harness.NPM(t, "")}, home.Env...)
			output, _ := client.CombinedOutput()
			harness.Contains(t, string(output), "everything works")
			harness.Lacks(t, string(output), "DATA RACE")
		})
	}
}

// The filesystem server asks for roots once, at a moment when an HTTP client has no stream open.
func TestRootsReachAServerThatAnHTTPHandshakeStarted(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Upstream(M{"id": "files", "command": "node", "args": []string{harness.NPM(t, "@modelcontextprotocol/server-filesystem/dist/index.js")}})
	client := home.Serve("--wrap", "files").Connect(harness.Options{Capabilities: M{"roots": M{}}}, "")
	harness.Eventually(t, "the server has the client's root", func() bool {
		call := client.Begin("tools/call", M{"name": "list_allowed_directories"})
		message := call.Next()
		if message.Get("method").Str == "roots/list" {
			client.Send(M{"id": message.Get("id").Value(), "result": M{"roots": []M{{"uri": "file://" + home.Project}}}})
			message = call.Next()
		}
		return strings.Contains(message.Raw, home.Project)
	})
}
