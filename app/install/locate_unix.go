//go:build !windows

package install

// No home moves on these systems.

func othersRun() bool { return true }

func followAtLogin(_, _ string) error { return nil }
