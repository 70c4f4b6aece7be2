//go:build !windows

package clients

import "syscall"

func withoutConsole() *syscall.SysProcAttr { return nil }

func shortPath(path string) string { return path }
