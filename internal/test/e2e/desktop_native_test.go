//go:build window && linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"toolfunnel/internal/test/harness"
)

func (s *desktopSession) xdotool(args ...string) string {
	output, _ := s.command("xdotool", args...).Output() // a search that finds nothing fails, and the caller asks again
	return strings.TrimSpace(string(output))
}

func (s *desktopSession) awaitActive(title string) {
	s.t.Helper()
	harness.Eventually(s.t, title+" is in front", func() bool { return s.xdotool("getactivewindow", "getwindowname") == title })
}

// openOtherWindow puts another program in front, from whose window file can be dragged.
func (s *desktopSession) openOtherWindow(file string) {
	program := filepath.Join(s.t.TempDir(), "otherwindow")
	compile := exec.Command("sh", "-c", `cc -o "$0" "$1" $(pkg-config --cflags --libs gtk+-3.0)`, program, harness.Source("testdata/otherwindow.c"))
	if output, err := compile.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
	s.start(s.command(program, file))
	s.awaitActive("Files")
}

func (s *desktopSession) writeScript(name, word string) string {
	file := filepath.Join(s.User, name)
	s.Write(file, "# Say a word.\necho "+word+"\n")
	return file
}

func TestDesktopMakesAToolOfADroppedFile(t *testing.T) {
	s := newDesktopSession(t)
	s.startApp()
	s.press("Tools")
	s.openOtherWindow(s.writeScript("my drop.sh", "dropped"))
	s.xdotool("getactivewindow", "windowmove", "--sync", "0", "0", "mousemove", "60", "80", "mousedown", "1")
	for x := 100; x <= 700; x += 50 {
		s.xdotool("mousemove", strconv.Itoa(x), "400", "sleep", "0.1")
	}
	s.xdotool("sleep", "0.5", "mouseup", "1")
	s.press("Save")
	s.awaitText("tools/tools.register.json", "my drop")
	harness.Contains(t, s.connect().Run("my drop", nil).OK().Text(), "dropped")
}

func TestDesktopMakesAToolOfAPickedFile(t *testing.T) {
	s := newDesktopSession(t)
	file := s.writeScript("picked.sh", "picked")
	s.startApp()
	s.press("Add a script…")
	s.awaitActive("Choose a script")
	harness.Eventually(t, "the picker has taken the path", func() bool { // it loses keys until it has read its folder
		s.xdotool("key", "ctrl+l", "ctrl+a", "type", file)
		s.xdotool("sleep", "0.5", "key", "Return", "sleep", "1")
		return s.xdotool("search", "--onlyvisible", "--name", "^Choose a script$") == ""
	})
	s.press("Save")
	s.awaitText("tools/tools.register.json", "picked")
	harness.Contains(t, s.connect().Run("picked", nil).OK().Text(), "picked")
}

func TestDesktopComesForwardToAsk(t *testing.T) {
	s := newDesktopSession(t)
	s.serveTray()
	s.Fixture("my_box")
	s.startApp()
	s.press("Tools")
	s.openOtherWindow("")
	c := s.connect()

	_, wait := s.askToWrite(c, "behind")
	s.awaitActive("ToolFunnel")
	s.awaitNotifications("editor wants to run my_box_write")
	s.xdotool("getactivewindow", "windowminimize", "--sync")
	s.awaitActive("Files")
	s.check(s.bus.Emit("/org/freedesktop/Notifications", "org.freedesktop.Notifications.ActionInvoked", uint32(1), "default"))
	s.awaitActive("ToolFunnel")
	s.awaitItem("1 call waiting for you") // a click on the notification is no answer
	s.press("Deny")
	harness.Contains(t, wait(), "did not give it")
}

func TestDesktopTrayTellsOfAHookThatCrashes(t *testing.T) {
	s := newDesktopSession(t)
	s.serveTray()
	s.Hooks(M{"id": "guard", "command": "test -e mended || exit 1"})
	s.startApp("--hidden")
	s.awaitIcon("fine")
	c := s.connect()
	c.Run("uuid", nil).Fails("guard")
	s.awaitIcon("attention")
	s.Write("mended", "")
	c.Run("uuid", nil).OK()
	s.awaitIcon("fine")
}
