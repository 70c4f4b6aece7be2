package clients_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolfunnel/internal/test/clients"
	"toolfunnel/internal/test/harness"
)

func TestMoreClientsStartUsFromOurEntry(t *testing.T) {
	programs := os.Getenv("TOOLFUNNEL_TEST_MORE_CLIENTS")
	for _, c := range []struct{ id, command, want string }{
		{"qwen-code", "qwen mcp list", "- Connected"},
		{"droid", "droid mcp list", "connected"},
		{"kilo", "kilo mcp list", "connected"},
		{"grok", "grok mcp doctor", "tools discovered"},
		{"codebuddy", "codebuddy mcp list", "Connected"},
	} {
		t.Run(c.id, func(t *testing.T) {
			if programs == "" {
				t.Skip("needs the clients that `make test-clients` installs")
			}
			h := harness.NewHome(t)
			ctx, run := newRun(t, h)
			h.Run("clients", "connect", c.id)
			words := strings.Fields(c.command)
			words[0] = filepath.Join(programs, words[0])
			output, err := clients.Isolated(ctx, run, words...).CombinedOutput()
			t.Logf("%s", output)
			harness.Equal(t, err, nil)
			harness.Contains(t, string(output), "toolfunnel", c.want)
			harness.Lacks(t, strings.ToLower(string(output)), "failed", "invalid", "disconnected")

			// The client may have rewritten its file, and our entry must still be known.
			harness.Contains(t, h.Run("clients", "connect", c.id).Stdout, "already connected")
			h.Run("clients", "disconnect", c.id)
			harness.Lacks(t, h.Run("clients", "list").Stdout, "connected")
		})
	}
}
