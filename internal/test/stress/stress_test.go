//go:build stress && linux

package stress

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"toolfunnel/internal/test/harness"
)

var appPath = flag.String("app", "", "the desktop executable")

func TestMain(m *testing.M) { harness.Main(m) }

type M = harness.M

// The trials run the program as it ships, since the race detector multiplies its memory.
func newHome(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	h.Write("toolfunnel.json", M{"maxResultChars": 0}) // the trials move whole results
	h.Plain = true
	return h
}

// usage is what a gateway holds. Memory is in MiB, and leaves out its executable.
type usage struct{ memory, peak, descriptors, children int }

func measure(pid int) (u usage) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for name, target := range map[string]*int{"RssAnon:": &u.memory, "VmHWM:": &u.peak} {
		_, rest, _ := strings.Cut(string(status), name)
		_, _ = fmt.Sscan(rest, target)
		*target >>= 10
	}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	u.descriptors = len(descriptors)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		u.children += len(strings.Fields(string(children)))
	}
	return u
}

// capMemory makes the kernel refuse the process more than this, which would crash it.
func capMemory(t *testing.T, pid int, bytes uint64) {
	if err := unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil); err != nil {
		t.Fatal(err)
	}
}

func shellTools(h *harness.Home, commands map[string]string) {
	tools := []M{{"id": "echo", "name": "Echo", "invoke": M{"type": "builtin", "name": "echo"}}}
	for id, command := range commands {
		tools = append(tools, M{"id": id, "name": id, "invoke": M{"type": "shell", "command": command}})
	}
	h.Write("tools/tools.register.json", M{"tools": tools})
}
