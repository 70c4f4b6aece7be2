package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"toolfunnel/internal/secrets/keychaintest"
	"toolfunnel/internal/test/harness"
)

// Each file in testdata/cli is a session at the command line.
func TestCommandLine(t *testing.T) {
	t.Parallel()
	binary := harness.Binary(t)
	testscript.Run(t, testscript.Params{Dir: harness.Source("testdata/cli"), Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
		env.Setenv("HOME", env.WorkDir)
		env.Setenv("TOOLFUNNEL_HOME", filepath.Join(env.WorkDir, "home"))
		env.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+filepath.Join(env.WorkDir, "no-bus"))
		env.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}})
}

func TestSecretsLiveInTheKeychain(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = append(h.Env, keychaintest.Env(t)...)
	entry := h.FixtureEntry("up")
	entry["env"] = M{"TOKEN": "${secret:api}"}
	h.Upstream(entry)
	c := h.Connect()
	c.Run("up_whoami", nil).Fails("toolfunnel secrets set api")
	harness.Equal(t, h.Feed("hunter2hunter2\n", "secrets", "set", "api").Code, 0)
	harness.Equal(t, c.Run("up_whoami", M{"variable": "TOKEN"}).Variable(), "hunter2hunter2")
	h.Connect(harness.Options{Answer: harness.Approving}).Run("up_reply", M{"error": M{"code": 1, "message": "bad token hunter2hunter2"}}).Fails("bad token " + secretMark)
	harness.Equal(t, harness.Join(h.Run("secrets", "list", "--json").JSON()), "api")
	harness.Lacks(t, filesOf(t, h.Dir), "hunter2")
	h.Run("secrets", "remove", "api")
	harness.Equal(t, h.Try("secrets", "remove", "api").Code, 1)
}

func TestLogsFollow(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Run("logs", "on")
	follow := h.Command(t.Context(), "logs", "follow")
	output, err := os.Create(filepath.Join(h.User, "followed"))
	follow.Stdout = output
	if err != nil || follow.Start() != nil {
		t.Fatal("could not start following", err)
	}
	defer output.Close()
	c := h.Connect()
	harness.Eventually(t, "the first record is shown", func() bool { return strings.Contains(h.Read(output.Name()), "event=log_config") })
	harness.Eventually(t, "a new one is shown", func() bool {
		c.Run("uuid", nil)
		return strings.Contains(h.Read(output.Name()), "name=uuid")
	})
	if err := errors.Join(follow.Process.Signal(os.Interrupt), follow.Wait()); err != nil {
		t.Error(err)
	}
}
