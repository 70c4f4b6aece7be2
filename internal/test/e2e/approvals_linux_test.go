package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"toolfunnel/internal/test/harness"
)

// openTerminal gives the keyboard's end of a new terminal, and the program's.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("this system has no terminals:", err)
	}
	t.Cleanup(func() { keyboard.Close() })
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	harness.Equal(t, err, nil)
	harness.Equal(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0), nil)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Equal(t, err, nil)
	t.Cleanup(func() { terminal.Close() })
	return keyboard, terminal
}

func TestApprovalsInATerminal(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("hooks", "add", "careful", "--matcher", "Echo", "--ask", "--reason", "Be careful.")
	c := h.Connect()
	c.Run("echo", M{}).Fails("toolfunnel approvals")
	harness.Contains(t, h.Feed("y\n", "approvals").Stderr, "not a terminal")

	keyboard, terminal := openTerminal(t)
	screen, err := os.Create(filepath.Join(h.User, "screen"))
	harness.Equal(t, err, nil)
	defer screen.Close()
	waiter := h.Command(t.Context(), "approvals")
	waiter.Stdin = terminal
	waiter.Stdout = screen
	harness.Equal(t, waiter.Start(), nil)
	shows := func(text string) bool { return strings.Contains(h.Read(screen.Name()), text) }
	harness.Eventually(t, "it waits", func() bool { return shows("Waiting") })
	begin := func(text string) (int, func() string) {
		id, wait := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "echo", "args": M{"text": text}}})
		harness.Eventually(t, "the whole call is shown", func() bool { return shows(`"text": "` + text + `"`) })
		return id, func() string { return wait().Raw }
	}

	_, answer := begin(strings.Repeat("long ", 500) + "end")
	_, _ = io.WriteString(keyboard, "n\n")
	harness.Contains(t, answer(), "did not give it")

	id, _ := begin("withdrawn")
	c.Notify("notifications/cancelled", M{"requestId": id})
	harness.Eventually(t, "it says so", func() bool { return shows("no longer waits") })

	_, answer = begin("wanted")
	harness.Eventually(t, "a yes counts, once there was time to read", func() bool {
		_, _ = io.WriteString(keyboard, "s\n")
		return shows("Allowed.")
	})
	harness.Contains(t, answer(), "wanted")
	c.Run("echo", M{}).OK()

	harness.Equal(t, waiter.Process.Signal(os.Interrupt), nil)
	harness.Equal(t, waiter.Wait(), nil)
}
