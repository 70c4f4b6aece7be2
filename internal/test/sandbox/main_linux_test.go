// Package sandbox tries, as a user who is not root, each thing that a sandbox grants or withholds.
// It needs nothing but its own executables, so it also runs on another kernel, in a bare virtual machine:
//
//  1. Build it with `CGO_ENABLED=0 go test -c ./internal/test/sandbox`.
//  2. Run it once as root in its folder with TOOLFUNNEL_TEST_PROGRAMS=DIR, which builds its programs there.
//  3. Boot a machine whose initramfs has the test, DIR and busybox.
package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"toolfunnel/internal/test/harness"
)

const nobody = 65534

// kernels gives the flags of a build that takes the kernel for an older one.
var kernels = map[string][]string{
	"this kernel": nil,
	"Landlock 2":  {"-ldflags=-X=toolfunnel/internal/sandbox.abiCap=2"},
	"Landlock 4":  {"-ldflags=-X=toolfunnel/internal/sandbox.abiCap=4"},
	"Landlock 1":  {"-ldflags=-X=toolfunnel/internal/sandbox.abiCap=1"},
}

func TestMain(m *testing.M) {
	if os.Geteuid() != 0 {
		harness.Main(m)
	}
	code, err := runAsNobody()
	if err != nil {
		fmt.Println(err)
	}
	os.Exit(code)
}

// runAsNobody builds the programs, which that user could not, and runs a copy of the tests.
func runAsNobody() (code int, err error) {
	dir := os.Getenv(harness.ProgramsVariable)
	if dir == "" {
		dir, err = os.MkdirTemp("", "toolfunnel-test-")
		if err != nil {
			return 1, err
		}
		defer os.RemoveAll(dir)
	}
	self, err := os.ReadFile(os.Args[0])
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "tests"), self, 0o755)
	}
	if err == nil {
		_, err = harness.BuildInto(dir, harness.FixturePackage)
	}
	for _, flags := range kernels {
		if err == nil {
			_, err = harness.BuildInto(dir, "toolfunnel", flags...)
		}
	}
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		return 1, err
	}
	cmd := exec.Command(filepath.Join(dir, "tests"), append(os.Args[1:], "-test.testlogfile=")...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", harness.ProgramsVariable + "=" + dir}
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if err := cmd.Run(); err != nil {
		return 1, err
	}
	return 0, nil
}
