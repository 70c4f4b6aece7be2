//go:build window && linux

package e2e

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/godbus/dbus/v5/prop"

	"toolfunnel/internal/test/harness"
)

// desktopSession is a desktop of the test's own: a display, a window manager and a session bus.
// It is also the panel that shows tray icons and notifications.
type desktopSession struct {
	*harness.Home
	t   *testing.T
	bus *dbus.Conn

	mu            sync.Mutex // guards the fields below
	trayItem      dbus.BusObject
	notifications []string // "" once closed
}

const trayWatcher = "org.kde.StatusNotifierWatcher"

func newDesktopSession(t *testing.T) *desktopSession {
	t.Parallel()
	s := &desktopSession{Home: harness.NewHome(t), t: t}
	runtimeDir, err := os.MkdirTemp("", "session") // short enough for sockets
	s.check(err)
	t.Cleanup(func() { os.RemoveAll(runtimeDir) })
	s.Env = append(s.Env, "XDG_RUNTIME_DIR="+runtimeDir, "TMPDIR="+runtimeDir, "GIO_USE_VFS=local")
	s.Env = append(s.Env, "DISPLAY=:"+s.firstLine("Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "1280x800x24"))
	address := s.firstLine("dbus-daemon", "--session", "--nofork", "--print-address")
	s.Env = append(s.Env, "DBUS_SESSION_BUS_ADDRESS="+address)
	s.start(s.command("openbox"))
	harness.Eventually(t, "the window manager runs", func() bool { return s.command("wmctrl", "-m").Run() == nil })
	s.bus, err = dbus.Connect(address)
	s.check(err)
	t.Cleanup(func() { s.bus.Close() })
	s.serveNotifications()
	s.Write("clients/offered.json", "[]")
	return s
}

func (s *desktopSession) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// built is a program as `make build` left it.
func (s *desktopSession) built(name string) string {
	path, err := filepath.Abs(harness.Source("build/bin/" + name))
	s.check(err)
	return path
}

func (s *desktopSession) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = s.Env
	cmd.Dir = s.Project
	return cmd
}

// start runs cmd, and whatever it starts, until the test ends.
func (s *desktopSession) start(cmd *exec.Cmd) (exited <-chan struct{}) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.check(cmd.Start())
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(done)
	}()
	s.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) // it may have ended
		<-done
	})
	return done
}

func (s *desktopSession) firstLine(program string, args ...string) string {
	cmd := s.command(program, args...)
	output, err := cmd.StdoutPipe()
	s.check(err)
	s.start(cmd)
	line, err := bufio.NewReader(output).ReadString('\n')
	s.check(err)
	return strings.TrimSpace(line)
}

func (s *desktopSession) awaitWindow(shown bool) {
	s.t.Helper()
	harness.Eventually(s.t, map[bool]string{true: "the window shows", false: "the window is gone"}[shown], func() bool { return s.windowShows() == shown })
}

// awaitHiddenStart waits out the instant for which Wails maps even a hidden window. The window
// manager works in order, so it has seen that once it has done something that we ask for later.
func (s *desktopSession) awaitHiddenStart() {
	s.t.Helper()
	s.awaitItem("Quit")
	s.check(s.command("wmctrl", "-n", "7").Run())
	harness.Eventually(s.t, "the window manager has caught up", func() bool {
		desktops, _ := s.command("wmctrl", "-d").Output()
		return strings.Count(string(desktops), "\n") == 7
	})
	s.awaitWindow(false)
}

func (s *desktopSession) windowShows() bool {
	windows, _ := s.command("wmctrl", "-l").Output()
	return strings.Contains(string(windows), " ToolFunnel\n")
}

func (s *desktopSession) closeWindow() { s.check(s.command("wmctrl", "-F", "-c", "ToolFunnel").Run()) }

func callBus(object dbus.BusObject, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return object.CallWithContext(ctx, method, 0, args...)
}

func busProperty(object dbus.BusObject, face, name string) (value dbus.Variant) {
	_ = callBus(object, "org.freedesktop.DBus.Properties.Get", face, name).Store(&value) // the caller asks again
	return value
}

func (s *desktopSession) serve(name string, path dbus.ObjectPath, methods map[string]any) {
	s.check(s.bus.ExportMethodTable(methods, path, name))
	_, err := s.bus.RequestName(name, dbus.NameFlagDoNotQueue)
	s.check(err)
}

func (s *desktopSession) serveNotifications() {
	s.serve("org.freedesktop.Notifications", "/org/freedesktop/Notifications", map[string]any{
		"Notify": func(_ string, _ uint32, _, title, _ string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.notifications = append(s.notifications, title)
			return uint32(len(s.notifications)), nil
		},
		"CloseNotification": func(id uint32) *dbus.Error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.notifications[id-1] = ""
			return nil
		},
	})
}

