//go:build stress && linux

package stress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func mountSmallDisk(t *testing.T, h *harness.Home) {
	if err := errors.Join(os.MkdirAll(h.Dir, 0o700), syscall.Mount("tmpfs", h.Dir, "tmpfs", 0, "size=256k")); err != nil {
		t.Fatal("mounting a small disk needs the namespace that `make stress` gives:", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(h.Dir, syscall.MNT_DETACH) })
}

func TestFullDisk(t *testing.T) {
	h := newHome(t)
	mountSmallDisk(t, h)
	h.Fixture("up")
	h.Hooks(M{"id": "guard", "matcher": "danger", "command": "exit 2"})
	h.Run("logs", "on")
	c := h.Connect()
	register := h.Read("tools/tools.register.json")
	if os.WriteFile(h.Path("filler"), make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk did not fill up")
	}
	for range 200 {
		c.Run("up_echo", M{}).OK()
	}
	c.Run("danger", M{}).Fails("guard")
	tool := M{"id": "new", "name": "new", "invoke": M{"type": "script", "path": "new.sh"}, "scriptText": "echo new"}
	c.Run("tf_tool_add", tool).Fails("no space left")
	harness.Equal(t, h.Read("tools/tools.register.json"), register)
	harness.Equal(t, h.Exists("tools/scripts/new.sh"), false)

	if err := os.Remove(h.Path("filler")); err != nil {
		t.Fatal(err)
	}
	c.Run("tf_tool_add", tool).OK()
	for line := range strings.Lines(h.Read("logs/toolfunnel.log.jsonl")) {
		harness.Equal(t, gjson.Valid(line), true)
	}
	harness.Contains(t, h.Read("logs/toolfunnel.log.jsonl"), "tool_add")
}

func TestReadOnlyHome(t *testing.T) {
	h := newHome(t)
	mountSmallDisk(t, h)
	h.Fixture("up")
	h.Write("logs/log.config.json", M{"enabled": true})
	if err := syscall.Mount("", h.Dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""); err != nil {
		t.Fatal(err)
	}
	c := h.Connect()
	harness.Contains(t, c.Search("grandchild").Text(), "up_spawn")
	c.Run("up_echo", M{}).OK()
	// The rules that could not be written hold all the same.
	c.Run("up_echo", M{"path": h.Path("toolfunnel.json")}).Fails("protect-home")
	c.Run("tf_log", M{"action": "disable"}).Fails("read-only file system")
	harness.Contains(t, h.Try("pause").Stderr, "read-only file system")
	harness.Contains(t, h.Try("doctor").Stdout, "cannot be written")
}

func TestClientThatStopsReading(t *testing.T) {
	const calls = 2000
	h := newHome(t)
	h.Fixture("up")
	gateway := h.Command(t.Context(), "--stdio")
	stdin, _ := gateway.StdinPipe()
	stdout, _ := gateway.StdoutPipe()
	if err := gateway.Start(); err != nil {
		t.Fatal(err)
	}
	for id := range calls {
		fmt.Fprintln(stdin, harness.JSON(M{"jsonrpc": "2.0", "id": id, "method": "tools/call",
			"params": M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_big", "args": M{"bytes": 512 << 10}}}}))
	}
	time.Sleep(5 * time.Second)
	stalled := measure(gateway.Process.Pid)
	t.Logf("with 1,000 MiB of answers unread: %+v", stalled)
	if stalled.peak > 256 {
		t.Error("the unread answers were not held back")
	}

	lines := bufio.NewReader(stdout)
	for range calls - 500 {
		if line, err := lines.ReadString('\n'); len(line) < 512<<10 {
			t.Fatalf("got %.300s (%v)", line, err)
		}
	}
	// It must also leave when asked, though its answers are stuck again.
	if err := errors.Join(gateway.Process.Signal(syscall.SIGTERM), gateway.Wait()); err != nil {
		t.Error(err)
	}
	harness.Equal(t, harness.Alive(int(h.Received("up", "start")[0].Get("pid").Int())), false)
}

func TestOutputWithoutEndAndInputPastEachLimit(t *testing.T) {
	h := newHome(t)
	h.Fixture("up")
	shellTools(h, map[string]string{"endless": "yes", "noisy": "yes >&2", "guarded": "true"})
	h.Hooks(M{"id": "chatty", "matcher": "guarded", "command": "yes"})
	c := h.Connect()
	pid := c.Cmd.Process.Pid
	capMemory(t, pid, 1<<30)
	before := measure(pid)
	trials := []func(){
		func() { c.Run("endless", nil).Fails("64 MiB") },
		func() { c.Run("noisy", nil).Fails("64 MiB") },
		func() { c.Run("guarded", nil).Fails("chatty", "128 MiB") },
		func() { c.Run("up_flood", nil).Fails("without end") },
		func() { c.Run("up_flood", M{"end": "\n"}).Fails("without end") },
		func() { c.Run("up_big", M{"bytes": 200 << 20}).Fails("128 MiB") },
		func() {
			c.Send(`{"jsonrpc":"2.0","id":"long","method":"ping","params":{"a":"` + strings.Repeat("x", 1<<30) + `"}}`)
			harness.Contains(t, c.Next("").Raw, `"long"`, "128 MiB")
		},
		func() {
			c.Send(`{"jsonrpc":"2.0","id":"deep","method":"ping","params":{"a":` + strings.Repeat("[", 50<<20))
			harness.Contains(t, c.Next("").Raw, `"deep"`, "10000 levels")
		},
		func() {
			c.Send("[" + strings.Repeat("0,", 20<<20) + "0]")
			harness.Contains(t, c.Next("").Raw, "batch")
		},
		func() {
			c.Send(`{"jsonrpc":"2.0","id":"wide","method":"ping","params":{` + strings.Repeat(`"a":0,`, 10<<20) + `"b":0}}`)
			harness.Contains(t, c.Next("").Raw, `"wide"`, "duplicate")
		},
		func() { c.Search(strings.Repeat("word ", 1<<20)).Fails("4096 bytes") },
		func() { c.Run(strings.Repeat("n", 10<<20), nil).Fails("not runnable") },
		func() {
			h.Write("tools/tools.state.json", `{"a":"`+strings.Repeat("x", 65<<20)+`"}`)
			harness.Contains(t, c.Search("echo").AllText(), "64 MiB")
			h.Write("tools/tools.state.json", `{"a":`+strings.Repeat("[", 1<<20))
			harness.Contains(t, c.Search("echo").AllText(), "tools.state.json")
			h.Write("tools/tools.state.json", "{}")
		},
		func() {
			release := filepath.Join(h.User, "release")
			var waits []func() gjson.Result
			for range 4097 {
				_, wait := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "up_sleep", "args": M{"ms": 3000, "until": release}}})
				waits = append(waits, wait)
			}
			harness.Contains(t, waits[4096]().Raw, "4096 requests")
			h.Write(release, "")
			for _, wait := range waits[:4096] {
				harness.Contains(t, wait().Raw, "slept")
			}
		},
	}
	for _, trial := range trials {
		trial()
		c.Run("up_echo", M{}).OK()
	}
	harness.Eventually(t, "its memory is handed back", func() bool { return measure(pid).memory <= before.memory+48 })
	t.Logf("from %+v to %+v", before, measure(pid))
}

