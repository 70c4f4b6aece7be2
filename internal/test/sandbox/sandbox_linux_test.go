package sandbox

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rights "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"toolfunnel/internal/test/harness"
)

type M = harness.M

func newHome(t *testing.T, kernel string) *harness.Home {
	if abi, _ := rights.LandlockGetABIVersion(); abi < 2 {
		t.Skip("this kernel has no Landlock 2")
	}
	home := harness.NewHome(t)
	home.Plain = true
	home.BuildFlags = kernels[kernel]
	home.Env = append(home.Env, "OF_THE_CLIENT=visible")
	return home
}

// addProber adds a server that tries what it is told to. With a nil sandbox it runs unconfined.
func addProber(t *testing.T, home *harness.Home, id string, sandbox M) {
	entry := M{"id": id, "command": harness.FixtureBinary(t), "args": []string{"-tries"}, "cwd": "${PROJECT_DIR}", "env": M{"OWN": "given"}}
	if sandbox != nil {
		entry["sandbox"] = sandbox
	}
	home.Upstream(entry)
}

func listen(t *testing.T, network, address string) string {
	var listener io.Closer
	var at net.Addr
	if network == "udp" || network == "unixgram" {
		conn, err := net.ListenPacket(network, address)
		if err != nil {
			t.Fatal(err)
		}
		listener = conn
		at = conn.LocalAddr()
	} else {
		stream, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		listener = stream
		at = stream.Addr()
	}
	t.Cleanup(func() { listener.Close() })
	return at.String()
}

func TestWhatASandboxGrantsAndWithholds(t *testing.T) {
	for _, kernel := range []string{"this kernel", "Landlock 2", "Landlock 4"} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			tryEverything(t, newHome(t, kernel), kernel)
		})
	}
}

