//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolfunnel/app/link"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/test/harness"
)

// linkedHome is a home whose tool Echo asks first. Its path is short enough to hold the app's socket.
func linkedHome(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	dir, err := os.MkdirTemp("/tmp", "link")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	h.Dir = dir
	h.Env = append(h.Env, "TOOLFUNNEL_HOME="+dir)
	h.Hooks(M{"id": "careful", "type": "rule", "matcher": "Echo", "decision": "ask", "reason": "Think twice."})
	return h
}

// listenAsApp is the app's end of the link, without its window.
func listenAsApp(t *testing.T, home string) *link.Hub {
	hub, err := link.Listen(home)
	if err != nil {
		t.Fatal(err)
	}
	hub.Serve(func(link.Event) {})
	t.Cleanup(func() { hub.Close() })
	return hub
}

func awaitApproval(t *testing.T, hub *link.Hub) link.Pending {
	harness.Eventually(t, "the app is asked", func() bool { return len(hub.Pending()) > 0 })
	return hub.Pending()[0]
}

func beginEcho(c *harness.Client, args any) (wait func() string) {
	_, response := c.Begin("tools/call", M{"name": "toolfunnel_run_tool", "arguments": M{"name": "echo", "args": args}})
	return func() string { return response().Get("result.content.0.text").Str }
}

func TestLinkFindsAnAppThatStartsLater(t *testing.T) {
	t.Parallel()
	h := linkedHome(t)
	c := h.Connect(harness.Options{Name: "early", Answer: harness.Approving})
	c.Run("echo", M{}).OK() // with no app, the client is asked

	hub := listenAsApp(t, h.Dir)
	harness.Eventually(t, "the client is reported", func() bool { return len(hub.Clients()) == 1 && hub.Clients()[0].Name == "early" })
	wait := beginEcho(c, harness.Raw(`{"n":12345678901234567890}`))
	asked := awaitApproval(t, hub)
	harness.Equal(t, string(asked.Arguments), `{"n":12345678901234567890}`)
	harness.Equal(t, hub.Answer(asked.ID, gate.Deny), nil)
	harness.Contains(t, wait(), "did not give it")
	harness.Eventually(t, "the denial is reported", func() bool {
		return slices.ContainsFunc(hub.Calls(), func(call gate.Record) bool { return call.Status == gate.Denied && call.Hook == "careful" })
	})
	c.Close()
	harness.Eventually(t, "the client is gone", func() bool { return len(hub.Clients()) == 0 })
}

func TestLinkHearsOfACommandThatEndsAtOnce(t *testing.T) {
	t.Parallel()
	h := linkedHome(t)
	hub := listenAsApp(t, h.Dir)
	harness.Eventually(t, "a call is reported", func() bool { // on a busy machine, one may not wait for its report
		h.Run("tools", "run", "uuid")
		return len(hub.Calls()) > 0
	})
	harness.Equal(t, hub.Calls()[0].Client, "toolfunnel-cli")
}

func TestLinkIsFoundFromAnyPathOfTheHome(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	deep := filepath.Join(h.User, strings.Repeat("long ", 30))
	alias := filepath.Join(h.User, "alias")
	hub := listenAsApp(t, deep)
	harness.Equal(t, os.Symlink(deep, alias), nil)
	if _, err := link.Listen(alias); err == nil {
		t.Error("a second app was let in")
	}
	h.Connect(harness.Options{Args: []string{"--config-dir", alias}})
	harness.Eventually(t, "the client is reported", func() bool { return len(hub.Clients()) == 1 })
}

func TestLinkTakesNoAnswerFromOutside(t *testing.T) {
	t.Parallel()
	h := linkedHome(t)
	hub := listenAsApp(t, h.Dir)
	wait := beginEcho(h.Connect(), M{})
	asked := awaitApproval(t, hub)
	conn, err := net.Dial("unix", h.Path("run/app.sock"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, `{"id":%q,"answer":"once"}`+"\n", asked.ID)
	if count, _ := conn.Read(make([]byte, 1)); count > 0 {
		t.Error("the app replied, and did not hang up")
	}
	harness.Equal(t, hub.Answer(asked.ID, "maybe"), nil)
	harness.Contains(t, wait(), "did not give it")
}

func TestLinkIgnoresASocketThatOthersCouldHaveMade(t *testing.T) {
	t.Parallel()
	h := linkedHome(t)
	listenAsApp(t, h.Dir)
	harness.Equal(t, os.Chmod(h.Path("run"), 0o777), nil)
	h.Connect().Run("echo", M{}).Fails("this client cannot ask")
}

func TestLinkNeverWaitsForAnAppThatDoesNotRead(t *testing.T) {
	t.Parallel()
	h := linkedHome(t)
	h.Hooks(M{"type": "rule", "matcher": "Hash", "decision": "deny", "reason": strings.Repeat("A long reason. ", 500)})
	hub, err := link.Listen(h.Dir) // and never served
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	c := h.Connect()
	for range 400 { // several times what the socket holds
		c.Run("hash", M{"text": ""}).Fails("A long reason.")
	}
	harness.Equal(t, c.Close(), 0)
}

func TestUISaysWhenThereIsNoApp(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, "PATH="+h.User)
	output := h.Try("--ui")
	harness.Equal(t, output.Code, 1)
	harness.Contains(t, output.Stderr, "toolfunnel-desktop", "install")
}
