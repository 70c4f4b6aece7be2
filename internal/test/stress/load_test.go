//go:build stress && linux

package stress

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

const (
	totalCalls     = 200_000
	clientCount    = 8
	callsInFlight  = 4 // of each client
	forbiddenValue = "forbidden"
)

var guards = []M{
	{"id": "rule", "type": "rule", "decision": "deny", "when": "tool_input.mark == '" + forbiddenValue + "' && tool_name != 'script'"},
	{"id": "command", "matcher": "script", "command": "read -r call; case $call in *" + forbiddenValue + "*) echo '{\"decision\":\"block\"}';; esac"},
}

// startApp runs the real desktop app on the home until the returned function kills it.
func startApp(t *testing.T, h *harness.Home) (kill func()) {
	app := exec.Command(*appPath)
	app.Env = append(slices.Clone(h.Env), "DISPLAY="+os.Getenv("DISPLAY"), "XAUTHORITY="+os.Getenv("XAUTHORITY"))
	app.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := app.Start(); err != nil {
		t.Error("starting the app:", err)
		return func() {}
	}
	return func() {
		_ = syscall.Kill(-app.Process.Pid, syscall.SIGKILL)
		_ = app.Wait()
		if app.ProcessState.Exited() {
			t.Errorf("the app had ended by itself: %v", app.ProcessState)
		}
	}
}

