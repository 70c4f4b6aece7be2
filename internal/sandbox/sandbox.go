// Package sandbox has the system confine a child process to the files and hosts that it is granted.
//
// On Linux, Landlock governs files, and a seccomp filter hands each connection to a supervisor in our own
// process, which makes it on the child's behalf. It needs no namespace and no privilege. On macOS it is a
// Seatbelt profile. Windows has none.
package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"toolfunnel/internal/problem"
)

// Unavailable is the problem of a sandbox that this computer cannot enforce.
const Unavailable problem.Code = "sandbox-unavailable"

func unavailable(format string, args ...any) error {
	return problem.New(Unavailable, "this computer cannot enforce its sandbox: "+format, args...)
}

// Policy is what a child may reach beside the system and its own code.
// Its paths are absolute, and lead through no link.
type Policy struct {
	Read, Write []string
	Network     Network
	// Home is the child's own, and lasts.
	Home string
	// Protected are files and folders that nothing may hold which we grant unasked.
	Protected []string
	// Report is the file in which refusals are noted.
	Report string
}

// Confinement is the sandbox around one child and its descendants.
type Confinement struct {
	policy  *Policy
	files   fileAccess
	tempDir string
	system  system
}

// Prepare changes cmd so that it starts inside a sandbox. Its Env must be whole. The caller must call Started once
// it has started, and Close once it has ended or has failed to start.
func Prepare(cmd *exec.Cmd, policy *Policy) (*Confinement, error) {
	if err := os.MkdirAll(policy.Home, 0o700); err != nil {
		return nil, fmt.Errorf("making its own home folder: %w", err)
	}
	// It is not inside the home, whose path is too long for a socket's.
	tempDir, err := os.MkdirTemp("", "tf-")
	if err != nil {
		return nil, fmt.Errorf("making its own temporary folder: %w", err)
	}
	c := &Confinement{policy: policy, tempDir: tempDir}
	c.files = accessFor(cmd, policy, tempDir)
	cmd.Env = slices.Concat(defaultsFor(cmd, policy), cmd.Env, []string{"HOME=" + policy.Home, "TMPDIR=" + tempDir})
	if err := c.confine(cmd); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the supervision, and removes the child's temporary files.
func (c *Confinement) Close() {
	c.system.close()
	_ = os.RemoveAll(c.tempDir) // the system clears up what stays
}

// defaultsFor are the variables that let a runner work from a new home. The entry's own beat them.
func defaultsFor(cmd *exec.Cmd, policy *Policy) []string {
	variables := []string{"npm_config_update_notifier=false"}
	if !policy.Network.IsOpen() {
		variables = append(variables, "npm_config_prefer_offline=true") // or npx waits for a registry that it cannot reach
	}
	for _, program := range toolsOf(cmd) {
		if root, variable := managerOf(program); root != "" {
			variables = append(variables, variable+"="+root)
		}
	}
	return variables
}

func variable(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// The hidden commands by which our own executable serves a sandbox.
const (
	launchCommand = "sandbox-launch"
	// CanaryCommand takes a file and an address that are granted, and a file and an address that are not.
	CanaryCommand = "sandbox-canary"
)

// Main runs one of the hidden commands, if args is one.
func Main(args []string) (code int, isOurs bool) {
	var err error
	switch {
	case len(args) > 3 && args[0] == launchCommand:
		return launch(args[1:]), true
	case len(args) == 5 && args[0] == CanaryCommand:
		err = canary(args[1], args[2], args[3], args[4])
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1, true
	}
	return 0, true
}
