package sandbox

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if code, isOurs := Main(os.Args[1:]); isOurs {
		os.Exit(code)
	}
	os.Exit(m.Run())
}

func TestALauncherEndsIfNobodyComesToSuperviseIt(t *testing.T) {
	if err := Check(); err != nil {
		t.Skip(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "exit 0")
	confinement, err := Prepare(cmd, &Policy{Home: t.TempDir()})
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	confinement.Close() // as the system does for a gateway that is killed now
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != cannotRun {
		t.Errorf("it ended with %v", err)
	}
}