func (s *desktopSession) awaitNotifications(titles string) {
	s.t.Helper()
	harness.Eventually(s.t, "the notifications are: "+titles, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return strings.Join(s.notifications, "") == titles
	})
}

func (s *desktopSession) serveTray() {
	_, err := prop.Export(s.bus, "/StatusNotifierWatcher", prop.Map{trayWatcher: {"IsStatusNotifierHostRegistered": {Value: true}}})
	s.check(err)
	s.serve(trayWatcher, "/StatusNotifierWatcher", map[string]any{
		"RegisterStatusNotifierItem": func(sender dbus.Sender, path string) *dbus.Error {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.trayItem = s.bus.Object(string(sender), dbus.ObjectPath(path))
			return nil
		},
	})
}

func (s *desktopSession) trayProperty(name string) (item dbus.BusObject, value any) {
	s.mu.Lock()
	item = s.trayItem
	s.mu.Unlock()
	if item == nil {
		return nil, nil
	}
	return item, busProperty(item, "org.kde.StatusNotifierItem", name).Value()
}

func (s *desktopSession) awaitIcon(mood string) {
	s.t.Helper()
	want, err := os.ReadFile(harness.Source("app/tray/icons/" + mood + ".png"))
	s.check(err)
	harness.Eventually(s.t, "the icon is "+mood, func() bool {
		_, name := s.trayProperty("IconName")
		file, _ := name.(string)
		got, _ := os.ReadFile(file)
		return slices.Equal(got, want)
	})
}

type menuNode struct {
	ID         int32
	Properties map[string]dbus.Variant
	Children   []dbus.Variant
}

// find looks for a label as a panel gets it, with "✓" before that of a ticked item.
func (n menuNode) find(label string) (id int32, found bool) {
	text, _ := n.Properties["label"].Value().(string)
	if n.Properties["toggle-state"].Value() == int32(1) {
		text = "✓" + text
	}
	if text == label && n.Properties["visible"].Value() != false {
		return n.ID, true
	}
	for _, child := range n.Children {
		var node menuNode
		if child.Store(&node) == nil {
			id, found = node.find(label)
			if found {
				break
			}
		}
	}
	return id, found
}

func (s *desktopSession) awaitItem(label string) (menu dbus.BusObject, id int32) {
	s.t.Helper()
	harness.Eventually(s.t, "the tray has "+label, func() (found bool) {
		item, value := s.trayProperty("Menu")
		path, ok := value.(dbus.ObjectPath)
		if !ok {
			return false
		}
		var revision uint32
		var root menuNode
		menu = s.bus.Object(item.Destination(), path)
		if callBus(menu, "com.canonical.dbusmenu.GetLayout", int32(0), int32(-1), []string{}).Store(&revision, &root) == nil {
			id, found = root.find(label)
		}
		return found
	})
	return menu, id
}

func (s *desktopSession) clickItem(label string) {
	s.t.Helper()
	menu, id := s.awaitItem(label)
	menu.Go("com.canonical.dbusmenu.Event", dbus.FlagNoReplyExpected, nil, id, "clicked", dbus.MakeVariant(""), uint32(0))
}

// press finds an enabled button of the window by its name, as a screen reader does, and presses it.
func (s *desktopSession) press(name string) {
	s.t.Helper()
	var address string
	s.check(callBus(s.bus.Object("org.a11y.Bus", "/org/a11y/bus"), "org.a11y.Bus.GetAddress").Store(&address))
	bus, err := dbus.Connect(address)
	s.check(err)
	defer bus.Close()

	const accessible, enabled = "org.a11y.atspi.Accessible", 1 << 8
	var search func(node dbus.BusObject) bool
	search = func(node dbus.BusObject) bool {
		var states []uint32
		if busProperty(node, accessible, "Name").Value() == name && callBus(node, accessible+".GetState").Store(&states) == nil && states[0]&enabled != 0 {
			return callBus(node, "org.a11y.atspi.Action.DoAction", int32(0)).Err == nil
		}
		// GetChildren would leave out the page, which is in another process. A dialog is the last child.
		count, _ := busProperty(node, accessible, "ChildCount").Value().(int32)
		for at := count - 1; at >= 0; at-- {
			var child struct {
				Owner string
				Path  dbus.ObjectPath
			}
			if callBus(node, accessible+".GetChildAtIndex", at).Store(&child) == nil && search(bus.Object(child.Owner, child.Path)) {
				return true
			}
		}
		return false
	}
	harness.Eventually(s.t, "the window has the button "+name, func() bool {
		return search(bus.Object("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root"))
	})
}
