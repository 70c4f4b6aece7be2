//go:build unix

package gateway

import (
	"os"
	"testing"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/pool"
	"toolfunnel/internal/rawjson"
)

func TestARestartThatOvertakesItsEditStartsTheNewMember(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	h, err := home.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	write := func(name, text string) {
		if err := os.WriteFile(h.Path(name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write("mcp/expose.json", `{"upstreams":[{"id":"up","command":`+string(rawjson.Quote(h.Path("server")))+`}]}`)
	g := New(h)
	client := g.Local("test", Options{})
	defer client.Close()
	if state := client.Survey(t.Context()).Members[0].Status().State; state != pool.Failed {
		t.Fatal("with no program it is", state)
	}

	write("server", "#!/bin/sh\ncat >/dev/null\n")
	write(home.SettingsFile, `{"clientName":"another"}`) // like a new secret, it replaces the member
	g.StopUpstream("up", true)
	if state := client.Catalog().Members[0].Status().State; state != pool.Starting {
		t.Error("after the restart it is", state)
	}
}