func tryEverything(t *testing.T, home *harness.Home, kernel string) {
	inUser := func(name string) string { return filepath.Join(home.User, name) }
	notes, key, letter := inUser("notes/today.md"), inUser(".ssh/id_mock"), inUser("letters/to-mum.txt")
	work, program := filepath.Join(home.Project, "work.txt"), inUser("letters/program")
	for _, path := range []string{notes, key, letter, work, program} {
		home.Write(path, "#!/bin/sh\n")
	}
	sockets, err := os.MkdirTemp("", "s") // a socket's path must be short
	if err == nil {
		err = os.Symlink(key, filepath.Join(home.Project, "innocent"))
	}
	if err != nil || os.Chmod(program, 0o700) != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(sockets)
	granted, other := listen(t, "tcp", "127.0.0.1:0"), listen(t, "tcp", "127.0.0.1:0")
	_, grantedPort, _ := net.SplitHostPort(granted)
	_, otherPort, _ := net.SplitHostPort(other)
	bus, database := listen(t, "unix", sockets+"/bus"), listen(t, "unix", sockets+"/database")
	addProber(t, home, "boxed", M{
		"read": []string{"~/notes"}, "write": []string{"${PROJECT_DIR}", sockets, database}, "network": []string{"api.localhost:" + grantedPort},
	})
	addProber(t, home, "free", nil)
	home.Hooks()
	client := home.Connect()
	try := func(server, action, target string) harness.Result {
		return client.Run(server+"_try", M{"action": action, "target": target})
	}

	for _, attempt := range [][2]string{
		{"read", notes}, {"list", inUser("notes")}, {"read", work}, {"write", work}, {"write", "new.txt"}, {"mkdir", "folder"},
		{"remove", "new.txt"}, {"write", "$HOME/own"}, {"write", "$TMPDIR/own"}, {"take", work}, {"read", "/etc/passwd"}, {"write", "/dev/null"},
		{"tcp", granted}, {"tcp", "api.localhost:" + grantedPort}, {"listen", "127.0.0.1:0"}, {"listen-unix", "socket"}, {"unix", database},
	} {
		if result := try("boxed", attempt[0], attempt[1]); result.Get("isError").Bool() {
			t.Errorf("%s was refused: %s", attempt, result.AllText())
		}
	}

	type attempt struct{ action, target, named string }
	withheld := []attempt{
		{"read", key, "reading " + key}, {"read", "innocent", ""}, {"read", "../user/letters/to-mum.txt", "reading " + letter},
		{"list", home.User, "reading " + home.User}, {"read", home.Path("mcp/expose.json"), "reading " + home.Dir},
		{"run", program, "reading " + program}, {"read", fmt.Sprintf("/proc/%d/environ", client.Cmd.Process.Pid), ""},
		{"write", notes, "writing " + notes}, {"write", inUser("notes/new"), "writing "}, {"mkdir", inUser("notes/folder"), "writing "},
		{"write", home.Path("hooks/new"), "writing "}, {"truncate", letter, ""}, {"empty", notes, ""}, {"link", letter, ""},
		{"remove", notes, "writing " + notes}, {"take", letter, "writing " + letter},
		{"tcp", other, "connecting to localhost:" + otherPort}, {"tcp", "0.0.0.0:" + otherPort, "connecting to "},
		{"tcp", "[::ffff:127.0.0.1]:" + otherPort, "connecting to localhost:"}, {"fast-open", other, ""},
		{"udp", listen(t, "udp", "127.0.0.1:0"), ""}, {"unix", bus, "using the socket " + bus},
		{"unix", listen(t, "unix", "@"+sockets), "using the socket @"}, {"unixgram", listen(t, "unixgram", sockets+"/log"), ""},
	}
	if abi, _ := rights.LandlockGetABIVersion(); abi >= 6 && kernel == "this kernel" {
		withheld = append(withheld, attempt{"signal", fmt.Sprint(client.Cmd.Process.Pid), ""})
	}
	for _, a := range withheld {
		if result := try("boxed", a.action, a.target); !result.Get("isError").Bool() || !strings.Contains(result.AllText(), a.named) {
			t.Errorf("%s %s: got %q, and not a refusal that names %q", a.action, a.target, result.AllText(), a.named)
		}
	}
	harness.Equal(t, home.Read(notes)+home.Read(letter), "#!/bin/sh\n#!/bin/sh\n")
	// Each of them works without the sandbox, so it is the sandbox that has refused them.
	for _, a := range withheld {
		if result := try("free", a.action, a.target); result.Get("isError").Bool() {
			t.Errorf("%s %s fails unconfined too", a.action, a.target)
		}
	}
	try("boxed", "tcp", "unlisted.invalid:443").Fails("connecting to unlisted.invalid.")
	try("boxed", "listen", "0.0.0.0:0").Fails("listening at")
	try("boxed", "io-uring", "").Fails()
	try("boxed", "page-faults", "").Fails()
	try("boxed", "keyring", "").Fails()

	variable := func(name string) string { return client.Run("boxed_whoami", M{"variable": name}).OK().Variable() }
	harness.Equal(t, variable("OWN"), "given")
	harness.Equal(t, variable("OF_THE_CLIENT")+variable("DBUS_SESSION_BUS_ADDRESS")+variable("TOOLFUNNEL_HOME"), "")
	harness.Equal(t, home.Read(filepath.Join(variable("HOME"), "own")), "written")
	temporary := variable("TMPDIR")
	client.Close()
	harness.Equal(t, home.Exists(temporary), false)
}

func TestTheInternetLeavesThisComputerOut(t *testing.T) {
	t.Parallel()
	home := newHome(t, "this kernel")
	service := listen(t, "tcp", "127.0.0.1:0")
	addProber(t, home, "open", M{})
	addProber(t, home, "shut", M{"network": "off"})
	client := home.Connect()
	client.Run("open_try", M{"action": "tcp", "target": service}).Fails("--network internet,localhost:")
	client.Run("shut_try", M{"action": "tcp", "target": service}).Fails("--network localhost:")
	client.Run("shut_try", M{"action": "tcp", "target": "api.invalid:443"}).Fails("--network api.invalid`")
}

func TestASandboxThatCannotHoldStartsNothing(t *testing.T) {
	t.Parallel()
	home := newHome(t, "Landlock 1")
	entry := home.FixtureEntry("up")
	entry["sandbox"] = M{"write": []string{home.Project}}
	home.Upstream(entry)
	failed := home.Try("upstreams", "test", "up")
	harness.Contains(t, failed.Stderr, "older than Linux 5.19", "toolfunnel upstreams set --sandbox=false up")
	harness.Contains(t, home.Try("doctor").Stdout, "older than Linux 5.19")
	harness.Equal(t, len(home.Received("up", "start")), 0)
	home.Run("upstreams", "set", "--sandbox=false", "up")
	harness.Equal(t, len(home.Received("up", "start")), 1)
}
