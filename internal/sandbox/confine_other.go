//go:build !linux && !darwin

package sandbox

import "os/exec"

type system struct{}

func (system) close() {}

// Check returns nil if this system has what a sandbox needs.
func Check() error { return unavailable("ToolFunnel has a sandbox only for Linux and macOS") }

func (*Confinement) confine(*exec.Cmd) error { return Check() }

// Started is never reached here.
func (*Confinement) Started(int) error { return Check() }

func launch([]string) int { return 1 }
