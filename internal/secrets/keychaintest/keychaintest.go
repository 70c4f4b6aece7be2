// Package keychaintest gives a test a keychain of its own: a real
// gnome-keyring on a private D-Bus. Where that cannot be had the test is
// skipped, so that it never reaches the user's keychain.
package keychaintest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	addressVar   = "DBUS_SESSION_BUS_ADDRESS"
	password     = "test"
	loginKeyring = dbus.ObjectPath("/org/freedesktop/secrets/collection/login")
)

// The bus has no service directory, so it can start nothing by itself.
const busConfig = `<busconfig>
  <type>session</type>
  <listen>unix:path=SOCKET</listen>
  <policy context="default">
    <allow send_destination="*"/>
    <allow receive_sender="*"/>
    <allow own="*"/>
  </policy>
</busconfig>`

// Start gives the test's own process an empty keychain, and returns the
// environment entries that give child processes the same one. Like t.Setenv it
// cannot be used in a parallel test; use Env there.
func Start(t testing.TB) []string {
	t.Helper()
	return adopt(t, Env(t))
}

// Absent leaves the test's own process with no keychain, and returns the
// environment entries that do the same for child processes.
func Absent(t testing.TB) []string {
	t.Helper()
	needLinux(t)
	return adopt(t, []string{addressVar + "=unix:path=" + filepath.Join(t.TempDir(), "none")})
}

// Env starts an empty keychain for child processes only, and returns the
// environment entries that lead them to it.
func Env(t testing.TB) []string {
	t.Helper()
	needLinux(t)
	for _, program := range []string{"dbus-daemon", "gnome-keyring-daemon"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("a private keychain needs %s", program)
		}
	}
	// Not t.TempDir: a long test name would overflow a socket's path.
	dir, err := os.MkdirTemp("", "keychain")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })

	config := filepath.Join(dir, "bus.conf")
	must(t, os.WriteFile(config, []byte(strings.Replace(busConfig, "SOCKET", filepath.Join(dir, "bus"), 1)), 0o600))
	bus := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file", config)
	printed, err := bus.StdoutPipe()
	must(t, err)
	run(t, bus)
	address, err := bufio.NewReader(printed).ReadString('\n')
	must(t, err)
	address = strings.TrimSpace(address)

	keyring := exec.Command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Env = []string{addressVar + "=" + address, "HOME=" + dir, "XDG_RUNTIME_DIR=" + dir}
	keyring.Stdin = strings.NewReader(password)
	run(t, keyring)
	awaitKeyring(t, address)
	return []string{addressVar + "=" + address}
}

// Lock locks the keychain that Env has started, as a screen saver would.
func Lock(t testing.TB, env []string) (unlock func()) {
	t.Helper()
	conn, err := dbus.Connect(strings.TrimPrefix(env[0], addressVar+"="))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	service := conn.Object("org.freedesktop.secrets", "/org/freedesktop/secrets")
	must(t, service.Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{loginKeyring}).Err)
	login := conn.Object("org.freedesktop.secrets", loginKeyring)
	locked, err := login.GetProperty("org.freedesktop.Secret.Collection.Locked")
	if err != nil || locked.Value() != true {
		t.Fatalf("the private keychain did not lock: %v", err)
	}
	return func() {
		secret := struct {
			Session           dbus.ObjectPath
			Parameters, Value []byte
			ContentType       string
		}{Value: []byte(password), ContentType: "text/plain"}
		opened := service.Call("org.freedesktop.Secret.Service.OpenSession", 0, "plain", dbus.MakeVariant(""))
		must(t, opened.Store(new(dbus.Variant), &secret.Session))
		const withoutPrompt = "org.gnome.keyring.InternalUnsupportedGuiltRiddenInterface.UnlockWithMasterPassword"
		must(t, service.Call(withoutPrompt, 0, loginKeyring, secret).Err)
	}
}

func adopt(t testing.TB, env []string) []string {
	t.Setenv(addressVar, strings.TrimPrefix(env[0], addressVar+"="))
	t.Cleanup(func() {
		// The keyring library shares one connection, which the next test must not inherit.
		if conn, err := dbus.SessionBus(); err == nil {
			_ = conn.Close()
		}
	})
	return env
}

func awaitKeyring(t testing.TB, address string) {
	t.Helper()
	conn, err := dbus.Connect(address)
	must(t, err)
	defer conn.Close()
	login := conn.Object("org.freedesktop.secrets", loginKeyring)
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		locked, err := login.GetProperty("org.freedesktop.Secret.Collection.Locked")
		if err == nil && locked.Value() == false {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the private keychain did not open: %v", err)
		}
	}
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func needLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("a private keychain needs D-Bus")
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
