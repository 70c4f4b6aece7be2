//go:build !windows

package clients

import "syscall"

func withoutConsole() *syscall.SysProcAttr { return nil }