func TestTenTimesTheUsualSize(t *testing.T) {
	h := newHome(t)
	var hooks []M
	for u := range 200 {
		var tools []M
		for n := range 50 {
			tools = append(tools, M{"name": fmt.Sprint("tool", n), "description": fmt.Sprintf("Handle item w%dx%d of the store.", u, n), "inputSchema": M{"type": "object"}})
		}
		id := fmt.Sprint("s", u)
		h.Write(filepath.Join(h.User, id+".json"), tools)
		h.Fixture(id, "-tools", filepath.Join(h.User, id+".json"))
		for n := range 5 {
			hooks = append(hooks, M{"id": fmt.Sprint(id, "-", n), "type": "rule", "decision": "deny", "matcher": fmt.Sprintf("%s_tool%d.?", id, n), "when": "tool_input.force == true"})
		}
	}
	h.Hooks(hooks...)
	first := h.Connect()
	harness.Eventually(t, "all are listed", func() bool { return strings.Contains(first.Search("").AllText(), "10017 tools") })
	first.Close()

	c := h.Connect()
	harness.Equal(t, c.Search("handle w199x49").JSON().Get("0.name").Str, "s199_tool49")
	harness.Equal(t, c.Run("s199_tool49", M{}).Text(), "s199 ran tool49")
	c.Run("s199_tool49", M{"force": true}).Fails("s199-4")
	after := measure(c.Cmd.Process.Pid)
	harness.Equal(t, after.children, 2) // the one upstream, and its watchdog
	t.Logf("with 10,000 tools, 200 upstreams and 1,000 hooks: %+v", after)
}

// A gateway that is starved of time must still read all that its children printed.
func TestStalledGatewayLosesNoOutput(t *testing.T) {
	h := newHome(t)
	shellTools(h, map[string]string{"hello": "echo hello"})
	h.Hooks(M{"id": "guard", "matcher": "Echo", "command": `cat >/dev/null; echo '{"decision":"block"}'`})
	c := h.Connect()
	ctx, stop := context.WithCancel(t.Context())
	var stalls, calls sync.WaitGroup
	stalls.Go(func() {
		every(ctx, 15*time.Millisecond, func(int) {
			_ = c.Cmd.Process.Signal(syscall.SIGSTOP)
			time.Sleep(250 * time.Millisecond)
			_ = c.Cmd.Process.Signal(syscall.SIGCONT)
		})
	})
	for range 200 {
		calls.Go(func() { c.Run("echo", nil).Fails("guard") })
		calls.Go(func() { harness.Contains(t, c.Run("hello", nil).Text(), "hello") })
	}
	calls.Wait()
	stop()
	stalls.Wait()
}
