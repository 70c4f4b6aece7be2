//go:build stress && linux

package stress

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

// processesWith finds the processes whose command line holds every one of parts.
func processesWith(parts ...string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file)
		matches := true
		for _, part := range parts {
			matches = matches && strings.Contains(string(line), part)
		}
		if pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file))); matches {
			pids = append(pids, pid)
		}
	}
	return pids
}

func newSharedHome(t *testing.T, flags ...string) *harness.Home {
	h := newHome(t)
	entry := h.FixtureEntry("up", flags...)
	entry["share"] = true
	h.Upstream(entry)
	return h
}

func hostsOf(h *harness.Home) []int { return processesWith("share-host", h.Dir) }

func TestHostsKilledUnderLoad(t *testing.T) {
	h := newSharedHome(t, "-stubborn")
	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	defer stop()
	var clients []*harness.Client
	var work sync.WaitGroup
	var lastCall, answered atomic.Int64
	for i := range 6 {
		c := h.Connect(harness.Options{Version: []string{harness.Legacy, harness.Modern}[i%2]})
		clients = append(clients, c)
		for range 3 {
			work.Go(func() {
				every(ctx, time.Millisecond, func(int) {
					n := lastCall.Add(1)
					if result := c.Run("up_echo", M{"n": n}); !result.Get("isError").Bool() {
						harness.Equal(t, result.JSON().Get("n").Int(), n)
						answered.Add(1)
					}
				})
			})
		}
	}
	var grandchildren, descendants []int
	kills := 0
	every(ctx, 700*time.Millisecond, func(int) {
		if pid, err := strconv.Atoi(clients[0].Run("up_spawn", M{}).Text()); err == nil {
			grandchildren = append(grandchildren, pid)
		}
		for _, host := range hostsOf(h) {
			lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", host))
			for _, list := range lists { // its servers and its watchdog
				children, _ := os.ReadFile(list)
				for child := range strings.FieldsSeq(string(children)) {
					pid, _ := strconv.Atoi(child)
					descendants = append(descendants, pid)
				}
			}
			if syscall.Kill(host, syscall.SIGKILL) == nil {
				kills++
			}
		}
	})
	work.Wait()

	ran := map[int64]bool{}
	for _, call := range h.Received("up", "tools/call") {
		n := call.Get("params.arguments.n")
		if n.Exists() && ran[n.Int()] {
			t.Errorf("call %d ran twice", n.Int())
		}
		ran[n.Int()] = true
	}
	t.Logf("%d hosts killed; %d of %d calls answered", kills, answered.Load(), lastCall.Load())
	harness.Equal(t, kills >= 5 && answered.Load() > 1000, true)
	servers := map[int64]bool{}
	for _, c := range clients {
		harness.Eventually(t, "the client works again", func() bool { return !c.Run("up_echo", M{}).Get("isError").Bool() })
		servers[c.Run("up_whoami", M{}).OK().JSON().Get("pid").Int()] = true
		harness.Lacks(t, c.Stderr(), "own copy")
	}
	harness.Equal(t, len(servers), 1)

	for _, c := range clients {
		c.Close()
	}
	harness.Eventually(t, "no process is left", func() bool { return len(processesWith(filepath.Dir(h.Dir))) == 0 })
	for _, pid := range append(grandchildren, descendants...) {
		harness.Equal(t, harness.Alive(pid), false)
	}
}

func TestSuspendedHostHoldsUpNoCallForLong(t *testing.T) {
	h := newSharedHome(t)
	c := h.Connect()
	c.Run("up_echo", M{}).OK()
	host := int(h.Run("status", "--json").JSON().Get("clients.0.upstreams.0.host").Int())
	if host == 0 || syscall.Kill(host, syscall.SIGSTOP) != nil {
		t.Fatal("there is no host to suspend")
	}
	t.Cleanup(func() { _ = syscall.Kill(host, syscall.SIGKILL) })
	c.Run("up_echo", M{}).Fails("did not answer", "not repeated")
	c.Run("up_echo", M{}).OK()
	harness.Contains(t, h.Try("status").Stdout, "not shared", "did not answer")
}

func TestSuspendedClientHoldsUpNoOther(t *testing.T) {
	h := newSharedHome(t)
	h.Run("upstreams", "set", "up", "--max-concurrent", "100", "--no-test") // or calls that may write would take turns
	stalled, other := h.Connect(), h.Connect()
	other.Run("up_echo", M{}).OK()
	release := filepath.Join(h.User, "release")
	var waits []func() gjson.Result
	for range 50 {
		args := M{"steps": 2000, "until": release}
		_, wait := stalled.Begin("tools/call", M{"name": "toolfunnel_run_tool", "_meta": M{"progressToken": len(waits)}, "arguments": M{"name": "up_sleep", "args": args}})
		waits = append(waits, wait)
	}
	harness.Eventually(t, "its calls run", func() bool { return len(h.Received("up", "tools/call")) == 51 })
	_ = stalled.Cmd.Process.Signal(syscall.SIGSTOP)
	h.Write(release, "")
	for range 200 {
		other.Run("up_big", M{"bytes": 64 << 10}).OK()
	}
	_ = stalled.Cmd.Process.Signal(syscall.SIGCONT)
	for _, wait := range waits {
		harness.Contains(t, wait().Raw, "slept")
	}
}
