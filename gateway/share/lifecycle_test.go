//go:build unix

package share

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/proc"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/test/harness"
	"toolfunnel/mcp"
	"toolfunnel/mcp/upstream"
)

type M = harness.M

// TestMain also plays the host, which Join starts from the running executable.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == HostCommand {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		code := Main(ctx, os.Args[2:], func() {})
		stop()
		os.Exit(code)
	}
	harness.Main(m)
}

// testHome has a host of its own, which runs the fixture as the upstream "up".
type testHome struct {
	*harness.Home
	t    *testing.T
	host int // the pid of the latest
}

func newTestHome(t *testing.T) *testHome {
	t.Parallel()
	h := &testHome{Home: harness.NewHome(t), t: t}
	t.Cleanup(func() {
		if h.host != 0 && harness.Alive(h.host) {
			_ = syscall.Kill(h.host, syscall.SIGTERM) // it may just have ended by itself
			h.awaitEnd(h.host)
		}
	})
	return h
}

func (h *testHome) join(key string) *Conn {
	h.t.Helper()
	entry := h.FixtureEntry("up")
	c, err := Join(h.t.Context(), Config{
		Config: upstream.Config{
			Target: upstream.Target{
				Name: "up", Command: proc.Command{Program: entry["command"].(string), Args: entry["args"].([]string)},
				Client: mcp.Client{Info: rawjson.Of("name", "test", "version", "1").Value()}, RequestTimeout: harness.Patience,
			},
			ListChanged: func() {}, Notified: func(string, rawjson.Object) {},
		},
		Home: h.Dir, Key: key,
		Inherited: func(...string) {}, MaxConcurrent: func() int { return 0 },
	})
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(c.Close)
	h.host = c.Status().Host
	return c
}

// call returns the text of the tool's result.
func (h *testHome) call(c *Conn, tool string, arguments M) (string, error) {
	params := rawjson.Members(rawjson.Value(harness.JSON(M{"name": tool, "arguments": arguments})))
	result, err := c.Call(h.t.Context(), upstream.Call{Method: "tools/call", Params: params, Timeout: harness.Patience})
	return gjson.GetBytes(result.Value(), "content.0.text").Str, err
}

// pid is that of the process that answers the client's calls.
func (h *testHome) pid(c *Conn) int {
	h.t.Helper()
	text, err := h.call(c, "whoami", M{})
	if err != nil {
		h.t.Fatal(err)
	}
	return int(gjson.Get(text, "pid").Int())
}

func (h *testHome) awaitEnd(pid int) {
	h.t.Helper()
	harness.Eventually(h.t, "the process has ended", func() bool { return !harness.Alive(pid) })
}

// awaitLoss returns why the client has lost its server.
func (h *testHome) awaitLoss(c *Conn) error {
	h.t.Helper()
	harness.Eventually(h.t, "the client is told", func() bool { return c.Err() != nil })
	return c.Err()
}

func TestAServerEndsWithItsLastClientAndThenTheHost(t *testing.T) {
	h := newTestHome(t)
	first, second := h.join("a"), h.join("a")
	pid := h.pid(first)
	first.Close()
	harness.Equal(t, h.pid(second), pid)
	second.Close()
	h.awaitEnd(pid)
	h.awaitEnd(h.host)
}

func TestAStopReachesEveryClientOfThatLaunchAndNoOther(t *testing.T) {
	h := newTestHome(t)
	first, second, other := h.join("a"), h.join("a"), h.join("b")
	pid, otherPID := h.pid(first), h.pid(other)
	first.Leave(ErrStopped)
	harness.Equal(t, errors.Is(h.awaitLoss(second), ErrStopped), true)
	h.awaitEnd(pid)
	harness.Equal(t, h.pid(other), otherPID)
	harness.Equal(t, h.pid(h.join("a")) == pid, false)
}

func TestACrashReachesEveryClientAndIsNotRepeated(t *testing.T) {
	h := newTestHome(t)
	first, second := h.join("a"), h.join("a")
	if _, err := h.call(first, "crash", M{}); err == nil {
		t.Fatal("the call succeeded")
	}
	harness.Equal(t, first.Err() != nil, true) // at once, so that its next call starts anew
	harness.Equal(t, errors.Is(h.awaitLoss(second), ErrStopped), false)
	h.pid(h.join("a"))
	harness.Equal(t, len(h.Received("up", "start")), 2)
	harness.Equal(t, len(h.Received("up", "tools/call")), 2)
}

func TestAKilledHostFailsItsCallsAndIsReplaced(t *testing.T) {
	h := newTestHome(t)
	c := h.join("a")
	pid, killed := h.pid(c), h.host
	done := make(chan error, 1)
	go func() {
		_, err := h.call(c, "sleep", M{"until": filepath.Join(h.Project, "never")})
		done <- err
	}()
	harness.Eventually(t, "the call has arrived", func() bool { return len(h.Received("up", "tools/call")) == 2 })
	if killed <= 0 || syscall.Kill(killed, syscall.SIGKILL) != nil {
		t.Fatalf("could not kill the host, %d", killed)
	}
	harness.Equal(t, errors.Is(<-done, errHostGone), true)
	h.awaitEnd(pid)
	h.pid(h.join("a"))
	harness.Equal(t, h.host == killed, false)
}