// every runs act again and again until ctx ends, and returns how often it did.
func every(ctx context.Context, interval time.Duration, act func(round int)) (rounds int) {
	for ; ctx.Err() == nil; rounds++ {
		act(rounds)
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
	return rounds
}

// mixedCall makes call number n, and reports whether it succeeded. One that does must have its own answer.
func mixedCall(t *testing.T, c *harness.Client, n int) bool {
	args := M{"n": n, "mark": "fine"}
	if n%7 == 0 {
		args["mark"] = forbiddenValue
	}
	var result harness.Result
	switch {
	case n%500 < 2:
		result = c.Run("script", args)
	case n%100 == 3:
		return !c.Search("give back the arguments").Get("isError").Bool()
	case n%1000 == 4:
		return len(c.Run("old_big", M{"bytes": 1 << 20}).Text()) == 1<<20
	case n%4 == 0:
		result = c.Run("echo", args)
	case n%4 == 1:
		result = c.Call("say", args)
	case n%4 == 2:
		result = c.Run("new_echo", args)
	default:
		result = c.Run("edited_echo", args)
	}
	if result.Get("isError").Bool() {
		return false
	}
	if !strings.Contains(result.Text(), fmt.Sprintf(":%d}", n)) || args["mark"] == forbiddenValue {
		t.Errorf("call %d with %v got %s", n, args, result.Raw)
	}
	return true
}

func TestMixedLoadUnderFaults(t *testing.T) {
	h := newHome(t)
	alias := M{"upstream": "old", "tool": "echo", "as": "say"}
	h.Fixture("new", "-modern")
	h.Fixture("edited")
	h.Upstream(h.FixtureEntry("old"), alias)
	shellTools(h, map[string]string{"script": "tee -a script.log"})
	h.Hooks(guards...)
	h.Run("logs", "on")
	h.Run("history", "on")
	warm := func(c *harness.Client) {
		for _, id := range []string{"old", "new", "edited"} {
			harness.Eventually(t, id+" serves", func() bool { return !c.Run(id+"_whoami", M{}).Get("isError").Bool() })
		}
	}
	var clients []*harness.Client
	var before []usage
	for i := range clientCount + 1 {
		c := h.Connect(harness.Options{Version: []string{harness.Legacy, harness.Modern}[i%2]})
		warm(c)
		for range 200 {
			c.Run("echo", M{})
		}
		clients = append(clients, c)
		before = append(before, measure(c.Cmd.Process.Pid))
	}
	restedGoroutines := clients[clientCount].Goroutines()
	clients = clients[:clientCount]

	ctx, stopFaults := context.WithCancel(t.Context())
	var faults, load sync.WaitGroup
	var kills, rewrites, restarts int
	faults.Go(func() {
		kills = every(ctx, 150*time.Millisecond, func(round int) {
			if pid := clients[round%clientCount].Run([]string{"old", "new", "edited"}[round%3]+"_whoami", M{}).JSON().Get("pid").Int(); pid > 0 {
				_ = syscall.Kill(int(pid), syscall.SIGKILL)
			}
		})
	})
	faults.Go(func() {
		rewrites = every(ctx, 40*time.Millisecond, func(round int) {
			switch manifest := h.Path("hooks/hooks.manifest.json"); round % 40 {
			case 0:
				h.Upstream(h.FixtureEntry("edited", "-page", strconv.Itoa(round%7+1)), alias)
			case 1, 11, 21, 31: // as an editor that saves in place, caught half way
				_ = os.WriteFile(manifest, []byte(h.Read(manifest)[:round%30]), 0o600)
			case 5, 25:
				h.Run("tools", []string{"hot", "unhot"}[round/20%2], "echo")
			default:
				h.Hooks(append(slices.Clone(guards), M{"id": fmt.Sprint("idle-", round), "type": "rule", "decision": "deny", "when": "false"})...)
			}
		})
	})
	faults.Go(func() {
		kill := func() {}
		restarts = every(ctx, 6*time.Second, func(int) {
			kill()
			kill = startApp(t, h)
		})
		kill()
	})
	var next, succeeded atomic.Int64
	began := time.Now()
	for i := range clientCount * callsInFlight {
		load.Go(func() {
			for n := int(next.Add(1)); n <= totalCalls && !t.Failed(); n = int(next.Add(1)) {
				if mixedCall(t, clients[i%clientCount], n) {
					succeeded.Add(1)
				}
			}
		})
	}
	load.Wait()
	stopFaults()
	faults.Wait()
	t.Logf("%d calls in %v, of which %d succeeded and a seventh were to be denied; %d upstreams killed, %d files rewritten, %d starts of the app",
		totalCalls, time.Since(began).Round(time.Second), succeeded.Load(), kills, rewrites, restarts)
	if succeeded.Load() < totalCalls*8/10 {
		t.Error("too many calls failed")
	}

	checkWhatRan(t, h)
	checkAuditLog(t, h)
	for i, c := range clients {
		harness.Equal(t, len(c.Unasked("")), 0) // a second answer to any call would be here
		warm(c)
		var after usage
		harness.Eventually(t, fmt.Sprintf("gateway %d is back at %+v", i, before[i]), func() bool {
			if now := measure(c.Cmd.Process.Pid); now != after {
				t.Logf("gateway %d has %+v", i, now) // so that a failure says what is held
				after = now
			}
			return after.children == before[i].children && after.descriptors <= before[i].descriptors+1 && after.memory <= before[i].memory+16
		})
		goroutines := c.Goroutines()
		t.Logf("gateway %d: from %+v and about %d goroutines to %+v and %d", i, before[i], restedGoroutines, after, goroutines)
		if goroutines > restedGoroutines+callsInFlight+2 {
			t.Error("goroutines have leaked")
		}
	}
}

func checkWhatRan(t *testing.T, h *harness.Home) {
	harness.Lacks(t, h.Read("script.log"), forbiddenValue)
	ran := map[int64]bool{}
	for _, id := range []string{"old", "new", "edited"} {
		for _, call := range h.Received(id, "tools/call") {
			n := call.Get("params.arguments.n").Int()
			if n != 0 && ran[n] || strings.Contains(call.Raw, forbiddenValue) {
				t.Errorf("this call was denied or repeated, and ran: %s", call.Raw)
			}
			ran[n] = true
		}
	}
	if len(ran) < totalCalls/2 {
		t.Errorf("only %d calls reached an upstream", len(ran))
	}
}

func checkAuditLog(t *testing.T, h *harness.Home) {
	files, _ := filepath.Glob(h.Path("logs/toolfunnel.log.jsonl*"))
	lines := 0
	for _, file := range files {
		for line := range strings.Lines(h.Read(file)) {
			lines++
			if !gjson.Valid(line) || !strings.HasSuffix(line, "}\n") {
				t.Fatalf("a torn line in %s: %q", file, line)
			}
		}
	}
	t.Logf("%d whole audit lines", lines)
	if lines < totalCalls {
		t.Error("the audit log is short")
	}
}
