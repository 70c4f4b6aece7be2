//go:build unix

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"toolfunnel/internal/test/harness"
)

func TestAHookEndsWithAKilledGateway(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Hooks(M{"command": `trap '' TERM; sleep 600 & echo $! > helper; echo $$ > hook; sleep 0.1; echo $PPID > gateway; wait`})
	h.Connect().Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "echo"}})
	harness.Equal(t, syscall.Kill(pidIn(t, h, "gateway"), syscall.SIGKILL), nil)
	awaitEnd(t, pidIn(t, h, "hook"), pidIn(t, h, "helper"))
}

func TestAScriptThatFinishedWhileTheGatewayWasSuspendedIsNotLate(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	// It prints more than a pipe holds, so it cannot even finish until the gateway is back.
	tool := shellTool("slow", `kill -STOP $PPID; echo $PPID > gateway; head -c 300000 /dev/zero >&2; echo finished`)
	tool["timeout"] = 3
	withScripts(h, nil, tool)
	_, wait := h.Connect().Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "slow"}})
	gateway := pidIn(t, h, "gateway")
	time.Sleep(3500 * time.Millisecond)
	harness.Equal(t, syscall.Kill(gateway, syscall.SIGCONT), nil)
	harness.Contains(t, wait().Get("result.content.0.text").Str[:60], "finished")
}

func TestWithABarePathEveryChildGetsTheLoginShells(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "PATH=/usr/bin:/bin:/usr/sbin:/sbin")
	bin := filepath.Join(h.User, "bin")
	h.Write(filepath.Join(h.User, ".profile"), "echo >> '"+h.Path("logins")+"'; PATH="+bin+":$PATH; export PATH")
	h.Write(filepath.Join(bin, "checker"), "#!/bin/sh\n")
	harness.Equal(t, os.Chmod(filepath.Join(bin, "checker"), 0o700), nil)
	h.Hooks(M{"command": "cat >/dev/null && checker"})
	h.Fixture("up")
	harness.Contains(t, h.Connect().Run("up_whoami", M{"variable": "PATH"}).OK().Text(), bin)
	harness.Equal(t, h.Read("logins"), "\n")
}

func TestAPythonToolDoesNotShadowAnothersImports(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs Python")
	}
	h := harness.NewHome(t)
	h.Write("tools/scripts/random.py", "print('I am a tool')")
	h.Write("tools/scripts/shared.py", "word = 'helped'")
	h.Write("tools/scripts/dice.py", "import random, shared, sys\n"+
		"if __name__ == '__main__': print(shared.word, random.randint(4, 4), sys.argv == [__file__])")
	withScripts(h, nil, M{"id": "dice", "name": "dice", "invoke": M{"type": "script", "path": "scripts/dice.py"}})
	harness.Equal(t, h.Connect().Run("dice", nil).OK().JSON().Get("stdout").Str, "helped 4 True\n")
}

// A pack waits here, on a pipe in the place of a file that it copies.
func TestAPackUnderWayHoldsNoLock(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	entry := h.FixtureEntry("held")
	entry["holdChanged"] = true
	h.Upstream(entry)
	h.Run("upstreams", "test", "held")
	pins, _ := filepath.Glob(h.Path("mcp/pins/*.json"))
	harness.Equal(t, errors.Join(os.Remove(pins[0]), syscall.Mkfifo(pins[0], 0o600)), nil)
	packed := make(chan harness.Output)
	go func() { packed <- h.Try("pack") }()
	pipe, err := os.OpenFile(pins[0], os.O_WRONLY, 0)
	harness.Equal(t, err, nil)
	h.Run("hooks", "enable", "pre-tool-use/read-only")
	pipe.Close()
	harness.Contains(t, (<-packed).Stderr, "changed while it was being packed")
}
