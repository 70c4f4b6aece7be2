//go:build window && linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolfunnel/internal/test/harness"
)

// These use the app that `make build` has made, as a person does. `make test-desktop` runs them.

func (s *desktopSession) startApp(args ...string) (app *exec.Cmd, exited <-chan struct{}) {
	app = s.command(s.built("toolfunnel-desktop"), args...)
	return app, s.start(app)
}

func (s *desktopSession) connect() *harness.Client {
	return s.Connect(harness.Options{Name: "editor", Command: []string{s.built("toolfunnel"), "--stdio"}})
}

func (s *desktopSession) awaitCleanExit(app *exec.Cmd, exited <-chan struct{}) {
	s.t.Helper()
	select {
	case <-exited:
		harness.Equal(s.t, app.ProcessState.ExitCode(), 0)
	case <-time.After(harness.Patience):
		s.t.Fatal("the app did not quit")
	}
}

// awaitText waits for the effect of a click. Its tick is no sign, since GTK moves that first.
func (s *desktopSession) awaitText(file, text string) {
	s.t.Helper()
	harness.Eventually(s.t, file+" holds "+text, func() bool { return strings.Contains(s.Read(file), text) })
}

// askToWrite begins a call that needs approval, and returns the file that it would write.
func (s *desktopSession) askToWrite(c *harness.Client, name string) (file string, wait func() string) {
	s.Hooks(M{"type": "rule", "matcher": "my_box_write", "decision": "ask", "reason": "It writes."})
	file = filepath.Join(s.User, name)
	_, response := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "my_box_write", "args": M{"path": file, "text": "x"}}})
	return file, func() string { return response().Get("result.content.0.text").Str }
}

func TestDesktopTrayGovernsAnotherProcess(t *testing.T) {
	s := newDesktopSession(t)
	s.serveTray()
	s.Fixture("my_box")
	c := s.connect()
	app, exited := s.startApp("--hidden")
	s.awaitItem("Serving 1 client")
	s.awaitIcon("fine")
	s.awaitHiddenStart()

	s.clickItem("Pause all calls")
	s.awaitIcon("paused")
	c.Run("my_box_echo", M{}).Fails("paused")
	s.check(s.command(s.built("toolfunnel"), "resume").Run())
	s.awaitItem("Pause all calls")
	c.Run("my_box_echo", M{}).OK()

	s.clickItem("Audit log")
	s.awaitText("logs/toolfunnel.log.jsonl", "log_config")
	s.clickItem("✓my__box") // a single underscore would mark a mnemonic
	s.awaitText("logs/toolfunnel.log.jsonl", `"via":"tray","event":"mcp_state"`)
	c.Run("my_box_echo", M{}).Fails("disabled")
	s.clickItem("Start at login")
	s.awaitText(filepath.Join(s.User, ".config/autostart/toolfunnel.desktop"), s.built("toolfunnel-desktop"))

	s.clickItem("Open ToolFunnel")
	s.awaitWindow(true)
	s.closeWindow()
	s.awaitWindow(false)
	s.awaitCleanExit(s.startApp()) // a second launch
	s.awaitWindow(true)

	s.clickItem("Quit")
	s.awaitCleanExit(app, exited)
	c.Run("uuid", M{}).OK()
}

func TestDesktopApprovesForAnotherProcess(t *testing.T) {
	s := newDesktopSession(t)
	s.serveTray()
	s.Fixture("my_box")
	app, exited := s.startApp("--hidden")
	c := s.connect()
	s.awaitHiddenStart()

	allowed, wait := s.askToWrite(c, "allowed")
	s.awaitNotifications("editor wants to run my_box_write")
	s.awaitItem("Review my__box__write from editor…")
	s.awaitIcon("attention")
	s.awaitWindow(true)
	s.press("Allow once")
	harness.Equal(t, wait(), "written")
	s.awaitNotifications("")
	s.awaitWindow(false) // it came forward only to ask

	denied, wait := s.askToWrite(c, "denied")
	s.awaitWindow(true)
	s.press("Deny")
	harness.Contains(t, wait(), "did not give it")
	s.awaitIcon("fine")

	unanswered, wait := s.askToWrite(c, "unanswered")
	s.awaitIcon("attention")
	s.check(app.Process.Kill())
	<-exited
	harness.Contains(t, wait(), "closed before anyone answered")
	c.Run("my_box_echo", M{}).OK()
	harness.Equal(t, [3]bool{s.Exists(allowed), s.Exists(denied), s.Exists(unanswered)}, [3]bool{true, false, false})

	// With no app, and a client that cannot ask, the gateway starts one.
	_, wait = s.askToWrite(c, "later")
	s.press("Allow once")
	harness.Equal(t, wait(), "written")
	s.clickItem("Quit")
	s.awaitWindow(false)
}

func TestDesktopIsNeverInvisibleWithoutATray(t *testing.T) {
	s := newDesktopSession(t)
	s.serveTray()
	app, exited := s.startApp("--hidden")
	s.awaitHiddenStart()
	_, err := s.bus.ReleaseName(trayWatcher)
	s.check(err)
	s.awaitWindow(true)
	s.closeWindow()
	s.awaitCleanExit(app, exited)

	s.check(s.command(s.built("toolfunnel"), "--ui").Run())
	s.awaitWindow(true)
	s.press("Quit")
	s.awaitWindow(false)
}

func TestDesktopExecutableServesStdioWithNoDisplay(t *testing.T) {
	t.Parallel()
	s := &desktopSession{Home: harness.NewHome(t), t: t}
	s.Connect(harness.Options{Command: []string{s.built("toolfunnel-desktop"), "--stdio"}}).Run("uuid", M{}).OK()
	output, _ := s.command(s.built("toolfunnel-desktop")).CombinedOutput()
	harness.Contains(t, string(output), "there is no display")
}
