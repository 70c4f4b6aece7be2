package dist

import (
	"testing"

	"toolfunnel/internal/test/harness"
)

func TestSharedUpstreamOnWindows(t *testing.T) {
	w := newWindows(t)
	w.Upstream(M{"id": "up", "command": `C:\fixture.exe`, "args": []string{"-stubborn"}, "share": true, "maxConcurrent": 1})
	program := unpack(t, "windows-amd64")
	server := func(c *harness.Client) int64 { return c.Run("up_whoami", M{}).OK().JSON().Get("pid").Int() }
	first, second := w.serve(program, "--stdio"), w.serve(program, "--stdio")
	pid := server(first)
	harness.Equal(t, server(second), pid)
	harness.Equal(t, first.Close(), 0)
	harness.Equal(t, server(second), pid)
	harness.Equal(t, w.running("fixture.exe"), 1)

	status := harness.Output{Stdout: w.run(program, "status", "--json")}.JSON()
	host := status.Get("clients.0.upstreams.0.host")
	if host.Int() == 0 {
		t.Fatalf("status names no host: %s", status.Raw)
	}
	w.run("taskkill", "/f", "/pid", host.Raw)
	harness.Eventually(t, "the killed host's server is gone", func() bool { return w.running("fixture.exe") == 0 })
	server(second)
	harness.Lacks(t, second.Stderr(), "own copy")

	harness.Equal(t, second.Close(), 0)
	harness.Eventually(t, "the host and its server are gone", func() bool {
		return w.running("fixture.exe") == 0 && w.running("toolfunnel.exe") == 0
	})
}
