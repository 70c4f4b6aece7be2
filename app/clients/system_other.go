//go:build !windows

package clients

import "syscall"

func withoutConsole() *syscall.SysProcAttr { return nil }

func registryPolicies(string, string) map[string]string { return nil }

func shortPath(path string) string { return path }
